//! What a batch has used, running workers included, against its budget and its ceilings.

use std::num::NonZeroU64;

use longrein_core::{Dollars, Problem, Reason, Usage};
use tokio::sync::watch;

use crate::Settings;

pub(crate) struct Spending {
    budget: Option<NonZeroU64>,
    token_ceiling: Option<NonZeroU64>,
    cost_ceiling: Option<Dollars>,
    spent: watch::Sender<Spent>,
}

#[derive(Default)]
struct Spent {
    tokens: u64,
    dollars: f64,
    /// The ceiling that was reached.
    reached: Option<String>,
}

impl Spending {
    pub(crate) fn new(settings: &Settings) -> Self {
        let Settings { token_budget: budget, token_ceiling, cost_ceiling, .. } = *settings;
        Self { budget, token_ceiling, cost_ceiling, spent: watch::Sender::default() }
    }

    /// Counts a run's total so far in place of the one that was `counted`.
    pub(crate) fn count(&self, total: Usage, counted: &mut Usage) {
        let before = std::mem::replace(counted, total);
        self.spent.send_modify(|spent| {
            spent.tokens =
                spent.tokens.saturating_sub(before.tokens()).saturating_add(total.tokens());
            spent.dollars += total.cost_usd.unwrap_or(0.0) - before.cost_usd.unwrap_or(0.0);
            let tokens = self.token_ceiling.filter(|ceiling| spent.tokens >= ceiling.get());
            let cost = self.cost_ceiling.filter(|ceiling| spent.dollars >= f64::from(*ceiling));
            let reached = tokens
                .map(|ceiling| format!("the token ceiling of {ceiling} was reached"))
                .or(cost.map(|ceiling| format!("the cost ceiling of {ceiling} was reached")));
            spent.reached = spent.reached.take().or(reached);
        });
    }

    /// Why nothing more may start.
    pub(crate) fn exhausted(&self) -> Option<String> {
        let spent = self.spent.borrow();
        let budget = self.budget.filter(|budget| spent.tokens >= budget.get());
        spent
            .reached
            .clone()
            .or(budget.map(|budget| format!("the token budget of {budget} was spent")))
    }

    pub(crate) async fn until_a_ceiling(&self) {
        // It fails only once `self` is gone.
        let _ = self.spent.subscribe().wait_for(|spent| spent.reached.is_some()).await;
    }

    /// The problem of each job that a ceiling ends, once one is reached.
    pub(crate) fn at_a_ceiling(&self) -> Option<Problem> {
        let reached = self.spent.borrow().reached.clone()?;
        Some(Problem::new(Reason::BudgetSpent, format!("{reached}; raise it, and pass --resume")))
    }

    /// What is left below the cost ceiling.
    pub(crate) fn dollars_left(&self) -> Option<Dollars> {
        (f64::from(self.cost_ceiling?) - self.spent.borrow().dollars).try_into().ok()
    }
}
