//! Reads `stream-json`. No line of it says why a response ended or where a retry began, so the
//! witness that the run's hooks write has the last word.

mod acp;
mod ending;
mod tools;
mod witness;

use longrein_core::{Event, Exit, Reader, Reason, Source, Terms, read_tagged};
use serde::Deserialize;

pub(crate) use acp::Acp;
use ending::Ending;
use tools::{ToolResult, ToolUse, Tools};
use witness::Witness;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line<'a> {
    Init {
        session_id: String,
        model: String,
    },
    Message {
        role: Role,
        content: String,
    },
    #[serde(borrow)]
    ToolUse(ToolUse<'a>),
    ToolResult(ToolResult),
    Error {
        severity: String,
        message: String,
    },
    Result(Ending),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
}

#[derive(Default)]
pub(crate) struct Stream {
    launched: bool,
    offered: Vec<&'static str>,
    model: String,
    /// Pieces of the model's text in the whole run, and in the current response.
    pieces: u64,
    last_pieces: u64,
    /// Gemini said `success`, and this is whether it had used any tokens.
    affirmed: Option<bool>,
    /// Held back, because the witness and the exit code tell its cause better.
    error: Option<String>,
    tools: Tools,
    witness: Witness,
}

impl Stream {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self {
            launched: terms.launched,
            offered: crate::launch::rules::offered(terms),
            ..Self::default()
        }
    }

    fn read(&mut self, line: Line, events: &mut Vec<Event>) {
        match line {
            Line::Init { session_id, model } => {
                self.model = model;
                events.push(Event::Session { id: session_id });
            }
            Line::Message { role: Role::User, content } => {
                let word =
                    content.strip_prefix('/').and_then(|it| it.split(char::is_whitespace).next());
                if word.is_some_and(|word| !word.is_empty() && !word.contains(['/', '*'])) {
                    let detail = "the brief starts with a slash command, which Gemini runs in its \
                                  place; put a space before it";
                    events.push(Event::fault(Reason::ModelNotCalled, detail));
                }
            }
            Line::Message { role: Role::Assistant, content } => {
                if self.last_pieces == 0 {
                    events.push(Event::Response);
                }
                self.pieces += 1;
                self.last_pieces += 1;
                events.push(Event::Text { text: content });
            }
            Line::ToolUse(call) => {
                self.last_pieces = 0;
                self.tools.start(call, events);
            }
            Line::ToolResult(result) => {
                // Text can follow a call within one response, and is narration all the same.
                self.last_pieces = 0;
                self.tools.finish(result, self.launched.then_some(&self.offered), events);
            }
            Line::Error { message, .. } if message.starts_with("Loop detected") => {
                events.push(Event::fault(Reason::TurnLimit, &message));
            }
            Line::Error { severity, message }
                if message.starts_with("Agent execution blocked") && severity == "warning" =>
            {
                // A hook turned the prompt or the answer down, so any answer is still to come.
                self.last_pieces = 0;
                events.extend([Event::Notice { detail: message }, Event::Response]);
            }
            Line::Error { severity, message } if severity == "warning" => {
                events.push(Event::Notice { detail: message });
            }
            Line::Error { message, .. } => drop(self.error.get_or_insert(message)),
            Line::Result(ending) => match ending.emit(&self.model, events) {
                Ok(used_tokens) => self.affirmed = Some(used_tokens),
                Err(message) => drop(self.error.get_or_insert(message)),
            },
        }
    }

    /// Holds a run that Gemini calls a success to the witness.
    fn confirm(&mut self, used_tokens: bool, events: &mut Vec<Event>) {
        if !used_tokens && self.pieces == 0 && !self.tools.any() && !self.witness.saw_an_attempt() {
            let detail =
                "Gemini called no model: a hook stopped the brief, or it does not fit the context";
            return events.push(Event::fault(Reason::ModelNotCalled, detail));
        }
        if !self.launched && !self.witness.was_given() {
            return events.extend(self.tools.suspected_denial());
        }
        if !self.witness.saw_an_attempt() || self.witness.pieces() < self.pieces {
            return events.push(witness::incomplete());
        }
        match self.witness.last_attempt() {
            Err(problem) => events.push(Event::Fault(problem)),
            Ok((pieces, text)) if pieces < self.last_pieces => events.extend([
                Event::Retrying { detail: "the text of a lost attempt is left out".into() },
                Event::Response,
                Event::Text { text },
            ]),
            Ok(_) => {}
        }
    }
}

fn on_standard_error(line: &str) -> Option<Event> {
    if line.contains("[ADMIN] Policy file error") || line.contains("Ignoring --admin-policy") {
        return Some(Event::fault(Reason::PermissionsWidened, line));
    }
    let retries = line.starts_with("Attempt ") && line.contains("Retrying");
    retries.then(|| Event::Retrying { detail: longrein_core::one_line(line, 200) })
}

impl Reader for Stream {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        match source {
            Source::Stdout => {
                if let Some(line) = read_tagged(line, events) {
                    self.read(line, events);
                }
            }
            Source::Witness => self.witness.line(line, events),
            _ => events.extend(on_standard_error(line)),
        }
    }

    fn exit(&mut self, exit: Exit, events: &mut Vec<Event>) {
        if !self.launched && !self.witness.was_given() {
            events.push(witness::absent());
        }
        match (self.error.take(), self.affirmed) {
            (Some(message), _) => events.push(Event::Fault(ending::problem(&message, exit))),
            (None, Some(used_tokens)) => self.confirm(used_tokens, events),
            (None, None) if exit == Exit::Code(ending::SIGNED_OUT) => {
                events.push(Event::fault(Reason::SignedOut, "Gemini has no working login or key"));
            }
            (None, None) => {}
        }
    }
}
