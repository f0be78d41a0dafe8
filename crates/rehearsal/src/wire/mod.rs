//! The model APIs. Each module spells out a whole response; breaking one off is done here, once.

mod chat_completions;
mod generate_content;
mod messages;
mod responses;

use longrein_core::{Problem, ToolUse, Wire};
use serde_json::Value;

use crate::http::{Ending, Response};
use crate::reply::{Fault, Reply};

/// One model API.
pub(crate) struct Api {
    /// For messages.
    pub(crate) path: &'static str,
    /// What a request asks for, if its path is the model's.
    pub(crate) route: for<'a> fn(path: &'a str, body: &'a Value) -> Option<Asked<'a>>,
    /// Whether a tool can take a string in place of an object.
    free_text_tools: bool,
    /// Whether a response can stop with "paused".
    pauses: bool,
    stream: fn(&Turn, &mut Events),
    whole: fn(&Turn) -> Value,
    error: fn(status: u16, message: &str) -> Value,
    /// The body of the 400 that says the context is full. `None` if the stream says it.
    context_full: Option<fn(&Turn) -> Value>,
}

pub(crate) struct Asked<'a> {
    pub(crate) model: Option<&'a str>,
    pub(crate) streamed: bool,
}

impl<'a> Asked<'a> {
    fn in_body(body: &'a Value) -> Self {
        Self { model: body["model"].as_str(), streamed: body["stream"] == true }
    }
}

impl Api {
    pub(crate) fn of(wire: Wire) -> Result<&'static Self, Problem> {
        match wire {
            Wire::ChatCompletions => Ok(&chat_completions::API),
            Wire::Messages => Ok(&messages::API),
            Wire::Responses => Ok(&responses::API),
            Wire::GenerateContent => Ok(&generate_content::API),
            _ => Err(Problem::unsupported(format!("the scripted model does not speak {wire:?}"))),
        }
    }

    /// Whether this API can express the reply.
    pub(crate) fn check(&self, reply: &Reply) -> Result<(), &'static str> {
        if reply.fault == Some(Fault::Pause) && !self.pauses {
            return Err("this CLI's model API cannot pause a turn; choose another fault");
        }
        if !self.free_text_tools && reply.calls.iter().any(|call| call.input.is_string()) {
            return Err("this CLI's model API has no free-text tools; make `input` a table");
        }
        Ok(())
    }

    pub(crate) fn respond(&self, turn: &Turn, streamed: bool) -> Response {
        let Reply { fault, retry_after_seconds, ref say, .. } = *turn.reply;
        let mut response = match (fault, self.context_full) {
            // Some CLIs pass on only the message, so it has to name the cause.
            (Some(Fault::Status(429)), _) if say.is_empty() => {
                self.reject(429, "Rate limit reached.")
            }
            (Some(Fault::Status(status)), _) => {
                self.reject(status, if say.is_empty() { "A scripted error." } else { say })
            }
            (Some(Fault::ContextFull), Some(body)) => json(400, body(turn).to_string()),
            _ if streamed => self.streamed(turn),
            (Some(Fault::Cut | Fault::CutAfterBlock | Fault::Drop | Fault::Stall), _) => {
                let mut body = (self.whole)(turn).to_string();
                body.truncate(body.floor_char_boundary(body.len() / 2));
                json(200, body)
            }
            _ => json(200, (self.whole)(turn).to_string()),
        };
        response.retry_after_seconds = retry_after_seconds;
        response.ending = match fault {
            Some(Fault::Drop) => Ending::Drop,
            Some(Fault::Stall) => Ending::Stall,
            _ => Ending::Complete,
        };
        response
    }

    pub(crate) fn reject(&self, status: u16, message: &str) -> Response {
        json(status, (self.error)(status, message).to_string())
    }

    fn streamed(&self, turn: &Turn) -> Response {
        let mut events = Events::default();
        (self.stream)(turn, &mut events);
        let Events { mut chunks, mid_block, after_block, .. } = events;
        match turn.reply.fault {
            Some(Fault::Cut | Fault::Drop | Fault::Stall) => chunks.truncate(mid_block),
            Some(Fault::CutAfterBlock) => chunks.truncate(after_block.max(mid_block)),
            _ => {}
        }
        Response { content_type: "text/event-stream", chunks, ..json(200, String::new()) }
    }
}

fn json(status: u16, body: String) -> Response {
    Response {
        status,
        content_type: "application/json",
        retry_after_seconds: None,
        chunks: vec![body],
        ending: Ending::Complete,
    }
}

/// A reply, with what its request adds to it.
pub(crate) struct Turn<'a> {
    pub(crate) reply: &'a Reply,
    pub(crate) model: &'a str,
    /// Makes ids unique, also when a step repeats.
    pub(crate) serial: u64,
    pub(crate) request_bytes: usize,
}

#[derive(Clone, Copy)]
struct Tokens {
    input: usize,
    output: usize,
}

impl Turn<'_> {
    fn id(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}_rehearsal_{}_{index}", self.serial)
    }

    /// About four bytes a token, and never zero.
    fn tokens(&self) -> Option<Tokens> {
        let Reply { think, say, calls, fault, .. } = self.reply;
        let arguments: usize = calls.iter().map(|call| arguments(call).len()).sum();
        let output = (think.len() + say.len() + arguments) / 4 + 1;
        (*fault != Some(Fault::NoUsage))
            .then_some(Tokens { input: self.request_bytes / 4 + 1, output })
    }
}

/// Server-sent events, with the two places at which a fault can break them off.
#[derive(Default)]
struct Events {
    chunks: Vec<String>,
    mid_block: usize,
    after_block: usize,
    /// Each event carries its place in the stream.
    numbered: bool,
}

impl Events {
    /// An event, named after its `type` if it has one.
    fn push(&mut self, data: &Value) {
        let name = data["type"].as_str().map(|name| format!("event: {name}\n"));
        let data =
            with(data.clone(), "sequence_number", self.numbered.then(|| self.chunks.len().into()));
        self.chunks.push(format!("{}data: {data}\n\n", name.unwrap_or_default()));
    }

    /// An event after which the response is still in the middle of something.
    fn unfinished(&mut self, data: &Value) {
        self.push(data);
        self.mid_block = self.chunks.len();
    }

    /// An event that completes a block.
    fn finished(&mut self, data: &Value) {
        self.push(data);
        self.after_block = self.chunks.len();
    }

    /// Text in pieces. A cut comes after the last, so a script states exactly what arrives.
    fn text(&mut self, text: &str, event: impl Fn(&str) -> Value) {
        let size = (text.len() / 8).clamp(8, 16 << 10);
        let mut rest = text;
        while !rest.is_empty() {
            let (piece, tail) = rest.split_at(rest.ceil_char_boundary(size));
            self.unfinished(&event(piece));
            rest = tail;
        }
    }

    /// A tool's arguments in two halves. A cut comes between them, so the tool cannot run.
    fn arguments(&mut self, call: &ToolUse, event: impl Fn(&str) -> Value) {
        let text = arguments(call);
        let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
        self.unfinished(&event(head));
        self.finished(&event(tail));
    }
}

/// A call's input as text: free text as it is, an object as JSON.
fn arguments(call: &ToolUse) -> String {
    call.input.as_str().map_or_else(|| call.input.to_string(), str::to_owned)
}

/// Sets a field that is left out when there is no value for it.
fn with(mut object: Value, key: &str, value: Option<Value>) -> Value {
    if let Some(value) = value {
        object[key] = value;
    }
    object
}

/// Any fixed time will do for a response's date.
const CREATED: u64 = 1_767_225_600;
