//! The user's repository: what is read from it before workers run, and its references.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_core::Problem;
use serde::{Deserialize, Serialize};

use super::BRANCHES;
use super::git::Git;

/// The settings that shape a checkout or a commit and name no program.
const HARMLESS: [&str; 10] = [
    "user.name",
    "user.email",
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.sharedrepository",
    "core.symlinks",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Repository {
    /// The git folder that all worktrees share.
    pub(super) common: PathBuf,
    /// The way from the top of the checkout to the workspace.
    pub(super) prefix: String,
    /// The commit that was checked out.
    pub(super) base: String,
    /// Each as `key=value`.
    pub(super) settings: Vec<String>,
    /// The names of the user's content filters, such as `lfs`.
    pub(super) filters: Vec<String>,
}

impl Repository {
    pub(crate) async fn around(workspace: &Path) -> Result<Self, Problem> {
        let refuse = |why: &dyn std::fmt::Display, fix: &str| {
            let folder = workspace.display();
            Problem::bad_request(format!("no worktree can be made for {folder} ({why}); {fix}"))
        };
        let ask = async |args: &[&str]| Git::trusting(workspace)?.text(args).await;
        let no_checkout = |cause| refuse(&cause, "point --cwd at a git checkout");
        let common = ask(&["rev-parse", "--git-common-dir"]).await;
        let common =
            common.and_then(|at| workspace.join(at).canonicalize()).map_err(no_checkout)?;
        let prefix = ask(&["rev-parse", "--show-prefix"]).await.map_err(no_checkout)?;
        let base = ask(&["rev-parse", "--verify", "HEAD^{commit}"]).await;
        let base = base.map_err(|_| refuse(&"the repository has no commit", "make one"))?;
        let folder = ask(&["rev-parse", "--verify", &format!("{base}:{prefix}")]).await;
        folder.map_err(|_| refuse(&"the folder is not in the last commit", "commit it"))?;

        let mut settings =
            vec!["user.name=longrein".into(), "user.email=longrein@localhost".into()];
        let mut filters = Vec::new();
        let config = ask(&["config", "--list", "-z"]).await.map_err(no_checkout)?;
        for entry in config.split('\0') {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if HARMLESS.contains(&key) && !value.is_empty() {
                settings.push(format!("{key}={value}"));
            }
            let filter = key.strip_prefix("filter.").and_then(|rest| rest.rsplit_once('.'));
            filters.extend(filter.map(|(name, _)| name.to_owned()));
        }
        filters.dedup();
        let repository = Self { common, prefix, base, settings, filters };
        if repository.tip(BRANCHES).await.map_err(no_checkout)?.is_some() {
            let why = format!("git allows no branch {BRANCHES}/… beside the branch {BRANCHES}");
            return Err(refuse(&why, "rename that branch"));
        }
        Ok(repository)
    }

    /// The commit at the tip of a branch, if there is such a branch.
    pub(crate) async fn tip(&self, branch: &str) -> io::Result<Option<String>> {
        let git =
            Git::inside(&self.common, &[])?.input(format!("refs/heads/{branch}^{{commit}}\n"));
        let found = git.text(&["cat-file", "--batch-check=%(objectname)"]).await?;
        Ok(Some(found).filter(|found| !found.contains(' ')))
    }

    /// Git for changing references. Newer versions also take hooks from the configuration.
    pub(super) async fn references(&self, turn: &Turn) -> io::Result<Git> {
        let listing = Git::inside(&self.common, &[])?;
        let keys = listing.text(&["config", "--list", "--name-only", "-z"]).await?;
        let hooks = keys.split('\0').filter(|key| key.starts_with("hook."));
        let mut git = Git::inside(&self.common, &self.settings)?.env("LONGREIN_OFF", "false");
        for hook in hooks.filter_map(|key| key.strip_suffix(".command")) {
            git = git.args([format!("--config-env={hook}.enabled=LONGREIN_OFF")]);
        }
        Ok(git.holding(turn.file.try_clone()?))
    }

    /// Git does not guard its list of worktrees: an `add` fails on one that is half made or half
    /// removed. This keeps out other jobs and other processes of ours.
    pub(super) async fn lock(&self) -> io::Result<Turn> {
        static IN_THIS_PROCESS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let queue = IN_THIS_PROCESS.lock().await;
        let path = self.common.join("longrein-worktrees");
        let file = File::options().create(true).read(true).append(true).open(path)?;
        loop {
            match file.try_lock() {
                Err(std::fs::TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(1..20))).await;
                }
                locked => return locked.map(|()| Turn { file, _queue: queue }).map_err(Into::into),
            }
        }
    }
}

pub(super) struct Turn {
    file: File,
    _queue: tokio::sync::MutexGuard<'static, ()>,
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing would not do: a fork that is about to start a worker holds a copy.
        let _ = self.file.unlock();
    }
}
