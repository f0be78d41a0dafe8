//! All projects as one batch, each in a repository of its own, with nothing but what `init` wrote.
//! It is killed once, and resumed.

use std::collections::BTreeSet;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use toml::toml;

use super::project::Project;
use super::site::Site;

/// The set-up has only loopback, so it must install from what the user has downloaded before.
const OFFLINE: [(&str, &str); 4] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("PIP_NO_INDEX", "1"),
    ("UV_OFFLINE", "1"),
    ("npm_config_offline", "true"),
];

/// pip installs nothing from its own cache without an index, so it gets a folder of wheels.
const WHEELS: &str = "wheels";

/// Every file but git's objects and the jobs' branches, with the time of its last change.
const STAMPS: &str = "find . ! -type d ! -path './.git/objects/??/*' ! -path './.git/objects/pack/pack-*' \
    ! -path './.git/refs/heads/longrein/*' -printf '%p %s %C@\\n'";

/// The jobs take turns on the CLIs `ids`.
pub(super) fn play(site: &Site, projects: &[Project], ids: &[&str]) -> Result<()> {
    ensure!(!ids.is_empty(), "no CLI is installed");
    let mut jobs = Vec::new();
    for (project, id) in projects.iter().zip(ids.iter().cycle()) {
        jobs.push(job(site, project, id)?);
    }
    let plan = site.write("plan.toml", &toml! { job = jobs }.to_string())?;
    let stamps = || -> Result<BTreeSet<String>> {
        let mut all = BTreeSet::new();
        for Project { folder, .. } in projects {
            all.extend(site.shell(folder, STAMPS)?.lines().map(|line| format!("{folder}: {line}")));
        }
        Ok(all)
    };
    let before = stamps()?;
    let untouched = |when: &str| {
        let after = stamps()?;
        let changed = before.symmetric_difference(&after).next();
        changed.map_or(Ok(()), |file| Err(anyhow::anyhow!("{when}, this differs: {file}")))
    };
    let batch = || -> Result<Command> {
        let mut batch = site.longrein("")?;
        batch.args(["batch", "--json", "--resume", "--preset", "code", "--jobs", "2"]).arg(&plan);
        let wheels = site.home().join(WHEELS);
        batch.env("PIP_FIND_LINKS", &wheels).args(["--env", "PIP_FIND_LINKS"]);
        batch.args(
            wheels_exist(site).then_some(["--mount-ro".into(), wheels]).into_iter().flatten(),
        );
        for (name, value) in OFFLINE {
            batch.env(name, value).args(["--env", name]);
        }
        Ok(batch)
    };

    kill_at_work(site, &mut batch()?)?;
    untouched("after the KILL")?;
    let output = batch()?.output()?;
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let lines = lines.collect::<Result<Vec<_>, _>>()?;
    for project in projects {
        let job = lines.iter().find(|line| line["name"] == project.folder);
        let said = || format!("no result: {}", String::from_utf8_lossy(&output.stderr));
        examine(site, project, job.with_context(said)?).context(project.folder.clone())?;
    }
    untouched("after the batch")
}

fn wheels_exist(site: &Site) -> bool {
    site.on_disk(WHEELS).exists()
}

fn job(site: &Site, project: &Project, id: &str) -> Result<toml::Table> {
    let Project { folder, bug, .. } = project;
    project.reset(site)?;
    site.shell(folder, "git for-each-ref --format='delete %(refname)' refs/heads/longrein | git update-ref --stdin")?;
    if let Some(virtualenv) = project.virtualenv.as_ref().filter(|_| !wheels_exist(site)) {
        let download = format!("{virtualenv}/bin/pip download --quiet --dest ~/{WHEELS}");
        site.with_network().shell(folder, &format!("{download} pytest==8.3.5 setuptools wheel"))?;
    }
    let init = site.longrein(folder)?.args(["init", "--apply", "--json"]).output()?;
    let table: Value = serde_json::from_slice(&init.stdout).context("`init` printed no table")?;
    let check = table["project"]["check"][0].as_str().context("`init` found no check")?;

    let (path, old, new) = (&*bug.path, &*bug.seeded, &*bug.right);
    let steps = vec![
        toml! { read = path },
        toml! { edit = { path = path, old = old, new = new } },
        toml! { shell = check },
        toml! { say = "The bug is fixed.\n\nSTATUS: done" },
    ];
    let script = format!("scripts/{folder}.toml");
    site.write(&script, &toml! { step = steps }.to_string())?;
    let folder = folder.as_str();
    Ok(toml! {
        name = folder
        cwd = folder
        provider = id
        rehearse = script
        brief-text = "Fix the failing test."
        expect-red = true
    })
}

/// Kills the batch once a worker has started.
fn kill_at_work(site: &Site, batch: &mut Command) -> Result<()> {
    let runs = || fs::read_dir(site.on_disk(".local/state/longrein/runs")).into_iter().flatten();
    let started = || runs().flatten().filter(|run| run.path().join("stdout").exists()).count();
    let _ = fs::remove_dir_all(site.on_disk(".local/state/longrein/batches"));
    let before = started();
    let mut child = batch.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    while started() == before {
        if child.try_wait()?.is_some() {
            let said = child.wait_with_output()?.stderr;
            anyhow::bail!("no worker started: {}", String::from_utf8_lossy(&said));
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    child.kill()?;
    Ok(child.wait().map(drop)?)
}

fn examine(site: &Site, project: &Project, job: &Value) -> Result<()> {
    let detail = job["detail"].as_str().unwrap_or_default();
    ensure!(job["status"] == "succeeded", "the job {}: {detail}", job["status"]);
    let git = |line: &str| site.shell(&project.folder, &format!("git {line}"));
    let branch = job["worktree"]["branch"].as_str().context("it left no branch")?;
    let branches = git("for-each-ref --format='%(refname:short)' refs/heads/longrein")?;
    ensure!(branches.trim() == branch, "it left the branches {branches}");
    let committed = git(&format!("diff --name-only seeded {branch}"))?;
    ensure!(committed.trim() == project.bug.path, "the commit holds {committed}");
    let source = git(&format!("show {branch}:{}", project.bug.path))?;
    ensure!(source.contains(&project.bug.right), "the commit lacks the fix");
    git("fsck --strict").map(drop)
}
