//! Which repository a folder belongs to, found without starting git.

use std::fs;
use std::path::Path;

use longrein_settings::{GitFolders, repository_root};

/// The git folder that all worktrees of the repository around `folder` share.
pub(crate) fn key(folder: &Path) -> Option<String> {
    let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let git = GitFolders::at(repository_root(&folder)?);
    Some(git.common.to_string_lossy().into_owned())
}
