//! The `streaming-json` format: one object per line.

use longrein_core::{
    Event, Exit, MAX_LINE_BYTES, OpenCalls, Reader, Reason, Source, Terms, Usage, read_tagged,
};
use serde::Deserialize;

use super::ending::{self, End, Tokens, error};
use super::history::{self, History};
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

#[derive(Default)]
pub(crate) struct Streaming {
    launched: bool,
    resumed: bool,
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
    history: History,
    calls: OpenCalls,
    called_a_tool: bool,
    usage: Usage,
    sandbox_error: Option<String>,
}

impl Streaming {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self {
            launched: terms.launched,
            resumed: terms.resumed.is_some(),
            structured: terms.structured,
            ..Self::default()
        }
    }

    fn begin_response(&mut self, events: &mut Vec<Event>) {
        if !self.open {
            (self.open, self.counted) = (true, false);
            self.response.clear();
            events.push(Event::Response);
        }
    }

    fn say(&mut self, text: String, events: &mut Vec<Event>) {
        self.begin_response(events);
        if self.response.len() + text.len() <= MAX_LINE_BYTES {
            self.response.push_str(&text);
        }
        events.push(Event::Text { text });
    }

    fn read(&mut self, line: Line, events: &mut Vec<Event>) {
        match line {
            Line::Text { data } => self.say(data, events),
            Line::Thought { data } => {
                self.begin_response(events);
                events.push(Event::Thought { text: data });
            }
            Line::Usage { usage, stop_reason } => {
                // A response with no text is still the last response.
                self.begin_response(events);
                let usage = usage.unwrap_or_default().usage();
                (self.open, self.counted) = (false, usage.tokens() > 0);
                self.unfinished = stop_reason.filter(|reason| !ending::is_whole(reason));
                self.usage += usage;
                events.push(Event::Usage(self.usage));
            }
            Line::ToolCall(tool) => {
                self.open = false;
                self.response.clear();
                self.called_a_tool = true;
                self.calls.start(tool.call(), events);
                tool.end(&mut self.calls, events);
            }
            Line::ToolCallUpdate(tool) => tool.end(&mut self.calls, events),
            Line::AvailableCommands { tools } if self.launched => {
                events.extend(check_offer(&tools))
            }
            Line::Error { message } => {
                events.push(error(message.as_deref().unwrap_or("Grok reported an error")));
            }
            Line::MaxTurnsReached => events.push(Event::fault(Reason::TurnLimit, "out of turns")),
            Line::AutoCompactCompleted if self.usage.tokens() == 0 && !self.called_a_tool => {
                events.push(ending::brief_was_summarised());
            }
            Line::End(end) => {
                self.history_is_owed =
                    self.resumed || (self.launched && end.session().is_some_and(is_our_session));
                end.emit(self.counted, self.structured, events);
                events.extend(self.unfinished.take().map(|reason| ending::unfinished(&reason)));
            }
            Line::AvailableCommands { .. } | Line::AutoCompactCompleted | Line::Plan => {}
        }
    }
}

/// Nearly every line is a word of text in this very form, which is quicker to read alone.
fn only_text(line: &str) -> Option<String> {
    serde_json::from_str(line.strip_prefix(r#"{"type":"text","data":"#)?.strip_suffix('}')?).ok()
}

impl Reader for Streaming {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        match source {
            Source::Stdout => {
                self.said_anything = true;
                if let Some(text) = only_text(line) {
                    self.say(text, events);
                } else if let Some(line) = read_tagged(line, events) {
                    self.read(line, events);
                }
            }
            Source::Witness => self.history.line(line),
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
        let must_agree = self.history_is_owed || self.history.was_given();
        if !must_agree && !self.launched {
            events.push(history::absent());
        }
        let must_agree = must_agree && (self.counted || !self.launched);
        events.extend(self.history.confirm(&self.response, must_agree));
    }
}
