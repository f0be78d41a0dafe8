//! One attempt at one job, in an order that a KILL may cut anywhere:
//!
//! 1. the launch is stored;
//! 2. the worktree is made, and the worker runs and leaves its run record;
//! 3. the work is committed, which can be done again;
//! 4. the attempt is stored in place of the launch;
//! 5. what is not kept is removed, which can be done again.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use longrein_core::{Event, InvocationId, Problem, Reason, Verdict, one_line};
use longrein_dispatch::fresh_id;
use tokio::sync::watch;

use crate::names::slug;
use crate::plan::{Context, Plan, Resolved, Route};
use crate::queue::{Setback, Ticket};
use crate::record::{Attempt, JobRecord, Launch, Timeline};
use crate::state::{Manifest, State};
use crate::worktree::{BRANCHES, Repository, Work, Worktree};
use crate::{Error, Progress};

/// What the attempts of one batch share.
pub(crate) struct Shared {
    pub(crate) context: Context,
    pub(crate) plan: Plan,
    pub(crate) manifest: Manifest,
    pub(crate) repositories: HashMap<PathBuf, Arc<Repository>>,
    pub(crate) state: State,
    /// Tokens used so far, by running workers too.
    pub(crate) spent: AtomicU64,
}

impl Shared {
    /// The job, as long as it is the one that was checked.
    pub(crate) fn resolve(&self, job: usize) -> Result<Resolved, Problem> {
        let mut mistakes = Vec::new();
        let resolved = self.plan.resolve(job, &self.context, &mut mistakes);
        let same = |now: &Resolved| {
            mistakes.is_empty() && now.fingerprint() == self.manifest.jobs[job].fingerprint
        };
        resolved.filter(same).ok_or_else(|| {
            mistakes.insert(0, "the job's files changed after the plan was checked".into());
            Problem::bad_request(mistakes.join("; ") + "; --resume runs it as it is now")
        })
    }

    pub(crate) async fn attempt(
        &self,
        ticket: Ticket,
        tell: &(dyn Fn(Progress) + Send + Sync),
        mut stop: watch::Receiver<bool>,
    ) -> Result<Option<Setback>, Error> {
        let name = self.plan.name_of(ticket.job);
        let mut record = self.state.job(name)?;
        let mut launch = Launch {
            run_id: fresh_id(),
            started_at: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            fingerprint: self.manifest.jobs[ticket.job].fingerprint.clone(),
            worktree: None,
        };
        let ready = async {
            let job = self.resolve(ticket.job)?;
            if job.worktree {
                launch.worktree =
                    Some(self.next_worktree(ticket, &job, &launch.run_id, &mut record).await?);
            }
            Ok::<_, Problem>(job)
        };
        let job = match ready.await {
            Ok(job) => job,
            Err(problem) => {
                let result = Verdict::refused(ticket.provider, problem.clone());
                record.attempts.push(Attempt { launch, result, work: None, timeline: Vec::new() });
                self.state.save_job(name, &record).await?;
                return Ok(Some(Setback {
                    problem,
                    retries: 0,
                    backoff: Duration::ZERO,
                    fallback: None,
                }));
            }
        };
        record.pending = Some(launch.clone());
        self.state.save_job(name, &record).await?;

        let mut route = job.routes[ticket.route].clone();
        route.request.id = Some(launch.run_id.clone());
        let (mut timeline, mut counted) = (Timeline::live(), 0);
        let observe = |event: &Event| {
            timeline.observe(event);
            let doing = match event {
                Event::Usage(usage) => {
                    self.spend(usage.tokens().saturating_sub(counted));
                    return counted = counted.max(usage.tokens());
                }
                Event::ToolStarted(call) => format!("{} {}", call.name, call.subject),
                Event::Retrying { detail } => format!("retrying: {detail}"),
                Event::Quiet { seconds } => format!("quiet for {seconds} s"),
                _ => return,
            };
            tell(Progress::Working { job: name.to_owned(), doing: one_line(&doing, 200) });
        };
        let stopped = async move { drop(stop.wait_for(|stop| *stop).await) };
        let (dispatcher, Route { provider, request }) = (&self.context.dispatcher, &route);
        let (result, _held) = match &launch.worktree {
            Some(worktree) => {
                worktree.run(dispatcher, &**provider, request, observe, stopped).await
            }
            None => {
                (dispatcher.run_with(&**provider, request.clone(), observe, stopped).await, None)
            }
        };
        let attempt =
            Attempt { launch, timeline: timeline.into_steps(&result), result, work: None };
        let problem = self.conclude(name, &mut record, attempt, &route, job.keep_worktree).await?;

        let fallback = job.routes.get(ticket.route + 1).map(|next| next.provider.profile().id);
        Ok(problem.map(|problem| Setback {
            problem,
            retries: job.retries,
            backoff: job.backoff,
            fallback,
        }))
    }

    pub(crate) fn spend(&self, tokens: u64) {
        self.spent.update(Relaxed, Relaxed, |spent| spent.saturating_add(tokens));
    }

    /// Picks up a job's record where a killed process left it.
    pub(crate) async fn recover(
        &self,
        name: &str,
        keep_worktree: bool,
    ) -> Result<JobRecord, Error> {
        let mut record = self.state.job(name)?;
        for attempt in &record.attempts {
            tidy(attempt).await;
        }
        let Some(launch) = record.pending.clone() else { return Ok(record) };
        if let Some(worktree) = &launch.worktree {
            worktree.wait_until_idle().await;
        }
        let Context { dispatcher, providers, .. } = &self.context;
        let found = dispatcher.record(&launch.run_id).ok();
        let Some((run, provider)) =
            found.as_ref().and_then(|run| Some((run, providers.get(run.provider()).ok()?)))
        else {
            // No worker ran, or it ran on another machine.
            if let Some(worktree) = &launch.worktree {
                let _ = worktree.tidy(&Work::default()).await;
            }
            record.pending = None;
            return self.state.save_job(name, &record).await.map(|()| record);
        };
        let mut timeline = Timeline::default();
        let replayed = run.judge_again(&**provider, &mut |event| timeline.observe(event));
        let result = run.verdict().cloned().unwrap_or_else(|| {
            let problem = Problem::new(Reason::Interrupted, "longrein was killed during the run");
            let mut verdict =
                replayed.unwrap_or_else(|_| Verdict::refused(run.provider(), problem));
            verdict.model = Some(run.request().model.clone());
            verdict
        });
        let route = Route { provider: Arc::clone(provider), request: run.request().clone() };
        let attempt =
            Attempt { launch, timeline: timeline.into_steps(&result), result, work: None };
        self.conclude(name, &mut record, attempt, &route, keep_worktree).await?;
        Ok(record)
    }

    async fn conclude(
        &self,
        name: &str,
        record: &mut JobRecord,
        mut attempt: Attempt,
        Route { provider, request }: &Route,
        keep: bool,
    ) -> Result<Option<Problem>, Error> {
        if let Some(worktree) = &attempt.launch.worktree {
            let (dispatcher, result) = (&self.context.dispatcher, &mut attempt.result);
            attempt.work =
                Some(worktree.settle(dispatcher, &**provider, request, result, name, keep).await);
        }
        let problem = attempt.result.result().err().cloned();
        record.attempts.push(attempt);
        record.pending = None;
        self.state.save_job(name, record).await?;
        tidy(&record.attempts[record.attempts.len() - 1]).await;
        Ok(problem)
    }

    async fn next_worktree(
        &self,
        ticket: Ticket,
        job: &Resolved,
        run: &InvocationId,
        record: &mut JobRecord,
    ) -> Result<Worktree, Problem> {
        let failed = |cause: &dyn std::fmt::Display| {
            Problem::new(Reason::StagingFailed, format!("cannot make a clean worktree: {cause}"))
        };
        // The worktree of an earlier process's failure stays: someone may be working in it.
        let cut_short = |last: &Attempt| last.result.reason() == Some(Reason::Interrupted);
        let replaced =
            record.attempts.last_mut().filter(|last| !ticket.is_first() || cut_short(last));
        if let Some(Attempt {
            launch: Launch { worktree: Some(last), .. }, work: Some(work), ..
        }) = replaced
        {
            (work.path, work.branch) = (None, None);
            last.tidy(work).await.map_err(|cause| failed(&cause))?;
        }
        let repository = self.repositories.get(&job.workspace());
        let repository = repository.ok_or_else(|| failed(&"the workspace has moved"))?;
        let plain =
            format!("{BRANCHES}/{}/{}", self.manifest.id, slug(self.plan.name_of(ticket.job)));
        let (mut branch, mut number) = (plain.clone(), 1);
        while repository.tip(&branch).await.map_err(|cause| failed(&cause))?.is_some() {
            number += 1;
            branch = format!("{plain}+{number}");
        }
        let places = self.context.dispatcher.places();
        Ok(Worktree::new(Repository::clone(repository), places, run, branch))
    }
}

/// What cannot be removed now changes no result; a resumed batch and `runs prune` try again.
async fn tidy(attempt: &Attempt) {
    if let Some((worktree, work)) = attempt.launch.worktree.as_ref().zip(attempt.work.as_ref()) {
        let _ = worktree.tidy(work).await;
    }
}
