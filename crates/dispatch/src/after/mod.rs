//! What is checked once the worker has ended: the disk and the user's own tests.

mod changes;
mod commands;
mod excerpt;
mod index;
mod patch;
mod protected;
mod test_files;

use std::path::Path;

pub(crate) use changes::{Depth, Snapshot};
pub(crate) use commands::{Commands, Red};
pub(crate) use patch::Changes;
pub(crate) use protected::Protected;
pub(crate) use test_files::bears_on_checks;

/// Whether `path` is something that merely running tests leaves, also where git does not ignore it.
pub(crate) fn is_cache(path: &Path) -> bool {
    const CACHES: [&str; 8] = [
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".coverage",
        ".nyc_output",
        ".DS_Store",
    ];
    path.iter().any(|name| CACHES.iter().any(|cache| name == *cache))
}

/// The first twenty entries, and how many follow.
pub(crate) fn listed(entries: &[String]) -> String {
    match entries.split_at_checked(20) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => entries.join(", "),
    }
}
