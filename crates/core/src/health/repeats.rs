//! Notices a worker that makes one call over and over, to no effect.

use std::collections::BTreeMap;
use std::mem::discriminant;

use crate::text::digest;
use crate::{Problem, Reason, ToolCall, ToolOutcome};

pub(super) struct Repeats {
    cap: Option<u64>,
    /// The digest of each running call's output.
    outputs: BTreeMap<String, u64>,
    /// The digest of the last call with its result, and how often in a row it was made.
    last: Option<(u64, u64)>,
}

impl Repeats {
    pub(super) fn new(cap: Option<u64>) -> Self {
        Self { cap, outputs: BTreeMap::new(), last: None }
    }

    pub(super) fn output(&mut self, id: &str, digest: u64) {
        if self.cap.is_some() {
            self.outputs.insert(id.to_owned(), digest);
        }
    }

    pub(super) fn finish(&mut self, call: &ToolCall, outcome: &ToolOutcome) -> Option<Problem> {
        let cap = self.cap?;
        let output = self.outputs.remove(&call.id);
        let detail = match outcome {
            // Ten edits of one file look alike from outside, and may all differ.
            ToolOutcome::Done if call.input.0.is_none() || output.is_none() => {
                self.last = None;
                return None;
            }
            ToolOutcome::Failed { detail } | ToolOutcome::Denied { detail } => Some(detail),
            _ => None,
        };
        let ToolCall { name, subject, input, .. } = call;
        let this = digest(&(name, subject, input.0, output, discriminant(outcome), detail));
        let times = 1 + self.last.filter(|(last, _)| *last == this).map_or(0, |(_, times)| times);
        self.last = Some((this, times));
        (times >= cap).then(|| {
            let detail = format!(
                "{name} `{subject}` got the same result {cap} times in a row; if the worker must \
                 poll, raise --max-repeats"
            );
            Problem::new(Reason::Looping, detail)
        })
    }
}
