//! The `result` line and API errors. `subtype` says `success` even for a rejected key, so
//! success takes every other field to agree.

use std::collections::BTreeMap;

use longrein_core::{Event, Problem, Reason, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

/// The first release whose `result` line has a `terminal_reason`.
const FIRST_WITH_TERMINAL_REASON: [u32; 3] = [2, 1, 107];

/// Whether the release `version` says how a run ended. One that cannot be read is held to that.
pub(super) fn gives_terminal_reason(version: &str) -> bool {
    let numbers: Result<Vec<u32>, _> = version.split('.').map(str::parse).collect();
    !numbers.is_ok_and(|numbers| numbers[..] < FIRST_WITH_TERMINAL_REASON[..])
}

/// What the lines before the `result` showed.
pub(super) struct Heard<'a> {
    /// A model said something.
    pub(super) any: bool,
    /// The result repeats the model's last words.
    pub(super) repeated: bool,
    pub(super) stop_reason: Option<&'a str>,
    pub(super) old_release: bool,
}

#[derive(Deserialize)]
pub(super) struct Ending {
    subtype: String,
    is_error: bool,
    pub(super) result: Option<String>,
    #[serde(default)]
    errors: Vec<String>,
    stop_reason: Option<String>,
    terminal_reason: Option<String>,
    api_error_status: Option<u16>,
    num_turns: Option<u64>,
    pub(super) session_id: Option<String>,
    pub(super) structured_output: Option<Box<RawValue>>,
    #[serde(default)]
    pub(super) permission_denials: Vec<Denial>,
    usage: Option<Tokens>,
    /// Unlike `usage`, this counts subagents and summaries too.
    #[serde(default, rename = "modelUsage")]
    by_model: BTreeMap<String, Tokens>,
    total_cost_usd: Option<f64>,
}

#[derive(Deserialize)]
pub(super) struct Denial {
    pub(super) tool_name: String,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Tokens {
    #[serde(alias = "inputTokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "cacheReadInputTokens")]
    cache_read_input_tokens: Option<u64>,
    #[serde(alias = "cacheCreationInputTokens")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(alias = "outputTokens")]
    output_tokens: Option<u64>,
    #[serde(rename = "thinkingTokens")]
    thinking_tokens: Option<u64>,
}

impl Tokens {
    pub(super) fn usage(self) -> Usage {
        let input =
            [self.input_tokens, self.cache_read_input_tokens, self.cache_creation_input_tokens];
        let mut usage = Usage::default();
        usage.input_tokens = input.into_iter().flatten().reduce(u64::saturating_add);
        usage.cached_input_tokens = self.cache_read_input_tokens;
        usage.output_tokens = self.output_tokens;
        usage.reasoning_tokens = self.thinking_tokens;
        usage
    }
}

impl Ending {
    pub(super) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for tokens in
            self.by_model.values().chain(self.usage.iter().filter(|_| self.by_model.is_empty()))
        {
            usage += tokens.usage();
        }
        usage.cost_usd = self.total_cost_usd;
        usage
    }

    fn stop_reason<'a>(&'a self, heard: &Heard<'a>) -> Option<&'a str> {
        self.stop_reason.as_deref().or(heard.stop_reason.filter(|_| heard.old_release))
    }

    /// The note for a release that cannot show a cut answer.
    pub(super) fn doubt(&self, heard: &Heard) -> Option<Event> {
        let detail = "this release of Claude Code does not say why the last response stopped, so \
                      an answer that was cut looks like a whole one";
        let silent = heard.old_release && self.stop_reason(heard).is_none();
        silent.then(|| Event::Notice { detail: detail.into() })
    }

    /// Whether `--max-budget-usd` ended the run.
    pub(super) fn spent_its_budget(&self) -> bool {
        self.subtype == "error_max_budget_usd"
    }

    /// Why this is not the end of a finished run.
    pub(super) fn problem(&self, heard: &Heard) -> Option<Problem> {
        let said = self.result.clone().unwrap_or_else(|| self.errors.join("; "));
        let (stop, terminal) = (self.stop_reason(heard), self.terminal_reason.as_deref());
        let how = terminal.filter(|how| *how != "completed").unwrap_or(&self.subtype);
        let ended =
            |reason| Problem::new(reason, format!("Claude Code ended with `{how}`. {said}"));
        let structured = self.structured_output.is_some();
        Some(match how {
            _ if said.starts_with("Sandbox required") && self.is_error => Problem::new(
                Reason::SandboxUnavailable,
                "Claude Code cannot start the sandbox that confines approved commands; install \
                 bubblewrap and socat, or in a container pass --sandbox external --already-isolated",
            ),
            "api_error" => api_error("", self.api_error_status, stop, &said),
            "max_turns" | "error_max_turns" | "error_max_budget_usd" => ended(Reason::TurnLimit),
            "prompt_too_long" | "blocking_limit" => ended(Reason::TokenLimit),
            _ if how.contains("structured_output") => ended(Reason::SchemaMismatch),
            _ if how.contains("hook") || how.starts_with("aborted") => ended(Reason::Cancelled),
            _ if self.is_error || how != "success" || self.subtype != "success" => {
                ended(Reason::ProviderError)
            }
            _ if self.num_turns == Some(0) || (!heard.any && !said.is_empty()) => Problem::new(
                Reason::ModelNotCalled,
                format!("a slash command or a hook answered in place of the model: {said}"),
            ),
            _ if said.trim().is_empty() && !structured => {
                Problem::new(Reason::EmptyAnswer, "Claude Code ended with an empty result")
            }
            // Where the line has no word for it, the model's own last words must be the result.
            _ if terminal.is_none() && !(heard.old_release && (heard.repeated || structured)) => {
                Problem::new(
                    Reason::IncompleteAnswer,
                    "the result does not say that the run completed",
                )
            }
            _ => {
                let reason = match stop {
                    Some("end_turn") => return None,
                    None if heard.old_release => return None,
                    Some("tool_use") if structured => return None,
                    Some("refusal") => Reason::ModelRefused,
                    Some("max_tokens" | "model_context_window_exceeded") => Reason::TokenLimit,
                    _ => Reason::IncompleteAnswer,
                };
                let stop = stop.unwrap_or("no reason");
                Problem::new(reason, format!("the last response stopped with `{stop}`"))
            }
        })
    }
}

/// The problem that an API error of this `kind` stands for.
pub(super) fn api_error(
    kind: &str,
    status: Option<u16>,
    stop: Option<&str>,
    text: &str,
) -> Problem {
    let full = ["Prompt is too long", "context window"].iter().any(|sign| text.contains(sign));
    let reason = match (kind, status) {
        _ if stop == Some("refusal") => Reason::ModelRefused,
        _ if kind == "max_output_tokens" || full => Reason::TokenLimit,
        ("authentication_failed", _) => Reason::SignedOut,
        ("billing_error", _) => Reason::OutOfCredit,
        ("rate_limit", _) => Reason::RateLimited,
        (_, Some(status)) => return Problem::of_http_status(status, text),
        ("server_error" | "overloaded" | "unknown", None) => Reason::ServiceError,
        _ => Reason::ProviderError,
    };
    Problem::new(reason, text)
}
