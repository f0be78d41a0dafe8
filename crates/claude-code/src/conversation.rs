//! How Claude Code stores a conversation, continues it, and counts what one turn of it used.

use std::collections::BTreeMap;
use std::path::PathBuf;

use longrein_core::{ConversationFiles, HostFacts, LaunchPlan, Request, Resumed, Usage};

use crate::{DIALECT, FOLDER, FOLDER_VARIABLE};

/// More responses than subagents ever have under way at once.
const MAX_OPEN: usize = 64;

pub(crate) fn plan(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    if let Some(id) = &host.resume {
        plan.push(["--resume", id]);
    }
    if let Some(cap) = request.limits.max_cost {
        // Only Claude Code knows its prices before the result.
        plan.push(["--max-budget-usd".into(), f64::from(cap).to_string()]);
    }
    let folder = match (plan.env.get(FOLDER_VARIABLE), &host.rehearsal) {
        (Some(own), _) => PathBuf::from(own),
        (None, Some(stage)) => stage.home.join(FOLDER),
        (None, None) => DIALECT.users_folder(host),
    };
    let patterns = ["*/{session}.jsonl", "*/{session}/*/*"];
    let mut files = ConversationFiles::new(folder.join("projects"), patterns);
    // The user's own `claude --continue` would pick up the worker's.
    files.removed = true;
    plan.conversation = Some(files);
}

/// The tokens of a turn's responses, as the stream has them before the result.
#[derive(Default)]
pub(crate) struct Tally {
    closed: Usage,
    /// By the id of each response, and with its place in the order.
    open: BTreeMap<String, (u64, Usage)>,
    seen: u64,
}

impl Tally {
    /// Takes a count of one response, and returns the turn's total if that has grown. A response
    /// is counted when it opens, with next to no output, and again when it ends.
    pub(crate) fn count(&mut self, response: &str, usage: Usage) -> Option<Usage> {
        self.seen += 1;
        let (_, known) =
            self.open.entry(response.to_owned()).or_insert((self.seen, Usage::default()));
        let before = *known;
        known.input_tokens = known.input_tokens.max(usage.input_tokens);
        known.cached_input_tokens = known.cached_input_tokens.max(usage.cached_input_tokens);
        known.output_tokens = known.output_tokens.max(usage.output_tokens);
        let has_grown = *known != before;
        if self.open.len() > MAX_OPEN {
            let oldest = self.open.iter().min_by_key(|(_, (place, _))| *place)?.0.clone();
            self.closed += self.open.remove(&oldest)?.1;
        }
        has_grown.then(|| self.total())
    }

    fn total(&self) -> Usage {
        let mut total = self.closed;
        for (_, usage) in self.open.values() {
            total += *usage;
        }
        total
    }

    /// This turn's part of a result, which counts the earlier turns too, unless they were killed.
    pub(crate) fn share_of(&self, whole: Usage, earlier: &Resumed) -> Usage {
        let mut own = self.total();
        if own.tokens() >= whole.tokens() {
            return whole;
        }
        let earlier_cost = earlier.cost.filter(|_| whole.tokens() >= own.tokens() + earlier.tokens);
        own.cost_usd = whole.cost_usd.map(|cost| match earlier_cost {
            Some(earlier) => (cost - f64::from(earlier)).max(0.0),
            None => cost * own.tokens() as f64 / whole.tokens() as f64,
        });
        own
    }
}
