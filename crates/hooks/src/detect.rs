//! Telling who sent a payload. The CLIs share most of their keys, so values decide.

use serde_json::Value;

use crate::Dialect::{self, *};

/// The sender. `hint` is the CLI whose file named the hook, which is not always the one that ran
/// it, so it only chooses among the senders that the payload leaves open.
pub(crate) fn sender(payload: &Value, hint: Option<Dialect>) -> Option<Dialect> {
    let has = |key: &str| payload.get(key).is_some();
    let among = |open: &[Dialect]| hint.filter(|hint| open.contains(hint)).or(Some(open[0]));

    if payload["sender"] == OpenCode.id() {
        return Some(OpenCode);
    }
    if let Some(name) = payload["hookEventName"].as_str() {
        let grok_keys = has("toolName") || has("toolInput") || has("workspaceRoot");
        return if grok_keys || !name.contains(char::is_uppercase) {
            Some(Grok)
        } else if has("turn_id") {
            Some(Codex)
        } else if has("tool_name") || has("tool_input") || has("transcript_path") {
            Some(VsCode)
        } else {
            among(&[Grok, VsCode])
        };
    }
    if has("cursor_version") || has("workspace_roots") || has("generation_id") {
        return Some(Cursor);
    }
    if has("turn_id") {
        return Some(Codex);
    }
    if has("toolArgs") || payload["timestamp"].is_number() {
        return Some(Copilot);
    }
    let Some(name) = payload["hook_event_name"].as_str() else {
        return hint;
    };
    if name.starts_with(char::is_lowercase) {
        return if name.contains('_') { Some(Grok) } else { among(&[Cursor, Copilot]) };
    }
    if name.starts_with("Before") || name.starts_with("After") || name == "PreCompress" {
        return Some(Gemini);
    }
    let gemini_too = name.starts_with("Session");
    if !has("timestamp") || has("permission_mode") {
        return match gemini_too {
            true => among(&[ClaudeCode, Codex, Gemini, Copilot, VsCode]),
            false if has("permission_mode") => among(&[ClaudeCode, Codex]),
            false => among(&[ClaudeCode, Codex, Copilot, VsCode]),
        };
    }
    if has("stop_reason") || !(has("transcript_path") || has("tool_use_id")) {
        return if gemini_too { among(&[Copilot, Gemini]) } else { Some(Copilot) };
    }
    if gemini_too && payload["source"] != "new" { Some(Gemini) } else { Some(VsCode) }
}

/// Whether this is a Grok from before asks, rewrites and added context.
///
/// The earliest builds capitalise the event's name. Those up to 1.0.5 send a whole payload but,
/// unlike later ones, do not repeat it in snake case.
pub(crate) fn is_early_grok(payload: &Value) -> bool {
    let has = |key: &str| payload.get(key).is_some();
    let Some(name) = payload["hookEventName"].as_str() else {
        return false;
    };
    !has("hook_event_name")
        && (name.contains(char::is_uppercase) || has("workspaceRoot") && has("timestamp"))
}
