//! The one list of reasons for which a run fails or is refused.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::abridge;

macro_rules! reasons {
    ($($variant:ident $name:literal $retryable:literal $meaning:literal,)*) => {
        /// Why a run failed or was refused. All providers share this list.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
            /// A reason that a later release wrote. No run of this one gives it.
            #[serde(rename = "unknown", other)]
            Unknown,
        }

        impl Reason {
            /// Every reason, in the order of the reference page.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in JSON.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Unknown => "unknown" }
            }

            /// Whether the same request may well succeed on another try.
            pub fn retryable(self) -> bool {
                match self { $(Self::$variant => $retryable,)* Self::Unknown => false }
            }

            /// One sentence for the reference page.
            pub fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                    Self::Unknown => "A later release gave a reason that this one does not know.",
                }
            }
        }
    };
}

reasons! {
    BadRequest "bad_request" false "A flag, file or setting of the request is wrong.",
    Unsupported "unsupported" false "The provider cannot honour part of the request.",
    Unqualified "unqualified" false "Nobody has approved live evidence for the installed version.",
    BinaryMissing "binary_missing" false "The vendor's CLI was not found.",
    BinaryUnusable "binary_unusable" false "The CLI does not start, or lacks a flag that the run needs.",
    SandboxUnavailable "sandbox_unavailable" false "The sandbox that the run needs cannot be set up here.",
    StagingFailed "staging_failed" false "A file that the run needs could not be created.",
    PermissionsWidened "permissions_widened" false "The worker would have had more than the request names.",
    SignedOut "signed_out" false "The CLI has no login or key, or the service rejected it.",
    RateLimited "rate_limited" true "The service asked for fewer requests.",
    ServiceError "service_error" true "The service failed or could not be reached.",
    ProviderError "provider_error" false "The CLI reported an error that fits no other reason.",
    TokenLimit "token_limit" false "The answer or the context ran out of tokens.",
    TurnLimit "turn_limit" false "The CLI ended the run at a turn limit or a detected loop.",
    ModelRefused "model_refused" false "The model or a content filter refused.",
    ModelNotCalled "model_not_called" false "A slash command or hook answered in place of the model.",
    Cancelled "cancelled" false "The CLI or one of its hooks ended the turn early.",
    IncompleteAnswer "incomplete_answer" true "The model's answer was cut, or only part of it is in the stream.",
    MissingUsage "missing_usage" true "The last response has no token counts, the sign of a cut stream.",
    EmptyAnswer "empty_answer" true "The last response holds no text.",
    ToolFailed "tool_failed" false "A tool call failed.",
    ToolDenied "tool_denied" false "A rule, hook or sandbox stopped a tool call.",
    ToolUnfinished "tool_unfinished" false "A tool was still running when the worker ended.",
    ToolLimit "tool_limit" false "The worker made more tool calls than the request allows.",
    MalformedOutput "malformed_output" false "A line of output does not fit the provider's format.",
    OutputTooLarge "output_too_large" false "A line or the answer is over 64 MiB.",
    MissingTerminal "missing_terminal" true "The output ends without the terminal event.",
    OutputAfterTerminal "output_after_terminal" false "Output followed the terminal event.",
    MissingEvidence "missing_evidence" false "A witness file that the provider needs is absent or unreadable.",
    ContractUnsupported "contract_unsupported" false "This provider's output counts only once live evidence of it is approved.",
    NonzeroExit "nonzero_exit" false "The worker exited with a code other than 0.",
    Crashed "crashed" true "A signal that longrein did not send ended the worker.",
    StartTimeout "start_timeout" true "The worker printed nothing in time.",
    StallTimeout "stall_timeout" true "The worker fell silent with no tool running.",
    Timeout "timeout" false "The whole run took too long.",
    ExitTimeout "exit_timeout" true "The worker did not exit after its terminal event.",
    Interrupted "interrupted" false "The caller stopped the run.",
    ClaimsInvalid "claims_invalid" false "The worker's report is malformed, admits failure or disagrees with the disk.",
    SchemaMismatch "schema_mismatch" false "The answer does not fit the requested JSON Schema.",
    CheckFailed "check_failed" false "A check command failed or ran out of time.",
    GuardBypassed "guard_bypassed" false "A tool ran that the guard never saw.",
    RecordFailed "record_failed" false "The run record or the result could not be written.",
    CleanupFailed "cleanup_failed" false "A process or staged file of the run could not be removed.",
    SetupFailed "setup_failed" false "A set-up command failed, so no worker started.",
    NoChanges "no_changes" false "The worker had to change something, and did not.",
    AlreadyGreen "already_green" false "The checks had to fail at first, and all passed, so no worker started.",
    ProtectedChanged "protected_changed" false "A protected path did not end as it began.",
    BudgetSpent "budget_spent" false "The run reached its cap on tokens or cost.",
    Looping "looping" false "One tool call got the same result too many times in a row.",
    Blocked "blocked" false "The worker says that it cannot go on.",
    Unmerged "unmerged" false "A merge or rebase was left unfinished.",
    NotContinued "not_continued" false "The CLI started afresh, or in another folder, when it had to continue.",
    OutOfCredit "out_of_credit" false "The account has no credit.",
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A reason with the sentence that explains it: the error type of every request and plan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Problem {
    /// Which kind of problem.
    pub reason: Reason,
    /// The cause and, where there is one, the fix.
    pub detail: String,
    /// For a rate limit, the wait that the CLI stated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u64>,
    #[serde(skip)]
    pub(crate) cause: crate::Cause,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause.get()
    }
}

impl Problem {
    /// A problem. A very long detail keeps its start and its end, where the fix stands.
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        let detail = abridge(detail.into(), 4000);
        Self { reason, detail, retry_after_seconds: None, cause: crate::Cause::default() }
    }

    /// The problem with `error` as its [`source`](std::error::Error::source). A stored one has none.
    #[must_use]
    pub fn caused_by(self, error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { cause: crate::Cause::of(error), ..self }
    }

    /// A mistake in the request that `error` explains.
    pub fn of_input(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::bad_request(error.to_string()).caused_by(error)
    }

    /// A mistake in the request.
    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(Reason::BadRequest, detail)
    }

    /// Something that the request asks for and the provider cannot do.
    pub fn unsupported(detail: impl Into<String>) -> Self {
        Self::new(Reason::Unsupported, detail)
    }

    /// The problem that an HTTP error from a model service stands for.
    pub fn of_http_status(status: u16, detail: impl Into<String>) -> Self {
        let reason = match status {
            401 | 403 => Reason::SignedOut,
            402 => Reason::OutOfCredit,
            429 => Reason::RateLimited,
            408 | 500..=599 => Reason::ServiceError,
            _ => Reason::ProviderError,
        };
        Self::new(reason, detail)
    }

    /// For a rate limit, takes the wait from the detail, where it follows one of these lowercase
    /// `phrases`.
    pub fn with_wait_after(mut self, phrases: &[&str]) -> Self {
        if self.reason == Reason::RateLimited {
            let detail = self.detail.to_lowercase();
            let stated = phrases.iter().find_map(|phrase| seconds(detail.split_once(phrase)?.1));
            self.retry_after_seconds = stated.or(self.retry_after_seconds);
        }
        self
    }
}

/// Reads the wait at the start of a text such as `1.5s. Visit…` or `2h3m4s` or `2 days 3 hours.`
fn seconds(text: &str) -> Option<u64> {
    let (mut rest, mut total) = (text, None);
    loop {
        let unit = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let Ok(number) = rest[..rest.len() - unit.len()].parse::<f64>() else { break };
        let unit = unit.trim_start();
        let scale = match unit.as_bytes() {
            [b'm', b's', ..] => 0.001,
            [b's', ..] => 1.0,
            [b'm', ..] => 60.0,
            [b'h', ..] => 3600.0,
            [b'd', ..] => 86400.0,
            _ => break,
        };
        *total.get_or_insert(0.0) += number * scale;
        rest = unit.trim_start_matches(char::is_alphabetic).trim_start();
    }
    total.map(|total: f64| total.ceil() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stated_wait_is_read_in_whole_seconds() {
        for (detail, wait) in [
            ("Try again in 1.5s. Visit", Some(2)),
            ("try again in 20ms", Some(1)),
            ("try again in 2h3m4s.", Some(7384)),
            ("try again in 2 days 3 hours.", Some(183_600)),
            ("try again in a while", None),
        ] {
            let problem = Problem::of_http_status(429, detail).with_wait_after(&["again in "]);
            assert_eq!(problem.retry_after_seconds, wait, "{detail}");
        }
    }
}
