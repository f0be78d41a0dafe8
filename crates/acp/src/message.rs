//! The protocol's messages, as far as the driver reads and writes them.

use longrein_core::{Move, Outgoing, Usage};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// A request, a notification or an answer, in either direction.
#[derive(Deserialize)]
pub(crate) struct Message<'a> {
    #[serde(rename = "jsonrpc")]
    _version: String,
    pub(crate) id: Option<Value>,
    pub(crate) method: Option<String>,
    #[serde(borrow)]
    pub(crate) params: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(crate) result: Option<&'a RawValue>,
    pub(crate) error: Option<Failure>,
    /// Only in the transcript, on a line of ours.
    pub(crate) gate: Option<Ruling>,
}

#[derive(Deserialize)]
pub(crate) struct Failure {
    pub(crate) code: i64,
    message: String,
    #[serde(default)]
    data: Value,
}

impl Failure {
    /// The message is often just "Internal error", with the cause in `data`.
    pub(crate) fn text(&self) -> String {
        let data = &self.data;
        let said = [data, &data["message"], &data["details"]].into_iter().find_map(Value::as_str);
        match said {
            Some(said) => format!("{}: {said}", self.message),
            None if data.is_null() => self.message.clone(),
            None => format!("{}: {data}", self.message),
        }
    }
}

/// What the gate said about one call.
#[derive(Serialize, Deserialize)]
pub(crate) struct Ruling {
    pub(crate) call: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) denied: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Notification<'a> {
    pub(crate) session_id: Option<String>,
    #[serde(borrow)]
    pub(crate) update: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UpdateKind {
    pub(crate) session_update: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Chunk {
    pub(crate) message_id: Option<String>,
    pub(crate) content: Block,
    #[serde(rename = "_meta")]
    pub(crate) meta: Option<ChunkMeta>,
}

/// Where Qwen Code counts a response's tokens.
#[derive(Deserialize)]
pub(crate) struct ChunkMeta {
    pub(crate) usage: Option<Tokens>,
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Block {
    pub(crate) text: Option<String>,
}

/// A `tool_call`, or the fields of it that have changed.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ToolUpdate {
    pub(crate) tool_call_id: String,
    pub(crate) title: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) status: Option<String>,
    pub(crate) content: Option<Vec<Content>>,
    pub(crate) locations: Option<Vec<Location>>,
    pub(crate) raw_input: Option<Value>,
    pub(crate) raw_output: Option<Box<RawValue>>,
    #[serde(rename = "_meta")]
    pub(crate) meta: Option<Value>,
}

/// Text, or a change of one file.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Content {
    pub(crate) content: Option<Block>,
    pub(crate) path: Option<String>,
    pub(crate) old_text: Option<String>,
    pub(crate) new_text: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Location {
    pub(crate) path: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PermissionRequest {
    pub(crate) session_id: String,
    pub(crate) tool_call: ToolUpdate,
    pub(crate) options: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Choice {
    pub(crate) option_id: String,
    pub(crate) kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HookRequest {
    pub(crate) session_id: String,
    pub(crate) tool_use_id: String,
    pub(crate) tool_name: String,
    pub(crate) tool_input: Value,
    #[serde(default)]
    pub(crate) tool_input_truncated: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PromptResult {
    pub(crate) stop_reason: String,
    pub(crate) usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    total_tokens: u64,
    cached_read_tokens: Option<u64>,
    thought_tokens: Option<u64>,
}

impl Tokens {
    pub(crate) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        // Agents differ on whether the input includes what was cached. The total always does.
        let rest = self.total_tokens.saturating_sub(self.output_tokens);
        usage.input_tokens = Some(self.input_tokens.max(rest));
        usage.output_tokens = Some(self.output_tokens);
        usage.cached_input_tokens = self.cached_read_tokens;
        usage.reasoning_tokens = self.thought_tokens;
        usage
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> serde_json::Result<T> {
    serde_json::from_str(raw.map_or("{}", RawValue::get))
}

pub(crate) fn send(message: Value) -> Move {
    Move::Send(Outgoing::new(line(message)))
}

/// Sends `message`, and has the transcript keep `kept` in its place.
pub(crate) fn send_as(message: Value, kept: Value) -> Move {
    Move::Send(Outgoing::redacted(line(message), line(kept)))
}

fn line(mut message: Value) -> String {
    message["jsonrpc"] = json!("2.0");
    message.to_string()
}
