//! What a turn has used, and whether that is past its caps.

use crate::{Dollars, Prices, Problem, Reason, Terms, Usage};

pub(super) struct Spending {
    max_tokens: Option<u64>,
    max_cost: Option<Dollars>,
    prices: Option<Prices>,
    /// By the stream.
    pub(super) reported: Usage,
    /// By the conversation's log.
    pub(super) metered: Usage,
}

impl Spending {
    pub(super) fn new(terms: &Terms) -> Self {
        Self {
            max_tokens: terms.limits.max_tokens,
            max_cost: terms.limits.max_cost,
            prices: terms.prices,
            reported: Usage::default(),
            metered: Usage::default(),
        }
    }

    /// The fuller of the two counts, with a cost wherever one can be had.
    pub(super) fn usage(&self) -> Usage {
        let fuller = self.metered.tokens() > self.reported.tokens();
        let mut usage = if fuller { self.metered } else { self.reported };
        usage.cost_usd = self.reported.cost_usd.or_else(|| self.prices?.cost(&usage));
        usage
    }

    pub(super) fn past_a_cap(&self) -> Option<Problem> {
        let usage = self.usage();
        let detail = if self.max_tokens.is_some_and(|cap| usage.tokens() > cap) {
            "the run went past its cap on tokens; raise --max-tokens"
        } else if self.max_cost.zip(usage.cost_usd).is_some_and(|(cap, cost)| cost > cap.into()) {
            "the run went past its cap on cost; raise --max-cost"
        } else {
            return None;
        };
        Some(Problem::new(Reason::BudgetSpent, detail))
    }

    /// A cap that nothing was counted against has not held.
    pub(super) fn uncounted(&self) -> Option<Problem> {
        let usage = self.usage();
        let detail = if self.max_tokens.is_some() && usage.tokens() == 0 {
            "the CLI reported no tokens, so --max-tokens could not act"
        } else if self.max_cost.is_some() && usage.cost_usd.is_none() {
            "the CLI reported nothing to work out a cost from, so --max-cost could not act"
        } else {
            return None;
        };
        Some(Problem::new(Reason::MissingUsage, detail))
    }
}
