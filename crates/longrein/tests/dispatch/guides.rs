//! Runs each `sh` block of the guides and the README, and the action's scripts, on the real CLIs
//! against a scripted model. A block that needs an account is marked `shell`.

use std::fs;
use std::process::Command;

use crate::site::{Site, enclosed, said};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

const SCRIPT: &str = r#"
[[step]]
when = "Review the last commit"
say = "1. `add` subtracts.\n::error::This stays text."

[[step]]
when = "Now add a line"
shell = "echo '- Sums add up.' >> CHANGELOG.md"

[[step]]
when = "Now add a line"
say = "Added.\nSTATUS: done"

[[step]]
shell = "sed -i 's/a - b/a + b/' sums.js"

[[step]]
say = "`add` adds now.\nSTATUS: done"
"#;

/// A project with one failing test, whose runs are all rehearsed.
fn project() -> Site {
    let site = Site::new("");
    fs::remove_dir_all(site.root.join("work")).unwrap();
    fs::remove_file(site.root.join("bin/grok")).unwrap();
    site.write("work/sums.js", "exports.add = (a, b) => a - b;\n");
    site.write("work/test/sums.js", "require('assert').equal(require('../sums').add(1, 2), 3);\n");
    site.write(
        "work/package.json",
        r#"{"name": "sums", "scripts": {"test": "node test/sums.js"}}"#,
    );
    site.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
    site.write("longrein/script.toml", SCRIPT);
    site.write("longrein/longrein.toml", "[run]\nrehearse = 'script.toml'\n");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_longrein"), site.root.join("bin/longrein"))
        .unwrap();
    succeed(&mut bash(&site, "git init -q -b main && git add . && git commit -qm Start"));
    site
}

fn bash(site: &Site, script: &str) -> Command {
    let vendor = std::env::var("LONGREIN_VENDOR_DIR").expect("`cargo xtask test` sets this");
    let mut bash = Command::new("bash");
    bash.args(["-euxo", "pipefail", "-c", script]).current_dir(site.root.join("work"));
    bash.env_clear().envs(site.env());
    let node = which::which("node").expect("these tests need Node.js").with_file_name("");
    let (root, node) = (site.root.display(), node.display());
    bash.env("PATH", format!("{root}/bin:{vendor}/bin:/usr/local/bin:/usr/bin:/bin:{node}"));
    bash
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", said(&output));
    said(&output)
}

/// The site after the page's commands, and what they printed. `None` outside the enclosure.
fn follow(page: &str) -> Option<(Site, String)> {
    enclosed().then(|| {
        let text = fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        let site = project();
        let printed = succeed(&mut bash(&site, &blocks.collect::<String>()));
        (site, printed)
    })
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn the_readme() {
    let Some((site, _)) = follow("README.md") else { return };
    assert!(site.read("work/sums.js").contains("a + b"));
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_first_fix() {
    let Some((site, printed)) = follow("docs/guides/first-fix.md") else { return };
    assert!(printed.contains("+exports.add = (a, b) => a + b"), "{printed}");
    assert!(site.read("work/CHANGELOG.md").contains("Sums add up"));
    assert!(site.read("fix.html").contains("Check passed"));
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_nights_batch() {
    let Some((site, _)) = follow("docs/guides/batch.md") else { return };
    assert!(site.read("work/sums.js").contains("a + b"));
    assert!(site.read("work/CHANGELOG.md").contains("Sums add up"));
    assert!(site.read("news.json").contains(r#""succeeded":2"#));
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_review_in_ci() {
    let Some((site, _)) = follow("docs/guides/ci.md") else { return };
    assert!(
        site.read("findings.md").contains("subtracts")
            && site.read("summary.md").contains("subtracts")
    );
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn guarding_your_own_sessions() {
    let Some((site, printed)) = follow("docs/guides/guard.md") else { return };
    assert!(
        printed.contains("\nit would ask you first\n") && printed.contains("\nstopped\n"),
        "{printed}"
    );
    assert!(!site.read("home/.claude/settings.json").contains("longrein"));
}

/// A step of the action, with the variables that GitHub's runner would set.
fn step(site: &Site, script: &str, inputs: &[(&str, &str)]) -> Command {
    let mut step = bash(site, &format!("'{ROOT}/action/{script}'"));
    for name in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"] {
        site.write(name, "");
        step.env(name, site.root.join(name));
    }
    step.env("GITHUB_ACTIONS", "true").env("RUNNER_TEMP", &site.root).envs(inputs.iter().copied());
    step
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn the_action_runs_a_brief_or_a_plan_and_its_inputs_stay_text() {
    if !enclosed() {
        return;
    }
    let site = project();
    let brief = "../briefs/$(touch ran) `touch ran`; 'a'.md";
    site.write(&brief[3..], "Make the failing test pass.");
    let common = [("INPUT_PROVIDER", "codex\r\ngrok"), ("INPUT_CHECK", "true\r\n\nnpm test\n")];
    let inputs = [&common[..], &[("INPUT_BRIEF", brief), ("INPUT_ARGS", "--worktree")]].concat();
    succeed(&mut step(&site, "run.sh", &inputs));
    let outputs = site.read("GITHUB_OUTPUT");
    assert!(outputs.starts_with("status=succeeded\nreason=\nbranch=longrein/"), "{outputs}");
    let answer = outputs.lines().find_map(|line| line.strip_prefix("answer=")).unwrap();
    assert_eq!(fs::read_to_string(answer).unwrap().trim(), "`add` adds now.");
    assert!(site.read("GITHUB_STEP_SUMMARY").contains("Check passed: <code>npm test"));

    let inputs = [
        ("INPUT_PROVIDER", "codex"),
        ("INPUT_PLAN", "../briefs"),
        ("INPUT_PRESET", "code"),
        ("INPUT_CHECK", "false"),
        ("INPUT_ARGS", "--repair=0"),
    ];
    assert_eq!(step(&site, "run.sh", &inputs).output().unwrap().status.code(), Some(1));
    assert!(site.read("GITHUB_OUTPUT").starts_with("status=failed\n"));
    assert!(site.read("GITHUB_STEP_SUMMARY").contains("0 of 1 jobs succeeded"));
    assert_eq!(step(&site, "run.sh", &common).output().unwrap().status.code(), Some(2));
    assert!(!site.root.join("work/ran").exists());
}

#[test]
#[ignore = "needs jq and curl; run cargo xtask test"]
fn the_action_installs_a_release_whose_checksum_fits() {
    let site = project();
    let release = site.root.join("owner/name/releases/download/v0.2.0");
    fs::create_dir_all(&release).unwrap();
    fs::remove_file(site.root.join("bin/longrein")).unwrap();
    site.write(
        "packed/longrein",
        &format!("#!/bin/sh\nexec '{}' \"$@\"", env!("CARGO_BIN_EXE_longrein")),
    );
    site.write(
        "bin/npm",
        "#!/bin/sh\n# A fake, which only notes its arguments.\necho \"$@\" >>\"$0.calls\"",
    );
    let archive = format!("longrein-{}-unknown-linux-gnu.tar.gz", std::env::consts::ARCH);
    let pack = format!(
        "tar czf {archive} -C '{}/packed' longrein; shasum -a 256 {archive} >{archive}.sha256",
        site.root.display()
    );
    succeed(bash(&site, &pack).current_dir(&release));

    let server = format!("file://{}", site.root.display());
    let inputs = [
        ("GITHUB_SERVER_URL", &*server),
        ("ACTION_REPOSITORY", "owner/name"),
        ("ACTION_REF", "v0.2.0"),
        ("INPUT_PROVIDER", "codex\nwarp"),
    ];
    succeed(&mut step(&site, "install.sh", &inputs));
    let package = longrein::providers().get("codex").unwrap().profile().package.unwrap();
    assert!(
        site.read("bin/npm.calls").ends_with(&format!(" {}@{}\n", package.name, package.version))
    );
    assert!(site.read("GITHUB_PATH").ends_with("longrein-tools/bin\n"));

    fs::remove_dir_all(site.root.join("longrein-tools")).unwrap();
    fs::write(release.join(archive), "tampered").unwrap();
    assert!(!step(&site, "install.sh", &inputs).output().unwrap().status.success());
}
