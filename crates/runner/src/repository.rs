//! Where git keeps a workspace's state. Read from its pointer files: starting git would cost
//! milliseconds and obey the repository's own configuration.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The checkout that holds a folder. Every path is free of links.
pub(crate) struct Repository {
    /// The top folder of the checkout.
    pub(crate) top: PathBuf,
    /// The folder with this checkout's `HEAD` and index.
    pub(crate) own: PathBuf,
    /// The folder with the objects, hooks and config. Linked worktrees share it.
    pub(crate) common: PathBuf,
}

impl Repository {
    /// The nearest checkout at or above `folder`, which is free of links.
    pub(crate) fn holding(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    fn at(top: &Path) -> Option<Self> {
        let entry = top.join(".git");
        let own = follow(&entry, "gitdir:").or_else(|| entry.canonicalize().ok())?;
        let common = follow(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        own.join("HEAD").exists().then(|| Self { top: top.to_owned(), own, common })
    }
}

/// The path that a pointer file names after `prefix`.
pub(crate) fn follow(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    pointer.metadata().ok().filter(|found| found.is_file() && found.len() < 8192)?;
    let text = fs::read(pointer).ok()?;
    let named = text.strip_prefix(prefix.as_bytes())?.trim_ascii();
    pointer.parent()?.join(OsStr::from_bytes(named)).canonicalize().ok()
}
