//! The reason behind an error, of which Codex prints only the message.

use longrein_core::{Problem, Reason};

const SIGNS: [(Reason, &[&str]); 5] = [
    (Reason::TokenLimit, &["max_output_tokens", "context window"]),
    (Reason::ModelRefused, &["content_filter", "content filter", "flagged"]),
    (Reason::RateLimited, &["rate limit", "usage limit"]),
    (Reason::SignedOut, &["missing environment variable", "sign in again", "not logged in"]),
    (
        Reason::ServiceError,
        &["stream disconnected", "high demand", "at capacity", "connection failed", "timed out"],
    ),
];

pub(super) fn problem(message: &str) -> Problem {
    let lowercase = message.to_lowercase();
    let after = |sign: &str| lowercase.split_once(sign).map(|(_, rest)| rest);
    let status = after("status").and_then(|rest| rest.trim_start_matches([':', ' ']).get(..3));
    let known = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| lowercase.contains(sign)));
    let problem = match (status.and_then(|digits| digits.parse().ok()), known) {
        (Some(status @ 401..), _) => Problem::of_http_status(status, message),
        (_, Some((reason, _))) => Problem::new(*reason, message),
        _ => Problem::new(Reason::ProviderError, message),
    };
    problem.with_wait_after(&["try again in "])
}
