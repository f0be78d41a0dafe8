//! A git worktree and a branch for one run, so that the user's checkout is never touched.

mod commit;
mod git;
mod repository;
mod single;
mod work;

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use longrein_core::{Event, InvocationId, Problem, Provider, Reason, Request, Status, Verdict};
use longrein_dispatch::{Dispatcher, Places};
use serde::{Deserialize, Serialize};

use self::git::Git;
pub(crate) use self::repository::Repository;
use self::repository::Turn;
pub use self::single::run_in_worktree;
pub use self::work::Work;
use crate::prune::{is_held, remove_tree};

/// The start of every branch's name.
pub(crate) const BRANCHES: &str = "longrein";
/// Beside a worktree's entry in the repository: the index as it was at checkout.
const OWN_INDEX: &str = "longrein-index";

/// Names a worktree, which need not exist. Stored first, it lets a later process clean up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Worktree {
    repository: Repository,
    path: PathBuf,
    branch: String,
}

impl Worktree {
    pub(crate) fn new(
        repository: Repository,
        places: &Places,
        run: &InvocationId,
        branch: String,
    ) -> Self {
        Self { repository, path: worktrees_folder(places).join(run.as_str()), branch }
    }

    /// Makes the worktree and runs the request in it. While the file is held, pruning keeps away.
    pub(crate) async fn run(
        &self,
        dispatcher: &Dispatcher,
        provider: &dyn Provider,
        request: &Request,
        observe: impl FnMut(&Event) + Send,
        interrupt: impl Future<Output = ()> + Send,
    ) -> (Verdict, Option<File>) {
        match self.create().await {
            Ok(held) => {
                let mut request = request.clone();
                request.workspace = self.path.join(&self.repository.prefix);
                (dispatcher.run_with(provider, request, observe, interrupt).await, Some(held))
            }
            Err(cause) => {
                let detail = format!("cannot make the worktree for {}: {cause}", self.branch);
                let problem = Problem::new(Reason::StagingFailed, detail);
                (Verdict::refused(provider.profile().id, problem), None)
            }
        }
    }

    async fn create(&self) -> io::Result<File> {
        let Repository { base, .. } = &self.repository;
        let turn = self.repository.lock().await?;
        // From here on the folder says that the branch is ours to remove, so it must be.
        if self.repository.tip(&self.branch).await?.is_some() || self.path.exists() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        DirBuilder::new().mode(0o700).recursive(true).create(&self.path)?;
        let held = self.hold()?;
        let git = self.repository.references(&turn).await?;
        let add = git.args(["worktree", "add", "--no-checkout", "-b", &self.branch]);
        add.args([&self.path]).bytes(&[base]).await?;
        drop(turn);

        self.make_git_folder()?;
        self.git()?.bytes(&["read-tree", "--reset", "-u", base]).await?;
        self.share_index()?;
        Ok(held)
    }

    fn hold(&self) -> io::Result<File> {
        let folder = File::open(&self.path)?;
        folder.lock_shared().map(|()| folder)
    }

    /// Waits, for a minute at most, for a git that a killed process left working here.
    pub(crate) async fn wait_until_idle(&self) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while is_held(&self.path) && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Commits the work of a run that succeeded, or fails the run. Removes nothing: once the
    /// result is safe, [`tidy`](Self::tidy) does.
    pub(crate) async fn settle(
        &self,
        dispatcher: &Dispatcher,
        provider: &dyn Provider,
        request: &Request,
        verdict: &mut Verdict,
        subject: &str,
        keep: bool,
    ) -> Work {
        let mut work = Work { base: self.repository.base.clone(), ..Work::default() };
        if verdict.status() == Status::Refused {
            return work;
        }
        let mask = |text: &str| dispatcher.mask(provider, request, text);
        let must_keep = async {
            let changes = self.changes().await?;
            (work.diff, work.diff_truncated) = (mask(&changes.diff), changes.diff_truncated);
            if verdict.status() != Status::Succeeded {
                return Ok(true);
            }
            let (by, run) =
                (&verdict.provider, self.path.file_name().unwrap_or_default().display());
            let message = format!("{subject}\n\nWorker: {by} {}\nRun: {run}\n", request.model);
            work.commit = self.commit(&changes, &mask(&message)).await?;
            let left_out = changes.submodules.iter();
            verdict
                .notes
                .extend(left_out.map(|name| format!("the commit leaves out the submodule {name}")));
            // Then the ignored files are all that the worker made.
            let only_ignored = work.commit.is_none() && self.has_ignored_files().await?;
            let keep = keep || only_ignored || !changes.submodules.is_empty();
            if keep {
                self.share_index()?;
            }
            io::Result::Ok(keep)
        };
        let keep = must_keep.await.unwrap_or_else(|cause| {
            let path = self.path.display();
            let detail = format!("the work cannot be committed: {cause}; it is in {path}");
            let problem = Problem::new(Reason::RecordFailed, mask(&detail));
            let record = verdict.run_id.as_ref().map(|id| dispatcher.record(id));
            let unwritten =
                record.and_then(|record| record.and_then(|mut it| it.fail(problem.clone())).err());
            [problem].into_iter().chain(unwritten).for_each(|problem| verdict.fail(problem));
            true
        });
        // One that stays is removed with the worktree.
        let _ = fs::remove_dir_all(self.git_folder());
        work.path = keep.then(|| self.path.clone());
        work.branch = (keep || work.commit.is_some()).then(|| self.branch.clone());
        work
    }

    /// Removes the worktree and the branch, as far as `work` does not name them.
    pub(crate) async fn tidy(&self, work: &Work) -> io::Result<()> {
        if work.path.is_some() || !self.path.exists() {
            return Ok(());
        }
        let turn = self.repository.lock().await?;
        remove_tree(&self.entry())?;
        if work.branch.is_none() {
            self.update_branch(&turn, &[]).await?;
        }
        drop(turn);
        let path = self.path.clone();
        tokio::task::spawn_blocking(move || remove_tree(&path)).await?
    }

    /// Moves the branch, given its new and its old tip; given neither, deletes it.
    async fn update_branch(&self, turn: &Turn, tips: &[&str]) -> io::Result<()> {
        let name = format!("refs/heads/{}", self.branch);
        // Nobody else writes this branch now, so a lock on it is a killed git's.
        let _ = fs::remove_file(self.repository.common.join(format!("{name}.lock")));
        // A worker may have made the branch a link to one of the user's.
        let git = self.repository.references(turn).await?.args(["update-ref", "--no-deref"]);
        git.args(tips.is_empty().then_some("-d")).args([name]).bytes(tips).await.map(drop)
    }

    /// Where the repository keeps this worktree's `HEAD` and index. The worktree's own `.git`
    /// says so too, but a worker can write that.
    fn entry(&self) -> PathBuf {
        self.repository.common.join("worktrees").join(self.path.file_name().unwrap_or_default())
    }

    fn git_folder(&self) -> PathBuf {
        self.entry().join("longrein-git")
    }

    /// Made anew for each use, so that it holds nothing of a worker's.
    fn make_git_folder(&self) -> io::Result<()> {
        let folder = self.git_folder();
        remove_tree(&folder)?;
        // A git that was killed leaves its lock.
        let _ = fs::remove_file(self.entry().join(OWN_INDEX).with_extension("lock"));
        fs::create_dir(&folder)?;
        fs::create_dir(folder.join("refs"))?;
        fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")?;
        if self.repository.base.len() == 64 {
            let config =
                "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
            fs::write(folder.join("config"), config)?;
        }
        // Patterns of files to ignore, and attributes: these can name a filter, but not define one.
        std::os::unix::fs::symlink(self.repository.common.join("info"), folder.join("info"))
    }

    fn git(&self) -> io::Result<Git> {
        Ok(Git::inside(&self.git_folder(), &self.repository.settings)?
            .on_files(&self.path)
            .holding(self.hold()?)
            .env("GIT_OBJECT_DIRECTORY", self.repository.common.join("objects"))
            .env("GIT_INDEX_FILE", self.entry().join(OWN_INDEX)))
    }

    /// Gives the worktree a copy of our index, so that `git status` there is right.
    fn share_index(&self) -> io::Result<()> {
        let (ours, theirs) = (self.entry().join(OWN_INDEX), self.entry().join("index"));
        let _ = fs::remove_file(&theirs);
        fs::copy(&ours, &theirs)?;
        // Git tells by this time which files may have changed unseen.
        File::open(theirs)?.set_modified(ours.metadata()?.modified()?)
    }
}

pub(crate) fn worktrees_folder(places: &Places) -> PathBuf {
    places.state().join("worktrees")
}
