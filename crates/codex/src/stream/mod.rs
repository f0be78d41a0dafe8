//! Reads `codex exec --json`. That stream leaves out most tools that did not run, so standard
//! error (`hidden`) and the session file (`witness`) have a say too.

mod errors;
mod hidden;
mod tools;
mod witness;

use longrein_core::{Event, Exit, Problem, Reader, Reason, Source, Terms, Usage, read_tagged};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::conversation::Tokens;
use hidden::Hidden;
use tools::Item;
use witness::Witness;

#[derive(Deserialize)]
enum Line<'a> {
    #[serde(rename = "thread.started")]
    Thread { thread_id: String },
    #[serde(rename = "turn.started", alias = "item.updated")]
    Progress,
    #[serde(rename = "item.started")]
    Started {
        #[serde(borrow)]
        item: &'a RawValue,
    },
    #[serde(rename = "item.completed")]
    Completed {
        #[serde(borrow)]
        item: &'a RawValue,
    },
    #[serde(rename = "error")]
    Error(Message),
    #[serde(rename = "turn.completed")]
    Finished { usage: Tokens },
    #[serde(rename = "turn.failed")]
    Failed { error: Message },
}

#[derive(Deserialize)]
struct Message {
    message: String,
}

#[derive(Default)]
pub(crate) struct Stream {
    launched: bool,
    /// The run is from before the gate, when a hook of its own wrote a line for each call.
    counts_rulings: bool,
    structured: bool,
    thread: Option<String>,
    /// The last message, while nothing shows that it is not the answer.
    answer: String,
    /// What a completed turn used.
    completed: Option<Usage>,
    /// Held back until the session file has said when the limit resets.
    rate_limit: Option<Problem>,
    tools: tools::Tools,
    hidden: Hidden,
    witness: Witness,
}

impl Stream {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self {
            launched: terms.launched,
            counts_rulings: terms.launched && !terms.gated,
            structured: terms.structured,
            witness: Witness::new(terms),
            ..Self::default()
        }
    }

    fn read(&mut self, line: Line, events: &mut Vec<Event>) {
        match line {
            Line::Thread { thread_id } => {
                self.thread = Some(thread_id.clone());
                events.push(Event::Session { id: thread_id });
            }
            Line::Started { item } => self.item(item, false, events),
            Line::Completed { item } => self.item(item, true, events),
            Line::Error(Message { message }) if message.starts_with("Reconnecting") => {
                // A message that was finished before the cut stays in the stream.
                self.answer.clear();
                events.extend([Event::Retrying { detail: message }, Event::Response]);
            }
            Line::Error(Message { message }) => self.fail(&message, events),
            Line::Failed { error } => {
                self.fail(&error.message, events);
                events.push(Event::Terminal);
            }
            Line::Finished { usage: tokens } => {
                self.completed = Some(tokens.usage());
                // That of a continued thread covers its earlier turns, so the meter has to count.
                events.extend(
                    self.completed.filter(|_| !self.witness.is_resumed()).map(Event::Usage),
                );
                events.push(Event::Terminal);
            }
            Line::Progress => {}
        }
    }

    fn item(&mut self, item: &RawValue, completed: bool, events: &mut Vec<Event>) {
        match read_tagged(item.get(), events) {
            Some(Item::AgentMessage { text, phase }) if completed => {
                events.extend([Event::Response, Event::Text { text: text.clone() }]);
                self.answer = text;
                if phase.as_deref() == Some("commentary") {
                    self.answer.clear();
                    events.push(Event::Response);
                }
            }
            Some(Item::Reasoning { text }) if completed => events.push(Event::Thought { text }),
            Some(Item::Error { message }) => events.push(Event::Notice { detail: message }),
            Some(item) => {
                let was_a_tool = self.tools.follow(item, completed, &mut self.hidden, events);
                if was_a_tool {
                    self.answer.clear();
                }
            }
            None => {}
        }
    }

    fn fail(&mut self, message: &str, events: &mut Vec<Event>) {
        match errors::problem(message) {
            limit @ Problem { reason: Reason::RateLimited, .. } => self.rate_limit = Some(limit),
            problem => events.push(Event::Fault(problem)),
        }
    }

    /// Holds a completed turn to the witnesses.
    fn confirm(&mut self, usage: Usage, events: &mut Vec<Event>) {
        let witnessed = self.witness.is_whole_record_of(self.thread.as_deref());
        if !witnessed && (self.launched || self.witness.was_given()) {
            let detail = "Codex's session file is missing, cut short or another run's, and only \
                          it shows every tool that failed";
            events.push(Event::fault(Reason::MissingEvidence, detail));
        } else if self.counts_rulings && self.witness.rulings() < self.tools.ruled() {
            let detail = "a tool ran that the rules never saw: Codex's hooks are turned off";
            events.push(Event::fault(Reason::PermissionsWidened, detail));
        }
        if usage.tokens() == 0 && self.answer.is_empty() && !self.witness.heard_the_model() {
            events.push(Event::fault(Reason::ModelNotCalled, "the turn ended with no model call"));
        }

        let revised = self.witness.answer_in_place_of(&self.answer).filter(|_| witnessed);
        // A hidden tool is announced out of order, which makes the judge forget the answer.
        if revised.is_some() || self.hidden.any() {
            self.answer = revised.unwrap_or_else(|| self.answer.clone());
            events.extend([Event::Response, Event::Text { text: self.answer.clone() }]);
        }
        if self.structured && !self.answer.trim().is_empty() {
            events.push(match serde_json::from_str::<IgnoredAny>(&self.answer) {
                Ok(_) => Event::Structured { json: std::mem::take(&mut self.answer) },
                Err(cause) => {
                    Event::fault(Reason::SchemaMismatch, format!("the answer is not JSON: {cause}"))
                }
            });
        }
    }
}

impl Reader for Stream {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        match source {
            Source::Stdout => {
                if let Some(line) = read_tagged(line, events) {
                    self.read(line, events);
                }
            }
            Source::Witness => self.witness.line(line, &mut self.hidden, events),
            _ => self.hidden.log_line(line, events),
        }
    }

    fn exit(&mut self, _: Exit, events: &mut Vec<Event>) {
        if !self.launched && !self.witness.was_given() {
            let detail = "without Codex's session file (--witness) and standard error \
                          (--stderr), a failed or denied tool can go unseen";
            events.push(Event::Notice { detail: detail.into() });
        }
        self.witness.finish(&mut self.hidden, events);
        if let Some(mut limit) = self.rate_limit.take() {
            limit.retry_after_seconds = limit.retry_after_seconds.or(self.witness.reset_in());
            events.push(Event::Fault(limit));
        }
        if let Some(usage) = self.completed {
            self.confirm(usage, events);
        }
    }
}
