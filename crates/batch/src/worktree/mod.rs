//! A run in a repository of its own: `longrein-workspace` does the git, and this ties it to a run.

mod keeper;
mod single;
mod stored;
mod work;

use std::sync::{Arc, Mutex, PoisonError};

use longrein_core::{
    Event, InvocationId, Preset, Problem, Provider, Report, Request, Status, Verdict,
};
use longrein_dispatch::Dispatcher;
use longrein_workspace::{JobRepository, Message, Origin, Recipe, Workspace};

use self::keeper::JobKeeper;
pub(crate) use self::single::without_worktree_options;
pub use self::single::{preview_in_worktree, run_in_worktree};
use self::stored::StoredWork;
pub use self::stored::{diff_of, work_of};
pub use self::work::Work;

const MAX_SUMMARY_BYTES: usize = 8 << 10;

/// A job's repository that this process has open.
#[derive(Clone)]
pub(crate) struct Worktree {
    pub(crate) repository: JobRepository,
    /// The branch that holds the work of the runs that this one continues.
    earlier_branch: Option<String>,
    workspace: Arc<Mutex<Workspace>>,
}

/// What a request wants in its repository besides the files of the commit.
pub(crate) fn recipe_for(request: &Request) -> Recipe {
    let mut recipe = Recipe::default();
    recipe.copy.extend(request.project.iter().flat_map(|project| project.copy.clone()));
    recipe.copy.extend(request.copy.iter().cloned());
    // A repository's own word opens nothing to a run that did not ask for either.
    recipe.worktree_include = match request.preset {
        Some(preset) => preset == Preset::Code,
        None => !request.copy.is_empty(),
    };
    recipe
}

impl Worktree {
    pub(crate) fn of(workspace: Workspace) -> Self {
        let repository = workspace.repository().clone();
        Self { repository, earlier_branch: None, workspace: Arc::new(Mutex::new(workspace)) }
    }

    pub(crate) async fn create(
        repository: JobRepository,
        origin: Arc<Origin>,
        recipe: Recipe,
    ) -> Result<Self, Problem> {
        blocking(move || repository.create(&origin, &recipe)).await.map(Self::of)
    }

    pub(crate) async fn with<T: Send + 'static>(
        &self,
        step: impl FnOnce(&mut Workspace) -> T + Send + 'static,
    ) -> T {
        let worktree = self.clone();
        blocking(move || worktree.read(step)).await
    }

    /// For a step that does not wait for the disk.
    pub(crate) fn read<T>(&self, step: impl FnOnce(&mut Workspace) -> T) -> T {
        step(&mut self.workspace.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Runs the request here. It has an id, and its `[project]` has been read.
    pub(crate) async fn run(
        &self,
        dispatcher: &Dispatcher,
        provider: &dyn Provider,
        request: &Request,
        observe: impl FnMut(&Event) + Send,
        interrupt: impl Future<Output = ()> + Send,
    ) -> Verdict {
        let mut request = request.clone();
        self.read(|workspace| {
            request.workspace = workspace.folder();
            request.own_repository = Some(workspace.boundary().clone());
        });
        let keeper = Arc::new(JobKeeper::new(self.clone(), dispatcher, &request));
        let dispatcher = dispatcher.clone().with_keeper(keeper);
        dispatcher.run_with(provider, request, observe, interrupt).await
    }

    /// Commits the work of a run that succeeded, or fails the run. Removes nothing: once the
    /// result is safe, [`tidy`] does.
    pub(crate) async fn settle(
        self,
        dispatcher: &Dispatcher,
        provider: &dyn Provider,
        request: &Request,
        verdict: &mut Verdict,
        subject: &str,
        keep: bool,
    ) -> Work {
        let mut work = self.unsettled();
        if verdict.status() == Status::Refused {
            let finished = self.with(|workspace| workspace.is_finished().unwrap_or(true)).await;
            work.path.take_if(|_| !finished);
            return work;
        }
        let mask = |text: &str| dispatcher.mask(provider, request, text);
        let message = verdict.answer().map(|answer| {
            let subject = if subject.is_empty() { "Work on a brief" } else { subject };
            let run = verdict.run_id.as_ref().map_or("", InvocationId::as_str);
            let trailers = format!("Worker: {} {}\nRun: {run}", verdict.provider, request.model);
            Message::new(mask(subject), mask(&summary(answer, request)), mask(&trailers))
        });
        let (diff, committed, notes) = self
            .with(move |workspace| {
                let diff = workspace.diff().unwrap_or_default();
                let committed = message.map(|message| workspace.commit(&message));
                (diff, committed, workspace.take_notes())
            })
            .await;
        work.diff = mask(&diff.text);
        work.diff_truncated = diff.truncated;
        let mut notes: Vec<_> = notes.iter().map(|note| mask(note)).collect();
        notes.retain(|note| !verdict.notes.contains(note));
        verdict.notes.extend(notes.iter().cloned());

        let mut problem = None;
        match committed {
            Some(Ok(committed)) => {
                if let Some((branch, commit)) = committed.branch {
                    work.branch = Some(branch);
                    work.commit = Some(commit);
                }
                if keep || committed.holds_more {
                    let shown = self.with(|workspace| workspace.show_as_committed()).await;
                    let note =
                        |cause| format!("`git status` in the kept worktree is stale: {cause}");
                    verdict.notes.extend(shown.err().map(note));
                } else {
                    work.path = None;
                }
            }
            Some(Err(cause)) => problem = Some(Problem::new(cause.reason, mask(&cause.detail))),
            None => {}
        }
        if let Some(problem) = &problem {
            verdict.fail(problem.clone());
        }
        let record = verdict.run_id.as_ref().and_then(|id| dispatcher.record(id).ok());
        if let Some(mut record) = record {
            let stored = StoredWork::new(self.repository.clone(), work.clone());
            let recorded = (stored.write(record.folder()))
                .and_then(|()| record.add_notes(notes))
                .and_then(|()| problem.map_or(Ok(()), |problem| record.fail(problem)));
            verdict.notes.extend(recorded.err().map(|problem| problem.detail));
        }
        work
    }

    /// Where the work is for as long as it is not committed.
    fn unsettled(&self) -> Work {
        Work {
            base: self.read(|workspace| workspace.start().to_owned()),
            branch: self.earlier_branch.clone().or(self.repository.linked_branch()),
            path: Some(self.repository.path().to_owned()),
            ..Work::default()
        }
    }
}

fn summary(answer: &str, request: &Request) -> String {
    let report = serde_json::from_str::<serde_json::Value>(answer).unwrap_or_default();
    let summary = match request.report {
        Report::Text => answer,
        _ => report["summary"].as_str().unwrap_or_default(),
    };
    // Whole lines, because half of a secret could not be masked.
    let mut length = 0;
    let lines = summary.trim().lines().take_while(|line| {
        length += line.len() + 1;
        length <= MAX_SUMMARY_BYTES
    });
    lines.map(longrein_core::printable).collect::<Vec<_>>().join("\n")
}

/// Removes the repository, unless `work` names it.
pub(crate) async fn tidy(repository: &JobRepository, work: &Work) -> std::io::Result<()> {
    if work.path.is_some() {
        return Ok(());
    }
    let (repository, keep_branch) = (repository.clone(), work.commit.is_some());
    blocking(move || repository.remove(keep_branch)).await
}

/// Keeps git and the disk from holding up other runs' deadlines.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        // The task is never aborted, so it panicked.
        Err(cause) => std::panic::resume_unwind(cause.into_panic()),
    }
}
