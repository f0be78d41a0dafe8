//! Finds the files that a run really changed, committed or not.
//!
//! It never starts git: the worker may have written the repository's configuration, which can
//! name programs for git to run, and this code is outside every sandbox.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const MAX_FILES: usize = 200_000;

/// How much is read beforehand, so that a file rewritten with the same bytes is not listed.
/// Past it, any write counts as a change.
const HASH_BUDGET: u64 = 64 << 20;
const MAX_HASHED_FILE: u64 = 1 << 20;

/// The files of a git workspace that git does not ignore.
pub(crate) struct Snapshot {
    workspace: PathBuf,
    skipped: Vec<PathBuf>,
    files: BTreeMap<PathBuf, (Stamp, Option<u64>)>,
}

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    changed: (i64, i64),
    bytes: u64,
    mode: u32,
}

impl Stamp {
    fn of(file: &Metadata) -> Self {
        let changed = (file.ctime(), file.ctime_nsec());
        Self { inode: file.ino(), changed, bytes: file.len(), mode: file.mode() }
    }
}

impl Snapshot {
    /// `None` past the limit on files. `skipped` are longrein's own.
    pub(crate) fn take(workspace: PathBuf, skipped: Vec<PathBuf>, writes: bool) -> Option<Self> {
        let mut snapshot = Self { workspace, skipped, files: BTreeMap::new() };
        let mut budget = if writes { HASH_BUDGET } else { 0 };
        for path in snapshot.walk()? {
            let Ok(file) = path.symlink_metadata() else { continue };
            let affordable = writes && file.len() <= budget.min(MAX_HASHED_FILE);
            budget -= if affordable { file.len() } else { 0 };
            let contents = affordable.then(|| hash(&path, &file)).flatten();
            snapshot.files.insert(path, (Stamp::of(&file), contents));
        }
        Some(snapshot)
    }

    /// The files that were added, removed or changed since, relative to the workspace.
    pub(crate) fn changes(&self) -> Option<Vec<String>> {
        let mut changed = self.walk()?;
        changed.retain(|path| !self.files.contains_key(path));
        for (path, (stamp, contents)) in &self.files {
            let same = path.symlink_metadata().is_ok_and(|file| {
                let alike = (file.len(), file.mode()) == (stamp.bytes, stamp.mode);
                match contents {
                    // Even with the same stamp: the clock of a file system ticks slowly.
                    Some(_) => alike && hash(&path, &file) == *contents,
                    None => Stamp::of(&file) == *stamp,
                }
            });
            changed.extend((!same).then(|| path.clone()));
        }
        changed.sort();
        let relative = changed.iter().filter_map(|path| path.strip_prefix(&self.workspace).ok());
        Some(relative.map(|path| path.display().to_string()).collect())
    }

    /// Whether the file at this path in the workspace was there.
    pub(crate) fn contains(&self, relative: &str) -> bool {
        self.files.contains_key(&self.workspace.join(relative))
    }

    /// The whole path of each file that was there.
    pub(crate) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.keys().cloned()
    }

    /// The sandbox of another run in this workspace holds the place of settings with such files.
    fn is_planted(&self, path: &Path) -> bool {
        let mut parts = path.strip_prefix(&self.workspace).into_iter().flatten();
        parts.any(|part| part.as_encoded_bytes().starts_with(b"."))
            && path.symlink_metadata().is_ok_and(|file| file.len() == 0 && file.mode() & 0o222 == 0)
    }

    fn walk(&self) -> Option<Vec<PathBuf>> {
        let skipped = self.skipped.clone();
        let walk = ignore::WalkBuilder::new(&self.workspace)
            .hidden(false)
            .ignore(false)
            .git_global(false)
            .filter_entry(move |at| {
                at.file_name() != ".git" && !skipped.iter().any(|it| it == at.path())
            })
            .build();
        let files = walk.flatten().filter(|at| at.file_type().is_some_and(|kind| !kind.is_dir()));
        let files = files.filter(|file| !self.is_planted(file.path()));
        let files: Vec<_> = files.map(ignore::DirEntry::into_path).take(MAX_FILES + 1).collect();
        (files.len() <= MAX_FILES).then_some(files)
    }
}

fn hash(path: &Path, file: &Metadata) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    match file.is_file() {
        true => fs::read(path).ok()?.hash(&mut hasher),
        false => fs::read_link(path).ok()?.hash(&mut hasher),
    }
    Some(hasher.finish())
}
