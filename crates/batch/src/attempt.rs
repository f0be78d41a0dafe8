//! One attempt at one job, in an order that a KILL may cut anywhere:
//!
//! 1. the launch is stored;
//! 2. the worktree is made, and the worker runs and leaves its run record;
//! 3. the work is committed, which can be done again;
//! 4. the attempt is stored in place of the launch;
//! 5. what is not kept is removed, which can be done again.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use longrein_core::{Event, Problem, Reason, Usage, Verdict, one_line};
use longrein_dispatch::fresh_id;
use longrein_workspace::{BRANCHES, JobRepository};
use tokio::sync::watch;

use crate::integrate::terms_of;
use crate::names::slug;
use crate::needs::Inheritance;
use crate::plan::{Context, Origins, Plan, Resolved, Route};
use crate::queue::{Setback, Ticket};
use crate::record::{Attempt, JobRecord, Launch, Timeline};
use crate::spending::Spending;
use crate::state::{Manifest, State};
use crate::worktree::{self, Work, Worktree, blocking, recipe_for};
use crate::{Error, Progress};

/// What the attempts of one batch share.
pub(crate) struct Shared {
    pub(crate) context: Context,
    pub(crate) plan: Plan,
    pub(crate) manifest: Manifest,
    pub(crate) origins: Origins,
    pub(crate) state: State,
    pub(crate) spending: Spending,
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
            needs: self.plan.needs_of(ticket.job),
            terms: None,
        };
        record.unmet = None;
        record.passed_over = None;
        record.due_again = false;
        let (job, route) = match self.get_ready(ticket, &mut launch, &mut record).await {
            Ok(ready) => ready,
            Err(problem) => {
                let result = Verdict::refused(ticket.provider, problem.clone());
                record.attempts.push(Attempt::new(launch, result, Timeline::default()));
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

        let (mut timeline, mut counted) = (Timeline::live(), Usage::default());
        let observe = |event: &Event| {
            timeline.observe(event);
            let doing = match event {
                Event::Usage(usage) => return self.spending.count(*usage, &mut counted),
                Event::Round { number, .. } => format!("round {number}"),
                Event::ToolStarted(call) => format!("{} {}", call.name, call.subject),
                Event::Retrying { detail } => format!("retrying: {detail}"),
                Event::Quiet { seconds } => format!("quiet for {seconds} s"),
                _ => return,
            };
            tell(Progress::Working { job: name.to_owned(), doing: one_line(&doing, 200) });
        };
        let stopped = async {
            tokio::select! {
                _ = stop.wait_for(|stop| *stop) => {}
                () = self.spending.until_a_ceiling() => {}
            }
        };
        let (dispatcher, Route { provider, request }) = (&self.context.dispatcher, &route);
        let created = match launch.worktree.clone().zip(self.origins.get(&job.origin())) {
            Some((repository, origin)) => {
                Worktree::create(repository, Arc::clone(origin), recipe_for(request))
                    .await
                    .map(Some)
            }
            None => Ok(None),
        };
        let mut result = match &created {
            Ok(Some(worktree)) => {
                worktree.run(dispatcher, &**provider, request, observe, stopped).await
            }
            Ok(None) => dispatcher.run_with(&**provider, request.clone(), observe, stopped).await,
            Err(problem) => Verdict::refused(ticket.provider, problem.clone()),
        };
        self.spending.count(result.usage, &mut counted);
        let at_ceiling =
            self.spending.at_a_ceiling().filter(|_| result.reason() == Some(Reason::Interrupted));
        if let Some(problem) = at_ceiling.clone() {
            result.overrule(problem);
        }
        let mut attempt = Attempt::new(launch, result, timeline);
        if let Ok(Some(worktree)) = created {
            let (result, keep) = (&mut attempt.result, job.keep_worktree);
            let work = worktree.settle(dispatcher, &**provider, request, result, name, keep).await;
            attempt.work = Some(work);
        }
        let problem = self.conclude(name, &mut record, attempt).await?;

        let fallback = job.fallback(ticket.route).filter(|_| at_ceiling.is_none());
        Ok(problem.map(|problem| Setback {
            problem,
            retries: job.retries,
            backoff: job.backoff,
            fallback,
        }))
    }

    /// In place of an attempt on a provider that `problem` has stopped.
    pub(crate) async fn pass_over(
        &self,
        ticket: Ticket,
        problem: Problem,
    ) -> Result<Option<Setback>, Error> {
        let name = self.plan.name_of(ticket.job);
        let mut record = self.state.job(name)?;
        record.passed_over =
            Some(format!("{} was stopped by {}: {problem}", ticket.provider, problem.reason));
        record.due_again = false;
        self.state.save_job(name, &record).await?;
        let fallback = self.resolve(ticket.job).ok().and_then(|job| job.fallback(ticket.route));
        Ok(Some(Setback { problem, retries: 0, backoff: Duration::ZERO, fallback }))
    }

    /// Stores whether the job waits for another attempt, for a report on the live batch.
    pub(crate) async fn mark_due(&self, job: usize, due: bool) -> Result<(), Error> {
        let name = self.plan.name_of(job);
        let mut record = self.state.job(name)?;
        if std::mem::replace(&mut record.due_again, due) == due {
            return Ok(());
        }
        self.state.save_job(name, &record).await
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
        let Context { dispatcher, providers, .. } = &self.context;
        let found = dispatcher.record(&launch.run_id).ok();
        let Some((run, provider)) =
            found.as_ref().and_then(|run| Some((run, providers.get(run.provider()).ok()?)))
        else {
            // No worker ran, or it ran on another machine, or its record has been pruned.
            if let Some(repository) = &launch.worktree {
                let _ = discard(repository).await;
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
        let mut attempt = Attempt::new(launch, result, timeline);
        if let Some(repository) = attempt.launch.worktree.clone() {
            let (request, result) = (run.request(), &mut attempt.result);
            match blocking(move || repository.recover()).await.map(Worktree::of) {
                Ok(worktree) => {
                    let settled = worktree.settle(
                        dispatcher,
                        &**provider,
                        request,
                        result,
                        name,
                        keep_worktree,
                    );
                    attempt.work = Some(settled.await);
                }
                Err(cause) => {
                    let detail = format!("the work cannot be committed: {cause}");
                    result.fail(Problem::new(Reason::RecordFailed, detail));
                }
            }
        }
        self.conclude(name, &mut record, attempt).await?;
        Ok(record)
    }

    async fn conclude(
        &self,
        name: &str,
        record: &mut JobRecord,
        mut attempt: Attempt,
    ) -> Result<Option<Problem>, Error> {
        attempt.recall(&self.context.dispatcher);
        let problem = attempt.result.result().err().cloned();
        record.attempts.push(attempt);
        record.pending = None;
        self.state.save_job(name, record).await?;
        tidy(&record.attempts[record.attempts.len() - 1]).await;
        Ok(problem)
    }

    /// The job and this attempt's request. It fills in the rest of `launch`.
    async fn get_ready(
        &self,
        ticket: Ticket,
        launch: &mut Launch,
        record: &mut JobRecord,
    ) -> Result<(Resolved, Route), Problem> {
        let (job, name) = (self.resolve(ticket.job)?, self.plan.name_of(ticket.job));
        let origin = self.origins.get(&job.origin()).filter(|_| job.worktree);
        let mut route = job.routes[ticket.route].clone();
        let inheritance = Inheritance::gather(&self.state, &launch.needs, origin.map(|o| &**o))?;
        route.request.brief = inheritance.brief(&route.request.brief)?;
        if route.provider.profile().reports_cost {
            // Such a CLI may tell its cost only at the end, but holds itself to a cap.
            let cap = &mut route.request.limits.max_cost;
            *cap = cap.iter().copied().chain(self.spending.dollars_left()).min();
        }
        route.request.id = Some(launch.run_id.clone());
        route.request.job = Some(name.to_owned());
        if !job.worktree {
            return Ok((job, route));
        }

        let failed = |cause: &dyn std::fmt::Display| {
            Problem::new(Reason::StagingFailed, format!("cannot make a clean worktree: {cause}"))
        };
        // The worktree of an earlier process's failure stays: someone may be working in it.
        let cut_short = |last: &Attempt| last.result.reason() == Some(Reason::Interrupted);
        let last = record.attempts.last_mut().filter(|last| !ticket.is_first() || cut_short(last));
        if let Some(Attempt {
            launch: Launch { worktree: Some(last), .. }, work: Some(work), ..
        }) = last
            && discard(last).await.map_err(|cause| failed(&cause))?
        {
            work.path = None;
            work.branch = None;
        }
        let origin = origin.ok_or_else(|| failed(&"the workspace has moved"))?;
        let mut starts = inheritance.starts;
        if route.request.base.is_some() && !starts.is_empty() {
            starts.insert(0, origin.base().to_owned());
        }
        let dispatcher = &self.context.dispatcher;
        let branch = format!("{BRANCHES}/{}/{}", self.manifest.id, slug(name));
        let state = dispatcher.places().state();
        launch.worktree =
            Some(JobRepository::new(origin, state, &launch.run_id, branch).starting_from(starts));
        let mask = |text: &str| dispatcher.mask(&*route.provider, &route.request, text);
        launch.terms = Some(Box::new(terms_of(&route.request, mask)));
        Ok((job, route))
    }
}

/// Removes the repository of an attempt that is given up, unless its worker had finished there.
async fn discard(repository: &JobRepository) -> std::io::Result<bool> {
    let asked = repository.clone();
    if blocking(move || asked.holds_finished_work()).await {
        return Ok(false);
    }
    worktree::tidy(repository, &Work::default()).await.map(|()| true)
}

/// What cannot be removed now changes no result; a resumed batch and `runs prune` try again.
async fn tidy(attempt: &Attempt) {
    if let Some((repository, work)) = attempt.launch.worktree.as_ref().zip(attempt.work.as_ref()) {
        let _ = worktree::tidy(repository, work).await;
    }
}
