//! Where a run's work is, once the run has ended.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What became of a run's worktree.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Work {
    /// The commit that the run started from.
    pub base: String,
    /// The branch, unless it was removed for holding nothing.
    pub branch: Option<String>,
    /// The commit with the run's work. Only a run that succeeded and changed something has one.
    pub commit: Option<String>,
    /// The worktree, if it was kept.
    pub path: Option<PathBuf>,
    /// What changed, as a patch.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// Whether `diff` is only the first 256 KiB of it.
    pub diff_truncated: bool,
}

impl std::fmt::Display for Work {
    /// Where the work is, in a few words.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let committed = self.commit.as_ref().zip(self.branch.as_ref());
        let committed = committed.map(|(commit, branch)| format!("{commit:.10} on {branch}"));
        match (committed, self.path.as_deref().map(Path::display)) {
            (Some(committed), Some(path)) => write!(f, "{committed}, kept in {path}"),
            (Some(committed), None) => f.write_str(&committed),
            (None, Some(path)) => write!(f, "uncommitted, kept in {path}"),
            (None, None) if self.diff.is_empty() => f.write_str("no changes"),
            (None, None) => f.write_str("discarded"),
        }
    }
}
