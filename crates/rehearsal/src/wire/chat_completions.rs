//! OpenAI's chat completions.

use longrein_core::ToolUse;
use serde_json::{Value, json};

use super::{Api, Asked, CREATED, Events, Turn, arguments, with};
use crate::reply::Fault;

pub(super) static API: Api = Api {
    path: "/v1/chat/completions",
    route: |path, body| path.ends_with("/chat/completions").then(|| Asked::in_body(body)),
    free_text_tools: true,
    pauses: false,
    stream,
    whole,
    error,
    context_full: Some(|_| {
        let message = "This model's maximum context length is exceeded by the messages.";
        let mut body = error(400, message);
        body["error"]["code"] = json!("context_length_exceeded");
        body
    }),
};

fn stream(turn: &Turn, events: &mut Events) {
    let reply = turn.reply;
    let chunk = |choices| envelope(turn, "chat.completion.chunk", choices);
    let delta = |delta| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));

    events.unfinished(&delta(json!({"role": "assistant", "content": ""})));
    events.text(&reply.think, |piece| delta(json!({"reasoning_content": piece})));
    events.text(&reply.say, |piece| delta(json!({text_field(turn): piece})));
    for (index, call) in reply.calls.iter().enumerate() {
        let (kind, field) = tool_kind(call);
        let opening = with(tool_call(turn, index, call, ""), "index", Some(json!(index)));
        events.push(&delta(json!({"tool_calls": [opening]})));
        events.arguments(call, |piece| {
            delta(json!({"tool_calls": [{"index": index, kind: {field: piece}}]}))
        });
    }
    events.push(&chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish_reason(turn)}])));
    if let Some(usage) = usage(turn) {
        events.push(&with(chunk(json!([])), "usage", Some(usage)));
    }
    events.chunks.push("data: [DONE]\n\n".to_owned());
}

fn whole(turn: &Turn) -> Value {
    let reply = turn.reply;
    let mut message = json!({"role": "assistant", "content": null});
    message[text_field(turn)] = json!(reply.say);
    if !reply.think.is_empty() {
        message["reasoning_content"] = json!(reply.think);
    }
    if !reply.calls.is_empty() {
        let calls = reply.calls.iter().enumerate();
        message["tool_calls"] =
            calls.map(|(index, call)| tool_call(turn, index, call, &arguments(call))).collect();
    }
    let choices = json!([{"index": 0, "message": message, "finish_reason": finish_reason(turn)}]);
    with(envelope(turn, "chat.completion", choices), "usage", usage(turn))
}

fn envelope(turn: &Turn, object: &str, choices: Value) -> Value {
    let id = turn.id("chatcmpl", 0);
    json!({"id": id, "object": object, "created": CREATED, "model": turn.model, "choices": choices})
}

fn text_field(turn: &Turn) -> &'static str {
    if turn.reply.fault == Some(Fault::RefusalText) { "refusal" } else { "content" }
}

/// The call's type, and the field that holds its input.
fn tool_kind(call: &ToolUse) -> (&'static str, &'static str) {
    if call.input.is_string() { ("custom", "input") } else { ("function", "arguments") }
}

fn tool_call(turn: &Turn, index: usize, call: &ToolUse, input: &str) -> Value {
    let (kind, field) = tool_kind(call);
    json!({"id": turn.id("call", index), "type": kind, kind: {"name": call.name, field: input}})
}

fn finish_reason(turn: &Turn) -> &'static str {
    match turn.reply.fault {
        Some(Fault::TokenLimit) => "length",
        Some(Fault::Refusal) => "content_filter",
        _ if turn.reply.calls.is_empty() => "stop",
        _ => "tool_calls",
    }
}

fn usage(turn: &Turn) -> Option<Value> {
    turn.tokens().map(|tokens| {
        json!({
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
        })
    })
}

pub(super) fn error(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        401 => ("invalid_request_error", Some("invalid_api_key")),
        429 => ("requests", Some("rate_limit_exceeded")),
        500.. => ("server_error", None),
        _ => ("invalid_request_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}
