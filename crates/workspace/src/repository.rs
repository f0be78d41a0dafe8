//! The name and the life of a job's repository: made, opened again, removed.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use longrein_core::{InvocationId, Problem, Reason};
use longrein_settings::follow_git_pointer;
use serde::{Deserialize, Serialize};

use crate::disk::{is_held, remove_tree};
use crate::git::Git;
use crate::ledger::{LEDGER, Ledger};
use crate::origin::Source;
use crate::work::{Checkout, patch};
use crate::{Diff, Origin, Recipe, Workspace};

/// The start of the name of every job's branch.
pub const BRANCHES: &str = "longrein";

const WORKTREES: &str = "worktrees";
const LEDGERS: &str = "ledgers";

/// How long a git that a killed process left working may go on.
const LONGEST_STRAGGLER: Duration = Duration::from_secs(60);

/// Names a job's repository, which need not exist. Stored first, it lets a later process clean up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobRepository {
    #[serde(rename = "repository")]
    pub(crate) source: Source,
    pub(crate) path: PathBuf,
    pub(crate) branch: String,
    /// Version 0.1.0 made a linked worktree of the user's repository, with its branch there.
    #[serde(default)]
    pub(crate) private: bool,
    #[serde(default)]
    pub(crate) run: Option<InvocationId>,
    /// The commits whose merge it starts from, if not from the base.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) starts: Vec<String>,
}

impl JobRepository {
    /// The repository of the run `run`, in longrein's folder `state`, for work on `branch`.
    pub fn new(origin: &Origin, state: &Path, run: &InvocationId, branch: String) -> Self {
        // Mounts are named by their real paths. A failure shows when the repository is made.
        let _ = DirBuilder::new().mode(0o700).recursive(true).create(state.join(WORKTREES));
        let state = state.canonicalize().unwrap_or_else(|_| state.to_owned());
        let path = state.join(WORKTREES).join(run.as_str());
        let (source, run) = (origin.source.clone(), Some(run.clone()));
        Self { source, path, branch, private: true, run, starts: Vec::new() }
    }

    /// Starts from the merge of these commits, if there are any, in place of the base.
    pub fn starting_from(self, starts: Vec<String>) -> Self {
        Self { starts, ..self }
    }

    /// The same place, for a later run of the same conversation, with its work on `branch`.
    pub fn for_run(self, run: &InvocationId, branch: String) -> Self {
        Self { run: Some(run.clone()), branch, ..self }
    }

    /// The top of its files.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The branch that its work is meant for.
    pub fn branch(&self) -> &str {
        &self.branch
    }

    /// The branch that a worktree of version 0.1.0 has from its start.
    pub fn linked_branch(&self) -> Option<String> {
        (!self.private).then(|| self.branch.clone())
    }

    /// The commit of the user's that the job was given.
    pub fn base(&self) -> &str {
        &self.source.base
    }

    /// The commits that were given to [`starting_from`](Self::starting_from).
    pub fn starts(&self) -> &[String] {
        &self.starts
    }

    /// The way from the top of the files to the workspace.
    pub fn prefix(&self) -> &Path {
        Path::new(&self.source.prefix)
    }

    /// The top of the user's checkout.
    pub fn origin_top(&self) -> &Path {
        match self.source.common.parent() {
            Some(above) if !self.private => above,
            _ => &self.source.top,
        }
    }

    /// Whether it was made from this repository.
    pub fn is_from(&self, origin: &Origin) -> bool {
        self.source.common == origin.source.common
    }

    /// Whether it was made, and is still there.
    pub fn exists(&self) -> bool {
        self.path.is_dir() && (!self.private || self.ledger_folder().join(LEDGER).exists())
    }

    pub(crate) fn ledger_folder(&self) -> PathBuf {
        ledger_folder(&self.path)
    }

    /// Where the user's repository keeps the `HEAD` and the index of a linked worktree.
    pub(crate) fn entry(&self) -> PathBuf {
        self.source.common.join(WORKTREES).join(self.path.file_name().unwrap_or_default())
    }

    /// Makes the repository and checks out its files. A failure leaves nothing.
    pub fn create(&self, origin: &Origin, recipe: &Recipe) -> Result<Workspace, Problem> {
        let failed = |cause: io::Error| match cause.downcast::<Problem>() {
            Ok(problem) => problem,
            Err(cause) => {
                let detail = format!("cannot make the worktree for {}: {cause}", self.branch);
                Problem::new(Reason::StagingFailed, detail)
            }
        };
        let hold = Hold::take(&self.ledger_folder(), Duration::ZERO).map_err(failed)?;
        if self.exists() {
            return Err(failed(io::ErrorKind::AlreadyExists.into()));
        }
        // What lies there without a ledger is the half that a killed process left.
        remove_tree(&self.path).map_err(failed)?;
        DirBuilder::new().mode(0o700).recursive(true).create(&self.path).map_err(failed)?;
        let checkout = Checkout::new(self.path.clone(), self.ledger_folder(), hold);
        let made = crate::make::make(self, origin, recipe, &checkout)
            .and_then(|ledger| ledger.save(&checkout.side).map(|()| ledger));
        match made {
            Ok(ledger) => Ok(Workspace { repository: self.clone(), checkout, ledger }),
            Err(cause) => {
                let _ = remove_both(&self.path);
                Err(failed(cause))
            }
        }
    }

    /// Takes over the repository that a killed process left, once that one's git has ended.
    pub fn recover(&self) -> io::Result<Workspace> {
        self.open(LONGEST_STRAGGLER)
    }

    /// Takes over a repository that was kept, for more work on top of what it holds.
    pub fn reopen(&self) -> io::Result<Workspace> {
        let mut workspace = self.open(Duration::from_millis(500))?;
        workspace.begin_again()?;
        Ok(workspace)
    }

    fn open(&self, patience: Duration) -> io::Result<Workspace> {
        if !self.exists() {
            return Err(io::Error::other(format!("{} is gone", self.path.display())));
        }
        let hold = Hold::take(&self.ledger_folder(), patience)?;
        let checkout = Checkout::new(self.path.clone(), self.ledger_folder(), hold);
        let ledger = if checkout.side.join(LEDGER).exists() {
            Ledger::read(&checkout.side)?
        } else {
            crate::make::adopt(self, &checkout)?
        };
        // A git that was killed leaves its lock.
        remove_tree(&checkout.index.with_extension("lock"))?;
        Ok(Workspace { repository: self.clone(), checkout, ledger })
    }

    /// What its files differ by from its start, now. A worker may be at work in it.
    pub fn diff_now(&self) -> io::Result<Diff> {
        let ledger = Ledger::read(&self.ledger_folder())?;
        let scratch = tempfile::tempdir()?;
        let checkout = Checkout::watching(self.path.clone(), self.ledger_folder(), scratch.path())?;
        let workspace = Workspace { repository: self.clone(), checkout, ledger };
        let snapshot = workspace.take_snapshot()?;
        patch(workspace.checkout.git()?, &workspace.ledger.start, &snapshot.tree, u64::MAX)
    }

    /// What two commits in the user's repository differ by.
    pub fn diff_between(&self, old: &str, new: &str) -> io::Result<Diff> {
        patch(Git::inside(&self.source.common)?, old, new, u64::MAX)
    }

    /// Whether it is there, and [finished](Workspace::is_finished). In doubt it is.
    pub fn holds_finished_work(&self) -> bool {
        self.exists()
            && !self.is_taken_over()
            && self.recover().and_then(|open| open.is_finished()).unwrap_or(true)
    }

    fn is_taken_over(&self) -> bool {
        Ledger::read(&self.ledger_folder()).is_ok_and(|ledger| ledger.owner != self.run)
    }

    /// Removes the repository, unless a later run has it, with all that it holds. `keep_branch` concerns only a worktree of
    /// version 0.1.0, whose branch was made before its work.
    pub fn remove(&self, keep_branch: bool) -> io::Result<()> {
        if self.is_taken_over() || (!self.path.exists() && !self.ledger_folder().exists()) {
            return Ok(());
        }
        let _hold = Hold::take(&self.ledger_folder(), LONGEST_STRAGGLER)?;
        if !self.private {
            remove_tree(&self.entry())?;
            if let Some(tip) = self.source.tip(&self.branch)?.filter(|_| !keep_branch) {
                self.source.move_branch(&self.branch, None, &tip)?;
            }
        }
        remove_both(&self.path)
    }
}

fn ledger_folder(worktree: &Path) -> PathBuf {
    let state = worktree.ancestors().nth(2).unwrap_or(worktree);
    state.join(LEDGERS).join(worktree.file_name().unwrap_or_default())
}

fn remove_both(worktree: &Path) -> io::Result<()> {
    let ledger = ledger_folder(worktree);
    // First, so that half a repository is never taken for a whole one.
    remove_tree(&ledger.join(LEDGER))?;
    remove_tree(worktree)?;
    remove_tree(&ledger)
}

/// The sole right to a job's repository. It is a lock on the ledger's folder, because runs lock
/// their workspace to stage files in it.
#[derive(Debug)]
pub(crate) struct Hold(pub(crate) File);

impl Hold {
    fn take(folder: &Path, patience: Duration) -> io::Result<Self> {
        DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
        let (file, deadline) = (File::open(folder)?, Instant::now() + patience);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                    return Err(io::Error::other("another run is using it; wait for that to end"));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Closing would not do: a fork that is about to start a worker holds a copy.
        let _ = self.0.unlock();
    }
}

/// The jobs' repositories in longrein's state folder, for pruning.
#[derive(Debug, Clone)]
pub struct KeptRepositories {
    folder: PathBuf,
}

impl KeptRepositories {
    /// Those in the folder `state`.
    pub fn of(state: &Path) -> Self {
        Self { folder: state.join(WORKTREES) }
    }

    /// The folder that has a subfolder for each.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether a process is using the one at `path`.
    pub fn is_live(&self, path: &Path) -> bool {
        is_held(&ledger_folder(path)) || is_held(path)
    }

    /// Removes the one at `path`. Its branch stays.
    pub fn remove(&self, path: &Path) -> io::Result<()> {
        if let Some(entry) = linked_entry(path) {
            remove_tree(&entry)?;
        }
        remove_both(path)
    }

    /// Removes the ledgers of repositories that someone has deleted.
    pub fn sweep(&self) {
        let ledgers = fs::read_dir(self.folder.with_file_name(LEDGERS)).into_iter().flatten();
        for ledger in ledgers.flatten() {
            let age =
                ledger.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
            let path = self.folder.join(ledger.file_name());
            if age > Some(LONGEST_STRAGGLER) && !path.exists() && !self.is_live(&path) {
                // One that stays is tried again by the next sweep.
                let _ = remove_tree(&ledger.path());
            }
        }
    }
}

/// The entry that the user's repository has for a linked worktree of version 0.1.0.
fn linked_entry(worktree: &Path) -> Option<PathBuf> {
    // A worker can write the pointer, so it counts only where git's own entry points back.
    let ours = worktree.canonicalize().ok()?.join(".git");
    let name = worktree.file_name().unwrap_or(OsStr::new(""));
    follow_git_pointer(&ours, "gitdir:").filter(|entry| {
        entry.ends_with(Path::new(WORKTREES).join(name))
            && follow_git_pointer(&entry.join("gitdir"), "").as_ref() == Some(&ours)
    })
}
