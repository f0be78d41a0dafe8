//! How a turn ends, which both formats report in the same fields.

use longrein_core::{Event, Reason, Usage};
use serde::Deserialize;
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
        if let Some(tokens) = self.usage {
            let mut usage = tokens.usage();
            usage.cost_usd = self.cost;
            events.push(Event::Usage(usage));
        }
        let mut fail = |reason, detail: &str| events.push(Event::fault(reason, detail));
        match stopped_short(&self.stop_reason) {
            Some((reason, detail)) => fail(reason, &detail),
            None if !counted => fail(
                Reason::MissingUsage,
                "the last response has no token counts, so the model's stream was cut or the \
                 model never ran; if the endpoint never reports usage, pass --allow-missing-usage",
            ),
            None => {}
        }
        match self.structured_output {
            _ if !structured => {}
            Some(value) => events.push(Event::Structured { json: value.get().to_owned() }),
            None => {
                let cause = self.structured_output_error.unwrap_or_else(|| "none came".into());
                events.push(Event::fault(
                    Reason::SchemaMismatch,
                    format!("structured output: {cause}"),
                ));
            }
        }
        events.push(Event::Terminal);
    }
}

fn stopped_short(stop_reason: &str) -> Option<(Reason, String)> {
    let (reason, meaning) = match stop_reason {
        "end_turn" => return None,
        "max_tokens" => (Reason::TokenLimit, "the answer ran out of tokens"),
        "max_turn_requests" => (Reason::TurnLimit, "the turn made too many requests"),
        "refusal" => (Reason::ModelRefused, "the model or a content filter refused"),
        "cancelled" => (Reason::Cancelled, "the turn was cancelled"),
        _ => (Reason::ProviderError, "the turn ended in a way that is not known to be success"),
    };
    Some((reason, format!("{meaning} (stop reason `{stop_reason}`)")))
}

/// The fault for an `error` event. Grok gives no code, only a message.
pub(super) fn error(message: &str) -> Event {
    const SIGNS: [(Reason, &[&str]); 5] = [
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
    Event::fault(known.map_or(Reason::ProviderError, |(reason, _)| *reason), &one_line)
}
