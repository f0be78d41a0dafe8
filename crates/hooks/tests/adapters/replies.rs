//! The exact reply that each sender gets.

use longrein_hooks::Reply;
use serde_json::{Value, json};

use crate::payloads::{payload, read};

#[track_caller]
fn check(sender: &str, event: &str, fields: Value, reply: Reply, expected: Value) {
    let line = read(&payload(sender, event, fields)).render(reply);
    let line = line.map(|line| {
        line.replace(" This needs a person's approval, and none can be asked here.", "")
    });
    assert_eq!(
        line.map_or(Value::Null, |line| serde_json::from_str(&line).unwrap()),
        expected,
        "{sender}"
    );
}

fn nested(decision: &str) -> Value {
    json!({"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": "r"})
}

fn pair(decision: &str) -> Value {
    json!({"decision": decision, "reason": "r", "hookSpecificOutput": nested(decision)})
}

#[test]
fn an_ask_is_a_deny_where_nobody_would_be_asked() {
    let claude = |decision| json!({"hookSpecificOutput": nested(decision)});
    let copilot = json!({"permissionDecision": "ask", "permissionDecisionReason": "r",
        "hookSpecificOutput": nested("ask")});
    let cursor = json!({"permission": "deny", "user_message": "r", "agent_message": "r"});
    for (sender, event, fields, expected) in [
        ("grok", "PreToolUse", json!({}), pair("ask")),
        ("grok", "PreToolUse", json!({"permissionMode": "bypassPermissions"}), pair("deny")),
        ("grok", "PreToolUse", json!({"turn_id": "t"}), pair("deny")),
        ("grok 1.0.5", "PreToolUse", json!({}), pair("deny")),
        ("early grok", "PreToolUse", json!({}), pair("deny")),
        ("claude", "PreToolUse", json!({}), claude("ask")),
        ("claude", "PreToolUse", json!({"permission_mode": "someNewMode"}), claude("deny")),
        ("codex", "PreToolUse", json!({}), claude("deny")),
        ("vscode", "PreToolUse", json!({}), claude("ask")),
        ("copilot", "", json!({"toolArgs": {}}), copilot),
        ("gemini", "BeforeTool", json!({}), json!({"decision": "deny", "reason": "r"})),
        ("cursor", "preToolUse", json!({}), cursor),
    ] {
        check(sender, event, fields.clone(), Reply::Ask("r".into()), expected);
        check(sender, event, fields, Reply::Allow, Value::Null);
    }
}

#[test]
fn a_rewrite_that_would_be_ignored_is_a_deny() {
    let inside = |mut output: Value, event: &str| {
        output["hookEventName"] = event.into();
        json!({"hookSpecificOutput": output})
    };
    let allowed = json!({"updatedInput": {}, "permissionDecision": "allow"});
    for (sender, event, expected) in [
        ("grok", "PreToolUse", inside(json!({"updatedInput": {}}), "PreToolUse")),
        ("early grok", "PreToolUse", pair("deny")),
        ("codex", "PreToolUse", inside(allowed, "PreToolUse")),
        ("gemini", "BeforeTool", inside(json!({"tool_input": {}}), "BeforeTool")),
        ("cursor", "preToolUse", json!({"permission": "allow", "updated_input": {}})),
    ] {
        let rewrite = Reply::Rewrite { input: json!({}), reason: "r".into() };
        check(sender, event, json!({}), rewrite, expected);
    }
}

#[test]
fn context_is_sent_only_where_it_reaches_the_model() {
    let sent =
        |event| json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": "c"}});
    for (sender, event, expected) in [
        ("grok", "PostToolUse", sent("PostToolUse")),
        ("grok", "UserPromptSubmit", Value::Null),
        ("grok 1.0.5", "PostToolUse", Value::Null),
        ("claude", "UserPromptSubmit", sent("UserPromptSubmit")),
        ("Copilot", "PostToolUse", json!({"additionalContext": "c"})),
        ("gemini", "BeforeAgent", sent("BeforeAgent")),
        ("gemini", "BeforeTool", Value::Null),
        ("cursor", "postToolUse", json!({"additional_context": "c"})),
    ] {
        check(sender, event, json!({}), Reply::Context("c".into()), expected);
    }
}

#[test]
fn only_a_stop_is_blocked_and_only_a_call_is_denied() {
    let block = || json!({"decision": "block", "reason": "r"});
    let vscode = json!({"hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": "r"}});
    for (sender, event, fields, expected) in [
        ("grok", "Stop", json!({}), block()),
        ("grok", "Stop", json!({"reason": "shutdown"}), Value::Null),
        ("claude", "UserPromptSubmit", json!({}), Value::Null),
        ("Copilot", "Stop", json!({"transcript_path": "/t", "stop_reason": "end_turn"}), block()),
        ("gemini", "AfterAgent", json!({}), block()),
        ("vscode", "Stop", json!({}), vscode),
        ("cursor", "stop", json!({}), json!({"followup_message": "r"})),
    ] {
        check(sender, event, fields.clone(), Reply::BlockStop("r".into()), expected);
        check(sender, event, fields, Reply::Deny("r".into()), Value::Null);
    }
}
