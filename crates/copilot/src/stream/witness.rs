//! The session's `events.jsonl`. Only this file says why a response ended: on standard output, an
//! answer that a filter or the token limit cut short looks like any other.

use longrein_core::{Meter, Problem, Reason, Terms, Usage, read_tagged};
use serde::Deserialize;

#[derive(Deserialize)]
enum Entry {
    #[serde(rename = "session.start")]
    Start { data: Session },
    #[serde(rename = "session.usage_record")]
    Usage { data: Record },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Session {
    session_id: String,
}

#[derive(Deserialize)]
struct Record {
    usage: Call,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    api_call_id: Option<String>,
    interaction_type: Option<String>,
    finish_reason: Option<String>,
    #[serde(default)]
    content_filter_triggered: bool,
    input_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Witness {
    /// From the stream's `result`.
    pub(super) session: Option<String>,
    in_session: bool,
    last: Option<Call>,
    /// How many responses in a row hit the token limit before the last.
    cut_before: u64,
    filtered: bool,
    pub(super) usage: Usage,
}

impl Meter for Witness {
    /// The meter is given only this session's log, but not its start.
    fn line(&mut self, line: &str) -> Usage {
        self.in_session = true;
        Self::line(self, line);
        self.usage
    }
}

impl Witness {
    /// The lines of a later turn do not name the session, and the run's home holds no other.
    pub(super) fn new(terms: &Terms) -> Self {
        Self { in_session: terms.resumed.is_some(), ..Self::default() }
    }

    pub(super) fn line(&mut self, line: &str) {
        // A line that is lost here is missed when the record is matched with the stream.
        match read_tagged(line, &mut Vec::new()) {
            Some(Entry::Start { data }) => {
                self.in_session = self.session.as_ref().is_none_or(|id| *id == data.session_id);
            }
            Some(Entry::Usage { data }) if self.in_session => self.count(data.usage),
            _ => {}
        }
    }

    fn count(&mut self, call: Call) {
        let mut usage = Usage::default();
        (usage.input_tokens, usage.cached_input_tokens) =
            (call.input_tokens, call.cache_read_tokens);
        (usage.output_tokens, usage.reasoning_tokens) = (call.output_tokens, call.reasoning_tokens);
        self.usage += usage;
        let kind = call.interaction_type.as_deref();
        if kind.is_some_and(|kind| !["conversation-agent", "conversation-user"].contains(&kind)) {
            return;
        }
        self.filtered |= call.content_filter_triggered
            || call.finish_reason.as_deref() == Some("content_filter");
        let before = self.last.replace(call).and_then(|call| call.finish_reason);
        self.cut_before = if before.as_deref() == Some("length") { self.cut_before + 1 } else { 0 };
    }

    /// Why the answer is not whole. It came from the call `call_id`, after `joined` earlier ones.
    pub(super) fn problem(&self, call_id: Option<&str>, joined: u64) -> Option<Problem> {
        let last = self.last.as_ref();
        let last = last.filter(|last| call_id.is_none() || last.api_call_id.as_deref() == call_id);
        let (reason, detail) = match last.map(|last| last.finish_reason.as_deref()) {
            _ if self.filtered => (Reason::ModelRefused, "a content filter stopped a response"),
            None => (
                Reason::MissingEvidence,
                "only the session's log shows whether the answer is whole, and it has no record of \
                 it; to judge a stream, pass --witness ~/.copilot/session-state/ID/events.jsonl",
            ),
            Some(Some("length")) => (Reason::TokenLimit, "the answer ends at the token limit"),
            Some(Some("stop")) if self.cut_before == joined => return None,
            Some(Some("stop")) => (
                Reason::IncompleteAnswer,
                "the model resumed its answer, and the stream does not hold every piece",
            ),
            Some(_) => (Reason::IncompleteAnswer, "the last response did not come to its end"),
        };
        Some(Problem::new(reason, detail))
    }
}
