//! Makes a job's repository from the user's, ready for the set-up.

mod copy;
mod folders;
mod hooks;
mod merge;

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use longrein_core::{OwnRepository, Problem};

use crate::disk::listed;
use crate::git::terminated;
use crate::ledger::{Ledger, Submodule};
use crate::origin::unrun_filters;
use crate::work::Checkout;
use crate::{JobRepository, Origin};

/// What a job's repository gets besides the files of its commit.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Recipe {
    /// Patterns, as in `.gitignore`, of ignored files to copy from the user's checkout.
    pub copy: Vec<String>,
    /// Also copy what the checkout's `.worktreeinclude` names.
    pub worktree_include: bool,
    /// Leave the conflicts between two starts for the worker, in place of refusing.
    pub keep_conflicts: bool,
    /// The tip of the branch, if that exists and the work is to move it.
    pub previous: Option<String>,
}

pub(crate) fn make(
    repository: &JobRepository,
    origin: &Origin,
    recipe: &Recipe,
    checkout: &Checkout,
) -> io::Result<Ledger> {
    folders::write_both(origin, checkout)?;
    let mut ledger = merge::start(repository, checkout, recipe.keep_conflicts)?;
    ledger.owner.clone_from(&repository.run);
    ledger.previous.clone_from(&recipe.previous);
    ledger.partial = origin.is_partial();
    ledger.boundary = boundary(origin, checkout, &mut ledger.notes);

    let start = ledger.start.clone();
    folders::point_head(checkout, &start, Some(&repository.branch))?;
    fill(origin, checkout, &start, Path::new(""), &mut ledger)?;
    hooks::provide(origin, checkout, &mut ledger)?;
    copy::bring(origin, recipe, checkout, &mut ledger)?;
    checkout.write_excludes(origin.git_folder(), &ledger)?;
    Ok(ledger)
}

/// Gives a worktree of version 0.1.0 the ledger that it never had.
pub(crate) fn adopt(repository: &JobRepository, checkout: &Checkout) -> io::Result<Ledger> {
    folders::write_ours(&repository.source, checkout)?;
    let mut ledger = Ledger::starting_at(repository.source.base.clone());
    ledger.previous = repository.source.tip(&repository.branch)?;
    ledger.is_set_up = true;
    Ok(ledger)
}

/// Checks out `commit`, and the submodules that the user has. `name` leads here from the job's top.
fn fill(
    origin: &Origin,
    checkout: &Checkout,
    commit: &str,
    name: &Path,
    ledger: &mut Ledger,
) -> io::Result<()> {
    ledger.boundary.borrowed.extend(object_folders(origin.git_folder()));
    let with_every_core = ["-c", "checkout.workers=0", "read-tree", "--reset", "-u", commit];
    checkout.git()?.run(&with_every_core).map_err(|cause| {
        if !origin.is_partial() {
            return cause;
        }
        io::Error::other(Problem::bad_request(format!(
            "this partial clone lacks files of {commit:.10}, and longrein fetches nothing; check \
             that commit out once, so that git fetches them"
        )))
    })?;
    checkout.share_index(&checkout.top.join(".git"))?;
    if origin.is_partial() {
        ledger.note("this is a partial clone, so older versions of files may be missing".into());
    }
    note_stored_files(origin, checkout, ledger)?;
    if !checkout.top.join(".gitmodules").exists() {
        return Ok(());
    }
    for (inner, commit) in checkout.gitlinks()? {
        let name = name.join(&inner);
        // A sparse checkout has no folder for one that it leaves out.
        if !checkout.top.join(&inner).is_dir() {
            continue;
        }
        let Some(copy) = local_copy(&origin.top().join(&inner), &commit) else {
            ledger.note(format!(
                "the submodule {} is empty, as your checkout lacks its commit; run `git submodule \
                 update --init --recursive` there",
                name.display()
            ));
            continue;
        };
        let module = checkout.submodule(&inner);
        folders::write_both(&copy, &module)?;
        folders::point_head(&module, &commit, None)?;
        let common = copy.git_folder().to_owned();
        ledger.submodules.push(Submodule { name: name.clone().into(), common, dirty: Vec::new() });
        fill(&copy, &module, &commit, &name, ledger)?;
    }
    Ok(())
}

fn local_copy(folder: &Path, commit: &str) -> Option<Origin> {
    let mut copy = folder.join(".git").exists().then(|| Origin::read(folder).ok())??;
    copy.source.base = copy.commit(commit).ok()??;
    Some(copy)
}

/// Names the files that are checked out as git stores them, and not as the user sees them.
fn note_stored_files(origin: &Origin, checkout: &Checkout, ledger: &mut Ledger) -> io::Result<()> {
    let uses_lfs = checkout.side.join("git/lfs").exists();
    if uses_lfs {
        let files = checkout.git()?.text(&["lfs", "ls-files", &ledger.start]).unwrap_or_default();
        let pointers = files.lines().filter_map(|line| Some(line.split_once(" - ")?.1));
        let pointers: Vec<_> = pointers.filter(|name| checkout.top.join(name).exists()).collect();
        if !pointers.is_empty() {
            ledger.note(format!(
                "these Git LFS files are only pointers, as your checkout lacks their contents; run \
                 `git lfs pull` there: {}",
                listed(pointers)
            ));
        }
    }
    if unrun_filters(&origin.source).is_empty() {
        return Ok(());
    }
    let names = checkout.git()?.names(&["ls-files", "-z"])?;
    let filtered = checkout.needing_filters(&origin.source, terminated(names))?;
    if let Some((_, filter)) = filtered.first() {
        ledger.note(format!(
            "longrein does not run the git filter `{filter}`, so these files are as git stores \
             them, and cannot be changed: {}",
            listed(filtered.iter().map(|(name, _)| name))
        ));
    }
    Ok(())
}

/// The folders that hold a repository's objects: its own, and those that it borrows in turn.
fn object_folders(common: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = common.join("objects").canonicalize().into_iter().collect();
    let mut done = 0;
    while let Some(folder) = folders.get(done).cloned() {
        done += 1;
        let others = fs::read_to_string(folder.join("info/alternates")).unwrap_or_default();
        for other in others.lines().filter_map(|line| folder.join(line).canonicalize().ok()) {
            if !folders.contains(&other) {
                folders.push(other);
            }
        }
    }
    // Git LFS looks for its own beside each.
    let large = folders.iter().map(|folder| folder.with_file_name("lfs/objects"));
    let large: Vec<_> = large.filter_map(|folder| folder.canonicalize().ok()).collect();
    [folders, large].concat()
}

fn boundary(origin: &Origin, checkout: &Checkout, notes: &mut Vec<String>) -> OwnRepository {
    let mut boundary = OwnRepository::default();
    boundary.top.clone_from(&checkout.top);
    boundary.origin = origin.top().to_owned();
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let ours = [&checkout.top, &checkout.side].map(|path| path.with_file_name(""));
    let folders = origin.checkouts.iter().chain([&origin.source.common]).chain(&ours);
    let mut folders: Vec<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    folders.sort();
    for folder in folders {
        if home.starts_with(&folder) {
            notes.push("your checkout holds your home folder, so its files are not hidden".into());
        } else if !boundary.hidden.iter().any(|above| folder.starts_with(above)) {
            boundary.hidden.push(folder);
        }
    }
    boundary
}

/// The way from `top` to `path`.
fn name_in(top: &Path, path: &Path) -> OsString {
    path.strip_prefix(top).unwrap_or(path).into()
}
