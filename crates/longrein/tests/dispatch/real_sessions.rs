//! Follow-ups on each real CLI, where they need more than one `longrein` process.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::site::{Site, assert_problem, enclosed, result, wait_until};

struct Rehearsal {
    site: Site,
    provider: &'static str,
    bin: String,
}

impl Rehearsal {
    fn new(provider: &'static str, script: &str) -> Self {
        let site = Site::new("");
        site.write("script.toml", script);
        site.write("more.md", "Now the heron.\n");
        let git = Command::new("git").args(["init", "-q"]).arg(site.root.join("work")).status();
        assert!(git.unwrap().success());
        let vendor = std::env::var("LONGREIN_VENDOR_DIR").expect("`cargo xtask test` sets this");
        let binary = longrein::providers().get(provider).unwrap().profile().binaries[0];
        Self { site, provider, bin: format!("{vendor}/bin/{binary}") }
    }

    fn command(&self, flags: &str) -> Command {
        let mut command = self.site.command(&format!("run --json {flags}"));
        // Node may be anywhere.
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    fn start(&self, flags: &str) -> Command {
        let Self { provider, bin, .. } = self;
        self.command(&format!(
            "--provider {provider} --bin {bin} --brief brief.md --rehearse ../script.toml {flags}"
        ))
    }

    fn follow_up(&self, run: &str, flags: &str) -> Value {
        result(&mut self.command(&format!("--continue {run} --brief ../more.md {flags}")))
    }

    /// The last request of a run that was no errand.
    fn last_request(&self, result: &Value) -> String {
        let log = self.site.read(&format!("longrein/runs/{}/model-requests.jsonl", id(result)));
        log.lines().rfind(|line| line.contains(r#""errand":false"#)).unwrap().to_owned()
    }
}

fn id(result: &Value) -> &str {
    result["run_id"].as_str().unwrap_or_else(|| panic!("{result}"))
}

fn repair_and_follow_up(provider: &'static str) {
    let stage = Rehearsal::new(
        provider,
        r#"step = [
            { shell = "echo wrong > a" }, { say = "The otter is done.\nSTATUS: done" },
            { when = "a is wrong", shell = "echo right > a" }, { say = "Mended.\nSTATUS: done" },
            { when = "Now the heron.", say = "Nothing to do.\nSTATUS: done" },
        ]"#,
    );
    let first =
        result(&mut stage.start("--preset code --check 'echo a is $(cat a); grep right a'"));
    assert_eq!(first["answer"], "Mended.", "{first}");
    assert_eq!(first["rounds"][0]["reason"], "check_failed");
    assert_eq!(first["drift"], json!([]));
    assert_eq!(stage.site.json(&format!("judge --json --run {}", id(&first))), first);

    let elsewhere = stage.follow_up(id(&first), "--cwd ../home");
    assert_problem(&elsewhere, "bad_request", "leave out --cwd");
    let second = stage.follow_up(id(&first), "--require-changes=false --check 'echo ibis'");
    assert_eq!(second["answer"], "Nothing to do.", "{second}");
    assert_eq!(second["session_id"], first["session_id"]);
    assert_eq!(second["changed_files"], json!([]));
    assert_eq!(second["checks"].as_array().unwrap().len(), 2);
    let request = stage.last_request(&second);
    for words in ["Do the job.", "The otter is done.", "a is wrong", "echo ibis"] {
        assert!(request.contains(words), "the model was not sent {words:?}");
    }

    // The scripted model counts four bytes as a token. A total over all turns would be five requests.
    let one_request = request.len() as f64 / 4.0;
    let input = |usage: &Value| usage["input_tokens"].as_f64().unwrap() / one_request;
    assert!((0.8..1.5).contains(&input(&second["usage"])), "{second}");
    assert!((1.5..2.5).contains(&input(&first["rounds"][1]["usage"])), "{first}");
    if let Some(cost) = second["usage"]["cost_usd"].as_f64() {
        assert!(
            cost > 0.0 && cost < first["usage"]["cost_usd"].as_f64().unwrap() / 2.0,
            "{second}"
        );
    }
}

fn follow_up_after_a_kill(provider: &'static str) {
    // The last step holds a CLI that leaves a slow command running and asks the model again.
    let stage = Rehearsal::new(
        provider,
        r#"step = [
            { say = "I feed the otter.", shell = "echo fed" },
            { shell = "sh slow.sh" },
            { when = "may have run in part", say = "Picked up." },
            { wait = "10m", say = "Too late." },
        ]"#,
    );
    let site = &stage.site;
    site.write("work/slow.sh", "touch started; sleep 600\n");
    let mut start = stage.start("--sandbox workspace-write --allow Bash");
    let mut killed = start.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| site.root.join("work/started").exists());
    let record = site.root.join("longrein/runs").read_dir().unwrap().next().unwrap().unwrap();
    let run = record.file_name().into_string().unwrap();
    // Some CLIs store a response only once its calls have ended, so only the first is sure to stay.
    wait_until(|| {
        let mut grep = Command::new("grep");
        grep.args(["-rqs", "I feed the otter"]).arg(record.path().join("conversation"));
        let saved = site.read(&format!("longrein/runs/{run}/conversation.json"));
        let saved: Value = serde_json::from_str(&saved).unwrap_or_default();
        saved["played"][1] == 1 && grep.status().unwrap().success()
    });
    assert_problem(&stage.follow_up(&run, ""), "bad_request", "is in use");
    killed.kill().unwrap();
    killed.wait().unwrap();
    wait_until(|| crate::site::sleepers() == 0);
    // Another run would sweep the killed one's scratch folder in the same way.
    wait_until(|| {
        site.command("runs prune --keep 100").output().unwrap();
        !site.root.join("longrein/scratch").join(&run).exists()
    });

    let second = stage.follow_up(&run, "--timeout 90s");
    assert_eq!(second["answer"], "Picked up.", "{second}");
    assert!(stage.last_request(&second).contains("I feed the otter."));

    // What does each CLI do with an id that it does not know? Codex starts afresh, and exits 0.
    let session = second["session_id"].as_str().unwrap();
    let unknown = if provider == "codex" { "lost" } else { "11111111-2222-4333-8444-555555555555" };
    let swap = format!(
        "for a; do shift; set -- \"$@\" \"$(printf %s \"$a\" | sed s/{session}/{unknown}/)\"; done"
    );
    site.write("bin/forgetful", &format!("#!/bin/sh\n{swap}\nexec {} \"$@\"\n", stage.bin));
    let third = stage.follow_up(&run, "--bin ../bin/forgetful --rehearse");
    assert_eq!(third["status"], "failed", "{third}");
    assert_eq!(third["continues"], second["run_id"], "a follow-up goes on from the latest run");
    if provider == "codex" {
        assert_eq!(third["reason"], "not_continued", "{third}");
    }
}

fn usage_of_a_stopped_run(provider: &'static str) {
    let stage =
        Rehearsal::new(provider, r#"step = [{ shell = "ls", wait = "300ms", times = 40 }]"#);
    let run = |flags: &str| {
        result(&mut stage.start(&format!("--sandbox workspace-write --allow Bash {flags}")))
    };
    let looped = run("--max-repeats 3");
    assert_problem(&looped, "looping", "3 times in a row");
    let responses = looped["usage"]["input_tokens"].as_f64().unwrap()
        / (stage.last_request(&looped).len() as f64 / 4.0);
    assert!((1.5..8.0).contains(&responses), "a stopped run counts each response once: {looped}");
    assert!(looped["usage"]["output_tokens"].as_u64() > Some(5), "{looped}");

    if provider == "claude-code" {
        // With no prices its own cap acts, and only its result counts the last response.
        let stopped = run("--max-cost 0.001");
        assert_problem(&stopped, "budget_spent", "--max-cost");
        assert!(stopped["usage"]["input_tokens"].as_u64() > Some(1000), "{stopped}");
        assert!(stopped["usage"]["cost_usd"].as_f64() > Some(0.001), "{stopped}");
    }
}

/// On Grok, which goes on in a conversation's first folder whatever it is told.
#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_job_is_repaired_and_followed_up_on_its_branch() {
    if !enclosed() {
        return;
    }
    let stage = Rehearsal::new(
        "grok",
        r#"step = [
            { shell = "echo wrong > a" }, { say = "One." },
            { when = "The work is not done", shell = "echo right > a" }, { say = "Two." },
            { when = "Now the heron.", shell = "echo b > b" }, { say = "Three." },
        ]"#,
    );
    let site = &stage.site;
    let git = |line: &str| {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(site.root.join("work")).env_clear().envs(site.env());
        String::from_utf8(git.output().unwrap().stdout).unwrap()
    };
    site.write("home/.gitconfig", "[user]\nname = Test Identity\nemail = test@example.invalid\n");
    site.write("work/.gitignore", "dep\n");
    site.write(
        "work/longrein.toml",
        "[project]\nsetup = ['touch dep']\ncheck = ['cat dep && grep right a']\n",
    );
    git("add -A");
    git("commit -qm Start");

    let first = result(&mut stage.start("--preset code --worktree"));
    assert_eq!(first["answer"], "Two.", "{first}");
    let second = stage.follow_up(id(&first), "");
    assert_eq!(second["answer"], "Three.", "{second}");
    assert_eq!(second["changed_files"], json!(["b"]));
    let branch = first["worktree"]["branch"].as_str().unwrap();
    assert_eq!(git(&format!("diff --name-only HEAD {branch}")), "a\nb\n");
    assert_eq!(git("status --porcelain"), "");
}

macro_rules! on_real_clis {
    ($($module:ident = $provider:literal),*) => {$(
        mod $module {
            on_real_clis!($provider: repair_and_follow_up, follow_up_after_a_kill, usage_of_a_stopped_run);
        }
    )*};
    ($provider:literal: $($test:ident),*) => {$(
        #[test]
        #[ignore = "needs the real CLI; run cargo xtask test"]
        fn $test() {
            if super::enclosed() {
                super::$test($provider);
            }
        }
    )*};
}

on_real_clis!(
    claude_code = "claude-code",
    codex = "codex",
    copilot = "copilot",
    gemini = "gemini",
    grok = "grok"
);

// OpenCode is told its conversation through the protocol, where no wrapper can swap the id.
mod opencode {
    on_real_clis!("opencode": repair_and_follow_up, usage_of_a_stopped_run);
}
