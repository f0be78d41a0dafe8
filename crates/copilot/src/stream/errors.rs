//! What a `session.error` means.

use longrein_core::{Problem, Reason};

use super::line::Remark;

pub(super) fn problem(Remark { kind, message, status_code }: Remark) -> Problem {
    let reason = match (kind.as_str(), status_code) {
        ("authentication" | "authorization", _) => Reason::SignedOut,
        ("rate_limit", _) => Reason::RateLimited,
        ("context_limit", _) => Reason::TokenLimit,
        _ if message.contains("context length") => Reason::TokenLimit,
        _ if message.starts_with("No response was returned") => Reason::EmptyAnswer,
        (_, Some(status)) => Problem::of_http_status(status, "").reason,
        _ if message.contains("Failed to get response") => Reason::ServiceError,
        _ => Reason::ProviderError,
    };
    let wait = stated_wait(&message).filter(|_| reason == Reason::RateLimited);
    let mut problem = Problem::new(reason, message);
    problem.retry_after_seconds = wait;
    problem
}

/// The first length of time in a sentence, such as "2 hours and 5 minutes", in seconds.
fn stated_wait(message: &str) -> Option<u64> {
    let words = message.split_whitespace().map(|word| word.trim_end_matches(['.', ',']));
    let words: Vec<_> = words.filter(|word| *word != "and").collect();
    let length = |pair: &[&str]| {
        pair.first()?.parse::<u64>().ok()?;
        humantime::parse_duration(&pair.concat()).ok()
    };
    let start = words.windows(2).position(|pair| length(pair).is_some())?;
    let parts = words[start..].chunks(2).map_while(length);
    parts.map(|part| part.as_secs()).reduce(u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_from_the_message() {
        for (message, seconds) in [
            ("429 Try again in 48 minutes.", Some(2880)),
            ("Wait 2 hours and 5 minutes, then retry 3 times", Some(7500)),
            ("429 Too many requests", None),
        ] {
            assert_eq!(stated_wait(message), seconds, "{message}");
        }
    }
}
