//! What it takes to go on with a conversation in a new process of the CLI.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Event, Problem, Reason, Usage};

/// Where a CLI stores the conversation of one launch. The files are kept with the run's record,
/// and put back before a launch that has [`HostFacts::resume`](crate::HostFacts::resume).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConversationFiles {
    /// The folder that holds them. No link below it is followed.
    pub root: PathBuf,
    /// Their paths below `root`, written as [witnesses](crate::LaunchPlan::witnesses) are. The
    /// first is the log that a [`Meter`] reads.
    pub patterns: Vec<String>,
    /// The conversation's id, if the launch chose it. Otherwise the stream must name it.
    pub id: Option<String>,
    /// The CLI's own copy is removed once it is kept, so that it does not pass for the user's.
    pub removed: bool,
}

impl ConversationFiles {
    /// The files below `root` that match one of `patterns`.
    pub fn new<T: Into<String>>(
        root: impl Into<PathBuf>,
        patterns: impl IntoIterator<Item = T>,
    ) -> Self {
        let patterns = patterns.into_iter().map(Into::into).collect();
        Self { root: root.into(), patterns, id: None, removed: false }
    }

    /// The same files, of the conversation that the launch names `id`.
    #[must_use]
    pub fn named(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }
}

/// The conversation that a turn continues.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Resumed {
    /// The CLI's id for it. A turn that reports another has started afresh, and fails.
    pub id: String,
    /// The folder that the turn must work in.
    pub workspace: PathBuf,
    /// The tokens of its earlier turns, for a CLI that reports the conversation's total.
    pub tokens: u64,
    /// Their cost, likewise.
    pub cost: Option<crate::Dollars>,
}

impl Resumed {
    /// The conversation `id`, whose earlier turns used `earlier`.
    pub fn new(id: impl Into<String>, workspace: impl Into<PathBuf>, earlier: Usage) -> Self {
        let cost = earlier.cost_usd.and_then(|cost| cost.try_into().ok());
        Self { id: id.into(), workspace: workspace.into(), tokens: earlier.tokens(), cost }
    }

    /// The fault, if the CLI says that it works in another folder than the workspace.
    pub fn check_folder(&self, folder: &Path) -> Option<Event> {
        let detail = || {
            let (folder, workspace) = (folder.display(), self.workspace.display());
            format!("the CLI continued the conversation in {folder}, not in {workspace}")
        };
        (folder != self.workspace).then(|| Event::fault(Reason::NotContinued, detail()))
    }

    pub(crate) fn check_id(&self, id: &str) -> Result<(), Problem> {
        if id == self.id {
            return Ok(());
        }
        let detail = format!(
            "the CLI started the new conversation {id} in place of continuing {}; start a new run",
            self.id
        );
        Err(Problem::new(Reason::NotContinued, detail))
    }
}

/// Counts tokens in the conversation's log while it grows, for a CLI whose stream does not.
///
/// It is given only the lines that the current turn wrote.
pub trait Meter: Send {
    /// Reads one line, and returns what the turn has used so far.
    fn line(&mut self, line: &str) -> Usage;
}
