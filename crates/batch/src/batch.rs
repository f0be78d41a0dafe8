//! Runs the jobs of a plan: the loop between the queue, the attempts and the caller.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use longrein_core::Usage;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::attempt::Shared;
use crate::integrate::only_origin;
use crate::needs::Waiting;
use crate::plan::Checked;
use crate::queue::{Queue, Ticket};
use crate::spending::Spending;
use crate::state::{Claim, State, default_state};
use crate::{Context, Error, Integrator, Plan, Progress, Shard, Start};

const DEFAULT_JOBS: usize = 4;
const DESCRIPTORS_PER_JOB: u64 = 20;
const SPARE_DESCRIPTORS: u64 = 64;

/// A checked plan, and the sole right to run it.
pub struct Batch {
    shared: Shared,
    _claim: Claim,
}

impl Batch {
    /// Checks the whole plan and claims the folder `state`, or the default one. Nothing starts.
    ///
    /// It raises this process's limit on open files, if the number of jobs needs that.
    pub async fn open(
        context: Context,
        plan: Plan,
        shard: Shard,
        state: Option<PathBuf>,
        start: Start,
    ) -> Result<Self, Error> {
        Ok(Self::open_with(context, plan, shard, state, start, None).await?.0)
    }

    /// Like [`open`](Self::open), and given a branch, also makes sure that the work can be merged
    /// onto it afterwards. A resumed batch may make anew the branch that it made before.
    pub async fn open_with(
        context: Context,
        plan: Plan,
        shard: Shard,
        state: Option<PathBuf>,
        start: Start,
        integrate: Option<&str>,
    ) -> Result<(Self, Option<Integrator>), Error> {
        let Checked { plan, jobs, origins } = plan.checked(&context).await?;
        let path = plan.path().canonicalize().map_err(|cause| Error::caused(plan.path(), cause))?;
        allow_descriptors(at_a_time(&plan).min(jobs.len()))
            .map_err(|why| Error::file(&path, why))?;
        let folder =
            state.unwrap_or_else(|| default_state(context.dispatcher.places(), &path, shard));
        let state = State { folder };
        let claim = state.claim().await?;
        let integrator = integrate.map(|branch| {
            let origin = only_origin(origins.values())?;
            Integrator::new(context.clone(), origin, branch, Some(&state.folder), start)
        });
        let integrator = integrator.transpose().map_err(|problem| Error::file(&path, problem))?;
        let manifest = state.begin(&path, jobs, shard, start)?;
        let spending = Spending::new(&plan.settings);
        let shared = Shared { context, plan, manifest, origins, state, spending };
        Ok((Self { shared, _claim: claim }, integrator))
    }

    /// The folder with the results, for [`Report`](crate::Report).
    pub fn state(&self) -> &Path {
        &self.shared.state.folder
    }

    /// Runs every job that has not succeeded. Once `interrupt` completes, the workers are ended
    /// and nothing more starts. An error means that results cannot be stored.
    ///
    /// `tell` must not block: deadlines wait while it does.
    pub async fn run(
        self,
        tell: impl Fn(Progress) + Send + Sync + 'static,
        interrupt: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let (shared, tell) = (Arc::new(self.shared), Arc::new(tell));
        let name = |ticket: Ticket| shared.plan.name_of(ticket.job).to_owned();
        let (mut queue, mut waiting) = fill_queue(&shared, &*tell).await?;
        let (stop, mut running) = (watch::Sender::new(false), JoinSet::new());
        let (started, mut interrupt, mut failure) = (Instant::now(), pin!(interrupt), None);
        let mut due = Some(Duration::ZERO);

        while due.is_some() || !running.is_empty() {
            tokio::select! {
                biased;
                () = &mut interrupt, if !*stop.borrow() => drop(stop.send_replace(true)),
                Some(ended) = running.join_next() => match ended {
                    Ok((ticket, Ok(setback))) => {
                        let setback: Option<_> = setback;
                        let next = queue.finish(ticket, setback.as_ref(), started.elapsed());
                        let (job, succeeded) = (name(ticket), setback.is_none());
                        tell(match next.zip(setback) {
                            Some(((Ticket { provider, .. }, wait), setback)) => {
                                Progress::Retrying { job, problem: setback.problem, provider, wait }
                            }
                            None => Progress::Finished { job },
                        });
                        let mut stored = Ok(());
                        if succeeded {
                            for ticket in waiting.release(ticket.job, &shared.plan.graph) {
                                queue.push(ticket);
                            }
                        } else if next.is_some() {
                            stored = shared.mark_due(ticket.job, true).await;
                        } else if !*stop.borrow() {
                            let skipped = waiting.abandon(ticket.job, &shared.plan.graph);
                            stored = skip(&shared, skipped, name(ticket), &*tell).await;
                        }
                        if let Err(error) = stored {
                            failure.get_or_insert(error);
                            stop.send_replace(true);
                        }
                    }
                    Ok((_, Err(error))) => {
                        failure.get_or_insert(error);
                        stop.send_replace(true);
                    }
                    Err(cause) => std::panic::resume_unwind(cause.into_panic()),
                },
                () = sleep_until(started + due.unwrap_or_default()), if due.is_some() => {}
            }
            let (now, open) =
                (started.elapsed(), !*stop.borrow() && shared.spending.exhausted().is_none());
            while let Some(ticket) = open.then(|| queue.take(now)).flatten() {
                if let Some(problem) = queue.stopped(ticket.provider).cloned() {
                    let shared = Arc::clone(&shared);
                    running.spawn(async move { (ticket, shared.pass_over(ticket, problem).await) });
                    continue;
                }
                tell(Progress::Started { job: name(ticket), provider: ticket.provider });
                let (shared, tell, stop) =
                    (Arc::clone(&shared), Arc::clone(&tell), stop.subscribe());
                running.spawn(async move { (ticket, shared.attempt(ticket, &*tell, stop).await) });
            }
            due = queue.next_change(now).filter(|_| open);
        }

        for ticket in queue.into_waiting() {
            failure = failure.or(shared.mark_due(ticket.job, false).await.err());
            if !ticket.is_first() {
                tell(Progress::Finished { job: name(ticket) });
            }
        }
        let mut manifest = shared.manifest.clone();
        manifest.stopped = match shared.spending.exhausted() {
            _ if failure.is_some() => Some("results could not be stored".into()),
            _ if *stop.borrow() => Some("the batch was interrupted".into()),
            spent => spent,
        };
        let saved = shared.state.save_manifest(&manifest);
        failure.map_or(saved, Err)
    }
}

async fn fill_queue(shared: &Shared, tell: &impl Fn(Progress)) -> Result<(Queue, Waiting), Error> {
    let Shared { context, plan, manifest, .. } = shared;
    let limits = plan.settings.limits.iter().filter_map(|(id, limit)| {
        Some((context.providers.get(id).ok()?.profile().id, limit.get()))
    });
    let wait_for_reset = plan.settings.wait_for_reset == Some(true);
    let mut queue = Queue::new(at_a_time(plan), limits.collect(), wait_for_reset);
    let mut waiting = Waiting::new(manifest.jobs.len());
    let mut kept = vec![false; manifest.jobs.len()];
    for index in plan.graph.order() {
        let listed = &manifest.jobs[index];
        if !listed.is_in(manifest.shard) {
            continue;
        }
        // One that has changed since the check is refused when its turn comes.
        let resolved = shared.resolve(index).ok();
        let keep_worktree = resolved.as_ref().is_some_and(|job| job.keep_worktree);
        let mut record = shared.recover(&listed.name, keep_worktree).await?;
        for attempt in &record.attempts {
            shared.spending.count(attempt.result.usage, &mut Usage::default());
        }
        let unmet = plan.graph.needs(index).iter().filter(|need| !kept[**need]).count();
        let job = listed.name.clone();
        if let Some(last) = record.attempts.last().filter(|last| last.result.answer().is_some()) {
            if last.launch.fingerprint == listed.fingerprint && unmet == 0 {
                kept[index] = true;
                tell(Progress::Kept { job });
                continue;
            }
            tell(Progress::Changed { job });
        }
        // Stored before any need runs again, so that no KILL leaves a success on older work.
        if record.unmet.take().is_some() || (unmet > 0 && !record.attempts.is_empty()) {
            record.outdate();
            record.due_again = false;
            shared.state.save_job(&listed.name, &record).await?;
        } else if !record.attempts.is_empty() && !record.due_again {
            record.due_again = true;
            shared.state.save_job(&listed.name, &record).await?;
        }
        let provider = resolved.map_or("", |job| job.routes[0].provider.profile().id);
        match unmet {
            0 => queue.push(Ticket::first(index, provider)),
            _ => waiting.add(Ticket::first(index, provider), unmet),
        }
    }
    Ok((queue, waiting))
}

/// Ends the jobs that needed the job `failed`.
async fn skip(
    shared: &Shared,
    jobs: Vec<usize>,
    failed: String,
    tell: &impl Fn(Progress),
) -> Result<(), Error> {
    for job in jobs.into_iter().map(|job| shared.plan.name_of(job)) {
        let mut record = shared.state.job(job)?;
        record.unmet = Some(failed.clone());
        shared.state.save_job(job, &record).await?;
        tell(Progress::Finished { job: job.to_owned() });
    }
    Ok(())
}

fn at_a_time(plan: &Plan) -> usize {
    plan.settings.jobs.map_or(DEFAULT_JOBS, NonZeroUsize::get)
}

/// Raises the limit no further than needed, because workers inherit it.
fn allow_descriptors(jobs: usize) -> Result<(), String> {
    let needed = jobs as u64 * DESCRIPTORS_PER_JOB + SPARE_DESCRIPTORS;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_none_or(|current| current >= needed) {
        return Ok(());
    }
    setrlimit(Resource::Nofile, Rlimit { current: Some(needed), maximum }).map_err(|_| {
        format!(
            "{jobs} jobs at a time need {needed} open files; lower --jobs or raise `ulimit -Hn`"
        )
    })
}
