//! Memory and tracked work through `longrein hook`, with payloads in each CLI's shape.

use std::path::PathBuf;
use std::{fs, thread};

use longrein_hooks::Dialect::{self, *};
use longrein_hooks::EventKind::{self, *};
use longrein_memory::Store;
use serde_json::{Value, json};

use crate::{ASK, BLOCK, CLAIM, Desk, HINT, LINKER_ERROR, NUDGE};

/// One conversation of one CLI.
struct Cli<'a> {
    desk: &'a Desk,
    dialect: Dialect,
    /// Fields added to every payload.
    always: Value,
}

impl Desk {
    fn cli(&self, dialect: Dialect) -> Cli<'_> {
        Cli { desk: self, dialect, always: json!({}) }
    }

    fn file(&self, name: &str) -> PathBuf {
        Store::path(&self.places()).with_file_name(name)
    }
}

impl Cli<'_> {
    /// The reply and the warnings. The hook must exit 0.
    fn answer(&self, event: EventKind, fields: Value) -> (String, String) {
        let mut payload = json!({"session_id": "s"});
        for (key, value) in [&fields, &self.always].into_iter().flat_map(Value::as_object).flatten()
        {
            payload[key] = value.clone();
        }
        let flags = ["hook", "--dialect", self.dialect.id(), "--event", event.id()];
        let mut hook = assert_cmd::Command::from_std(self.desk.command(&flags));
        let output = hook.args(["--deadline", "60s"]).write_stdin(payload.to_string()).unwrap();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    fn send(&self, event: EventKind, fields: Value) -> String {
        let (reply, warnings) = self.answer(event, fields);
        assert_eq!(warnings, "");
        reply
    }

    fn prompt(&self, text: &str) -> String {
        self.send(Prompt, json!({"prompt": text}))
    }

    fn shell(&self, event: EventKind, command: &str, mut fields: Value) -> String {
        fields["tool_name"] = "Bash".into();
        fields["tool_input"] = json!({"command": command});
        self.send(event, fields)
    }

    fn ran(&self, output: &str) -> String {
        self.shell(AfterTool, "make", json!({"tool_response": output}))
    }

    fn wants(&self, command: &str) -> String {
        self.shell(BeforeTool, command, json!({}))
    }

    fn stop(&self) -> String {
        self.send(Stop, json!({}))
    }
}

#[test]
fn with_no_store_no_event_leaves_a_trace() {
    let desk = Desk::new();
    for &event in EventKind::ALL {
        assert_eq!(desk.cli(ClaudeCode).shell(event, "ls", json!({"prompt": ASK})), "");
    }
    assert!(!desk.places().state().exists());
}

#[test]
fn a_claim_comes_once_at_the_first_event_that_carries_context() {
    for (dialect, first) in [
        (Grok, 2),
        (ClaudeCode, 0),
        (Codex, 0),
        (Copilot, 0),
        (Gemini, 0),
        (Cursor, 2),
        (VsCode, 2),
    ] {
        let desk = Desk::with_claims();
        let cli = desk.cli(dialect);
        assert_eq!(cli.prompt("Write a haiku about rain") + &cli.ran("ok"), "");
        let replies =
            [cli.prompt(ASK), cli.wants("ls"), cli.ran("ok"), cli.prompt(ASK), cli.ran("")];
        for (at, reply) in replies.iter().enumerate() {
            assert_eq!(reply.contains(CLAIM), at == first, "{dialect} {at}: {reply}");
        }
    }
}

#[test]
fn parallel_tool_results_deliver_once() {
    let desk = Desk::with_claims();
    let cli = desk.cli(Grok);
    cli.prompt(ASK);
    let replies: String = thread::scope(|scope| {
        let hooks: Vec<_> = (0..8).map(|_| scope.spawn(|| cli.ran("ok"))).collect();
        hooks.into_iter().map(|hook| hook.join().unwrap()).collect()
    });
    assert_eq!(replies.matches(CLAIM).count(), 1);
}

#[test]
fn a_failure_brings_a_hint_however_it_is_reported() {
    let error = LINKER_ERROR;
    let copilot = |code| format!("{error}\n<shellId: 0 completed with exit code {code}>");
    let copilot = |code| json!({"resultType": "success", "textResultForLlm": copilot(code)});
    for (dialect, event, result, hinted) in [
        (Grok, AfterTool, json!({"output_for_prompt": error, "exit_code": 1}), true),
        (Grok, AfterTool, json!({"output_for_prompt": error, "exit_code": 0}), false),
        (ClaudeCode, ToolFailure, json!(error), true),
        (ClaudeCode, AfterTool, json!({"stdout": error}), false),
        (Codex, AfterTool, json!(error), true),
        (Codex, AfterTool, json!("linker found openssl: 3 passed; 0 failed"), false),
        (Copilot, AfterTool, copilot(1), true),
        (Copilot, AfterTool, copilot(0), false),
        (Gemini, AfterTool, json!({"llmContent": format!("{error}\nExit Code: 1")}), true),
        (Cursor, ToolFailure, json!(error), true),
        (VsCode, AfterTool, json!(error), true),
    ] {
        let desk = Desk::with_claims();
        let cli = desk.cli(dialect);
        let key = if event == ToolFailure { "error" } else { "tool_response" };
        // Cursor passes nothing on at a failure, so the hint waits for the next result.
        let told = cli.shell(event, "make", json!({key: result})) + &cli.ran("ok");
        assert_eq!(told.matches(HINT).count(), usize::from(hinted), "{dialect}: {result}");
    }
}

#[test]
fn an_error_in_a_file_that_is_shown_is_no_failure() {
    let desk = Desk::with_claims();
    let shown = |command, output| {
        desk.cli(Codex).shell(AfterTool, command, json!({"tool_response": output}))
    };
    assert_eq!(shown("cat build.log", LINKER_ERROR), "");
    assert!(shown("cat linker/openssl", "cat: linker/openssl: Is a directory").contains(HINT));
}

#[test]
fn compaction_lets_a_claim_return_and_the_end_counts_it() {
    let desk = Desk::with_claims();
    let cli = desk.cli(ClaudeCode);
    assert!(cli.prompt(ASK).contains(CLAIM));
    cli.ran(&desk.ok(&["work", "open", "--take", "Move the orders table"]));
    assert_eq!(cli.send(Compaction, json!({})), "");
    assert!(cli.ran("ok").contains("Move the orders table"));
    assert!(cli.prompt(ASK).contains(CLAIM));
    assert_eq!(cli.send(End, json!({})), "");
    assert!(desk.ok(&["memory", "export"]).contains(r#""uses":2"#));
    let left = fs::read_dir(desk.file("conversations")).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(left.collect::<Vec<_>>(), ["swept"]);
}

#[test]
fn a_subagent_neither_takes_nor_drops_what_waits_for_its_parent() {
    for mark in
        [json!({"agent_id": "a1"}), json!({"agentId": "a1"}), json!({"subagentType": "explore"})]
    {
        let desk = Desk::with_claims().tracking();
        let (parent, child) = (desk.cli(Grok), Cli { always: mark, ..desk.cli(Grok) });
        parent.prompt(ASK);
        assert_eq!(child.prompt("List the files") + &child.ran("ok"), "");
        assert!(child.shell(ToolFailure, "make", json!({"error": LINKER_ERROR})).contains(HINT));
        for event in [Stop, SubagentStop, End] {
            assert_eq!(child.send(event, json!({})), "");
        }
        let told = parent.ran("ok");
        assert!(told.contains(CLAIM) && told.contains(NUDGE), "{told}");
    }
}

#[test]
fn untracked_work_is_nudged_once_and_its_stop_blocked_once() {
    // OpenCode has no event at which a stop could be blocked.
    for &dialect in Dialect::ALL.iter().filter(|&&dialect| dialect != Dialect::OpenCode) {
        let desk = Desk::new().tracking();
        let cli = desk.cli(dialect);
        assert_eq!(cli.prompt("Hello") + &cli.stop(), "", "no tool was used");
        assert!(cli.ran("ok").contains(NUDGE), "{dialect}");
        assert_eq!(cli.ran("ok") + &cli.send(SubagentStop, json!({})), "");
        for quiet in [
            json!({"reason": "shutdown"}),
            json!({"reason": "channel_closed"}),
            json!({"stop_hook_active": true}),
        ] {
            assert_eq!(cli.send(Stop, quiet), "");
        }
        let block = cli.stop();
        assert!(block.contains(BLOCK), "{dialect}");
        assert_eq!(cli.prompt(&block) + &cli.ran("ok") + &cli.stop(), "", "fed back as a prompt");

        cli.prompt("Next");
        cli.ran(&desk.ok(&["work", "open", "--take", "The next thing"]));
        assert_eq!(cli.stop(), "");
    }
}

#[test]
fn a_claims_rule_tightens_the_guard_and_never_fails_open() {
    let desk = Desk::new();
    desk.ok(&["memory", "add", "Atlantis applies Terraform.", "--deny", "terraform apply"]);
    desk.ok(&["memory", "add", "Commits are reviewed.", "--ask", "git commit"]);
    let check = |cases: &[(&str, &str)]| {
        for (command, expected) in cases {
            let reply = desk.cli(ClaudeCode).wants(command);
            assert!(reply.contains(expected) && reply.is_empty() == expected.is_empty(), "{reply}");
        }
    };
    let built_in = ("git commit --no-verify", "longrein (block-no-verify)");
    let whole = [
        ("terraform plan", ""),
        ("cd infra && terraform apply", r#""deny","permissionDecisionReason":"longrein (claim-1)"#),
        ("git commit", r#""ask","permissionDecisionReason":"longrein (claim-2)"#),
        built_in,
    ];
    check(&whole);
    let by_hand = desk.command(&["check", "terraform apply"]).output().unwrap();
    assert!(String::from_utf8(by_hand.stdout).unwrap().contains("claim-1"));

    for broken in ["store.db", "rules.json"] {
        let saved = fs::read(desk.file(broken)).unwrap();
        fs::write(desk.file(broken), "torn".repeat(500)).unwrap();
        check(&whole);
        fs::write(desk.file(broken), saved).unwrap();
    }
    for broken in ["store.db", "rules.json"] {
        fs::write(desk.file(broken), "torn".repeat(500)).unwrap();
    }
    check(&[("terraform plan", "longrein (broken-rules)"), built_in]);
}

#[test]
fn what_is_broken_is_named_and_blocks_no_prompt() {
    for file in ["home/memory/store.db", "home/memory/conversations", "repo/longrein.toml"] {
        let desk = Desk::with_claims();
        fs::write(desk.0.path().join(file), "torn".repeat(500)).unwrap();
        let (reply, warnings) = desk.cli(ClaudeCode).answer(Prompt, json!({"prompt": ASK}));
        assert!(reply.is_empty() && warnings.contains(file), "{reply}{warnings}");
    }
}

#[test]
fn a_lock_that_is_never_released_stops_neither_the_guard_nor_a_prompt() {
    let desk = Desk::with_claims();
    let cli = desk.cli(ClaudeCode);
    cli.prompt("Hello");
    let files = fs::read_dir(desk.file("conversations")).unwrap();
    let held: Vec<_> = files.map(|it| fs::File::open(it.unwrap().path()).unwrap()).collect();
    held.iter().for_each(|file| file.lock().unwrap());

    assert_eq!(cli.wants("ls"), "");
    let flags = ["hook", "--dialect", "claude-code", "--event", "prompt", "--deadline", "2s"];
    let payload = json!({"session_id": "s", "prompt": ASK}).to_string();
    assert_eq!(desk.run(&flags, &payload), Ok(String::new()));
}
