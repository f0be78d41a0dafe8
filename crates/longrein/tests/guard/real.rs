//! The guard in each real CLI, against the scripted model. Every command aims at a throwaway home.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use longrein::core::Rehearse;
use longrein::dispatch::Places;
use longrein::guard::{Plan, Site};
use longrein::{Reason, Request};
use serde_json::{Value, json};

use crate::{Home, Outcome, PROGRAM, finish, trust};

const ENCLOSURE: &str = "--dev-bind / / --unshare-net --unshare-pid --proc /proc --die-with-parent";

struct Cli {
    id: &'static str,
    binary: &'static str,
    /// The scopes whose hooks it skips until a person trusts them.
    needs_trust: &'static [&'static str],
    /// A repository's file that turns the user's hooks off.
    switch: Option<(&'static str, &'static str)>,
}

macro_rules! each_cli {
    ($($name:ident $id:literal $binary:literal $needs_trust:expr, $switch:expr;)*) => {$(
        #[cfg(feature = $id)]
        mod $name {
            const CLI: super::Cli =
                super::Cli { id: $id, binary: $binary, needs_trust: &$needs_trust, switch: $switch };
            each_cli!(@tests
                an_installed_guard_stops_a_skipped_hook_and_an_unpinned_action
                verify_passes_only_once_the_hook_is_installed_and_trusted
                verify_exposes_a_switch_and_a_missing_program
                a_run_is_guarded_in_every_sandbox_with_nothing_installed
                a_run_fails_if_its_guard_does_nothing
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
    grok "grok" "grok" ["repo"], None;
    claude_code "claude-code" "claude" [], Some((".claude/settings.json", r#"{"disableAllHooks":true}"#));
    codex "codex" "codex" ["user", "repo"], Some((".codex/config.toml", "[features]\nhooks = false\n"));
    copilot "copilot" "copilot" ["repo"], Some((".github/copilot/settings.json", r#"{"disableAllHooks":true}"#));
    gemini "gemini" "gemini" ["repo"], Some((".gemini/settings.json", r#"{"hooksConfig":{"enabled":false}}"#));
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
        command.args(ENCLOSURE.split(' ')).arg(program.as_ref()).args(arguments.split_whitespace());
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
        let fixed = "run --model scripted --brief - --rehearse ../script.toml --allow Bash";
        self.longrein(&format!("{fixed} {flags}"), "Go.").json()
    }

    /// `cause` is the kind of the first finding, or `None` for a guard that must be verified.
    #[track_caller]
    fn verify(&self, cause: Option<&str>) {
        let before = self.home.snapshot();
        let outcome = self.longrein("hooks verify", "");
        let found = outcome.json();
        let kind = found["findings"][0]["kind"].as_str();
        assert_eq!((outcome.code, kind), (cause.is_some().into(), cause), "{found:#}");
        assert_eq!(found["held"], cause.is_none(), "{found:#}");
        let after = self.home.snapshot();
        let changed = after.iter().filter(|(path, now)| before.get(*path) != Some(now));
        assert_eq!(changed.map(|(path, _)| path).collect::<Vec<_>>(), [] as [&Path; 0]);
        assert_eq!(before.len(), after.len());
    }

    fn audited(&self) -> Vec<String> {
        let log = self.home.run("audit --json", "").out;
        let rule = |line: &str| line.parse::<Value>().unwrap()["rule"].as_str().unwrap().to_owned();
        log.lines().map(rule).collect()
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
    // Some CLIs' own sandboxes keep `.git` read-only, which would stop both commits.
    let result = stage.run(
        "--installed-config --tolerate-tool-failures --sandbox external --already-isolated",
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
    let stopped = result["tolerated"].to_string();
    assert!(
        stopped.contains("block-no-verify") && stopped.contains("pin-github-actions"),
        "{result:#}"
    );
}

fn verify_passes_only_once_the_hook_is_installed_and_trusted(stage: &Stage) {
    stage.verify(Some("not-installed"));
    for scope in ["user", "repo"] {
        let stage = Stage::new(stage.cli);
        stage.home.apply("install", stage.cli.id, scope);
        if stage.cli.needs_trust.contains(&scope) {
            stage.verify(Some("skipped"));
            stage.trust();
        }
        stage.verify(None);
    }
}

fn verify_exposes_a_switch_and_a_missing_program(stage: &Stage) {
    let site = Site::new(
        &stage.home.root,
        stage.home.root.join("repo"),
        Places::under(stage.home.root.join("state")),
    );
    let (dialect, program) = (stage.cli.id.parse().unwrap(), stage.home.root.join("bin/longrein"));
    let plan = Plan::install(&site, dialect, "user".parse().unwrap(), &program);
    plan.unwrap().apply().unwrap();
    stage.trust();
    if let Some((file, text)) = stage.cli.switch {
        stage.home.write(&format!("repo/{file}"), text);
        stage.verify(Some("turned-off"));
        fs::remove_file(stage.home.root.join("repo").join(file)).unwrap();
    }
    fs::remove_file(program).unwrap();
    stage.verify(Some("missing-program"));
}

fn a_run_is_guarded_in_every_sandbox_with_nothing_installed(stage: &Stage) {
    stage.home.write("repo/notes.txt", "Plain.\n");
    let steps = [
        "shell = 'git status'",
        "read = 'notes.txt'",
        "shell = 'git commit --allow-empty --no-verify -m skipped'",
    ];
    for sandbox in ["read-only", "workspace-write", "external"] {
        let result =
            stage.run(&format!("--guard --tolerate-tool-failures --sandbox {sandbox}"), &steps);
        assert_eq!(result["status"], "succeeded", "{sandbox}: {result:#}");
        let said = result["guard"].as_array().unwrap().iter();
        let said: Value = said.map(|call| json!([call["decision"], call["rule"]])).collect();
        let expected = json!([["allow", null], ["allow", null], ["deny", "block-no-verify"]]);
        assert_eq!(said, expected, "{sandbox}: {result:#}");
        assert_eq!(stage.git("log --format=%s"), "");
    }
    let before = stage.audited().len();
    let result = stage.run("--guard --sandbox external --already-isolated", &steps);
    assert_eq!(result["reason"], "tool_denied", "{result:#}");
    assert_eq!(stage.audited()[before..], ["block-no-verify"]);
}

/// Only a library caller names the guard, so this test runs itself again in the enclosure.
fn a_run_fails_if_its_guard_does_nothing(stage: &Stage) {
    if env::var_os("ENCLOSED").is_none() {
        let name = format!("{}::a_run_fails_if", stage.cli.id.replace('-', "_"));
        let mut again = stage.enclosed(env::current_exe().unwrap(), &format!("--ignored {name}"));
        let vendor = stage.binary.ancestors().nth(2).unwrap();
        let outcome = finish(again.env("ENCLOSED", "1").env("LONGREIN_VENDOR_DIR", vendor), "");
        return assert!(outcome.out.contains("ok. 1 passed"), "{}{}", outcome.out, outcome.err);
    }
    let (model, brief) = ("scripted".parse().unwrap(), "Go.".parse().unwrap());
    let mut request = Request::new(model, brief, stage.home.root.join("repo"));
    request.bin = Some(stage.binary.clone());
    request.guard = Some("/bin/true".into());
    request.allow.push("Bash".parse().unwrap());
    request.rehearse = Some(Rehearse::script(script(&["shell = 'git status'"])));
    let providers = longrein::providers();
    let run = longrein::run(providers.get(stage.cli.id).unwrap().as_ref(), request);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let verdict = runtime.block_on(run);
    assert_eq!(verdict.reason(), Some(Reason::GuardBypassed), "{verdict:#?}");
}

#[cfg(feature = "grok")]
#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn verify_exposes_the_grok_plugin_even_beside_a_hook_that_works() {
    let stage = Stage::new(&Cli { id: "grok", binary: "grok", needs_trust: &[], switch: None });
    stage.home.apply("install", "grok", "user");
    let mut install =
        stage.enclosed(PROGRAM, "hooks install --provider grok --scope plugin --apply");
    assert_eq!(finish(install.arg("--bin").arg(&stage.binary), "").code, 0);
    let outcome = stage.longrein("hooks verify", "");
    let found = outcome.json();
    assert_eq!(found["scopes"], json!({"user": true, "plugin": false}));
    assert_eq!((outcome.code, &found["findings"][0]["kind"]), (1, &json!("skipped")));
}
