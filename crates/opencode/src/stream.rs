//! OpenCode's side of ACP. It answers `end_turn` however the last response ended, and counts only
//! that response's tokens, so what the run's plugin adds to the stream decides.

use longrein_acp::{Agent, Call, Conventions, Kind, Turn};
use longrein_core::{Event, Problem, Reason, ToolOutcome, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

/// OpenCode asks again after a cut stream, at once and without end.
const MAX_CUTS: u32 = 3;
/// What OpenCode calls in place of a tool that it does not have, or with wrong arguments.
const INVALID: &str = "invalid";

const CONVENTIONS: Conventions = {
    let mut conventions = Conventions::PLAIN;
    conventions.tools = &[
        (Kind::Shell, &["bash"]),
        (Kind::Read, &["read"]),
        (Kind::Search, &["grep"]),
        (Kind::List, &["glob", "list"]),
        (Kind::Edit, &["edit", "write", "apply_patch"]),
        (Kind::Web, &["webfetch", "websearch"]),
        (Kind::Skill, &["skill"]),
        (Kind::Subagent, &["task"]),
        (Kind::Inert, &["todowrite", INVALID]),
    ];
    conventions.hook = Some("_longrein/call");
    conventions.always_asks = true;
    conventions
};

#[derive(Deserialize)]
struct Response {
    reason: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    tokens: Tokens,
    cost: Option<f64>,
    status: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: Cache,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cache {
    read: u64,
    write: u64,
}

#[derive(Deserialize)]
struct Output {
    metadata: Exit,
}

#[derive(Deserialize)]
struct Exit {
    exit: Option<i64>,
}

#[derive(Default)]
pub(crate) struct Acp {
    last: Option<Response>,
    cuts: u32,
    /// Of the service's last error, which OpenCode's own report leaves out.
    status: Option<u16>,
}

impl Response {
    fn usage(&self) -> Usage {
        let Tokens { input, output, reasoning, cache } = &self.tokens;
        let mut usage = Usage::default();
        usage.input_tokens = Some(input.saturating_add(cache.read).saturating_add(cache.write));
        usage.cached_input_tokens = Some(cache.read);
        usage.output_tokens = Some(output.saturating_add(*reasoning));
        usage.reasoning_tokens = Some(*reasoning);
        // A model with no known price costs 0.
        usage.cost_usd = self.cost.filter(|cost| *cost > 0.0);
        usage
    }

    fn problem(&self) -> Option<Problem> {
        let (reason, meaning) = match self.reason.as_str() {
            "stop" => return None,
            "length" => (Reason::TokenLimit, "the answer ran out of tokens"),
            "content-filter" => (Reason::ModelRefused, "a content filter stopped the answer"),
            _ => (Reason::IncompleteAnswer, "the model's stream ended before the answer did"),
        };
        Some(Problem::new(reason, format!("{meaning} (finish reason `{}`)", self.reason)))
    }
}

impl Agent for Acp {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn command_result(&self, call: &Call) -> (Option<i64>, String) {
        (call.output().and_then(|output: Output| output.metadata.exit), call.text().into())
    }

    fn outcome(&self, call: &Call) -> ToolOutcome {
        let detail = || call.text().to_owned();
        match (call.name(), self.command_result(call)) {
            ("bash", (Some(code), output)) => ToolOutcome::of_output(code, &output),
            _ if call.text().contains("a rule which prevents you") => {
                ToolOutcome::Denied { detail: detail() }
            }
            ("bash" | INVALID, _) => ToolOutcome::Failed { detail: detail() },
            _ => call.outcome(),
        }
    }

    fn notified(&mut self, kind: &str, params: &RawValue, turn: &mut Turn) -> bool {
        match (kind, serde_json::from_str::<Response>(params.get())) {
            ("_longrein/request", _) => self.last = None,
            ("_longrein/error", Ok(error)) => self.status = error.status,
            ("_longrein/retry", Ok(retry)) => turn.emit(Event::Retrying { detail: retry.reason }),
            ("_longrein/response", Ok(response)) => {
                turn.spend(response.usage());
                self.cuts = if response.reason == "unknown" { self.cuts + 1 } else { 0 };
                if let Some(problem) = response.problem().filter(|_| self.cuts == MAX_CUTS) {
                    turn.abandon(problem);
                }
                self.last = Some(response);
            }
            _ => return false,
        }
        true
    }

    fn error(&self, code: i64, message: &str) -> Problem {
        longrein_acp::problem_of(self.status.map_or(code, i64::from), message)
    }

    fn ended(&mut self, _: &RawValue, turn: &mut Turn) {
        let Some(response) = self.last.take() else {
            let detail =
                "the run's plugin saw no last response; check that OPENCODE_PURE is not set";
            return turn.fail(Reason::MissingEvidence, detail);
        };
        match response.problem() {
            Some(problem) => turn.emit(Event::Fault(problem)),
            // The text of a lost attempt runs into that of the retry.
            None if response.text != turn.text() => turn.replace_answer(response.text),
            None => {}
        }
    }
}
