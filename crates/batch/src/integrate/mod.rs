//! Merges a batch's green branches onto a new one, and proves each merge with the jobs' checks.

mod proof;
mod repair;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::{fmt, fs, io};

use longrein_core::{InvocationId, Problem, Reason, Request, Usage, one_line};
use longrein_dispatch::fresh_id;
use longrein_workspace::{JobRepository, Origin};
use serde::Serialize;
use tokio::sync::watch;

use self::proof::Proofs;
use crate::names::digest;
use crate::plan::Graph;
use crate::worktree::{Work, Worktree, blocking, tidy};
use crate::{Context, JobStatus, Mistakes, Report, Start};

/// What became of the merge of a batch.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Integration {
    /// The branch that was asked for.
    pub branch: String,
    /// Its tip. With nothing merged there is none, and no branch is made.
    pub commit: Option<String>,
    /// The jobs whose work it holds, in the order of their merges.
    pub merged: Vec<String>,
    /// Those of them whose worker had to mend the merge.
    pub repaired: Vec<String>,
    /// The jobs that succeeded, but whose work it does not hold.
    pub left_out: Vec<LeftOut>,
    /// What the repairs used.
    pub usage: Usage,
}

/// A green branch that was not merged.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// The job's name.
    pub name: String,
    /// `unmerged` for a conflict, `check_failed` for a red merge. A job that needs one which was
    /// left out has that one's reason.
    pub reason: Reason,
    /// The cause.
    pub detail: String,
}

impl fmt::Display for Integration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.commit {
            Some(commit) => {
                let count = self.merged.len();
                let jobs = if count == 1 { "job" } else { "jobs" };
                write!(f, "merged {count} {jobs}: {commit:.10} on {}", self.branch)?;
            }
            None => write!(f, "nothing was merged onto {}", self.branch)?,
        }
        if !self.repaired.is_empty() {
            write!(f, ", after repairs by {}", self.repaired.join(", "))?;
        }
        for LeftOut { name, reason, detail } in &self.left_out {
            write!(f, "\nleft out {name}: {reason}: {}", one_line(detail, 400))?;
        }
        Ok(())
    }
}

/// The right to make a branch that is not the user's, and to merge a batch onto it.
pub struct Integrator {
    context: Context,
    origin: Arc<Origin>,
    /// The branch's tip, once there is one that may be moved.
    tip: Option<String>,
    /// The file that says which tip of the branch is this batch's own.
    mark: Option<PathBuf>,
    proofs: Proofs,
    outcome: Integration,
}

/// A job that succeeded with a commit.
struct Candidate {
    name: String,
    provider: String,
    run: InvocationId,
    repository: JobRepository,
    branch: String,
    commit: String,
    request: Request,
}

impl Integrator {
    /// For a report. The merge is made in the repository around `folder` if that has the jobs'
    /// commits, or else in the one where they ran.
    pub async fn of_report(
        context: Context,
        report: &Report,
        folder: &Path,
        branch: &str,
    ) -> Result<Self, Problem> {
        let first = report.jobs().find_map(|job| {
            let repository = job.attempts.last()?.launch.worktree.as_ref()?;
            Some((repository.origin_top().to_owned(), job.work()?.commit.clone()?))
        });
        let (folder, branch) = (folder.to_owned(), branch.to_owned());
        blocking(move || {
            let holding = first.and_then(|(top, commit)| {
                [&folder, &top].iter().find_map(|folder| Origin::around(folder, Some(&commit)).ok())
            });
            let origin = holding.map_or_else(|| Origin::around(&folder, None), Ok)?;
            Self::new(context, Arc::new(origin), &branch, None, Start::New)
        })
        .await
    }

    /// On resuming, a branch that the batch in `state` made, and that nobody has moved, is remade.
    pub(crate) fn new(
        context: Context,
        origin: Arc<Origin>,
        branch: &str,
        state: Option<&Path>,
        start: Start,
    ) -> Result<Self, Problem> {
        let refuse = |why: &dyn fmt::Display| {
            Problem::bad_request(format!("--integrate {branch}: {why}; name a new branch"))
        };
        if let Some(obstacle) = origin.obstacle_to(branch).map_err(|cause| refuse(&cause))? {
            return Err(refuse(&obstacle));
        }
        let mark = state.map(|state| state.join(format!("integrated-{}", digest(branch))));
        let tip = origin.tip(branch).map_err(|cause| refuse(&cause))?;
        let ours = mark.as_ref().filter(|_| start == Start::Resume);
        let ours = ours.and_then(|mark| fs::read_to_string(mark).ok()).unwrap_or_default();
        let is_users = tip.as_ref().is_some_and(|tip| !ours.lines().any(|line| line == tip));
        if is_users || origin.is_checked_out(branch).map_err(|cause| refuse(&cause))? {
            return Err(refuse(&"that branch exists, and longrein changes no branch of yours"));
        }
        let outcome = Integration { branch: branch.to_owned(), ..Integration::default() };
        Ok(Self { context, origin, tip, mark, proofs: Proofs::default(), outcome })
    }

    /// Merges the jobs of `report` that succeeded, each after those that it needs. `tell` gets
    /// the name of each as its turn comes. Once `interrupt` completes, the rest are left out.
    pub async fn run(
        mut self,
        report: &Report,
        tell: impl Fn(&str),
        interrupt: impl Future<Output = ()>,
    ) -> Integration {
        let stop = watch::Sender::new(false);
        {
            let mut merging = pin!(self.merge_all(report, tell, stop.subscribe()));
            tokio::select! {
                biased;
                () = interrupt => {
                    stop.send_replace(true);
                    merging.await;
                }
                () = &mut merging => {}
            }
        }
        self.outcome
    }

    async fn merge_all(&mut self, report: &Report, tell: impl Fn(&str), stop: Stop) {
        let names = report.names();
        let needs = report.jobs().map(|mut job| job.attempts.pop().map(|last| last.launch.needs));
        let needs: Vec<_> = needs.map(Option::unwrap_or_default).collect();
        let jobs: Vec<_> =
            names.iter().zip(&needs).map(|(job, needs)| (&**job, &needs[..])).collect();
        let graph = Graph::new(&jobs, &mut Mistakes::default());
        // For each job that is not merged, the first of its line that was not, and why.
        let mut missed: Vec<Option<(usize, Reason)>> = vec![None; names.len()];
        for job in graph.order() {
            let name = &names[job];
            missed[job] = graph.needs(job).iter().find_map(|need| missed[*need]);
            let Some(candidate) = Candidate::of(report, name) else { continue };
            let merged = match missed[job] {
                Some((first, reason)) => {
                    let detail = format!("it needs {}, which was left out", names[first]);
                    Err(Problem::new(reason, detail))
                }
                None if *stop.borrow() => Err(interrupted()),
                None => {
                    tell(name);
                    self.merge(candidate, &stop).await
                }
            };
            match merged {
                Ok(()) => self.outcome.merged.push(name.clone()),
                Err(Problem { reason, detail, .. }) => {
                    missed[job].get_or_insert((job, reason));
                    self.outcome.left_out.push(LeftOut { name: name.clone(), reason, detail });
                }
            }
        }
    }

    async fn merge(&mut self, mut job: Candidate, stop: &Stop) -> Result<(), Problem> {
        let (origin, branch, commit) =
            (Arc::clone(&self.origin), job.branch.clone(), job.commit.clone());
        // A follow-up may have added to the branch. The checks below judge that too.
        let found =
            blocking(move || io::Result::Ok(origin.commit(&commit)?.map(|_| origin.tip(&branch))));
        let Ok(Some(Ok(tip))) = found.await else {
            return Err(Problem::bad_request(format!(
                "{} does not have {:.10}; fetch the branch {} from where the job ran",
                self.origin.top().display(),
                job.commit,
                job.branch
            )));
        };
        job.commit = tip.unwrap_or(job.commit);
        let proofs = self.proofs.with(&job)?;
        let starts: Vec<_> = self.outcome.commit.iter().chain([&job.commit]).cloned().collect();
        let mut proved = self.prove(starts.clone(), &proofs, stop).await;
        let mendable = [Reason::Unmerged, Reason::CheckFailed, Reason::SetupFailed];
        if let Err(problem) = &proved
            && mendable.contains(&problem.reason)
            && job.request.repair > 0
        {
            let mended =
                self.repair(&job, starts, problem, &proofs, stop).await.map_err(|why| {
                    Problem::new(problem.reason, format!("{}; {why}", problem.detail.trim_end()))
                })?;
            proved = self.prove(vec![mended], &proofs, stop).await;
            self.outcome.repaired.extend(proved.is_ok().then(|| job.name.clone()));
        }
        proved.map(|()| self.proofs = proofs)
    }

    /// Runs the checks on the merge of `starts`, and moves the branch there if they pass.
    async fn prove(
        &mut self,
        starts: Vec<String>,
        proofs: &Proofs,
        stop: &Stop,
    ) -> Result<(), Problem> {
        let state = self.context.dispatcher.places().state();
        let repository =
            JobRepository::new(&self.origin, state, &fresh_id(), self.outcome.branch.clone());
        let repository = repository.starting_from(starts);
        let mut recipe = proofs.recipe();
        recipe.previous.clone_from(&self.tip);
        let worktree =
            Worktree::create(repository.clone(), Arc::clone(&self.origin), recipe).await?;
        let published = async {
            tokio::select! {
                biased;
                () = stopped(stop.clone()) => Err(interrupted()),
                passed = proofs.run(&self.context, &worktree) => passed,
            }?;
            let (mark, tip) = (self.mark.clone(), self.tip.clone().unwrap_or_default());
            let publishing = worktree.with(move |workspace| {
                // First, so that after a KILL either tip is known as this batch's own.
                let tips = format!("{tip}\n{}\n", workspace.start());
                mark.map_or(Ok(()), |mark| fs::write(mark, tips))?;
                workspace.publish_start()
            });
            publishing.await.map_err(|cause| {
                Problem::new(Reason::RecordFailed, format!("cannot move the branch: {cause}"))
            })
        };
        let published = published.await;
        drop(worktree);
        // It holds nobody's work. `runs prune --worktrees` removes one that stays.
        let _ = tidy(&repository, &Work::default()).await;
        let (branch, commit) = published?;
        self.tip = Some(commit.clone());
        self.outcome.commit = Some(commit);
        self.outcome.branch = branch;
        Ok(())
    }
}

impl Candidate {
    fn of(report: &Report, name: &str) -> Option<Self> {
        let mut job = report.job(name);
        let last = job.attempts.pop().filter(|_| job.status == JobStatus::Succeeded)?;
        let (work, verdict) = (last.work?, last.result);
        let request = match last.launch.terms {
            Some(request) => *request,
            None => proof::terms_of_version_1(&verdict)?,
        };
        Some(Self {
            name: job.name,
            provider: verdict.provider,
            run: last.launch.run_id,
            repository: last.launch.worktree?,
            branch: work.branch?,
            commit: work.commit?,
            request,
        })
    }
}

/// The one repository in which all these jobs work.
pub(crate) fn only_origin<'a>(
    origins: impl Iterator<Item = &'a Arc<Origin>>,
) -> Result<Arc<Origin>, Problem> {
    let mut seen = HashSet::new();
    match origins.filter(|origin| seen.insert(origin.git_folder())).collect::<Vec<_>>()[..] {
        [origin] => Ok(Arc::clone(origin)),
        [] => Err(Problem::bad_request("no job has a worktree; leave out --integrate")),
        _ => Err(Problem::bad_request(
            "--integrate makes one branch, but the jobs work in several repositories; split the plan",
        )),
    }
}

type Stop = watch::Receiver<bool>;

async fn stopped(mut stop: Stop) {
    let _ = stop.wait_for(|stop| *stop).await;
}

fn interrupted() -> Problem {
    Problem::new(Reason::Interrupted, "the merge was interrupted")
}

pub(crate) use proof::terms_of;
