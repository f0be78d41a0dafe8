//! How a turn ends, which both formats report in the same fields.

use std::collections::BTreeMap;

use longrein_core::{Event, Problem, Reason, Usage};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
pub(super) struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl Tokens {
    pub(super) fn usage(&self) -> Usage {
        let input =
            [self.input_tokens, self.cache_read_input_tokens, self.cache_creation_input_tokens];
        let mut usage = Usage::default();
        usage.input_tokens = input.into_iter().flatten().reduce(u64::saturating_add);
        usage.cached_input_tokens = self.cache_read_input_tokens;
        usage.output_tokens = self.output_tokens;
        usage.reasoning_tokens = self.reasoning_tokens;
        usage
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct End {
    stop_reason: String,
    session_id: Option<String>,
    usage: Option<Tokens>,
    #[serde(rename = "total_cost_usd")]
    cost: Option<f64>,
    #[serde(default)]
    model_usage: BTreeMap<String, IgnoredAny>,
    structured_output: Option<Box<RawValue>>,
    structured_output_error: Option<String>,
}

impl End {
    pub(super) fn session(&self) -> Option<&str> {
        self.session_id.as_deref()
    }

    pub(super) fn has_tokens(&self) -> bool {
        self.usage.as_ref().is_some_and(|tokens| tokens.usage().tokens() > 0)
    }

    /// Emits the end. `counted` says whether the last response came with token counts.
    pub(super) fn emit(self, counted: bool, structured: bool, events: &mut Vec<Event>) {
        events.extend(self.session_id.map(|id| Event::Session { id }));
        events.extend(self.model_usage.into_keys().map(|name| Event::Model { name }));
        if let Some(tokens) = self.usage {
            let mut usage = tokens.usage();
            usage.cost_usd = self.cost;
            events.push(Event::Usage(usage));
        }
        match longrein_acp::stopped_short(&self.stop_reason) {
            Some(problem) => events.push(Event::Fault(problem)),
            None if !counted => events.push(uncounted()),
            None => {}
        }
        if structured {
            events.push(self::structured(self.structured_output, self.structured_output_error));
        }
        events.push(Event::Terminal);
    }
}

pub(super) fn uncounted() -> Event {
    Event::fault(
        Reason::MissingUsage,
        "the last response has no token counts, so the model's stream was cut or the model never \
         ran; if the endpoint never reports usage, pass --allow-missing-usage",
    )
}

pub(super) fn structured(value: Option<Box<RawValue>>, error: Option<String>) -> Event {
    match value {
        Some(value) => Event::Structured { json: value.get().to_owned() },
        None => {
            let cause = error.unwrap_or_else(|| "none came".into());
            Event::fault(Reason::SchemaMismatch, format!("structured output: {cause}"))
        }
    }
}

/// Whether a response that stopped for this reason has said everything.
pub(super) fn is_whole(stop_reason: &str) -> bool {
    ["end_turn", "stop", "stop_sequence", "completed"].contains(&stop_reason)
}

pub(super) fn unfinished(stop_reason: &str) -> Event {
    let detail = format!("the last response stopped with `{stop_reason}`");
    Event::fault(Reason::IncompleteAnswer, detail)
}

pub(super) fn brief_was_summarised() -> Event {
    let detail = "the brief does not fit the model's context, so Grok summarised it; shorten it or \
                  choose a model with a larger context";
    Event::fault(Reason::TokenLimit, detail)
}

pub(super) fn error(message: &str) -> Event {
    Event::Fault(problem(message))
}

/// The problem behind an error. Grok gives no code, only a message.
pub(super) fn problem(message: &str) -> Problem {
    const SIGNS: [(Reason, &[&str]); 6] = [
        (Reason::OutOfCredit, &["(402)", "status 402"]),
        (Reason::SignedOut, &["not signed in", "unauthorized", "(401)", "(403)"]),
        (Reason::RateLimited, &["rate limit", "rate_limit", "too many requests", "(429)"]),
        (Reason::TokenLimit, &["max_tokens", "context length", "context window"]),
        (Reason::EmptyAnswer, &["empty response"]),
        (
            Reason::ServiceError,
            &["status 5", "(50", "overloaded", "reqwest error", "sending request"],
        ),
    ];
    let lowercase = message.to_lowercase();
    let known = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| lowercase.contains(sign)));
    let one_line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    Problem::new(known.map_or(Reason::ProviderError, |(reason, _)| *reason), &one_line)
}
