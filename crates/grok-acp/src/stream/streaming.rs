//! The `streaming-json` format: one object per line.

use longrein_core::{
    Event, Exit, MAX_LINE_BYTES, OpenCalls, Reader, Reason, Source, Terms, Usage, read_tagged,
};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::ending::{End, Tokens, error};
use super::tools::{Tool, Word, check_offer};
use crate::launch::is_our_session;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line<'a> {
    Text {
        data: String,
    },
    Thought {
        data: String,
    },
    #[serde(borrow)]
    ToolCall(Tool<'a>),
    ToolCallUpdate(Tool<'a>),
    Usage {
        usage: Option<Tokens>,
        #[serde(rename = "stopReason")]
        stop_reason: Option<String>,
    },
    AvailableCommands {
        #[serde(default)]
        tools: Vec<Word<'a>>,
    },
    Error {
        message: Option<String>,
    },
    End(End),
    MaxTurnsReached,
    AutoCompactCompleted,
    #[serde(alias = "auto_compact_started", alias = "auto_compact_failed")]
    #[serde(alias = "auto_compact_cancelled")]
    Plan,
}

/// A line of the session's history, the witness.
#[derive(Deserialize)]
struct Message {
    #[serde(rename = "type")]
    kind: String,
    content: String,
    #[serde(default)]
    tool_calls: Vec<IgnoredAny>,
}

#[derive(Default)]
pub(crate) struct Streaming {
    launched: bool,
    structured: bool,
    /// The current response has begun and no `usage` line has closed it.
    open: bool,
    /// The last response was closed with token counts.
    counted: bool,
    /// The last response stopped for a reason other than having said everything.
    unfinished: Option<String>,
    said_anything: bool,
    response: String,
    /// The launch named the session, so its history can be found.
    history_is_owed: bool,
    history_was_given: bool,
    /// The model's last message in the history, if it is an answer.
    witnessed: Option<String>,
    calls: OpenCalls,
    called_a_tool: bool,
    usage: Usage,
    sandbox_error: Option<String>,
}

impl Streaming {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { launched: terms.launched, structured: terms.structured, ..Self::default() }
    }

    fn begin_response(&mut self, events: &mut Vec<Event>) {
        if !self.open {
            (self.open, self.counted) = (true, false);
            self.response.clear();
            events.push(Event::Response);
        }
    }

    fn read(&mut self, line: Line, events: &mut Vec<Event>) {
        match line {
            Line::Text { data } => {
                self.begin_response(events);
                if self.response.len() + data.len() <= MAX_LINE_BYTES {
                    self.response.push_str(&data);
                }
                events.push(Event::Text { text: data });
            }
            Line::Thought { data } => {
                self.begin_response(events);
                events.push(Event::Thought { text: data });
            }
            Line::Usage { usage, stop_reason } => {
                // A response with no text is still the last response.
                self.begin_response(events);
                let usage = usage.unwrap_or_default().usage();
                (self.open, self.counted) = (false, usage.tokens() > 0);
                let whole = ["end_turn", "stop", "stop_sequence", "completed"];
                self.unfinished = stop_reason.filter(|reason| !whole.contains(&reason.as_str()));
                self.usage += usage;
                events.push(Event::Usage(self.usage));
            }
            Line::ToolCall(tool) => {
                self.open = false;
                self.response.clear();
                self.called_a_tool = true;
                self.calls.start(tool.call(), events);
                events.extend(tool.end(&mut self.calls));
            }
            Line::ToolCallUpdate(tool) => events.extend(tool.end(&mut self.calls)),
            Line::AvailableCommands { tools } if self.launched => {
                events.extend(check_offer(&tools))
            }
            Line::Error { message } => {
                events.push(error(message.as_deref().unwrap_or("Grok reported an error")));
            }
            Line::MaxTurnsReached => events.push(Event::fault(Reason::TurnLimit, "out of turns")),
            Line::AutoCompactCompleted if self.usage.tokens() == 0 && !self.called_a_tool => {
                let detail = "the brief does not fit the model's context, so Grok summarised it; \
                              shorten it or choose a model with a larger context";
                events.push(Event::fault(Reason::TokenLimit, detail));
            }
            Line::End(end) => {
                self.history_is_owed = self.launched && end.session().is_some_and(is_our_session);
                end.emit(self.counted, self.structured, events);
                events.extend(self.unfinished.take().map(|reason| {
                    let detail = format!("the last response stopped with `{reason}`");
                    Event::fault(Reason::IncompleteAnswer, detail)
                }));
            }
            Line::AvailableCommands { .. } | Line::AutoCompactCompleted | Line::Plan => {}
        }
    }
}

impl Reader for Streaming {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        match source {
            Source::Stdout => {
                self.said_anything = true;
                if let Some(line) = read_tagged(line, events) {
                    self.read(line, events);
                }
            }
            Source::Witness => {
                self.history_was_given = true;
                let message = serde_json::from_str::<Message>(line).ok();
                if let Some(message) = message.filter(|message| message.kind == "assistant") {
                    self.witnessed = message.tool_calls.is_empty().then_some(message.content);
                }
            }
            _ if line.contains("bwrap") || line.contains("bubblewrap") => {
                self.sandbox_error.get_or_insert_with(|| line.to_owned());
            }
            _ => {}
        }
    }

    fn exit(&mut self, exit: Exit, events: &mut Vec<Event>) {
        if let Some(line) = self.sandbox_error.take()
            && !self.said_anything
            && exit != Exit::Code(0)
        {
            events.push(Event::fault(Reason::SandboxUnavailable, &line));
        }
        // When a connection drops, Grok asks again and prints the new text straight after the
        // lost text. Only its history shows where the real answer starts.
        let streamed = self.response.trim();
        let must_agree = self.history_is_owed || self.history_was_given;
        if !must_agree && !self.launched {
            let detail = "without Grok's session history (--witness), the answer may begin with \
                          the text of a lost attempt";
            events.push(Event::Notice { detail: detail.into() });
        }
        match self.witnessed.take() {
            Some(text) if text.trim() == streamed => {}
            Some(text) if streamed.ends_with(text.trim()) => {
                let detail = "Grok asked the model again; the lost attempt is left out".into();
                events.extend([Event::Notice { detail }, Event::Response, Event::Text { text }]);
            }
            _ if must_agree && (self.counted || !self.launched) && !streamed.is_empty() => events
                .push(Event::fault(
                    Reason::MissingEvidence,
                    "Grok's session history is missing or does not end with the answer, so the \
                 answer may begin with the text of a lost attempt",
                )),
            _ => {}
        }
    }
}
