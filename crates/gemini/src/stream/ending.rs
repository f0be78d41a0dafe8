//! The `result` line, and the reason behind an error.

use std::collections::BTreeMap;

use longrein_core::{Event, Exit, Problem, Reason, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;

pub(super) const SIGNED_OUT: i32 = 41;
const OUT_OF_TURNS: i32 = 53;

/// Gemini exits with the HTTP status, of which an exit code keeps the low byte.
const STATUSES: [u16; 8] = [401, 402, 403, 429, 500, 502, 503, 504];

const SIGNS: [(Reason, &[&str]); 8] = [
    (Reason::SignedOut, &["api key not valid", "api_key_invalid", "unauthenticated"]),
    (
        Reason::RateLimited,
        &["quota", "rate limit", "resource_exhausted", "exhausted your capacity"],
    ),
    (Reason::EmptyAnswer, &["empty", "only thoughts", "reasoning thoughts"]),
    (Reason::TokenLimit, &["token limit", "max_tokens", "input token count"]),
    (Reason::ModelRefused, &["safety", "recitation", "blocked"]),
    (Reason::TurnLimit, &["session turns"]),
    (Reason::IncompleteAnswer, &["finish reason", "malformed function call"]),
    (Reason::ServiceError, &["fetch failed", "terminated", "premature close", "econn", "timeout"]),
];

#[derive(Deserialize)]
pub(super) struct Ending {
    status: String,
    error: Option<Failure>,
    stats: Option<Stats>,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

#[derive(Deserialize)]
struct Stats {
    total_tokens: u64,
    input_tokens: u64,
    output_tokens: u64,
    cached: Option<u64>,
    #[serde(default)]
    models: BTreeMap<String, IgnoredAny>,
}

impl Ending {
    /// Emits the end. A success says whether it used any tokens, and a failure why it failed.
    pub(super) fn emit(self, model: &str, events: &mut Vec<Event>) -> Result<bool, String> {
        let mut usage = Usage::default();
        if let Some(stats) = self.stats {
            let output =
                stats.total_tokens.saturating_sub(stats.input_tokens).max(stats.output_tokens);
            usage.input_tokens = Some(stats.input_tokens);
            usage.cached_input_tokens = stats.cached;
            usage.output_tokens = Some(output);
            usage.reasoning_tokens = Some(output - stats.output_tokens);
            events.push(Event::Usage(usage));
            events.extend(stats.models.keys().map(|name| Event::Model { name: name.clone() }));
            let others: Vec<_> = stats.models.into_keys().filter(|used| used != model).collect();
            if !others.is_empty() {
                let detail =
                    format!("{model} was asked for, and Gemini called {}", others.join(", "));
                events.push(Event::Notice { detail });
            }
        }
        events.push(Event::Terminal);
        match self.error {
            Some(Failure { message }) => Err(message),
            None if self.status == "success" => Ok(usage.tokens() > 0),
            None => Err(format!("the run ended with the status `{}`", self.status)),
        }
    }
}

pub(super) fn problem(message: &str, exit: Exit) -> Problem {
    let lowercase = message.to_lowercase();
    let status = STATUSES.into_iter().find(|status| exit == Exit::Code(i32::from(status % 256)));
    let known = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| lowercase.contains(sign)));
    let problem = match (exit, status, known) {
        (Exit::Code(SIGNED_OUT), ..) => Problem::new(Reason::SignedOut, message),
        (Exit::Code(OUT_OF_TURNS), ..) => Problem::new(Reason::TurnLimit, message),
        (_, Some(status), _) => Problem::of_http_status(status, message),
        (.., Some((reason, _))) => Problem::new(*reason, message),
        _ => Problem::new(Reason::ProviderError, message),
    };
    problem.with_wait_after(&["retry in ", "reset after ", "retry after "])
}
