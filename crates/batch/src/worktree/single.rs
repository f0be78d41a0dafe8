//! A worktree for one run outside any batch.

use longrein_core::{Event, Provider, Request, Status, Verdict, one_line};
use longrein_dispatch::{Dispatcher, fresh_id};

use super::{BRANCHES, Repository, Work, Worktree};

/// Runs one request on a new branch, in a worktree of the workspace's last commit.
///
/// A run that succeeds leaves a commit, and one that fails leaves the worktree.
pub async fn run_in_worktree(
    dispatcher: &Dispatcher,
    provider: &dyn Provider,
    mut request: Request,
    observe: impl FnMut(&Event) + Send,
    interrupt: impl Future<Output = ()> + Send,
) -> (Verdict, Option<Work>) {
    let id = request.id.get_or_insert_with(fresh_id).clone();
    let repository = match Repository::around(&request.workspace).await {
        Ok(repository) => repository,
        Err(problem) => return (Verdict::refused(provider.profile().id, problem), None),
    };
    let worktree = Worktree::new(repository, dispatcher.places(), &id, format!("{BRANCHES}/{id}"));
    let (mut verdict, _held) =
        worktree.run(dispatcher, provider, &request, observe, interrupt).await;
    let subject = one_line(request.brief.as_str().trim().lines().next().unwrap_or_default(), 72);
    let subject = subject.trim_start_matches(['#', ' ']);
    let work = worktree.settle(dispatcher, provider, &request, &mut verdict, subject, false).await;
    if let Err(cause) = worktree.tidy(&work).await {
        verdict.notes.push(format!("cannot remove {}: {cause}", worktree.path.display()));
    }
    let started = verdict.status() != Status::Refused;
    (verdict, started.then_some(work))
}
