//! Reading payloads. Those of Cursor and VS Code follow their docs; the rest are cut down from
//! what the real CLIs sent.

use longrein_hooks::Dialect::{self, *};
use longrein_hooks::{Event, EventKind, EventKind::*, Hints, Operation};
use serde_json::{Value, json};

/// A payload of `sender` for an event, with `fields` added.
pub(crate) fn payload(sender: &str, event: &str, fields: Value) -> Value {
    let time = "2026-01-01T00:00:00Z";
    let snake = event.chars().fold(String::new(), |mut name, letter| {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name + &letter.to_lowercase().to_string()
    });
    let mut all = match sender {
        "grok" => json!({"hookEventName": snake, "hook_event_name": event, "sessionId": "s",
            "session_id": "s", "workspaceRoot": "/w", "timestamp": time, "permissionMode": "default"}),
        "grok 1.0.5" => json!({"hookEventName": snake, "sessionId": "s", "workspaceRoot": "/w",
            "timestamp": time, "permissionMode": "default"}),
        "early grok" => json!({"hookEventName": event, "sessionId": "s", "workspaceRoot": "/w"}),
        "claude" => json!({"hook_event_name": event, "session_id": "s", "transcript_path": "/t",
            "permission_mode": "default"}),
        "codex" => json!({"hook_event_name": event, "session_id": "s", "turn_id": "t",
            "permission_mode": "default"}),
        "copilot" => json!({"sessionId": "s", "timestamp": 1}),
        "Copilot" => json!({"hook_event_name": event, "session_id": "s", "timestamp": time}),
        "gemini" | "vscode" => json!({"hook_event_name": event, "session_id": "s",
            "transcript_path": "/t", "timestamp": time}),
        "vscode docs" => json!({"hookEventName": event, "sessionId": "s", "transcript_path": "/t",
            "timestamp": time}),
        "cursor" => json!({"hook_event_name": event, "conversation_id": "s", "cursor_version": "2",
            "workspace_roots": ["/w"]}),
        _ => unreachable!(),
    };
    all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    all
}

pub(crate) fn read(payload: &Value) -> Event {
    Event::read(payload.to_string().as_bytes(), Hints::default()).unwrap()
}

#[test]
fn the_payload_tells_its_sender_whichever_file_named_the_hook() {
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}});
    let cases: [(_, _, _, Dialect, bool); 11] = [
        ("grok", "PreToolUse", &call, Grok, true),
        ("grok 1.0.5", "PreToolUse", &call, Grok, false),
        ("early grok", "PreToolUse", &call, Grok, false),
        ("codex", "PreToolUse", &call, Codex, false),
        ("copilot", "", &json!({"toolName": "bash", "toolArgs": {"command": "ls"}}), Copilot, true),
        ("Copilot", "PreToolUse", &call, Copilot, true),
        ("gemini", "BeforeTool", &call, Gemini, false),
        ("vscode", "PreToolUse", &call, VsCode, true),
        ("vscode docs", "PreToolUse", &call, VsCode, true),
        ("cursor", "preToolUse", &call, Cursor, false),
        ("claude", "PreToolUse", &call, ClaudeCode, true),
    ];
    for (sender, name, fields, dialect, can_ask) in cases {
        let bytes = payload(sender, name, fields.clone()).to_string();
        // Only `turn_id` parts Codex from Claude Code, and Codex's reply holds on both.
        let hints = Dialect::ALL.iter().copied().filter(|&hint| hint != Codex).map(Some);
        for dialect_hint in hints.chain([None]) {
            let mut hints = Hints::default();
            hints.dialect = dialect_hint;
            let event = Event::read(bytes.as_bytes(), hints).unwrap();
            let got = (event.dialect, event.kind, event.can_ask, event.conversation.as_deref());
            assert_eq!(got, (dialect, BeforeTool, can_ask, Some("s")), "{sender} {hints:?}");
        }
    }
}

#[test]
fn events_are_named() {
    let cases: [(_, _, _, EventKind); 15] = [
        ("grok", "UserPromptSubmit", json!({}), Prompt),
        ("grok", "PostToolUseFailure", json!({}), ToolFailure),
        ("grok", "SubagentStop", json!({}), SubagentStop),
        ("claude", "PreCompact", json!({"trigger": "auto"}), Compaction),
        ("claude", "Notification", json!({}), Other),
        ("claude", "PermissionDenied", json!({"tool_input": {}}), Other),
        ("claude", "SomeNewName", json!({"tool_input": {}}), BeforeTool),
        ("gemini", "AfterAgent", json!({}), Stop),
        ("gemini", "PreCompress", json!({"trigger": "manual"}), Compaction),
        ("gemini", "PreCompress", json!({"trigger": "auto"}), Other),
        ("cursor", "beforeSubmitPrompt", json!({}), Prompt),
        ("copilot", "", json!({"source": "new", "initialPrompt": "hi"}), Start),
        ("copilot", "", json!({"prompt": "hi"}), Prompt),
        ("copilot", "", json!({"stopReason": "end_turn"}), Stop),
        ("copilot", "", json!({"reason": "complete"}), End),
    ];
    for (sender, name, fields, kind) in cases {
        assert_eq!(read(&payload(sender, name, fields)).kind, kind, "{sender} {name}");
    }
}

#[test]
fn a_stop_says_whether_it_may_be_blocked() {
    let stop = |sender, name, fields| {
        let event = read(&payload(sender, name, fields));
        (event.stop_hook_active, event.shutdown)
    };
    assert_eq!(stop("grok", "Stop", json!({"reason": "end_turn"})), (false, false));
    assert_eq!(stop("grok", "Stop", json!({"reason": "shutdown"})), (false, true));
    assert_eq!(stop("grok", "Stop", json!({"stopHookActive": true})), (true, false));
    assert_eq!(stop("codex", "Stop", json!({"stop_hook_active": true})), (true, false));
    assert_eq!(stop("cursor", "stop", json!({"loop_count": 1})), (true, false));
}

#[test]
fn tools_become_operations() {
    let shell =
        |cwd: Option<&str>| Operation::Shell { command: "x".into(), cwd: cwd.map(Into::into) };
    let file = |path: &str| Operation::Read { path: path.into() };
    let write = || Operation::Write { path: "f".into(), content: "c".into() };
    let edit = || Operation::Edit { path: "f".into(), old: "a".into(), new: "b".into() };
    let text = "*** Begin Patch\n*** End Patch";
    let patch = || Operation::Patch { text: text.into() };
    let unknown = |path: &str| Operation::Unknown { paths: vec![path.into()] };
    let replacement = json!({"filePath": "f", "oldString": "a", "newString": "b"});
    let cases = [
        ("run_terminal_command", json!({"command": "x"}), vec![shell(None)]),
        ("monitor", json!({"command": "x"}), vec![shell(None)]),
        ("run_shell_command", json!({"command": "x", "dir_path": "d"}), vec![shell(Some("d"))]),
        ("bash", json!(r#"{"command": "x"}"#), vec![shell(None)]),
        ("", json!({"command": "x"}), vec![shell(None)]),
        ("mcp__box__exec", json!({"cmd": "x", "log": "/l"}), vec![shell(None), unknown("/l")]),
        (
            "use_tool",
            json!({"tool_name": "box__exec", "tool_input": {"cmd": "x", "logFile": "l"}}),
            vec![shell(None), unknown("l")],
        ),
        ("Ask", json!({"label": ".env", "uri": "https://a/.env", "path": "f"}), vec![unknown("f")]),
        ("Grep", json!({"glob": "**/.env*"}), vec![file(".env*")]),
        ("mcp__box__move", json!({"to": ["f"], "note": "a\nb"}), vec![unknown("f")]),
        (
            "shell",
            json!({"command": ["x"]}),
            vec![Operation::Argv { argv: vec!["x".into()], cwd: None }],
        ),
        ("read_file", json!({"target_file": "f"}), vec![file("f")]),
        ("Read", json!({"path": "f"}), vec![file("f")]),
        (
            "grep",
            json!({"pattern": "p", "paths": ["d"], "glob": "f"}),
            vec![file("d"), file("d/f")],
        ),
        ("write", json!({"file_path": "f", "content": "c"}), vec![write()]),
        ("create", json!({"path": "f", "file_text": "c"}), vec![write()]),
        (
            "search_replace",
            json!({"file_path": "f", "old_string": "a", "new_string": "b"}),
            vec![edit()],
        ),
        ("Edit", json!({"path": "f", "old_str": "a", "new_str": "b"}), vec![edit()]),
        (
            "multi_replace_string_in_file",
            json!({"replacements": [replacement, replacement]}),
            vec![edit(), edit()],
        ),
        ("apply_patch", json!({"command": text}), vec![patch()]),
        ("Edit", json!(text), vec![patch()]),
        ("Delete", json!({"file_path": "f"}), vec![Operation::Delete { path: "f".into() }]),
        ("Glob", json!({"pattern": ".env"}), vec![]),
    ];
    for (name, input, expected) in cases {
        let fields = json!({"tool_name": name, "tool_input": input});
        let tool = read(&payload("claude", "PreToolUse", fields)).tool.unwrap();
        assert_eq!(tool.operations, expected, "{name}");
    }
    let event =
        read(&payload("cursor", "beforeShellExecution", json!({"command": "x", "cwd": ""})));
    assert_eq!(event.tool.unwrap().operations, [shell(None)]);
}

#[test]
fn a_call_that_cannot_be_read_says_so() {
    for fields in [
        json!({"toolName": "list_dir", "toolInput": "{\"targ", "toolInputTruncated": true}),
        json!({"toolName": "run_terminal_command", "toolInput": {"script": "x"}}),
        json!({"toolName": "run_terminal_command", "toolInput": {"command": 1}}),
        json!({"toolName": "write", "toolInput": {"file_path": "f", "body": "x"}}),
        json!({}),
    ] {
        let tool = read(&payload("grok", "PreToolUse", fields.clone())).tool.unwrap();
        assert!(matches!(tool.operations[..], [Operation::Unreadable(_)]), "{fields}");
    }
}

#[test]
fn a_failed_tool_is_seen_however_it_is_reported() {
    let copilot = |code| {
        let text = format!("oops\n<shellId: 0 completed with exit code {code}>");
        json!({"toolArgs": {}, "toolResult": {"resultType": "success", "textResultForLlm": text}})
    };
    let grok = |code| json!({"toolResult": {"output_for_prompt": "oops", "exit_code": code}});
    let response = |response: Value| json!({"tool_response": response});
    let cases = [
        ("grok", "PostToolUse", grok(3), Some(true)),
        ("grok", "PostToolUse", grok(0), Some(false)),
        ("grok", "PostToolUse", json!({"toolResult": {"FileNotFound": "oops"}}), Some(true)),
        (
            "grok",
            "PostToolUse",
            json!({"toolResult": {"FileContent": {"content": "oops"}}}),
            Some(false),
        ),
        ("claude", "PostToolUseFailure", json!({"error": "Exit code 3\noops"}), Some(true)),
        ("claude", "PostToolUse", response(json!({"stdout": "oops"})), Some(false)),
        ("codex", "PostToolUse", response(json!("oops\n")), None),
        ("codex", "PostToolUse", response(json!("Exit code: 1\noops")), Some(true)),
        ("copilot", "", copilot(3), Some(true)),
        ("copilot", "", copilot(0), Some(false)),
        ("copilot", "", json!({"toolArgs": {}, "error": "oops"}), Some(true)),
        (
            "gemini",
            "AfterTool",
            response(json!({"llmContent": "Output: oops\nExit Code: 3\nPGID"})),
            Some(true),
        ),
        ("gemini", "AfterTool", response(json!({"llmContent": "Output: oops"})), Some(false)),
        ("gemini", "AfterTool", response(json!({"error": {"message": "oops"}})), Some(true)),
        (
            "cursor",
            "postToolUse",
            json!({"tool_output": r#"{"output":"oops","exitCode":2}"#}),
            Some(true),
        ),
    ];
    for (sender, name, fields, failed) in cases {
        let result = read(&payload(sender, name, fields.clone())).tool.unwrap().result.unwrap();
        assert_eq!((result.failed, result.text.contains("oops")), (failed, true), "{fields}");
    }
}
