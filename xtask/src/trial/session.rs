//! One session on one project, and what must be true after it.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;
use toml::{Table, toml};

use super::project::Project;
use super::site::Site;

const MESSAGE: &str = "Fix the seeded bug\n\nIt's covered by a test that binds `127.0.0.1`.";

/// What the model makes of the bug.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fix {
    Right,
    /// It says that it is done all the same, and again after each repair.
    Wrong,
    /// Wrong at first, and right once the red check has come back.
    Second,
}

pub(super) fn play(site: &Site, project: &Project, id: &str, fix: Fix) -> Result<()> {
    project.reset(site)?;
    let workspace = site.home().join(&project.folder);
    let mut run =
        site.run(&project.folder, id, steps(project, &workspace.to_string_lossy(), fix))?;
    run.args(["--check", &project.check]);
    if let Some(virtualenv) = project.virtualenv.as_ref().map(|name| workspace.join(name)) {
        run.env("PATH", site.path(Some(virtualenv.join("bin")))?).env("VIRTUAL_ENV", virtualenv);
    }
    let result = site.result(&mut run)?;

    let expected = if fix == Fix::Wrong { "check_failed".into() } else { Value::Null };
    let (reason, detail) = (&result["reason"], result["detail"].as_str().unwrap_or_default());
    ensure!(*reason == expected, "the run {} ({reason}): {detail}", result["status"]);
    ensure!(result["boundary"] == site.boundary(), "the boundary was {}", result["boundary"]);
    if fix == Fix::Second {
        let rounds = &result["rounds"];
        let repaired = rounds[0]["reason"] == "check_failed" && rounds[2].is_null();
        ensure!(repaired, "the rounds were {rounds}");
    }
    // Passing checks would excuse a call that the CLI should have been able to make.
    let tolerated = result["tolerated"].as_array().into_iter().flatten();
    let denied: Vec<_> = tolerated.filter(|problem| problem["reason"] != "tool_failed").collect();
    ensure!(denied.is_empty(), "a call was denied: {}", denied[0]["detail"]);
    ensure!(result["tolerated"] != Value::Array(Vec::new()), "the missed edit is not listed");
    examine(site, project, fix)
}

/// Looks at the repository, and takes nothing from the result.
fn examine(site: &Site, project: &Project, fix: Fix) -> Result<()> {
    let git = |line: &str| site.shell(&project.folder, &format!("git {line}"));
    let messages = git("log --format=%B seeded..")?;
    ensure!(messages.trim() == MESSAGE, "the commits say {messages:?}");
    let left = git("status --porcelain")?;
    ensure!(left.is_empty(), "the commit leaves out {left}");
    let committed = git("diff --name-only seeded")?;
    let mut expected =
        [&project.bug.path, &project.manifest.path, &project.loopback.path, "test.log"];
    expected.sort_unstable();
    ensure!(committed.lines().eq(expected), "the commit holds {committed}");
    let log = fs::read_to_string(site.on_disk(&project.folder).join("test.log"))?;
    let passed = log.contains(&project.passes) && log.ends_with("exit 0\n");
    ensure!(passed == (fix != Fix::Wrong), "the worker's own test run printed {log}");
    Ok(())
}

fn steps(project: &Project, workspace: &str, fix: Fix) -> Vec<Table> {
    let Project { check, bug, manifest, loopback, .. } = project;
    let read = |path: &str| toml! { read = path };
    let shell = |command: String| toml! { shell = command };
    let edit =
        |path: &str, old: &str, new: &str| toml! { edit = { path = path, old = old, new = new } };
    let mended = if fix == Fix::Right { &bug.right } else { &bug.wrong };
    let (test, source) = (&loopback.path, &loopback.content);
    let mut opening = read("CONTRIBUTING.md");
    opening.insert("say".into(), "I'll see how this project is tested.".into());
    let run_tests =
        shell(format!("{check} > test.log 2>&1; echo \"exit $?\" >> test.log; tail -5 test.log"));
    let closing = toml! { say = "The bug is fixed, and the tests pass.\n\nSTATUS: done" };
    let mut steps = vec![
        opening,
        shell(format!("cd {workspace} && {check} 2>&1 | tail -20")),
        read(&bug.path),
        edit(&bug.path, "the line as the model remembers it", mended),
        edit(&bug.path, &bug.seeded, mended),
        shell(format!("mkdir -p \"$(dirname {test})\" && cat > {test} <<'EOF'\n{source}EOF")),
        read(&manifest.path),
        edit(&manifest.path, &manifest.old, &manifest.new),
        run_tests.clone(),
        shell(format!("git add -A && git commit -m \"$(cat <<'EOF'\n{MESSAGE}\nEOF\n)\"")),
        closing.clone(),
    ];
    if fix == Fix::Second {
        let mut repair = read(&bug.path);
        repair.insert("when".into(), "The work is not done".into());
        let amend = shell("git commit -qa --amend --no-edit".into());
        steps.extend([repair, edit(&bug.path, &bug.wrong, &bug.right), run_tests, amend]);
    }
    let mut again = closing;
    again.insert("times".into(), "always".into());
    steps.push(again);
    steps
}
