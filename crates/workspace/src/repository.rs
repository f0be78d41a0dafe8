//! The name of a job's repository, as it is stored.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use longrein_core::InvocationId;
use serde::{Deserialize, Serialize};

use crate::Origin;
use crate::ledger::LEDGER;
use crate::origin::Source;

pub(crate) const WORKTREES: &str = "worktrees";
pub(crate) const LEDGERS: &str = "ledgers";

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
}

pub(crate) fn ledger_folder(worktree: &Path) -> PathBuf {
    let state = worktree.ancestors().nth(2).unwrap_or(worktree);
    state.join(LEDGERS).join(worktree.file_name().unwrap_or_default())
}
