//! Where git keeps a checkout's state. Read from its pointer files: starting git would cost
//! milliseconds and obey the repository's own configuration.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::read_file;

const MAX_POINTER_BYTES: u64 = 8 << 10;

/// A checkout's git folders. Those that exist are named without links.
#[derive(Debug)]
pub struct GitFolders {
    /// The top folder of the checkout.
    pub top: PathBuf,
    /// The folder with this checkout's `HEAD` and index.
    pub own: PathBuf,
    /// The folder with the objects, hooks and config. Linked worktrees share it.
    pub common: PathBuf,
}

impl GitFolders {
    /// The nearest checkout at or above `folder`, which is free of links.
    pub fn holding(folder: &Path) -> Option<Self> {
        folder.ancestors().map(Self::at).find(|found| found.own.join("HEAD").exists())
    }

    /// Those of the checkout at `top`, whether or not they exist.
    pub fn at(top: &Path) -> Self {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let entry = top.join(".git");
        // In a linked worktree or a submodule, `.git` is a file that names the real folder.
        let own = real(named_by(&entry, "gitdir:").unwrap_or(entry));
        let common = named_by(&own.join("commondir"), "").map_or_else(|| own.clone(), real);
        Self { top: top.to_owned(), own, common }
    }
}

/// What exists at the path that one of git's pointer files names after `prefix`.
pub fn follow_git_pointer(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    named_by(pointer, prefix)?.canonicalize().ok()
}

fn named_by(pointer: &Path, prefix: &str) -> Option<PathBuf> {
    let text = read_file(pointer, MAX_POINTER_BYTES).ok()??;
    let named = text.strip_prefix(prefix.as_bytes())?.trim_ascii();
    Some(pointer.parent()?.join(OsStr::from_bytes(named)))
}
