//! OpenAI's responses.

use longrein_core::ToolUse;
use serde_json::{Value, json};

use super::{Api, Asked, CREATED, Events, Turn, arguments, chat_completions};
use crate::reply::Fault;

pub(super) static API: Api = Api {
    path: "/v1/responses",
    route: |path, body| path.ends_with("/responses").then(|| Asked::in_body(body)),
    free_text_tools: true,
    pauses: false,
    stream,
    whole,
    error: chat_completions::error,
    context_full: None,
};

enum Item<'a> {
    Reasoning(&'a str),
    Message(&'a str),
    Refusal(&'a str),
    Call(&'a ToolUse),
}

fn items<'a>(turn: &Turn<'a>) -> impl Iterator<Item = (usize, Item<'a>)> {
    let reply = turn.reply;
    let reasoning = (!reply.think.is_empty()).then_some(Item::Reasoning(&reply.think));
    let text = (!reply.say.is_empty()).then_some(match reply.fault {
        Some(Fault::RefusalText) => Item::Refusal(&reply.say),
        _ => Item::Message(&reply.say),
    });
    reasoning.into_iter().chain(text).chain(reply.calls.iter().map(Item::Call)).enumerate()
}

impl Item<'_> {
    /// The item when it is done, or as it is announced: with nothing in it yet.
    fn json(&self, turn: &Turn, index: usize, done: bool) -> Value {
        let parts = |part| if done { json!([part]) } else { json!([]) };
        let message =
            |part| json!({"type": "message", "role": "assistant", "content": parts(part)});
        let (prefix, mut item) = match *self {
            Self::Reasoning(text) => {
                let summary = parts(json!({"type": "summary_text", "text": text}));
                ("rs", json!({"type": "reasoning", "summary": summary}))
            }
            Self::Message(text) => (
                "msg",
                message(
                    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []}),
                ),
            ),
            Self::Refusal(text) => ("msg", message(json!({"type": "refusal", "refusal": text}))),
            Self::Call(call) => {
                let (prefix, kind, field) = match call.input {
                    Value::String(_) => ("ctc", "custom_tool_call", "input"),
                    _ => ("fc", "function_call", "arguments"),
                };
                let input = if done { arguments(call) } else { String::new() };
                let call_id = turn.id("call", index);
                let mut item =
                    json!({"type": kind, "call_id": call_id, "name": call.name, field: input});
                if let Some((namespace, name)) = call.name.split_once('.') {
                    item["namespace"] = namespace.into();
                    item["name"] = name.into();
                }
                (prefix, item)
            }
        };
        item["id"] = json!(turn.id(prefix, index));
        item["status"] = json!(if done { "completed" } else { "in_progress" });
        item
    }
}

fn stream(turn: &Turn, events: &mut Events) {
    events.numbered = true;
    let created = response(turn, "in_progress", json!([]));
    events.unfinished(&json!({"type": "response.created", "response": created}));

    for (index, item) in items(turn) {
        let whole = |kind: &str, item: &Value| json!({"type": format!("response.output_item.{kind}"), "output_index": index, "item": item});
        let announced = item.json(turn, index, false);
        let delta = |kind: &str, piece: &str| {
            let mut event = json!({
                "type": format!("response.{kind}.delta"),
                "item_id": announced["id"],
                "output_index": index,
                "delta": piece,
            });
            match item {
                Item::Reasoning(_) => event["summary_index"] = json!(0),
                Item::Message(_) | Item::Refusal(_) => {
                    event["content_index"] = json!(0);
                    event["logprobs"] = json!([]);
                }
                Item::Call(_) => {}
            }
            event
        };
        events.push(&whole("added", &announced));
        match item {
            Item::Reasoning(text) => events.text(text, |p| delta("reasoning_summary_text", p)),
            Item::Message(text) => events.text(text, |piece| delta("output_text", piece)),
            Item::Refusal(text) => events.text(text, |piece| delta("refusal", piece)),
            Item::Call(call) if call.input.is_string() => {
                events.arguments(call, |piece| delta("custom_tool_call_input", piece));
            }
            Item::Call(call) => events.arguments(call, |p| delta("function_call_arguments", p)),
        }
        events.finished(&whole("done", &item.json(turn, index, true)));
    }

    events.push(&json!({"type": format!("response.{}", status(turn)), "response": whole(turn)}));
}

fn whole(turn: &Turn) -> Value {
    let output = items(turn).map(|(index, item)| item.json(turn, index, true)).collect();
    let mut response = response(turn, status(turn), output);
    match turn.reply.fault {
        Some(Fault::TokenLimit) => {
            response["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        Some(Fault::Refusal) => {
            response["incomplete_details"] = json!({"reason": "content_filter"})
        }
        Some(Fault::ContextFull) => {
            let message = "The input exceeds the context window of this model.";
            response["error"] = json!({"code": "context_length_exceeded", "message": message});
        }
        _ => {}
    }
    if let Some(tokens) = turn.tokens() {
        response["usage"] = json!({
            "input_tokens": tokens.input,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": turn.reply.think.len() / 4},
            "total_tokens": tokens.input + tokens.output,
        });
    }
    response
}

fn response(turn: &Turn, status: &str, output: Value) -> Value {
    json!({
        "id": turn.id("resp", 0),
        "object": "response",
        "created_at": CREATED,
        "model": turn.model,
        "status": status,
        "output": output,
    })
}

fn status(turn: &Turn) -> &'static str {
    match turn.reply.fault {
        Some(Fault::TokenLimit | Fault::Refusal) => "incomplete",
        Some(Fault::ContextFull) => "failed",
        _ => "completed",
    }
}
