//! The result of a run. Its JSON form is a public contract: fields are only ever added.

use serde::{Deserialize, Serialize};

use crate::{InvocationId, ModelId, Problem, Reason, Usage, Version};

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The worker affirmed success, exited 0 and gave an answer.
    Succeeded,
    /// The worker started and anything else happened.
    Failed,
    /// Nothing was started.
    Refused,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The result of one run.
///
/// Only a [`Judge`](crate::Judge) makes a success, and nothing turns a failure into one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Verdict {
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(with = "OutcomeFields"))]
    outcome: Outcome,
    /// The provider's id.
    pub provider: String,
    /// The version of the vendor's binary.
    pub provider_version: Option<Version>,
    /// Whether a person approved live evidence for that version.
    pub qualified: bool,
    /// The model that was asked for.
    pub model: Option<ModelId>,
    /// The models that answered; absent unless the CLI named another than the one asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answered_by: Vec<String>,
    /// The worker's own exit code, if it exited.
    pub exit_code: Option<i32>,
    /// Tokens and cost.
    pub usage: Usage,
    /// Names the run record.
    pub run_id: Option<InvocationId>,
    /// The CLI's own id for the conversation.
    pub session_id: Option<String>,
    /// Whether the model was a script.
    pub rehearsed: bool,
    /// What enclosed the CLI.
    pub confinement: Option<Confinement>,
    /// What enforced longrein's boundary around the worker or its checks: `bubblewrap`, `landlock`
    /// or `seatbelt`.
    #[serde(default)]
    pub boundary: Option<String>,
    /// From launch to verdict.
    pub duration_ms: Option<u64>,
    /// How many tools the worker called.
    pub tool_calls: u64,
    /// Problems besides the one that `reason` names.
    pub other_problems: Vec<Problem>,
    /// Problems that the request waived; the first hundred.
    pub tolerated: Vec<Problem>,
    /// Event types that the reader does not know.
    pub drift: Vec<String>,
    /// Remarks that do not decide the status.
    pub notes: Vec<String>,
    /// Ids of the open risks of the profile and the boundary.
    pub open_risks: Vec<String>,
    /// The MCP servers that the CLI was set to load.
    pub mcp_servers: Vec<String>,
    /// Files that differ from before the run; absent outside a git workspace.
    pub changed_files: Option<Vec<String>>,
    /// The check commands that ran.
    pub checks: Vec<CheckResult>,
    /// Each turn of the worker: the first, and then any repairs.
    #[serde(default)]
    pub rounds: Vec<Round>,
    /// The run that this one continues.
    #[serde(default)]
    pub continues: Option<InvocationId>,
    /// What the guard decided; absent when the run was not guarded.
    pub guard: Option<Vec<GuardDecision>>,
}

impl Verdict {
    /// The verdict on a request for which nothing was started.
    pub fn refused(provider: &str, problem: Problem) -> Self {
        Self::new(provider, Outcome::Refused(problem))
    }

    pub(crate) fn new(provider: &str, outcome: Outcome) -> Self {
        Self {
            outcome,
            provider: provider.to_owned(),
            provider_version: None,
            qualified: false,
            model: None,
            answered_by: Vec::new(),
            exit_code: None,
            usage: Usage::default(),
            run_id: None,
            session_id: None,
            rehearsed: false,
            confinement: None,
            boundary: None,
            duration_ms: None,
            tool_calls: 0,
            other_problems: Vec::new(),
            tolerated: Vec::new(),
            drift: Vec::new(),
            notes: Vec::new(),
            open_risks: Vec::new(),
            mcp_servers: Vec::new(),
            changed_files: None,
            checks: Vec::new(),
            rounds: Vec::new(),
            continues: None,
            guard: None,
        }
    }

    /// How the run ended.
    pub fn status(&self) -> Status {
        self.outcome.status()
    }

    /// The answer of a run that succeeded, or the problem of any other.
    pub fn result(&self) -> Result<&str, &Problem> {
        match &self.outcome {
            Outcome::Succeeded(answer) => Ok(answer),
            Outcome::Failed(problem) | Outcome::Refused(problem) => Err(problem),
        }
    }

    /// The answer or the problem, for `?`.
    pub fn into_result(self) -> Result<String, Problem> {
        self.result().map(str::to_owned).map_err(Problem::clone)
    }

    /// The answer, if the run succeeded.
    pub fn answer(&self) -> Option<&str> {
        self.result().ok()
    }

    /// Why the run failed or was refused.
    pub fn reason(&self) -> Option<Reason> {
        self.result().err().map(|problem| problem.reason)
    }

    /// Whether the same request may well succeed on another try.
    pub fn retryable(&self) -> bool {
        self.outcome.retryable()
    }

    /// Adds a remedy to the detail of a run that did not succeed.
    pub fn advise(&mut self, remedy: &str) {
        if let Outcome::Failed(problem) | Outcome::Refused(problem) = &mut self.outcome {
            problem.detail = format!("{}; {remedy}", problem.detail.trim_end_matches('.'));
        }
    }

    /// Fails a run for `problem`, ahead of any reason that it had.
    pub fn overrule(&mut self, problem: Problem) {
        match &mut self.outcome {
            Outcome::Failed(first) => {
                self.other_problems.insert(0, std::mem::replace(first, problem))
            }
            _ => self.fail(problem),
        }
    }

    /// This verdict with what `replay`, a new judgement of the same output, makes of that output.
    #[must_use]
    pub fn rejudged(self, replay: Self) -> Self {
        let Self { outcome, exit_code, usage, session_id, tool_calls, .. } = replay;
        let Self { other_problems, tolerated, drift, mut rounds, .. } = replay;
        for (round, first) in rounds.iter_mut().zip(&self.rounds) {
            round.checks.clone_from(&first.checks);
        }
        rounds.truncate(self.rounds.len());
        let judged = Self { outcome, exit_code, usage, session_id, tool_calls, ..self };
        Self { other_problems, tolerated, drift, rounds, ..judged }
    }

    /// Fails a run that had succeeded. One that had not keeps its reason, and lists this too.
    pub fn fail(&mut self, problem: Problem) {
        match self.outcome {
            Outcome::Succeeded(_) => self.outcome = Outcome::Failed(problem),
            _ => self.other_problems.push(problem),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "OutcomeFields")]
pub(crate) enum Outcome {
    Succeeded(String),
    Failed(Problem),
    Refused(Problem),
}

impl Outcome {
    fn status(&self) -> Status {
        match self {
            Self::Succeeded(_) => Status::Succeeded,
            Self::Failed(_) => Status::Failed,
            Self::Refused(_) => Status::Refused,
        }
    }

    fn retryable(&self) -> bool {
        matches!(self, Self::Failed(problem) if problem.reason.retryable())
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct OutcomeFields<Text = String> {
    /// The version of this format.
    version: u32,
    status: Status,
    reason: Option<Reason>,
    /// Whether the same request may well succeed on another try.
    retryable: bool,
    /// The cause and, where there is one, the fix.
    detail: Option<Text>,
    /// Set only when the run succeeded.
    answer: Option<Text>,
    /// For a rate limit, the wait that the CLI stated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u64>,
}

const FORMAT_VERSION: u32 = 1;

impl Serialize for Outcome {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (answer, problem) = match self {
            Self::Succeeded(answer) => (Some(answer), None),
            Self::Failed(problem) | Self::Refused(problem) => (None, Some(problem)),
        };
        OutcomeFields {
            version: FORMAT_VERSION,
            status: self.status(),
            reason: problem.map(|problem| problem.reason),
            retryable: self.retryable(),
            detail: problem.map(|problem| &problem.detail),
            answer,
            retry_after_seconds: problem.and_then(|problem| problem.retry_after_seconds),
        }
        .serialize(to)
    }
}

impl TryFrom<OutcomeFields> for Outcome {
    type Error = String;

    fn try_from(fields: OutcomeFields) -> Result<Self, String> {
        let OutcomeFields { version, status, reason, detail, answer, retry_after_seconds, .. } =
            fields;
        if version != FORMAT_VERSION {
            return Err(format!("the result has version {version}; upgrade longrein to read it"));
        }
        let problem = reason.map(|reason| Problem {
            reason,
            detail: detail.unwrap_or_default(),
            retry_after_seconds,
            cause: crate::Cause::default(),
        });
        match (status, answer, problem) {
            (Status::Succeeded, Some(answer), None) => Ok(Self::Succeeded(answer)),
            (Status::Failed, None, Some(problem)) => Ok(Self::Failed(problem)),
            (Status::Refused, None, Some(problem)) => Ok(Self::Refused(problem)),
            _ => Err("the result's status disagrees with its answer or reason".into()),
        }
    }
}

/// What enclosed the CLI, besides any sandbox of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Confinement {
    /// Nothing more: the CLI's own sandbox and rules.
    Provider,
    /// Bubblewrap kept the restrictions that the CLI cannot.
    Restricted,
    /// The `external` sandbox.
    External,
    /// The caller said that it is the boundary.
    AlreadyIsolated,
    /// Something that a later release wrote.
    #[serde(other)]
    Unknown,
}

/// One turn of the worker, with its proof.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Round {
    /// Tokens and cost of this turn alone.
    pub usage: Usage,
    /// The check commands that ran after it.
    pub checks: Vec<CheckResult>,
    /// Why it did not succeed.
    pub reason: Option<Reason>,
}

impl Round {
    /// The round that has this verdict.
    pub fn of(verdict: &Verdict) -> Self {
        Self { usage: verdict.usage, checks: verdict.checks.clone(), reason: verdict.reason() }
    }
}

/// How one check command ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CheckResult {
    /// The command.
    pub command: String,
    /// Whether it exited 0 in time.
    pub passed: bool,
    /// Its exit code, if it exited.
    pub exit_code: Option<i32>,
    /// The end of its output.
    pub output: String,
}

/// What the guard said about one tool call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct GuardDecision {
    /// The CLI's name for the tool.
    pub tool: String,
    /// The CLI's id for the call, if its hooks are told.
    pub tool_use_id: Option<String>,
    /// `allow` or `deny`.
    pub decision: String,
    /// The rule that decided.
    pub rule: Option<String>,
}
