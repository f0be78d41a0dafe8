//! What is stored about one job. It is whole in itself, so a report can be made on another machine.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use longrein_core::{
    Event, InvocationId, Request, Status, ToolKind, ToolOutcome, Verdict, one_line,
};
use longrein_dispatch::Dispatcher;
use longrein_workspace::JobRepository;
use serde::{Deserialize, Serialize};

use crate::worktree::Work;

const MAX_STEPS: usize = 300;
const MAX_STEP_WIDTH: usize = 300;
const MAX_OUTPUT_BYTES: usize = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct JobRecord {
    pub(crate) attempts: Vec<Attempt>,
    /// Written before a run starts, so that its result can be found after a KILL.
    pub(crate) pending: Option<Launch>,
    /// The job that it needs and that did not succeed, if that is why it did not start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) unmet: Option<String>,
    /// Why its provider had been stopped, if that is why it did not start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) passed_over: Option<String>,
    /// The batch means to try it again. That counts only while the batch is live.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) due_again: bool,
}

impl JobRecord {
    /// Makes its attempts count no more, because a job that it needs runs again.
    pub(crate) fn outdate(&mut self) {
        if let Some(last) = self.attempts.last_mut() {
            last.launch.fingerprint.clear();
        }
    }

    /// How many attempts were made before the job last changed.
    pub(crate) fn stale(&self, fingerprint: &str) -> usize {
        let other = |attempt: &Attempt| attempt.launch.fingerprint != fingerprint;
        self.attempts.iter().rposition(other).map_or(0, |at| at + 1)
    }
}

/// What is known of an attempt before it starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub(crate) run_id: InvocationId,
    pub(crate) started_at: String,
    pub(crate) fingerprint: String,
    pub(crate) worktree: Option<JobRepository>,
    /// The names of the jobs that it needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) needs: Vec<String>,
    /// With a worktree, how to prove its work again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) terms: Option<Box<Request>>,
}

/// One run of a job.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    #[serde(flatten)]
    pub(crate) launch: Launch,
    /// The verdict, which a failure to commit fails too.
    pub result: Verdict,
    /// What became of the worktree, if there was one.
    pub work: Option<Work>,
    /// The first 300 tool calls.
    pub timeline: Vec<Step>,
    /// The first 64 KiB of what the worker was asked, with secrets masked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub brief: String,
    /// Where the worker worked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) workspace: Option<PathBuf>,
}

impl Attempt {
    pub(crate) fn new(launch: Launch, result: Verdict, timeline: Timeline) -> Self {
        let timeline = timeline.into_steps(&result);
        Self { launch, result, work: None, timeline, brief: String::new(), workspace: None }
    }

    /// Copies from the run's record what a report on another machine needs.
    pub(crate) fn recall(&mut self, dispatcher: &Dispatcher) {
        if let Ok(record) = dispatcher.record(&self.launch.run_id) {
            self.brief = shortened(record.request().brief.as_str());
            self.workspace = Some(record.request().workspace.clone());
        }
    }

    /// What a reviewer may want to type next, each with its purpose.
    pub(crate) fn next_commands(&self) -> Vec<(&'static str, String)> {
        let committed = self.work.as_ref().filter(|work| work.commit.is_some());
        let branch = committed.and_then(|work| shlex::try_quote(work.branch.as_deref()?).ok());
        let merge = branch.map(|branch| ("Merge", format!("git merge {branch}")));
        let started =
            self.result.run_id.as_ref().filter(|_| self.result.status() != Status::Refused);
        let follow_up =
            started.map(|id| ("Continue", format!("longrein run --continue {id} --brief FILE")));
        merge.into_iter().chain(follow_up).collect()
    }

    /// When it started, in UTC, as RFC 3339.
    pub fn started_at(&self) -> &str {
        &self.launch.started_at
    }
}

/// One tool call of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// The CLI's name for the tool.
    pub tool: String,
    /// The command or path.
    pub subject: String,
    /// When it started, counted from the launch; unknown for a run recovered after a KILL.
    pub start_ms: Option<u64>,
    /// When it ended.
    pub end_ms: Option<u64>,
    /// How it ended, if it did.
    pub outcome: Option<ToolOutcome>,
    /// How many rounds came before its own.
    #[serde(default)]
    pub round: usize,
    /// A command's exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// The end of a command's output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

/// Gathers steps from events.
#[derive(Default)]
pub(crate) struct Timeline {
    steps: Vec<Step>,
    /// The running calls by id: each one's step, and whether it is a command.
    open: HashMap<String, (usize, bool)>,
    round: usize,
    started: Option<Instant>,
}

impl Timeline {
    pub(crate) fn live() -> Self {
        Self { started: Some(Instant::now()), ..Self::default() }
    }

    /// The steps, timed from the worker's launch: the worktree and the probes came before it.
    fn into_steps(mut self, verdict: &Verdict) -> Vec<Step> {
        let before =
            self.now().zip(verdict.duration_ms).map_or(0, |(all, run)| all.saturating_sub(run));
        let times = self.steps.iter_mut().flat_map(|step| [&mut step.start_ms, &mut step.end_ms]);
        times.flatten().for_each(|time| *time = time.saturating_sub(before));
        self.steps
    }

    fn now(&self) -> Option<u64> {
        self.started?.elapsed().as_millis().try_into().ok()
    }

    pub(crate) fn observe(&mut self, event: &Event) {
        let short = |text: &str| one_line(text, MAX_STEP_WIDTH);
        match event {
            Event::ToolStarted(call) if self.steps.len() < MAX_STEPS => {
                let is_command = call.kind == ToolKind::Shell;
                self.open.insert(call.id.clone(), (self.steps.len(), is_command));
                let (tool, subject) = (short(&call.name), call.subject.clone());
                self.steps.push(Step {
                    tool,
                    subject,
                    start_ms: self.now(),
                    end_ms: None,
                    outcome: None,
                    round: self.round,
                    exit_code: None,
                    output: String::new(),
                });
            }
            Event::Round { .. } => self.round += 1,
            Event::ToolOutput { id, exit_code, tail, .. } => {
                let Some(&(index, true)) = self.open.get(id) else { return };
                let start = tail.ceil_char_boundary(tail.len().saturating_sub(MAX_OUTPUT_BYTES));
                self.steps[index].exit_code = *exit_code;
                self.steps[index].output = tail[start..].to_owned();
            }
            Event::ToolFinished { id, outcome } => {
                let now = self.now();
                let Some(step) = self.open.remove(id).map(|(index, _)| &mut self.steps[index])
                else {
                    return;
                };
                step.end_ms = now;
                step.outcome = Some(match outcome {
                    ToolOutcome::Failed { detail } => ToolOutcome::Failed { detail: short(detail) },
                    ToolOutcome::Denied { detail } => ToolOutcome::Denied { detail: short(detail) },
                    other => other.clone(),
                });
            }
            _ => {}
        }
    }
}

/// An answer may be 64 MiB long, which no viewer of a report takes.
pub(crate) fn shortened(answer: &str) -> String {
    match answer.split_at(answer.floor_char_boundary(64 << 10)) {
        (whole, "") => whole.to_owned(),
        (start, rest) => format!("{start}\n… and {} bytes more", rest.len()),
    }
}
