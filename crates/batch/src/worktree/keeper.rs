//! Tells a job's repository what its run is about to do.

use std::io;
use std::path::PathBuf;

use longrein_core::{Problem, Reason, Request, Verdict};
use longrein_dispatch::{Dispatcher, Keeper, Kept};
use longrein_workspace::Workspace;

use super::{StoredWork, Worktree};

/// What a shell exits with when it does not find a command.
const NOT_FOUND: i32 = 127;

pub(super) struct JobKeeper {
    worktree: Worktree,
    /// The folder of the run's record.
    record: Option<PathBuf>,
    /// A set-up or checks come before the worker.
    commands_first: bool,
    checked: bool,
    must_change: bool,
}

impl JobKeeper {
    pub(super) fn new(worktree: Worktree, dispatcher: &Dispatcher, request: &Request) -> Self {
        let by_project = request.project.as_ref().is_some_and(|project| !project.setup.is_empty());
        Self {
            worktree,
            record: request.id.as_ref().map(|id| dispatcher.record_folder(id)),
            commands_first: by_project || !request.setup.is_empty() || request.expect_red,
            checked: !request.checks.is_empty(),
            must_change: request.require_changes,
        }
    }

    /// A step without which the work cannot be brought back.
    async fn step<T: Send + 'static>(
        &self,
        step: impl FnOnce(&mut Workspace) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        self.worktree
            .with(|workspace| step(workspace).map_err(|cause| workspace.lost(&cause)))
            .await
    }
}

impl Keeper for JobKeeper {
    fn is_set_up(&self) -> bool {
        self.worktree.read(|workspace| workspace.is_set_up())
    }

    fn before_turn<'a>(&'a self, staged: &'a [PathBuf]) -> Kept<'a, ()> {
        let (staged, commands_ran) = (staged.to_vec(), self.commands_first);
        Box::pin(async move {
            // So that the work of a live or a killed run can be found.
            let stored =
                StoredWork::new(self.worktree.repository.clone(), self.worktree.unsettled());
            self.record.as_ref().map_or(Ok(()), |folder| stored.write(folder))?;
            let ready = self.worktree.with(move |files| files.before_turn(commands_ran, &staged));
            ready.await.map_err(|cause| {
                let path = self.worktree.repository.path().display();
                Problem::new(Reason::StagingFailed, format!("cannot make {path} ready: {cause}"))
            })
        })
    }

    fn before_checks<'a>(&'a self, staged: &'a [PathBuf]) -> Kept<'a, bool> {
        let (staged, checked) = (staged.to_vec(), self.checked);
        Box::pin(async move {
            let fixing = self.worktree.with(move |files| files.before_checks(checked, &staged));
            if !fixing.await? && self.must_change {
                let detail = "none of the worker's changes would be committed: they are to files \
                              that the set-up made, that git ignores or that look like secrets";
                return Err(Problem::new(Reason::NoChanges, detail));
            }
            Ok(checked && self.step(Workspace::drop_changed_dependencies).await?)
        })
    }

    fn after_set_up(&self) -> Kept<'_, ()> {
        Box::pin(self.step(Workspace::after_install))
    }

    fn hidden_from_checks(&self) -> Vec<String> {
        self.worktree.read(|workspace| workspace.hidden_from_checks())
    }

    fn after_checks(&self, passed: bool) -> Kept<'_, bool> {
        Box::pin(async move {
            Ok(self.checked && self.step(move |workspace| workspace.after_checks(passed)).await?)
        })
    }

    fn describe(&self, verdict: &mut Verdict) {
        verdict.notes.extend(self.worktree.read(|workspace| workspace.take_notes()));
        if verdict.checks.iter().any(|check| check.exit_code == Some(NOT_FOUND)) {
            verdict.advise(
                "a job's repository has no dependencies until its set-up installs them: pass \
                 --setup, or let `longrein init` write one for --preset code",
            );
        }
    }
}
