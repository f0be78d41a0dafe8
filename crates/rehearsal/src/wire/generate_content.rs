//! Google's `generateContent`, which names the model and the streaming in its path.

use longrein_core::ToolUse;
use serde_json::{Value, json};

use super::{Api, Asked, Events, Turn, with};
use crate::reply::Fault;

pub(super) static API: Api = Api {
    path: "/v1beta/models/MODEL:streamGenerateContent",
    route,
    free_text_tools: false,
    pauses: false,
    stream,
    whole,
    error,
    context_full: Some(|_| {
        error(400, "The input token count exceeds the maximum number of tokens allowed.")
    }),
};

fn route<'a>(path: &'a str, _body: &'a Value) -> Option<Asked<'a>> {
    let (model, method) = path.split_once("/models/")?.1.rsplit_once(':')?;
    let streamed = method == "streamGenerateContent";
    (streamed || method == "generateContent").then_some(Asked { model: Some(model), streamed })
}

fn stream(turn: &Turn, events: &mut Events) {
    let reply = turn.reply;
    events.text(&reply.think, |piece| chunk(turn, vec![thought(piece)]));
    events.text(&reply.say, |piece| chunk(turn, vec![json!({"text": piece})]));
    // A call is never split, so a cut comes before it.
    for call in &reply.calls {
        events.finished(&chunk(turn, vec![function_call(call)]));
    }
    events.push(&last_chunk(turn, vec![json!({"text": ""})]));
}

fn whole(turn: &Turn) -> Value {
    let reply = turn.reply;
    let thought = (!reply.think.is_empty()).then(|| thought(&reply.think));
    let text = (!reply.say.is_empty()).then(|| json!({"text": reply.say}));
    let calls = reply.calls.iter().map(function_call);
    last_chunk(turn, thought.into_iter().chain(text).chain(calls).collect())
}

fn thought(text: &str) -> Value {
    json!({"text": text, "thought": true})
}

fn function_call(call: &ToolUse) -> Value {
    json!({"functionCall": {"name": call.name, "args": call.input}})
}

fn chunk(turn: &Turn, parts: Vec<Value>) -> Value {
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}}],
        "modelVersion": turn.model,
        "responseId": turn.id("response", 0),
    })
}

fn last_chunk(turn: &Turn, parts: Vec<Value>) -> Value {
    let mut chunk = chunk(turn, parts);
    chunk["candidates"][0]["finishReason"] = json!(match turn.reply.fault {
        Some(Fault::TokenLimit) => "MAX_TOKENS",
        Some(Fault::Refusal | Fault::RefusalText) => "SAFETY",
        _ => "STOP",
    });
    let usage = turn.tokens().map(|tokens| {
        json!({
            "promptTokenCount": tokens.input,
            "candidatesTokenCount": tokens.output,
            "totalTokenCount": tokens.input + tokens.output,
        })
    });
    with(chunk, "usageMetadata", usage)
}

fn error(status: u16, message: &str) -> Value {
    let name = match status {
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        503 => "UNAVAILABLE",
        500.. => "INTERNAL",
        _ => "INVALID_ARGUMENT",
    };
    json!({"error": {"code": status, "message": message, "status": name}})
}
