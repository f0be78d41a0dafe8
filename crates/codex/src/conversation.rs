//! How Codex stores a conversation, continues it, and counts tokens while a turn lasts.

use std::path::Path;

use longrein_core::{ConversationFiles, HostFacts, LaunchPlan, Meter, Usage, read_tagged};
use serde::Deserialize;

/// Call it last: `exec` takes no flag of its own after `resume`.
pub(crate) fn plan(home: &Path, host: &HostFacts, plan: &mut LaunchPlan) {
    if let Some(id) = &host.resume {
        plan.push(["resume", id]);
    }
    let patterns = ["*/*/*/rollout-*-{session}.jsonl"];
    plan.conversation = Some(ConversationFiles::new(home.join("sessions"), patterns));
}

#[derive(Deserialize)]
pub(crate) struct Tokens {
    input_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_output_tokens: Option<u64>,
}

impl Tokens {
    pub(crate) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        usage.input_tokens = self.input_tokens;
        usage.cached_input_tokens = self.cached_input_tokens;
        usage.output_tokens = self.output_tokens;
        usage.reasoning_tokens = self.reasoning_output_tokens;
        usage
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    TokenUsageRecord { payload: Response },
}

#[derive(Deserialize)]
struct Response {
    usage: Tokens,
}

#[derive(Default)]
pub(crate) struct Rollout(Usage);

impl Meter for Rollout {
    fn line(&mut self, line: &str) -> Usage {
        if let Some(Entry::TokenUsageRecord { payload }) = read_tagged(line, &mut Vec::new()) {
            self.0 += payload.usage.usage();
        }
        self.0
    }
}
