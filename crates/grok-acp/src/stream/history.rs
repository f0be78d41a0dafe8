//! The session's history, the witness.
//!
//! When a connection drops, Grok asks again and prints the new text straight after the lost text.
//! Only its history shows where the real answer starts.

use longrein_core::{Event, Reason};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
struct Message {
    #[serde(rename = "type")]
    kind: String,
    content: String,
    #[serde(default)]
    tool_calls: Vec<IgnoredAny>,
}

#[derive(Default)]
pub(super) struct History {
    was_given: bool,
    /// The model's last message, if it is an answer.
    answer: Option<String>,
}

impl History {
    pub(super) fn line(&mut self, line: &str) {
        self.was_given = true;
        let message = serde_json::from_str::<Message>(line).ok();
        if let Some(message) = message.filter(|message| message.kind == "assistant") {
            self.answer = message.tool_calls.is_empty().then_some(message.content);
        }
    }

    pub(super) fn was_given(&self) -> bool {
        self.was_given
    }

    /// What the history has to say about the `streamed` answer.
    pub(super) fn confirm(&mut self, streamed: &str, must_agree: bool) -> Vec<Event> {
        // Over the Responses API, the history puts a line break between the parts of a text, and
        // the stream does not.
        let unbroken = |text: &str| text.trim().replace('\n', "");
        let streamed = unbroken(streamed);
        match self.answer.take() {
            Some(text) if unbroken(&text) == streamed => Vec::new(),
            Some(text) if streamed.ends_with(&unbroken(&text)) => {
                let detail = "Grok asked the model again; the lost attempt is left out".into();
                vec![Event::Notice { detail }, Event::Response, Event::Text { text }]
            }
            _ if must_agree && !streamed.is_empty() => vec![Event::fault(
                Reason::MissingEvidence,
                "Grok's session history is missing or does not end with the answer, so the answer \
                 may begin with the text of a lost attempt",
            )],
            _ => Vec::new(),
        }
    }
}

pub(super) fn absent() -> Event {
    let detail = "without Grok's session history (--witness), the answer may begin with the text \
                  of a lost attempt";
    Event::Notice { detail: detail.into() }
}
