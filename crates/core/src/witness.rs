//! Whether a witness is whole. What it says is for its provider's reader.

use serde::de::IgnoredAny;

use crate::{Problem, Reason};

/// Watches the lines of a run's witnesses. One that starts as JSON lines must go on as such.
#[derive(Default)]
pub(crate) struct Integrity {
    is_json: Option<bool>,
    broken: bool,
}

impl Integrity {
    pub(crate) fn line(&mut self, line: &str) {
        if *self.is_json.get_or_insert(line.starts_with('{')) {
            self.broken |= serde_json::from_str::<IgnoredAny>(line).is_err();
        }
    }

    pub(crate) fn problem(&self) -> Option<Problem> {
        let detail =
            "a line of the witness is cut or cannot be decoded, and may have shown a failure";
        self.broken.then(|| Problem::new(Reason::MissingEvidence, detail))
    }
}
