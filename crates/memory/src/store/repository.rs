//! Which repository a folder belongs to, found without starting git.

use std::fs;
use std::path::Path;

use longrein_settings::repository_root;

/// The git folder that all worktrees of the repository around `folder` share.
pub(crate) fn key(folder: &Path) -> Option<String> {
    let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned());
    let root = repository_root(&folder)?;
    let mut git = root.join(".git");
    // In a linked worktree or a submodule, `.git` is a file that names the real folder.
    if let Some(named) = pointer(&git).as_deref().and_then(|text| text.strip_prefix("gitdir:")) {
        git = root.join(named.trim());
    }
    if let Some(common) = pointer(&git.join("commondir")) {
        git = git.join(common.trim());
    }
    Some(fs::canonicalize(&git).unwrap_or(git).to_string_lossy().into_owned())
}

fn pointer(path: &Path) -> Option<String> {
    // Opening a named pipe would wait for ever.
    path.is_file().then(|| fs::read_to_string(path).ok())?
}
