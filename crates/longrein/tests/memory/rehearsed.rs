//! What the scripted model receives from the real CLIs, once the hooks are installed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::{ASK, BLOCK, CLAIM, Desk, HINT, LINKER_ERROR, NUDGE, trust};

const PROGRAM: &str = env!("CARGO_BIN_EXE_longrein");
const DONE: &str = "{ say = 'Done.', times = 'always' }";

struct Rehearsal {
    desk: Desk,
    provider: &'static str,
    /// Where the CLI finds longrein's folder.
    state: PathBuf,
}

impl Rehearsal {
    fn of(provider: &'static str, desk: Desk) -> Self {
        desk.ok(&["hooks", "install", "--provider", provider, "--apply"]);
        if provider == "codex" {
            let home = desk.0.path();
            trust::grant(provider, &vendors().join(provider), home, &home.join("repo")).unwrap();
        }
        Self::without_hooks(provider, desk)
    }

    fn without_hooks(provider: &'static str, desk: Desk) -> Self {
        fs::write(desk.0.path().join("repo/notes.md"), "Nothing yet.\n").unwrap();
        let build = format!("echo '{LINKER_ERROR}'; exit 1\n");
        fs::write(desk.0.path().join("repo/build.sh"), build).unwrap();
        Self { state: desk.places().state().to_owned(), desk, provider }
    }

    /// The body of each request for the model's next step. Each repeats the conversation so far.
    fn run(&self, brief: &str, steps: &[&str], flags: &[&str]) -> Vec<String> {
        let (root, state) = (self.desk.0.path(), self.desk.places().state().to_owned());
        fs::write(root.join("brief"), brief).unwrap();
        fs::write(root.join("script"), format!("step = [{}]", steps.join(","))).unwrap();
        let mut path = vec![vendors()];
        path.extend(Path::new(PROGRAM).parent().map(Path::to_owned));
        path.extend(env::split_paths(&env::var_os("PATH").unwrap()));

        let mut run = longrein_testing::enclosure();
        run.args(["--tmpfs", "/mnt"]);
        run.arg("--bind").args([&state, &self.state]).current_dir(root.join("repo"));
        run.env_clear().env("PATH", env::join_paths(path).unwrap()).env("HOME", root);
        run.env("LONGREIN_HOME", &self.state);
        run.args([PROGRAM, "run", "--provider", self.provider, "--model", "scripted", "--json"]);
        run.args("--brief ../brief --rehearse ../script --installed-config".split(' '));
        let output = run.args(["--env", "LONGREIN_HOME"]).args(flags).output().unwrap();
        assert!(output.status.success(), "{output:?}");

        let verdict: Value = serde_json::from_slice(&output.stdout).unwrap();
        let record = state.join("runs").join(verdict["run_id"].as_str().unwrap());
        let log = fs::read_to_string(record.join("model-requests.jsonl")).unwrap();
        let requests = log.lines().map(|line| line.parse::<Value>().unwrap());
        requests.filter(|it| it["errand"] == false).map(|it| it["body"].to_string()).collect()
    }
}

fn vendors() -> PathBuf {
    Path::new(&env::var_os("LONGREIN_VENDOR_DIR").expect("run `cargo xtask test`")).join("bin")
}

/// How often each request holds `text`.
fn times(requests: &[String], text: &str) -> Vec<usize> {
    requests.iter().map(|request| request.matches(text).count()).collect()
}

/// The claim comes once although two results arrive together, and so does the hint.
fn check_delivery(rehearsal: &Rehearsal, with_the_prompt: bool) {
    let together = "{ calls = [{ read = 'notes.md' }, { read = 'build.sh' }] }";
    let steps = [together, "{ shell = 'sh build.sh' }", "{ read = 'notes.md' }", DONE];
    let requests = rehearsal.run(ASK, &steps, &["--allow", "Bash"]);
    assert_eq!(times(&requests, CLAIM), [usize::from(with_the_prompt), 1, 1, 1]);
    assert_eq!(times(&requests, HINT), [0, 0, 1, 1]);
}

fn check_single_block(provider: &'static str) {
    let rehearsal = Rehearsal::of(provider, Desk::with_claims().tracking());
    let read = "{ read = 'notes.md' }";
    let requests = rehearsal.run("Read notes.md", &[read, "{ say = 'Read.' }", read, DONE], &[]);
    assert_eq!(times(&requests, NUDGE), [0, 1, 1, 1]);
    // Claude Code shows the model one block's reason twice: as feedback and as the hook's error.
    let shown = if provider == "claude-code" { 2 } else { 1 };
    assert_eq!(times(&requests, BLOCK), [0, 0, shown, shown]);
    assert_eq!(times(&requests, CLAIM), [0; 4], "the prompt is about something else");
}

#[cfg(feature = "grok")]
mod grok {
    use super::*;

    #[test]
    #[ignore = "needs the real CLI; run cargo xtask test"]
    fn a_claim_and_a_hint_arrive_once() {
        let rehearsal = Rehearsal::of("grok", Desk::with_claims());
        check_delivery(&rehearsal, false);
        assert_eq!(rehearsal.desk.ok(&["memory", "export"]).matches(r#""uses":1"#).count(), 2);
    }

    #[test]
    #[ignore = "needs the real CLI; run cargo xtask test"]
    fn a_stop_is_blocked_once() {
        check_single_block("grok");
    }

    /// Grok's sandbox lets nothing write outside the temporary folders, as with a real home.
    #[test]
    #[ignore = "needs the real CLI; run cargo xtask test"]
    fn a_read_only_store_still_delivers_and_asks_for_no_work() {
        let desk = Desk::with_claims().tracking();
        let rehearsal = Rehearsal { state: "/mnt/state".into(), ..Rehearsal::of("grok", desk) };
        check_delivery(&rehearsal, false);
        assert!(!rehearsal.desk.places().state().join("memory/conversations").exists());
    }

    #[test]
    #[ignore = "needs the real CLI; run cargo xtask test"]
    fn mcp_tools_search_and_take_an_item() {
        let rehearsal = Rehearsal::of("grok", Desk::with_claims().tracking());
        let server = format!("[mcp_servers.longrein]\ncommand = {PROGRAM:?}\nargs = ['mcp']\n");
        fs::write(rehearsal.desk.0.path().join(".grok/config.toml"), server).unwrap();
        let call = |tool: &str, input: &str| {
            let input = format!("{{ tool_name = 'longrein__{tool}', tool_input = {{ {input} }} }}");
            format!("{{ tool = {{ name = 'use_tool', input = {input} }} }}")
        };
        let (open, search) =
            (call("work_open", "title = 'Tidy'"), call("search", "query = 'port'"));
        let requests =
            rehearsal.run("Begin", &[&open, &search, DONE], &["--allow", "Mcp(longrein__*)"]);
        assert_eq!(times(&requests, "Took work item 1"), [0, 1, 1], "and the stop is not blocked");
        assert_eq!(times(&requests, CLAIM), [0, 0, 1]);
        assert_eq!(times(&requests, NUDGE), [0; 3]);
    }

    #[test]
    #[ignore = "needs the real CLI; run cargo xtask test"]
    fn a_claims_rule_stops_a_command() {
        for sandbox in ["workspace-write", "external"] {
            let rehearsal = Rehearsal::without_hooks("grok", Desk::new());
            let why = "Marks are made by the scheduler.";
            rehearsal.desk.ok(&["memory", "add", why, "--deny", "touch denied"]);
            let steps = ["{ shell = 'touch allowed' }", "{ shell = 'touch denied' }", DONE];
            let flags =
                ["--sandbox", sandbox, "--guard", "--allow=Bash", "--tolerate-tool-failures"];
            assert_eq!(times(&rehearsal.run("Begin", &steps, &flags), why), [0, 0, 1], "{sandbox}");
            let made = |name| rehearsal.desk.0.path().join("repo").join(name).exists();
            assert!(made("allowed") && !made("denied"));
        }
    }
}

/// These pass a prompt's context on with the prompt.
macro_rules! with_the_prompt {
    ($($name:ident: $provider:literal),*) => {$(
        #[cfg(feature = $provider)]
        mod $name {
            use super::*;

            #[test]
            #[ignore = "needs the real CLI; run cargo xtask test"]
            fn a_claim_and_a_hint_arrive_once() {
                check_delivery(&Rehearsal::of($provider, Desk::with_claims()), true);
            }

            #[test]
            #[ignore = "needs the real CLI; run cargo xtask test"]
            fn a_stop_is_blocked_once() {
                check_single_block($provider);
            }
        }
    )*};
}

with_the_prompt!(claude_code: "claude-code", codex: "codex", copilot: "copilot", gemini: "gemini");
