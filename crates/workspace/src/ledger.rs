//! What is known of a job's files. It is stored after each step, so a later process can go on.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use longrein_core::{InvocationId, OwnRepository};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
pub(crate) const LEDGER: &str = "ledger.json";

/// Every name starts at the top of the job's files. That of a folder stands for all it holds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    version: u32,
    /// The run that has the repository. One that continues another takes it over.
    pub(crate) owner: Option<InvocationId>,
    /// The commit whose files the worker first saw.
    pub(crate) start: String,
    /// The files that a merge left with conflicts in `start`, for the worker to resolve.
    pub(crate) conflicts: Vec<OsString>,
    /// The sides of that merge, which become the parents of the work in place of `start`.
    pub(crate) sides: Vec<String>,
    /// The tip from which the job's branch may be moved.
    pub(crate) previous: Option<String>,
    pub(crate) partial: bool,
    pub(crate) boundary: OwnRepository,
    pub(crate) submodules: Vec<Submodule>,

    pub(crate) is_set_up: bool,
    /// What was copied in, or made by the set-up.
    pub(crate) provided: Vec<OsString>,
    /// When the last of that was written.
    pub(crate) provided_by: Option<SystemTime>,
    /// The folders of dependencies that the set-up made.
    pub(crate) installed: Vec<OsString>,
    /// The set-up had to make them again for the last checks.
    pub(crate) reinstalled: bool,
    /// The tracked files that the set-up changed, each with its new mode and object.
    pub(crate) set_up_edits: Vec<(OsString, String)>,
    /// What git ignored before the worker came.
    pub(crate) ignored: Vec<OsString>,
    /// What longrein has put there for the CLI.
    pub(crate) staged: Vec<OsString>,
    pub(crate) made_by_checks: Vec<OsString>,

    /// A worker has come to the end of a turn.
    pub(crate) finished: bool,
    /// The work as the checks saw it.
    pub(crate) snapshot: Option<Snapshot>,
    /// What is out of the checks' sight just now.
    pub(crate) aside: Vec<OsString>,
    pub(crate) commit: Option<String>,
    pub(crate) notes: Vec<String>,
}

/// The work at one moment.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Snapshot {
    /// The job's `HEAD`, which the worker may have moved with commits of its own.
    pub(crate) head: String,
    pub(crate) tree: String,
    /// The tree differs from that of the start.
    pub(crate) changed: bool,
    /// New files that are not in the tree, because they look like secrets.
    pub(crate) secrets: Vec<OsString>,
    /// Provided files that the worker has changed, which are not in the tree either.
    pub(crate) overwritten: Vec<OsString>,
    /// Submodules that the worker checked out by itself. What they hold is not in the tree.
    pub(crate) foreign: Vec<OsString>,
    /// Why the tree would not hold the work.
    pub(crate) obstacle: Option<String>,
    /// The checks have changed tracked files, and the tree holds that.
    pub(crate) amended: bool,
}

/// A submodule that was made from the user's copy.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Submodule {
    pub(crate) name: OsString,
    /// The git folder of that copy.
    pub(crate) common: PathBuf,
    /// Its files that differed from its commit before the worker came.
    pub(crate) dirty: Vec<OsString>,
}

impl Ledger {
    pub(crate) fn starting_at(start: String) -> Self {
        Self { version: VERSION, start, ..Self::default() }
    }

    pub(crate) fn read(folder: &Path) -> io::Result<Self> {
        let ledger = longrein_settings::read_versioned(&folder.join(LEDGER), VERSION)?;
        ledger.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    pub(crate) fn save(&self, folder: &Path) -> io::Result<()> {
        let draft = folder.join("draft");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, folder.join(LEDGER))
    }

    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The files that are not the worker's.
    pub(crate) fn left_out(&self) -> impl Iterator<Item = &OsString> {
        self.provided.iter().chain(&self.staged).chain(&self.made_by_checks)
    }
}
