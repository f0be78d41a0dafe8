//! Empty files and folders that a CLI's sandbox creates in the user's repository, and leaves there
//! when it is killed. One of them can be a lock that stops git.
//!
//! A run notes those that are missing at its start, or that another run has noted. Removing one
//! undoes its mount in every sandbox, so the last run that has noted it does that.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use longrein_settings::GitFolders;
use serde::{Deserialize, Serialize};

/// A line of a journal.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Planted {
    planted: BTreeSet<PathBuf>,
}

impl Planted {
    /// Where `names` would be planted for `workspace`, as far as they are not the user's own.
    pub(super) fn expect(names: &[&str], workspace: &Path, noted: &Self) -> Self {
        let workspace = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
        let repository = GitFolders::holding(&workspace);
        let mut paths = Vec::new();
        for name in names {
            match (name.strip_prefix(".git/"), &repository) {
                (Some(inner), Some(git)) => {
                    paths.extend([git.own.join(inner), git.common.join(inner)])
                }
                (Some(_), None) => {}
                (None, _) => {
                    let main = repository.as_ref().filter(|git| git.common.ends_with(".git"));
                    let tops = repository.iter().map(|git| git.top.as_path());
                    let tops = tops.chain(main.and_then(|git| git.common.parent()));
                    paths.extend(tops.chain([&*workspace]).map(|top| top.join(name)));
                }
            }
        }
        paths.retain(|path| path.to_str().is_some());
        paths.retain(|path| path.symlink_metadata().is_err() || noted.planted.contains(path));
        Self { planted: paths.into_iter().collect() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.planted.is_empty()
    }

    pub(super) fn add_from(&mut self, journal: &str) {
        let lines = journal.lines().filter_map(|line| serde_json::from_str::<Self>(line).ok());
        self.planted.extend(lines.flat_map(|line| line.planted));
    }

    /// Those that are there, and not noted in `in_use`.
    pub(super) fn left<'a>(&'a self, in_use: &'a Self) -> impl Iterator<Item = &'a PathBuf> {
        // Backwards, so that a folder comes after what it holds.
        let paths = self.planted.iter().rev();
        paths.filter(|path| !in_use.planted.contains(*path) && is_placeholder(path))
    }

    /// A worker may have written the journal, but nothing that holds any data is ever removed.
    pub(super) fn remove(&self, in_use: &Self) {
        for path in self.left(in_use) {
            let _ = fs::remove_dir(path).or_else(|_| fs::remove_file(path));
        }
    }
}

/// A file that a person or a worker made is writable, and so is a lock that git holds.
fn is_placeholder(path: &Path) -> bool {
    let Ok(found) = path.symlink_metadata() else { return false };
    if found.is_dir() {
        return fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    }
    let means_nothing_empty =
        path.ends_with("config.worktree") || path.ends_with("info/alternates");
    found.is_file() && found.len() == 0 && (found.mode() & 0o222 == 0 || means_nothing_empty)
}
