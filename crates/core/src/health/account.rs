//! What a run shows of the account behind it: its credit, and which models it was served.

use crate::text::abridge;
use crate::{Problem, Reason, Terms};

/// How services word an empty account. It arrives as 400, 402, 403 or 429.
const EMPTY: [&str; 11] = [
    "insufficient_quota",
    "exceeded your current quota",
    "quota exceeded. check your plan",
    "credit balance",
    "insufficient credit",
    "insufficient balance",
    "available credits",
    "out of credits",
    "credits are depleted",
    "no credits",
    "payment required",
];

/// One service words a limit per minute the same way, and then says which.
const PASSING: [&str; 2] = ["rate-limit", "for metric"];

const MAX_MODELS: usize = 10;

/// Gives an error of the model's service the reason `out_of_credit`, if it says so.
pub(crate) fn recognise_empty_account(problem: &mut Problem) {
    use Reason::{ProviderError, RateLimited, ServiceError, SignedOut};
    if !matches!(problem.reason, ProviderError | RateLimited | ServiceError | SignedOut) {
        return;
    }
    let detail = problem.detail.to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| detail.contains(sign));
    if says(&EMPTY) && !says(&PASSING) && problem.retry_after_seconds.is_none() {
        problem.reason = Reason::OutOfCredit;
    }
}

/// The models that answered.
pub(super) struct Models {
    asked: Option<String>,
    heard: Vec<String>,
}

impl Models {
    pub(super) fn new(terms: &Terms) -> Self {
        Self { asked: terms.model.clone(), heard: Vec::new() }
    }

    pub(super) fn hear(&mut self, name: &str) {
        let name = abridge(name.to_owned(), 200);
        if self.heard.len() < MAX_MODELS && !name.is_empty() && !self.heard.contains(&name) {
            self.heard.push(name);
        }
    }

    /// All of them, if one is known to be another than the one asked for.
    pub(super) fn if_other(self) -> Vec<String> {
        let is_other = |name: &String| {
            self.asked
                .as_ref()
                .is_some_and(|asked| !family(asked).eq_ignore_ascii_case(family(name)))
        };
        if self.heard.iter().any(is_other) { self.heard } else { Vec::new() }
    }
}

/// A model's name without an option such as `[1m]`, and without the date of its snapshot.
fn family(name: &str) -> &str {
    let name = name.split('[').next().unwrap_or(name);
    let is_date = |end: &str| end.matches(|c: char| c.is_ascii_digit()).count() == 8;
    ["-20251231".len(), "-2025-12-31".len()]
        .into_iter()
        .filter_map(|length| name.split_at_checked(name.len().checked_sub(length)?))
        .find(|(_, end)| end.starts_with("-20") && is_date(end))
        .map_or(name, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_account_is_told_from_a_limit_that_passes() {
        for (status, detail, empty) in [
            (429, "You exceeded your current quota, please check your plan and billing.", true),
            (400, "Your credit balance is too low to access the API.", true),
            (403, "Your team has used all available credits.", true),
            (402, "Pay first.", true),
            (429, "You exceeded your current quota. Quota exceeded for metric: requests", false),
            (429, "Rate limit reached.", false),
        ] {
            let mut problem = Problem::of_http_status(status, detail);
            recognise_empty_account(&mut problem);
            assert_eq!(problem.reason == Reason::OutOfCredit, empty, "{detail}");
        }
    }

    #[test]
    fn a_snapshot_is_the_model_that_was_asked_for() {
        for (asked, heard, other) in [
            ("big-4-5[1m]", "big-4-5-20250929", false),
            ("big-5", "big-5-2025-08-07", false),
            ("big-5", "big-5-mini", true),
            ("auto", "big-5", true),
        ] {
            let mut models = Models { asked: Some(asked.into()), heard: Vec::new() };
            models.hear(heard);
            assert_eq!(models.if_other() == [heard], other, "{heard}");
        }
    }
}
