//! What a `session.error` means.

use longrein_core::{Problem, Reason};

use super::line::Remark;

pub(super) fn problem(Remark { kind, message, status_code }: Remark) -> Problem {
    let reason = match (kind.as_str(), status_code) {
        ("authentication" | "authorization", _) => Reason::SignedOut,
        ("quota", _) => Reason::OutOfCredit,
        ("rate_limit", _) => Reason::RateLimited,
        ("context_limit", _) => Reason::TokenLimit,
        _ if message.contains("context length") => Reason::TokenLimit,
        _ if message.starts_with("No response was returned") => Reason::EmptyAnswer,
        (_, Some(status)) => Problem::of_http_status(status, "").reason,
        _ if message.contains("Failed to get response") => Reason::ServiceError,
        _ => Reason::ProviderError,
    };
    Problem::new(reason, message).with_wait_after(&["again in ", "wait ", "reset in "])
}
