//! Reading a payload into an [`Event`].
//!
//! Fields are looked up one by one rather than derived, because Grok sends most of them in two
//! spellings at once and a field of a surprising type must not lose the rest.

use std::path::PathBuf;

use serde_json::Value;

use crate::fields::{first_of, is_set, string_at, text_of};
use crate::{Dialect, Event, EventKind, Operation, Tool, ToolResult, detect, tool};

const INPUT: &[&str] = &["toolInput", "tool_input", "toolArgs"];
const RESULT: &[&str] =
    &["toolResult", "tool_response", "tool_result", "tool_output", "result_json", "output"];

/// The modes in which an ask is known not to be approved automatically.
const ASKING_MODES: [&str; 4] = ["default", "plan", "acceptEdits", "auto"];

/// What the hook's own command line says, for a payload that does not tell.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hints {
    /// The CLI whose configuration names the hook.
    pub dialect: Option<Dialect>,
    /// The event under which it does.
    pub event: Option<EventKind>,
}

/// A payload that cannot be answered.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PayloadError {
    /// It is empty, cut short or not JSON.
    #[error("the payload on standard input is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    /// It is JSON of another kind.
    #[error("the payload on standard input is not a JSON object")]
    NotAnObject,
    /// Neither it nor the hints name the event.
    #[error("the payload does not name its event; pass --event")]
    UnknownEvent,
    /// Neither it nor the hints name the sender, so no reply is sure to be obeyed.
    #[error("the payload does not tell which CLI sent it; pass --dialect")]
    UnknownSender,
}

impl Event {
    /// Reads what a CLI wrote to a hook's standard input.
    pub fn read(payload: &[u8], hints: Hints) -> Result<Self, PayloadError> {
        let payload = payload.strip_prefix("\u{feff}".as_bytes()).unwrap_or(payload);
        let mut payload: Value = serde_json::from_slice(payload)?;
        if !payload.is_object() {
            return Err(PayloadError::NotAnObject);
        }
        let dialect = detect::sender(&payload, hints.dialect);
        let kind = kind(&payload, dialect, hints.event).ok_or(PayloadError::UnknownEvent)?;
        let dialect = dialect.ok_or(PayloadError::UnknownSender)?;
        let early_build = dialect == Dialect::Grok && detect::is_early_grok(&payload);
        let asking_mode = ["permissionMode", "permission_mode"].iter().all(|key| {
            payload[key].is_null() || ASKING_MODES.iter().any(|mode| payload[key] == *mode)
        });
        let about_a_tool =
            matches!(kind, EventKind::BeforeTool | EventKind::AfterTool | EventKind::ToolFailure);
        let text = |keys: &[&str]| string_at(&payload, keys).map(str::to_owned);
        let root = string_at(&payload, &["workspaceRoot"]);
        let conversation = text(&["conversation_id", "sessionId", "session_id"]);
        let mut event = Self {
            dialect,
            kind,
            // On Grok a subagent is a conversation of its own, marked only by its type.
            subagent: text(&["agent_id", "agentId", "subagentId"])
                .or_else(|| text(&["subagentType"]).and(conversation.clone())),
            conversation,
            cwd: text(&["cwd"]).map(PathBuf::from),
            workspace: root.or(payload["workspace_roots"][0].as_str()).map(PathBuf::from),
            prompt: text(&["prompt"]),
            tool: None,
            last_message: text(&["lastAssistantMessage", "last_assistant_message"]),
            stop_hook_active: is_set(&payload, &["stopHookActive", "stop_hook_active"])
                || payload["loop_count"].as_u64() > Some(0),
            shutdown: kind == EventKind::Stop
                && matches!(payload["reason"].as_str(), Some("shutdown" | "channel_closed")),
            can_ask: dialect.spec().asks
                && asking_mode
                && !early_build
                && payload.get("turn_id").is_none(),
            early_build,
        };
        event.tool = about_a_tool.then(|| read_tool(&mut payload, dialect, kind));
        Ok(event)
    }
}

fn kind(payload: &Value, dialect: Option<Dialect>, hint: Option<EventKind>) -> Option<EventKind> {
    let Some(name) = string_at(payload, &["hookEventName", "hook_event_name"]) else {
        return hint.or_else(|| kind_by_fields(payload));
    };
    // Gemini CLI sends this before every request to the model, whether it compacts or not.
    if dialect == Some(Dialect::Gemini) && payload["trigger"] == "auto" {
        return Some(EventKind::Other);
    }
    // A CLI that renames its event before a tool must not thereby turn the guard off.
    let pending_call = || kind_by_fields(payload).filter(|&kind| kind == EventKind::BeforeTool);
    Some(EventKind::named(name).or(hint).or_else(pending_call).unwrap_or(EventKind::Other))
}

/// Copilot CLI's own payloads have no event name.
fn kind_by_fields(payload: &Value) -> Option<EventKind> {
    let signs: [(&[&str], EventKind); 8] = [
        (RESULT, EventKind::AfterTool),
        (&["error"], EventKind::ToolFailure),
        (INPUT, EventKind::BeforeTool),
        (&["source"], EventKind::Start),
        (&["prompt"], EventKind::Prompt),
        (&["stopReason"], EventKind::Stop),
        (&["trigger"], EventKind::Compaction),
        (&["reason"], EventKind::End),
    ];
    signs.iter().find(|(keys, _)| first_of(payload, keys).is_some()).map(|&(_, kind)| kind)
}

fn read_tool(payload: &mut Value, dialect: Dialect, kind: EventKind) -> Tool {
    let mut name = string_at(payload, &["toolName", "tool_name"]).unwrap_or_default().to_owned();
    let use_id = string_at(payload, &["toolUseId", "tool_use_id"]).map(str::to_owned);
    let cut = is_set(payload, &["toolInputTruncated", "tool_input_truncated"]);
    let result = match kind {
        EventKind::BeforeTool => None,
        EventKind::ToolFailure => {
            let error = first_of(payload, &["error", "error_message"]);
            Some(ToolResult { text: error.map(text_of).unwrap_or_default(), failed: Some(true) })
        }
        _ => Some((dialect.spec().result)(first_of(payload, RESULT).unwrap_or(&Value::Null))),
    };
    let mut input = match INPUT.iter().find(|key| !payload[key].is_null()) {
        Some(key) => payload[key].take(),
        None if dialect == Dialect::Cursor && name.is_empty() => {
            name = text_of(&payload["hook_event_name"]);
            payload.take()
        }
        None => Value::Null,
    };
    // Older builds of Copilot CLI, and Cursor for MCP tools, send the arguments as JSON text.
    if let Some(Ok(inner @ Value::Object(_))) = input.as_str().map(serde_json::from_str) {
        input = inner;
    }
    let operations = match cut {
        true => vec![Operation::Unreadable("the CLI cut the call's input short")],
        false => tool::operations(&name, &input),
    };
    Tool { name, use_id, input, operations, result }
}
