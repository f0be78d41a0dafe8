//! How one job stands, for every kind of report.

use std::fmt;

use longrein_core::{Reason, Status, Usage, Verdict, one_line};
use serde::Serialize;

use super::cause::telling_line;
use crate::record::JobRecord;
use crate::{Attempt, Work};

/// How a job stands. Only the first is a success.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JobStatus {
    /// Its last attempt succeeded, and any work is committed.
    Succeeded,
    /// Its last attempt failed.
    Failed,
    /// Its last attempt started no worker.
    Refused,
    /// It was never started.
    Skipped,
    /// It is running, or longrein was killed while it ran.
    Unfinished,
    /// Its record is absent or unreadable.
    Missing,
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Where a job is that has no final result yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JobState {
    /// A live batch has yet to start it, or its next attempt.
    Queued,
    /// A live batch is running it.
    Running,
    /// longrein was killed while it ran.
    Killed,
}

/// One job's results.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct JobReport {
    /// The job's name.
    pub name: String,
    /// How it stands.
    pub status: JobStatus,
    /// Where it is, if its status is not final.
    pub state: Option<JobState>,
    /// Why it has not succeeded.
    pub detail: Option<String>,
    /// Its attempts since it last changed, oldest first.
    pub attempts: Vec<Attempt>,
}

impl JobReport {
    pub(super) fn of(
        name: &str,
        mut record: JobRecord,
        fingerprint: &str,
        stopped: Option<&str>,
        is_live: bool,
    ) -> Self {
        let attempts = record.attempts.split_off(record.stale(fingerprint));
        let has_succeeded = attempts.last().is_some_and(|last| last.result.answer().is_some());
        let state = match &record.pending {
            Some(_) if is_live => Some(JobState::Running),
            Some(_) => Some(JobState::Killed),
            None if is_live && record.due_again && !has_succeeded => Some(JobState::Queued),
            None if is_live
                && attempts.is_empty()
                && record.unmet.is_none()
                && record.passed_over.is_none() =>
            {
                Some(JobState::Queued)
            }
            None => None,
        };
        let (status, detail) = match attempts.last().map(|last| &last.result) {
            _ if let Some(launch) = record.pending.as_ref().filter(|_| is_live) => {
                (JobStatus::Unfinished, Some(format!("still running, as {}", launch.run_id)))
            }
            _ if record.pending.is_some() => {
                (JobStatus::Unfinished, Some("longrein was killed; --resume picks it up".into()))
            }
            None if state.is_some() => (JobStatus::Skipped, Some("not started yet".into())),
            None => {
                let unmet = record.unmet.map(|need| format!("the job {need} did not succeed"));
                let unmet = unmet.or(record.passed_over);
                let why =
                    unmet.as_deref().or(stopped).map(|why| format!(": {why}")).unwrap_or_default();
                (JobStatus::Skipped, Some(format!("not started{why}")))
            }
            Some(verdict) => {
                let status = match verdict.status() {
                    Status::Succeeded => JobStatus::Succeeded,
                    Status::Failed => JobStatus::Failed,
                    Status::Refused => JobStatus::Refused,
                };
                (status, verdict.result().err().map(|at| format!("{}: {at}", at.reason)))
            }
        };
        Self { name: name.to_owned(), status, state, detail, attempts }
    }

    pub(super) fn missing(name: &str, why: String) -> Self {
        Self {
            name: name.to_owned(),
            status: JobStatus::Missing,
            state: None,
            detail: Some(why),
            attempts: Vec::new(),
        }
    }

    /// One word for people: its state, or else its status.
    pub fn standing(&self) -> String {
        self.state
            .map_or_else(|| self.status.to_string(), |state| format!("{state:?}").to_lowercase())
    }

    /// The failed check, with the line of its output that says why.
    fn red_check(&self) -> Option<String> {
        let verdict =
            self.result().filter(|verdict| verdict.reason() == Some(Reason::CheckFailed))?;
        let check = verdict
            .checks
            .iter()
            .find(|check| !check.passed && check.exit_code.is_some_and(|code| code != 127))?;
        Some(format!(
            "check_failed: `{}`: {}",
            one_line(&check.command, 60),
            telling_line(&check.output)?
        ))
    }

    fn decisive(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|_| self.status != JobStatus::Unfinished)
    }

    /// The verdict that decides the status, if one does.
    pub fn result(&self) -> Option<&Verdict> {
        self.decisive().map(|last| &last.result)
    }

    /// What became of that run's worktree.
    pub fn work(&self) -> Option<&Work> {
        self.decisive()?.work.as_ref()
    }

    /// What all attempts used.
    pub fn usage(&self) -> Usage {
        let mut total = Usage::default();
        self.attempts.iter().for_each(|attempt| total += attempt.result.usage);
        total
    }

    /// Whether a worker ran for it, or for one of its turns, at a cost that is not known.
    pub fn lacks_cost(&self) -> bool {
        let results = self.attempts.iter().map(|attempt| &attempt.result);
        results.filter(|result| result.status() != Status::Refused).any(|result| {
            let mut usages = result.rounds.iter().map(|round| round.usage).chain([result.usage]);
            // A run that failed before its first response cost nothing.
            let used = |usage: &Usage| usage.tokens() > 0 || result.answer().is_some();
            usages.any(|usage| usage.cost_usd.is_none() && used(&usage))
        })
    }

    /// How long the workers of all attempts ran.
    pub fn seconds(&self) -> f64 {
        self.attempts
            .iter()
            .filter_map(|at| at.result.duration_ms)
            .map(super::seconds)
            .fold(0.0, |a, b| a + b)
    }

    /// The provider and model of the deciding run.
    pub(super) fn worker(&self) -> String {
        self.result().map(worker).unwrap_or_default()
    }

    /// What a reader wants to know first: the cause of a failure, the commit, or else the answer.
    pub fn outcome(&self) -> String {
        let answer = || self.result().and_then(Verdict::answer).map(str::to_owned);
        self.red_check()
            .or_else(|| self.detail.clone())
            .or_else(|| self.work().map(Work::to_string))
            .or_else(answer)
            .unwrap_or_default()
    }

    /// The job's line in the JSON output. Diffs and timelines stay in the state.
    pub fn to_json(&self) -> serde_json::Value {
        let work = self.work().map(|Work { base, branch, commit, path, .. }| {
            serde_json::json!({ "base": base, "branch": branch, "commit": commit, "path": path })
        });
        serde_json::json!({
            "version": 1,
            "type": "job",
            "name": self.name,
            "status": self.status,
            "state": self.state,
            "reason": self.result().and_then(Verdict::reason),
            "detail": self.detail,
            "attempts": self.attempts.len(),
            "usage": self.usage(),
            "worktree": work,
            "result": self.result(),
        })
    }
}

pub(super) fn worker(verdict: &Verdict) -> String {
    let model = verdict.model.as_ref().map(|model| format!(" {model}")).unwrap_or_default();
    let rehearsed = if verdict.rehearsed { " (rehearsed)" } else { "" };
    let judged = if exit_code_only(verdict) { " (judged by exit code only)" } else { "" };
    format!("{}{model}{rehearsed}{judged}", verdict.provider)
}

pub(super) fn exit_code_only(verdict: &Verdict) -> bool {
    verdict.open_risks.iter().any(|risk| risk == "exit-code-only")
}
