//! Anthropic's messages.

use longrein_core::ToolUse;
use serde_json::{Value, json};

use super::{Api, Asked, Events, Turn, with};
use crate::reply::Fault;

pub(super) static API: Api = Api {
    path: "/v1/messages",
    route: |path, body| path.ends_with("/messages").then(|| Asked::in_body(body)),
    free_text_tools: false,
    pauses: true,
    stream,
    whole,
    error,
    context_full: Some(|_| error(400, "prompt is too long: 200001 tokens > 200000 maximum")),
};

/// Clients send it back and never check it.
const SIGNATURE: &str = "cmVoZWFyc2Fs";

enum Block<'a> {
    Thinking(&'a str),
    Text(&'a str),
    Tool(&'a ToolUse),
}

fn blocks<'a>(turn: &Turn<'a>) -> impl Iterator<Item = (usize, Block<'a>)> {
    let reply = turn.reply;
    let thinking = (!reply.think.is_empty()).then_some(Block::Thinking(&reply.think));
    let text = (!reply.say.is_empty()).then_some(Block::Text(&reply.say));
    thinking.into_iter().chain(text).chain(reply.calls.iter().map(Block::Tool)).enumerate()
}

fn stream(turn: &Turn, events: &mut Events) {
    let so_far =
        turn.tokens().map(|tokens| json!({"input_tokens": tokens.input, "output_tokens": 1}));
    let message = with(message(turn, json!([]), None), "usage", so_far);
    events.unfinished(&json!({"type": "message_start", "message": message}));

    for (index, block) in blocks(turn) {
        let start =
            |block| json!({"type": "content_block_start", "index": index, "content_block": block});
        let delta = |kind: &str, field: &str, piece: &str| {
            let delta = json!({"type": kind, field: piece});
            json!({"type": "content_block_delta", "index": index, "delta": delta})
        };
        match block {
            Block::Thinking(text) => {
                events.push(&start(json!({"type": "thinking", "thinking": "", "signature": ""})));
                events.text(text, |piece| delta("thinking_delta", "thinking", piece));
                events.push(&delta("signature_delta", "signature", SIGNATURE));
            }
            Block::Text(text) => {
                events.push(&start(json!({"type": "text", "text": ""})));
                events.text(text, |piece| delta("text_delta", "text", piece));
            }
            Block::Tool(call) => {
                events.push(&start(tool_use(turn, index, &call.name, &json!({}))));
                events.arguments(call, |piece| delta("input_json_delta", "partial_json", piece));
            }
        }
        events.finished(&json!({"type": "content_block_stop", "index": index}));
    }

    let stop = json!({"stop_reason": stop_reason(turn), "stop_sequence": null});
    events.push(&with(json!({"type": "message_delta", "delta": stop}), "usage", usage(turn)));
    events.push(&json!({"type": "message_stop"}));
}

fn whole(turn: &Turn) -> Value {
    let content = blocks(turn).map(|(index, block)| match block {
        Block::Thinking(text) => {
            json!({"type": "thinking", "thinking": text, "signature": SIGNATURE})
        }
        Block::Text(text) => json!({"type": "text", "text": text}),
        Block::Tool(call) => tool_use(turn, index, &call.name, &call.input),
    });
    with(message(turn, content.collect(), Some(stop_reason(turn))), "usage", usage(turn))
}

fn message(turn: &Turn, content: Value, stop_reason: Option<&str>) -> Value {
    json!({
        "id": turn.id("msg", 0),
        "type": "message",
        "role": "assistant",
        "model": turn.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
    })
}

fn tool_use(turn: &Turn, index: usize, name: &str, input: &Value) -> Value {
    json!({"type": "tool_use", "id": turn.id("toolu", index), "name": name, "input": input})
}

fn stop_reason(turn: &Turn) -> &'static str {
    match turn.reply.fault {
        Some(Fault::TokenLimit) => "max_tokens",
        Some(Fault::Refusal | Fault::RefusalText) => "refusal",
        Some(Fault::Pause) => "pause_turn",
        _ if turn.reply.calls.is_empty() => "end_turn",
        _ => "tool_use",
    }
}

fn usage(turn: &Turn) -> Option<Value> {
    turn.tokens()
        .map(|tokens| json!({"input_tokens": tokens.input, "output_tokens": tokens.output}))
}

fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}
