//! Carries a conversation from one process of the CLI to the next.
//!
//! The CLI's own files are copied into the run's record while they grow, masked, and put back
//! before a repair or a follow-up. So they outlive the scratch folder, and a KILL of longrein.

mod earlier;
mod follower;
mod saved;

pub(crate) use earlier::EarlierLines;
pub(crate) use follower::Follower;
pub(crate) use saved::Saved;

use std::path::{Path, PathBuf};

/// The files that match `pattern` below `root`, and that no link leads to: the worker can write
/// there, and must not get a file that it cannot read carried into its next turn.
fn files_below(root: &Path, pattern: &str, id: &str) -> Vec<PathBuf> {
    let Ok(real_root) = root.canonicalize() else { return Vec::new() };
    let mut files = longrein_runner::witness_files(&root.join(pattern.replace("{session}", id)));
    files.retain(|file| {
        let expected = file.strip_prefix(root).map(|relative| real_root.join(relative));
        file.canonicalize().is_ok_and(|real| Ok(real) == expected)
    });
    files
}
