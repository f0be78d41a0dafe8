//! How a repository says that it is built.

use serde::{Deserialize, Serialize};

/// The `[project]` table of a repository's `longrein.toml`, as it was before any worker started.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Project {
    /// Commands that make a job's own repository ready.
    pub setup: Vec<String>,
    /// Globs of ignored files to bring into it, from the top of the repository.
    pub copy: Vec<String>,
    /// Commands that must pass after the worker.
    pub check: Vec<String>,
    /// Globs of paths that must end as they began.
    pub protect: Vec<String>,
}
