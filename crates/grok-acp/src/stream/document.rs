//! The `json` format: one object over many lines. It can be judged, but a run never asks for
//! it, because it hides tools.

use longrein_core::{Event, Exit, MAX_LINE_BYTES, Reader, Reason, Source, Terms, read_json};
use serde::Deserialize;

use super::ending::{End, error};

pub(crate) struct Document {
    text: String,
    too_large: bool,
    structured: bool,
}

#[derive(Deserialize)]
struct Head {
    #[serde(rename = "type")]
    kind: Option<String>,
    message: Option<String>,
    text: Option<String>,
}

impl Document {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { text: String::new(), too_large: false, structured: terms.structured }
    }
}

impl Reader for Document {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        if source != Source::Stdout || self.too_large {
            return;
        }
        self.too_large = self.text.len() + line.len() > MAX_LINE_BYTES;
        match self.too_large {
            true => events.push(Event::fault(Reason::OutputTooLarge, "the output is over 64 MiB")),
            false => self.text.extend([line, "\n"]),
        }
    }

    fn exit(&mut self, _: Exit, events: &mut Vec<Event>) {
        if self.text.is_empty() || self.too_large {
            return;
        }
        let Some(head) = read_json::<Head>(&self.text, events) else { return };
        match (head.kind.as_deref(), head.text) {
            (Some("error"), _) => events.push(error(&head.message.unwrap_or_default())),
            (None, Some(text)) => {
                let Some(end) = read_json::<End>(&self.text, events) else { return };
                let detail = "the json format cannot show a failed tool, tell narration from the \
                              answer or show that a later response was cut; prefer streaming-json";
                events.extend([Event::Notice { detail: detail.into() }, Event::Text { text }]);
                let counted = end.has_tokens();
                end.emit(counted, self.structured, events);
            }
            _ => {
                events.push(Event::fault(Reason::MalformedOutput, "this is not Grok's json format"))
            }
        }
    }
}
