//! The life of a job's repository: made, opened again, removed.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_core::{Problem, Reason};
use longrein_settings::follow_git_pointer;

use crate::JobRepository;
use crate::disk::{is_held, remove_tree};
use crate::git::Git;
use crate::hold::Hold;
use crate::ledger::{LEDGER, Ledger};
use crate::repository::{LEDGERS, WORKTREES, ledger_folder};
use crate::work::{Checkout, patch};
use crate::{Diff, Origin, Recipe, Workspace};

/// How long a git that a killed process left working may go on.
const LONGEST_STRAGGLER: Duration = Duration::from_secs(60);

impl JobRepository {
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

fn remove_both(worktree: &Path) -> io::Result<()> {
    let ledger = ledger_folder(worktree);
    // First, so that half a repository is never taken for a whole one.
    remove_tree(&ledger.join(LEDGER))?;
    remove_tree(worktree)?;
    remove_tree(&ledger)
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
