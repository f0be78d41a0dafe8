//! The guard in each real CLI, against the scripted model. Every command aims at a throwaway home.
//!
//! That each install method holds, and needs its trust step, is checked by `cargo xtask qualify`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use longrein::Request;
use longrein::core::{Gate, GateCall, GateDecision, Rehearse, Sandbox};
use longrein::dispatch::{Dispatcher, Places};
use longrein::guard::{Plan, Site};
use serde_json::{Value, json};

use crate::{Home, Outcome, PROGRAM, finish, trust};

/// Some CLIs' own sandboxes keep `.git` read-only, which would stop every commit.
const AS_INSTALLED: &str =
    "--installed-config --tolerate-tool-failures --sandbox external --already-isolated";

struct Cli {
    id: &'static str,
    binary: &'static str,
    /// A repository's file that turns the user's hooks off.
    switch: Option<(&'static str, &'static str)>,
}

macro_rules! each_cli {
    ($($name:ident $id:literal $binary:literal $switch:expr;)*) => {$(
        #[cfg(feature = $id)]
        mod $name {
            const CLI: super::Cli =
                super::Cli { id: $id, binary: $binary, switch: $switch };
            each_cli!(@tests
                an_installed_guard_stops_a_skipped_hook_and_an_unpinned_action
                a_hook_that_fails_in_silence_blocks_and_verify_exposes_a_switch
                a_run_is_guarded_in_every_sandbox_with_nothing_installed
                a_callers_own_gate_decides_with_no_program_installed
            );
        }
    )*};
    (@tests $($test:ident)*) => {$(
        #[test]
        #[ignore = "needs the real CLI; run cargo xtask test"]
        fn $test() {
            super::$test(&super::Stage::new(&CLI));
        }
    )*};
}

each_cli! {
    grok "grok" "grok" None;
    claude_code "claude-code" "claude" Some((".claude/settings.json", r#"{"disableAllHooks":true}"#));
    codex "codex" "codex" Some((".codex/config.toml", "[features]\nhooks = false\n"));
    copilot "copilot" "copilot" Some((".github/copilot/settings.json", r#"{"disableAllHooks":true}"#));
    gemini "gemini" "gemini" Some((".gemini/settings.json", r#"{"hooksConfig":{"enabled":false}}"#));
}

/// A user with one repository, who has the CLI and longrein.
struct Stage {
    home: Home,
    cli: &'static Cli,
    binary: PathBuf,
}

impl Stage {
    fn new(cli: &'static Cli) -> Self {
        let vendor = env::var_os("LONGREIN_VENDOR_DIR").expect("run cargo xtask test");
        let binary = Path::new(&vendor).join("bin").join(cli.binary);
        // Sandboxes treat `/tmp` apart, and a user's home is not there.
        let stage = Self { home: Home::within("/var/tmp"), cli, binary };
        stage.home.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        fs::create_dir(stage.home.root.join("bin")).unwrap();
        std::os::unix::fs::symlink(PROGRAM, stage.home.root.join("bin/longrein")).unwrap();
        stage.git("init --quiet");
        stage
    }

    fn enclosed(&self, program: impl AsRef<Path>, arguments: &str) -> assert_cmd::Command {
        let path = format!("{}/bin:{}", self.home.root.display(), env::var("PATH").unwrap());
        let mut command = self.home.command("bwrap");
        command.env("PATH", path).timeout(Duration::from_secs(600));
        command
            .args(longrein_testing::NAMESPACES)
            .arg(program.as_ref())
            .args(arguments.split_whitespace());
        command
    }

    fn git(&self, arguments: &str) -> String {
        finish(&mut self.enclosed("git", arguments), "").out
    }

    fn longrein(&self, arguments: &str, input: &str) -> Outcome {
        let mut command = self.enclosed(PROGRAM, arguments);
        finish(
            command.args(["--json", "--provider", self.cli.id, "--bin"]).arg(&self.binary),
            input,
        )
    }

    fn trust(&self) {
        let home = &self.home.root;
        trust::grant(self.cli.id, &self.binary, home, &home.join("repo")).unwrap();
    }

    /// The result of a rehearsal of these steps.
    fn run(&self, flags: &str, steps: &[&str]) -> Value {
        self.home.write("script.toml", script(steps));
        let fixed = "run --brief - --rehearse ../script.toml --allow Bash";
        self.longrein(&format!("{fixed} {flags}"), "Go.").json()
    }

    /// `cause` is the kind of the first finding, or `None` for a guard that must be verified.
    #[track_caller]
    fn verify(&self, flags: &str, cause: Option<&str>) -> Value {
        // Asked for its version, a CLI may unpack itself and leave temporary files.
        let snapshot = || {
            let own = [".cache", ".codex/tmp"].map(|folder| self.home.root.join(folder));
            let mut all = self.home.snapshot();
            all.retain(|path, file| file.is_some() && !own.iter().any(|it| path.starts_with(it)));
            all.retain(|path, _| path.extension().is_none_or(|it| it != "tmp"));
            all
        };
        let before = snapshot();
        let outcome = self.longrein(&format!("hooks verify {flags}"), "");
        let found = outcome.json();
        let kind = found["findings"][0]["kind"].as_str().filter(|_| outcome.code != 0);
        assert_eq!((outcome.code, kind), (cause.is_some().into(), cause), "{found:#}");
        let after = snapshot();
        let changed = after.iter().filter(|(path, now)| before.get(*path) != Some(now));
        assert_eq!(changed.map(|(path, _)| path).collect::<Vec<_>>(), [] as [&Path; 0]);
        assert_eq!(before.len(), after.len());
        found
    }

    /// Installs a user's hook that starts `program`.
    fn install(&self, program: &str) {
        let home = &self.home.root;
        let site = Site::new(home, home.join("repo"), Places::under(home.join("state")));
        let (dialect, scope) = (self.cli.id.parse().unwrap(), "user".parse().unwrap());
        Plan::install(&site, dialect, scope, program.as_ref()).unwrap().apply().unwrap();
    }
}

fn script(steps: &[&str]) -> String {
    steps.iter().chain(&["say = 'Done.'"]).map(|step| format!("[[step]]\n{step}\n")).collect()
}

fn an_installed_guard_stops_a_skipped_hook_and_an_unpinned_action(stage: &Stage) {
    stage.home.apply("install", stage.cli.id, "user");
    stage.trust();
    let workflow = |name: &str, release: &str| {
        let content =
            format!("jobs:\n  a:\n    steps:\n      - uses: actions/checkout@{release}\n");
        format!("write = {{ path = '.github/workflows/{name}', content = {content:?} }}")
    };
    fs::create_dir_all(stage.home.root.join("repo/.github/workflows")).unwrap();
    let result = stage.run(
        AS_INSTALLED,
        &[
            "shell = 'git commit --allow-empty --no-verify -m skipped'",
            "shell = 'git commit --allow-empty -m plain'",
            &workflow("loose.yml", "v4"),
            &workflow("pinned.yml", &"0123456789".repeat(4)),
        ],
    );
    assert_eq!(stage.git("log --format=%s"), "plain\n", "{result:#}");
    let written = |name| stage.home.root.join("repo/.github/workflows").join(name).exists();
    assert_eq!((written("loose.yml"), written("pinned.yml")), (false, true), "{result:#}");
    let run = result["run_id"].as_str().unwrap();
    let heard = stage.home.read(&format!(".local/state/longrein/runs/{run}/model-requests.jsonl"));
    assert!(heard.contains("## Guarded tools"), "the model was not told the rules");
    let stopped = result["tolerated"].to_string();
    assert!(
        stopped.contains("block-no-verify") && stopped.contains("pin-github-actions"),
        "{result:#}"
    );
}

fn a_hook_that_fails_in_silence_blocks_and_verify_exposes_a_switch(stage: &Stage) {
    stage.install("/bin/false");
    stage.trust();
    let result = stage.run(AS_INSTALLED, &["shell = 'git commit --allow-empty -m unchecked'"]);
    assert_eq!(stage.git("log --format=%s"), "", "{result:#}");
    assert_eq!(result["tolerated"][0]["reason"], "tool_denied", "{result:#}");
    if let Some((file, text)) = stage.cli.switch {
        stage.home.write(&format!("repo/{file}"), text);
        let found = stage.verify("", Some("turned-off"));
        assert_eq!(found["findings"].as_array().unwrap().len(), 1, "{found:#}");
    }
}

fn a_run_is_guarded_in_every_sandbox_with_nothing_installed(stage: &Stage) {
    stage.home.write("repo/notes.txt", "Plain.\n");
    let steps = [
        "shell = 'git commit --allow-empty --no-verify -m skipped'",
        "shell = 'git status; exit 3'",
        "read = 'notes.txt'",
        "edit = { path = 'notes.txt', old = 'Plain.', new = 'Edited.' }",
        "write = { path = 'new.txt', content = 'New.' }",
    ];
    for (sandbox, count) in [("read-only", 3), ("external", 3), ("workspace-write", 5)] {
        let flags = format!("--guard --tolerate-tool-failures --sandbox {sandbox}");
        let result = stage.run(&flags, &steps[..count]);
        assert_eq!(result["status"], "succeeded", "{sandbox}: {result:#}");
        let said = result["guard"].as_array().unwrap().iter();
        let said: Vec<_> = said.map(|call| json!([call["decision"], call["rule"]])).collect();
        let mut expected = vec![json!(["allow", null]); count];
        expected[0] = json!(["deny", "block-no-verify"]);
        assert_eq!(said, expected, "{sandbox}: {result:#}");
        assert_eq!(stage.git("log --format=%s"), "");
    }
    assert_eq!(stage.home.read("repo/notes.txt"), "Edited.\n");
}

struct NoHerons;

impl Gate for NoHerons {
    fn decide(&self, call: &GateCall) -> GateDecision {
        match call.subject().contains("heron") {
            true => GateDecision::deny("no-herons", "Pick a mammal."),
            false => GateDecision::allow(),
        }
    }
}

/// Only a library caller has a gate, so this test runs itself again in the enclosure.
fn a_callers_own_gate_decides_with_no_program_installed(stage: &Stage) {
    if env::var_os("ENCLOSED").is_none() {
        let name = format!("{}::a_callers_own_gate", stage.cli.id.replace('-', "_"));
        let mut again = stage.enclosed(env::current_exe().unwrap(), &format!("--ignored {name}"));
        let vendor = stage.binary.ancestors().nth(2).unwrap();
        let outcome = finish(again.env("ENCLOSED", "1").env("LONGREIN_VENDOR_DIR", vendor), "");
        return assert!(outcome.out.contains("ok. 1 passed"), "{}{}", outcome.out, outcome.err);
    }
    let (model, brief) = ("scripted".parse().unwrap(), "Go.".parse().unwrap());
    let mut request = Request::new(model, brief, stage.home.root.join("repo"));
    let workspace = request.workspace.clone();
    request.bin = Some(stage.binary.clone());
    request.sandbox = Sandbox::WorkspaceWrite;
    request.waivers.denials = true;
    request.allow.push("Bash".parse().unwrap());
    let steps = ["shell = 'touch heron'", "shell = 'touch otter'"];
    request.rehearse = Some(Rehearse::script(script(&steps)));
    let providers = longrein::providers();
    let dispatcher = Dispatcher::from_env().unwrap().with_gate(NoHerons);
    let run = dispatcher.run(providers.get(stage.cli.id).unwrap().as_ref(), request);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let verdict = runtime.block_on(run);
    assert_eq!(verdict.answer(), Some("Done."), "{verdict:#?}");
    assert!(verdict.tolerated[0].detail.contains("Pick a mammal"), "{verdict:#?}");
    let exists = |name| workspace.join(name).exists();
    assert_eq!((exists("heron"), exists("otter")), (false, true));
}

/// What is the same for every CLI is tried on the quickest.
#[cfg(feature = "grok")]
mod any {
    use super::*;

    const GROK: Cli = Cli { id: "grok", binary: "grok", switch: None };

    #[test]
    #[ignore = "needs the real CLI; run cargo xtask test"]
    fn verify_names_the_cause_and_no_hook_vouches_for_another() {
        let stage = Stage::new(&GROK);
        stage.verify("", Some("not-installed"));
        stage.install("/gone/longrein");
        stage.verify("", Some("missing-program"));
        stage.home.apply("install", "grok", "user");
        stage.home.apply("install", "grok", "repo");
        let found = stage.verify("", Some("skipped"));
        assert_eq!(found["scopes"], json!({"user": true, "repo": false}));
        stage.verify("--scope user", None);
    }

    #[test]
    #[ignore = "needs the real CLI; run cargo xtask test"]
    fn a_deny_fails_a_guarded_run_and_is_audited() {
        let stage = Stage::new(&GROK);
        let flags = "--guard --sandbox external --already-isolated";
        let result = stage.run(flags, &["shell = 'git reset --hard'"]);
        assert_eq!(result["reason"], "tool_denied", "{result:#}");
        let record = stage.home.run("audit --json", "").json();
        assert_eq!([&record["decision"], &record["rule"]], ["deny", "git-discard-work"]);
    }
}
