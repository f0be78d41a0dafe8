//! Where one agent departs from the protocol, or adds to it.

use longrein_core::{Event, Exit, GateCall, Problem, Reason, Source, ToolOutcome};
use serde_json::value::RawValue;

use crate::{Call, Conventions, Kind, Turn};

/// What the protocol calls "authentication required".
const SIGNED_OUT: i64 = -32000;

const SIGNS: [(Reason, &[&str]); 4] = [
    (Reason::SignedOut, &["401", "unauthorized", "api key", "not signed in", "authenticat"]),
    (Reason::RateLimited, &["429", "rate limit", "rate_limit", "too many requests"]),
    (Reason::TokenLimit, &["max_tokens", "token limit", "context length", "context window"]),
    (Reason::ServiceError, &["500", "502", "503", "overloaded", "connection", "terminated"]),
];

/// One agent's side of a run. Each default is what the protocol says.
pub trait Agent: Send {
    /// What differs, as data.
    fn conventions(&self) -> &Conventions {
        &Conventions::PLAIN
    }

    /// What `call` does, for the gate.
    fn describe(&self, call: &Call) -> GateCall {
        call.as_kind(call.kind(self.conventions()))
    }

    /// The exit code and the output of a command that has ended.
    fn command_result(&self, call: &Call) -> (Option<i64>, String) {
        (None, call.text().to_owned())
    }

    /// How a call ended that the gate did not deny.
    fn outcome(&self, call: &Call) -> ToolOutcome {
        if call.kind(self.conventions()) != Kind::Shell {
            return call.outcome();
        }
        // Some agents call a command failed for its exit code alone.
        let (code, output) = self.command_result(call);
        ToolOutcome::of_output(code.unwrap_or((!call.completed()).into()), &output)
    }

    /// Sees each notification of the run's prompt before the driver does, and says whether it has
    /// dealt with it. `kind` is the `sessionUpdate`, or else the method.
    fn notified(&mut self, _kind: &str, _params: &RawValue, _turn: &mut Turn) -> bool {
        false
    }

    /// The problem behind an error that the agent answered with.
    fn error(&self, code: i64, message: &str) -> Problem {
        problem_of(code, message)
    }

    /// Hears the last answer to a prompt, if it says `end_turn`.
    fn ended(&mut self, _result: &RawValue, _turn: &mut Turn) {}

    /// Reads a line of standard error or of a witness.
    fn line(&mut self, _source: Source, _line: &str, _events: &mut Vec<Event>) {}

    /// Hears how the agent's process ended. This is where a witness has the last word.
    fn exit(&mut self, _exit: Exit, _turn: &mut Turn) {}
}

/// The problem that an error's code or words point to.
pub fn problem_of(code: i64, message: &str) -> Problem {
    let lowercase = message.to_lowercase();
    let known = SIGNS.iter().find(|(_, signs)| signs.iter().any(|s| lowercase.contains(s)));
    match (code, u16::try_from(code), known) {
        (SIGNED_OUT, ..) => Problem::new(Reason::SignedOut, message),
        (_, Ok(status @ 400..600), _) => Problem::of_http_status(status, message),
        (.., Some((reason, _))) => Problem::new(*reason, message),
        _ => Problem::new(Reason::ProviderError, message),
    }
}
