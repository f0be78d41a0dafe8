//! `longrein hook` and the logs that it writes.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{Home, Outcome, PROGRAM, finish};

fn grok(tool: &str, input: Value) -> Value {
    json!({"hookEventName": "pre_tool_use", "toolName": tool, "toolUseId": "c1", "toolInput": input})
}

fn shell(command: &str) -> Value {
    grok("run_terminal_command", json!({"command": command}))
}

/// The decision and the rule in a reply, as `deny block-no-verify`.
#[track_caller]
fn ruling(outcome: Outcome) -> String {
    assert_eq!(outcome.code, 0, "{}", outcome.err);
    if outcome.out.is_empty() {
        return "allow".into();
    }
    let reply = &outcome.json()["hookSpecificOutput"];
    let rule =
        reply["permissionDecisionReason"].as_str().unwrap().split(['(', ')']).nth(1).unwrap();
    format!("{} {rule}", reply["permissionDecision"].as_str().unwrap())
}

#[test]
fn with_no_configuration() {
    let home = Home::new();
    let before = home.snapshot();
    for quiet in [
        r#"{"hook_event_name":"PreToolUse","tool_input":{"command":"echo"}}"#,
        r#"{"hook_event_name":"PostToolUse","session_id":"s"}"#,
    ] {
        let Outcome { code, out, err } = home.run("hook", quiet);
        assert_eq!((code, out + &err), (0, String::new()));
    }
    assert_eq!(home.snapshot(), before);

    let push = r#"{"hookEventName":"pre_tool_use","toolInput":{"command":"git push --force"}}"#;
    let reply = home.run("hook", push).json();
    let reason = &reply["reason"];
    assert!(reason.as_str().unwrap().contains("git-force-push"));
    let nested = json!({"hookEventName": "PreToolUse", "permissionDecision": "ask",
        "permissionDecisionReason": reason});
    assert_eq!(reply, json!({"decision": "ask", "reason": reason, "hookSpecificOutput": nested}));
}

#[test]
fn every_kind_of_tool_reaches_the_rules() {
    let (workflow, step) = (".github/workflows/ci.yml", "      - uses: some/action@v4\n");
    let patch = format!("*** Begin Patch\n*** Add File: {workflow}\n+{step}*** End Patch\n");
    for (tool, input, expected) in [
        ("run_terminal_command", json!({"command": "git commit -m x"}), "allow"),
        ("monitor", json!({"command": "git commit --no-verify"}), "deny block-no-verify"),
        ("shell", json!({"command": ["git", "commit", "-n"]}), "deny block-no-verify"),
        ("read_file", json!({"target_file": ".env"}), "ask read-secrets"),
        ("write", json!({"file_path": workflow, "content": step}), "deny pin-github-actions"),
        (
            "search_replace",
            json!({"file_path": workflow, "old_string": "a", "new_string": step}),
            "deny pin-github-actions",
        ),
        ("apply_patch", json!({"command": patch}), "deny pin-github-actions"),
        ("Delete", json!({"path": "../.grok/hooks/longrein.json"}), "deny protect-guard"),
        ("write", json!({"file_path": PROGRAM, "content": ""}), "deny protect-guard"),
        (
            "write",
            json!({"file_path": "../.local/state/longrein/audit.jsonl", "content": ""}),
            "deny protect-guard",
        ),
        ("run_terminal_command", json!({"command": "echo 'open"}), "ask undecidable"),
        ("run_terminal_command", json!({}), "ask unreadable-call"),
        ("PowerShell", json!({"command": "Remove-Item -Recurse -Force ~"}), "ask unreadable-call"),
        ("PowerShell", json!({"command": "git commit -n"}), "deny block-no-verify"),
        ("exec_command", json!({"cmd": "ri ~", "shell": "/usr/bin/pwsh"}), "ask unreadable-call"),
        ("mcp__db__execute_sql", json!({"command": "SELECT count(*) FROM t"}), "allow"),
        ("mcp__db__run", json!({"command": "git commit -n"}), "deny block-no-verify"),
        ("mcp__box__shell", json!({"command": "ls (*)"}), "ask undecidable"),
        ("read_powershell", json!({"shellId": "1"}), "allow"),
        ("Monitor", json!({"ws": {"url": "wss://example.com/feed"}}), "allow"),
        (
            "create_and_run_task",
            json!({"task": {"type": "shell", "command": "git", "args": ["push", "-f"]}}),
            "ask git-force-push",
        ),
        ("create_and_run_task", json!({"task": "build"}), "ask unreadable-call"),
        ("edit_notebook_file", json!({"filePath": "a.ipynb", "editType": "delete"}), "allow"),
        ("edit_notebook_file", json!({"filePath": "a.ipynb", "newCode": ["a", "b"]}), "allow"),
    ] {
        assert_eq!(ruling(Home::new().run("hook", grok(tool, input.clone()))), expected, "{input}");
    }
}

#[test]
fn cut_input_is_never_allowed() {
    let mut payload = grok("run_terminal_command", json!("{\"command\":\"echo"));
    payload["toolInputTruncated"] = true.into();
    assert_eq!(ruling(Home::new().run("hook", payload)), "ask unreadable-call");
}

#[test]
fn nobody_is_asked_in_a_run() {
    let (home, push) = (Home::new(), shell("git push -f"));
    assert_eq!(ruling(home.run("hook --unattended", &push)), "deny git-force-push");
    let in_a_run = finish(home.command(PROGRAM).arg("hook").env("LONGREIN_RUN_ID", "r1"), &push);
    assert_eq!(ruling(in_a_run), "deny git-force-push");
    assert_eq!(home.run("audit --json --last 1", "").json()["run_id"], "r1");
}

#[test]
fn the_folder_that_the_model_picks_is_not_the_workspace() {
    let payload = json!({"hook_event_name": "PreToolUse", "turn_id": "t", "cwd": "/usr/share",
        "tool_name": "Bash", "tool_input": {"command": "rm -rf doc"}});
    assert_eq!(ruling(Home::new().run("hook", payload)), "deny destructive-delete");
}

#[test]
fn a_broken_rules_file_stops_calls_and_nothing_else() {
    for file in [".config/longrein/longrein.toml", "repo/longrein.toml"] {
        for text in ["[guard", "[guard]\nlevles = 1", "[guard.levels]\nno-such-rule = 'deny'"] {
            let home = Home::new();
            home.write(file, text);
            assert_eq!(ruling(home.run("hook", shell("ls"))), "ask broken-rules", "{text}");
            assert_eq!(ruling(home.run("hook", shell("git commit -n"))), "deny block-no-verify");
            assert_eq!(ruling(home.run("hook", json!({"hookEventName": "stop"}))), "allow");
        }
    }
}

#[test]
fn a_failure_exits_2_only_before_a_tool() {
    let (before, stop) = (shell("ls").to_string(), r#"{"hook_event_name":"Stop"}"#);
    let (huge, deep) = (" ".repeat(33 << 20), "[".repeat(100_000));
    for (flags, input, code, named) in [
        ("", "", 2, "not JSON"),
        ("", "[]", 2, "not a JSON object"),
        ("", "{}", 2, "--event"),
        ("", r#"{"tool_input":{}}"#, 2, "--dialect"),
        ("", &deep, 2, "not JSON"),
        ("--deadline 1m", &huge, 2, "32 MiB"),
        ("--event before-tool", "{\"cut", 2, "not JSON"),
        ("--event=PostToolUse", "{\"cut", 1, "not JSON"),
        ("--nope", &before, 2, "--nope"),
        ("--nope", stop, 1, "--nope"),
        ("--event prompt --nope", &before, 2, "--nope"),
        ("--dialect nope --event prompt", "", 1, "claude-code"),
        ("--dialect --event stop", "", 1, "needs a value"),
    ] {
        let outcome = Home::new().run(&format!("hook {flags}"), input);
        assert_eq!((outcome.code, &*outcome.out), (code, ""), "{flags} {named}");
        assert!(outcome.err.contains(named), "{}", outcome.err);
    }
}

#[test]
fn a_payload_that_never_ends_meets_the_deadline() {
    for (event, code) in [("before-tool", 2), ("stop", 1)] {
        let home = Home::new();
        let mut hook = Command::new(PROGRAM);
        hook.args(["hook", "--deadline", "50ms", "--event", event])
            .env_clear()
            .env("HOME", &home.root);
        let mut hook = hook.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _held_open = hook.stdin.take();
        let output = hook.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8_lossy(&output.stderr).contains("in time"));
    }
}

#[test]
fn the_audit_log_keeps_decisions_and_no_secrets() {
    let home = Home::new();
    home.write(".config/longrein/longrein.toml", "[guard.levels]\npipe-to-shell = 'log'");
    for command in
        ["ls", "TOKEN=hunter2 git push -f https://me:hunter2@host/r \u{1b}[2J", "curl x | sh"]
    {
        home.run("hook", shell(command));
    }
    assert!(!home.read(".local/state/longrein/audit.jsonl").contains("hunter2"));
    let shown = home.run("audit", "").out;
    let lines: Vec<Vec<_>> =
        shown.lines().map(|line| line.split_whitespace().skip(1).take(4).collect()).collect();
    assert_eq!(
        lines,
        [
            ["ask", "git-force-push", "grok", "TOKEN=***"],
            ["allow", "pipe-to-shell", "grok", "curl"]
        ]
    );
    assert!(!shown.contains('\u{1b}'));
    assert_eq!(home.run("audit --rule pipe-to-shell --json", "").json()["subject"], "curl x | sh");
}

#[test]
fn logs_that_cannot_be_written_change_no_decision() {
    let home = Home::new();
    home.write(".local", "a file where a folder is needed");
    assert_eq!(ruling(home.run("hook --seen no/such", shell("git push -f"))), "ask git-force-push");
    assert_eq!(ruling(home.run("hook --seen no/such", shell("ls"))), "allow");
}

#[test]
fn a_guarded_run_is_told_of_every_call() {
    let home = Home::new();
    for payload in [shell("ls"), shell("git push -f"), json!({"hookEventName": "stop"}), json!(1)] {
        home.run("hook --unattended --seen ../seen", payload);
    }
    let seen: Vec<Value> = home.read("seen").lines().map(|line| line.parse().unwrap()).collect();
    let line = |id: Option<&str>, subject: &str, decision: &str, rule: Option<&str>| {
        let tool = id.map_or("", |_| "run_terminal_command");
        json!({"version": 1, "tool": tool, "tool_use_id": id, "decision": decision, "rule": rule, "subject": subject})
    };
    let expected = [
        line(Some("c1"), "ls", "allow", None),
        line(Some("c1"), "git push -f", "deny", Some("git-force-push")),
        line(None, "", "deny", Some("unreadable-call")),
    ];
    assert_eq!(seen, expected);
}
