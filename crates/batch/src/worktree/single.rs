//! A repository for one run outside any batch, and for a run that continues another.

use std::io;
use std::sync::Arc;

use longrein_core::{Event, InvocationId, Problem, Provider, Request, Status, Verdict, one_line};
use longrein_dispatch::{Dispatcher, Preview, fresh_id, read_project};
use longrein_workspace::{BRANCHES, JobRepository, Origin, Recipe};

use super::{StoredWork, Work, Worktree, blocking, recipe_for, tidy};

/// Runs one request in a private repository, made from the workspace's last commit or from
/// [`Request::base`]. One that continues such a run goes on from that one's work, on its branch.
///
/// A run that succeeds leaves a commit on a new branch, and one that fails leaves the repository.
pub async fn run_in_worktree(
    dispatcher: &Dispatcher,
    provider: &dyn Provider,
    mut request: Request,
    observe: impl FnMut(&Event) + Send,
    interrupt: impl Future<Output = ()> + Send,
) -> (Verdict, Option<Work>) {
    let id = request.id.get_or_insert_with(fresh_id).clone();
    let (worktree, was_kept) = match open(dispatcher, &mut request, &id).await {
        Ok(opened) => opened,
        Err(problem) => return (Verdict::refused(provider.profile().id, problem), None),
    };
    let repository = worktree.repository.clone();
    let mut verdict = worktree.run(dispatcher, provider, &request, observe, interrupt).await;
    if verdict.status() == Status::Refused && was_kept {
        return (verdict, None);
    }
    let subject = one_line(request.brief.as_str().trim().lines().next().unwrap_or_default(), 72);
    let subject = subject.trim_start_matches(['#', ' ']);
    let work = worktree.settle(dispatcher, provider, &request, &mut verdict, subject, false).await;
    if let Err(cause) = tidy(&repository, &work).await {
        verdict.notes.push(format!("cannot remove {}: {cause}", repository.path().display()));
    }
    let started = verdict.status() != Status::Refused || work.path.is_some();
    (verdict, started.then_some(work))
}

/// Plans what [`run_in_worktree`] would start. It makes no repository, so the plan names the
/// user's checkout.
pub async fn preview_in_worktree(
    dispatcher: &Dispatcher,
    provider: &dyn Provider,
    mut request: Request,
) -> Result<Preview, Problem> {
    if let Some(earlier) = earlier_work(dispatcher, &request)? {
        request.workspace = earlier.repository.origin_top().join(earlier.repository.prefix());
        request.continues = None;
    }
    let (workspace, base) = (request.workspace.clone(), request.base.clone());
    let origin = blocking(move || Origin::around(&workspace, base.as_deref())).await?;
    let mut preview = dispatcher.preview(provider, without_worktree_options(request)).await?;
    let start = origin.base();
    preview.plan.notes.push(format!("the run works in a repository of its own, from {start:.10}"));
    Ok(preview)
}

/// For planning a request in the user's checkout, where these options would be refused.
pub(crate) fn without_worktree_options(mut request: Request) -> Request {
    request.setup.clear();
    request.copy.clear();
    request.base = None;
    request.own_repository = None;
    request
}

/// The repository, and whether it holds an earlier run's files.
async fn open(
    dispatcher: &Dispatcher,
    request: &mut Request,
    id: &InvocationId,
) -> Result<(Worktree, bool), Problem> {
    if let Some(earlier) = earlier_work(dispatcher, request)? {
        let (id, recipe) = (id.clone(), recipe_for(request));
        return blocking(move || go_on(earlier, &id, recipe)).await;
    }
    read_project(request)?;
    let (workspace, base) = (request.workspace.clone(), request.base.clone());
    let origin = blocking(move || Origin::around(&workspace, base.as_deref())).await?;
    let branch = format!("{BRANCHES}/{id}");
    let repository = JobRepository::new(&origin, dispatcher.places().state(), id, branch);
    Ok((Worktree::create(repository, Arc::new(origin), recipe_for(request)).await?, false))
}

fn earlier_work(dispatcher: &Dispatcher, request: &Request) -> Result<Option<StoredWork>, Problem> {
    let Some(named) = &request.continues else { return Ok(None) };
    let record = dispatcher.latest_in_conversation(named)?;
    let (id, earlier) = (record.id(), record.request());
    let detail = match StoredWork::read(&record)? {
        None => {
            format!("run {id} had no worktree, so its follow-up has none; leave out --worktree")
        }
        Some(_) if request.workspace != earlier.workspace || request.base != earlier.base => {
            format!("a follow-up goes on from the work of run {id}; leave out --cwd and --base")
        }
        stored => return Ok(stored),
    };
    Err(Problem::bad_request(detail))
}

/// A CLI finds a conversation by its folder, so the repository is made again in the same place.
fn go_on(
    StoredWork { repository, work, .. }: StoredWork,
    id: &InvocationId,
    mut recipe: Recipe,
) -> Result<(Worktree, bool), Problem> {
    let branch = work.branch.clone().unwrap_or_else(|| repository.branch().to_owned());
    let mut repository = repository.for_run(id, branch);
    let path = repository.path().to_owned();
    let refuse = |cause: io::Error| {
        Problem::bad_request(format!("cannot go on in {}: {cause}", path.display()))
    };
    let was_kept = repository.exists();
    let workspace = if was_kept {
        repository.reopen().map_err(refuse)?
    } else if work.commit.is_none() && !work.diff.is_empty() {
        return Err(refuse(io::Error::other("it was removed with its work; start a new run")));
    } else {
        let checkout = repository.origin_top().join(repository.prefix());
        let origin = Origin::around(&checkout, Some(repository.base()))?;
        if let Some(branch) = &work.branch {
            // The user may have added commits since, or merged and deleted it.
            recipe.previous = origin.tip(branch).map_err(refuse)?;
        }
        if let Some(start) = recipe.previous.clone().or(work.commit) {
            repository = repository.starting_from(vec![start]);
        }
        repository.create(&origin, &recipe)?
    };
    Ok((Worktree { earlier_branch: work.branch, ..Worktree::of(workspace) }, was_kept))
}
