//! Finds the files that a run really changed, committed or not.
//!
//! It never starts git: the worker may have written the repository's configuration, which can
//! name programs for git to run, and this code is outside every sandbox.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ignore::{WalkBuilder, WalkState};

use super::index::{self, Blob};
use super::patch::Contents;

const MAX_FILES: usize = 200_000;

/// How much is read beforehand, so that a file rewritten with the same bytes is not listed.
/// Past it, any write counts as a change.
const HASH_BUDGET: u64 = 64 << 20;
const MAX_HASHED_FILE: u64 = 1 << 20;

/// With more files than this, git's index says what they hold. It is wrong about a file that git
/// converts, and then any write counts as a change.
const FEW_FILES: usize = 2000;
const FILES_WORTH_A_THREAD: usize = 100;

/// How much a snapshot learns of each file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    /// Enough to see that it was written.
    Stamps,
    /// Enough to see that its contents changed.
    Hashes,
    /// Enough for a patch, with git's help.
    UnstoredTexts,
    /// Enough for a patch.
    AllTexts,
}

/// The files of a workspace that git does not ignore.
pub(crate) struct Snapshot {
    workspace: PathBuf,
    skipped: Vec<PathBuf>,
    taken: SystemTime,
    /// By their whole paths.
    files: HashMap<OsString, (Stamp, Option<Blob>)>,
    texts: HashMap<OsString, Contents>,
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

    /// Whether a write after `moment` must change it. The clock of a file system ticks slowly.
    fn is_settled_by(&self, moment: SystemTime) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 20 });
        let changed = Duration::new(seconds.max(0).unsigned_abs(), nanoseconds as u32);
        moment.duration_since(UNIX_EPOCH).is_ok_and(|moment| changed + tick < moment)
    }
}

impl Snapshot {
    /// `None` past the limit on files. `skipped` are longrein's own.
    pub(crate) fn take(workspace: PathBuf, skipped: Vec<PathBuf>, depth: Depth) -> Option<Self> {
        let (files, texts) = Default::default();
        let mut snapshot = Self { workspace, skipped, taken: SystemTime::now(), files, texts };
        let files = snapshot.walk(|path, stamp| (path.into_os_string(), (stamp, None)))?;
        snapshot.files.extend(files);
        if depth == Depth::Stamps {
            return Some(snapshot);
        }
        if depth != Depth::AllTexts {
            snapshot.ask_the_index();
        }
        snapshot.read_files(depth);
        Some(snapshot)
    }

    /// Reads what the index cannot vouch for, on every core: the worker is waiting.
    fn read_files(&mut self, depth: Depth) {
        let (mut budget, reads_all) = (HASH_BUDGET, self.files.len() <= FEW_FILES);
        let mut unread = Vec::new();
        for (path, (stamp, blob)) in &mut self.files {
            if (blob.is_none() || reads_all) && stamp.bytes <= budget.min(MAX_HASHED_FILE) {
                budget -= stamp.bytes;
                unread.push((path, &*stamp, blob));
            }
        }
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let share = unread.len().div_ceil(cores).max(FILES_WORTH_A_THREAD);
        let texts = Mutex::new(&mut self.texts);
        let read_all = |files: &mut [(&OsString, &Stamp, &mut Option<Blob>)]| {
            for (path, stamp, blob) in files {
                let Some(bytes) = read(path.as_ref(), stamp) else { continue };
                let stored = blob.replace(index::blob_of(&bytes));
                if depth >= Depth::UnstoredTexts && stored != **blob {
                    let mut texts = texts.lock().unwrap_or_else(PoisonError::into_inner);
                    texts.insert((*path).clone(), Contents::of(bytes));
                }
            }
        };
        thread::scope(|scope| {
            for files in unread.chunks_mut(share) {
                scope.spawn(|| read_all(files));
            }
        });
    }

    fn ask_the_index(&mut self) -> Option<()> {
        let top = longrein_settings::repository_root(&self.workspace)?;
        let mut path = top.join("").into_os_string().into_vec();
        let start = path.len();
        index::read(top, |entry| {
            path.truncate(start);
            path.extend_from_slice(entry.name);
            let Some((stamp, contents)) = self.files.get_mut(OsStr::from_bytes(&path)) else {
                return;
            };
            let (seconds, nanoseconds) = stamp.changed;
            let ours = [seconds as u32, nanoseconds as u32, stamp.inode as u32, stamp.bytes as u32];
            if ours == entry.stamp && stamp.bytes <= MAX_HASHED_FILE {
                *contents = Some(entry.blob);
            }
        })
    }

    /// The files that were added, removed or changed since, relative to the workspace.
    pub(crate) fn changes(&self) -> Option<Vec<String>> {
        // For each file that is there: its name in the snapshot, and its path if it differs.
        let found = self.walk(|path, now| match self.files.get_key_value(path.as_os_str()) {
            Some((known, _)) if self.is_same(&path, &now) => (Some(known), None),
            known => (known.map(|(known, _)| known), Some(path)),
        })?;
        let (known, changed): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let mut changed: Vec<_> = changed.into_iter().flatten().collect();
        if known.iter().flatten().count() < self.files.len() {
            let known: std::collections::HashSet<_> = known.into_iter().flatten().collect();
            // One that the walk missed is gone, or has come to be ignored.
            let missed = self.files.keys().filter(|path| !known.contains(path)).map(PathBuf::from);
            changed.extend(missed.filter(|path| {
                !path.symlink_metadata().is_ok_and(|now| self.is_same(path, &Stamp::of(&now)))
            }));
        }
        changed.sort();
        let relative = changed.iter().filter_map(|path| path.strip_prefix(&self.workspace).ok());
        Some(relative.map(|path| path.display().to_string()).collect())
    }

    fn is_same(&self, path: &Path, now: &Stamp) -> bool {
        let Some((then, contents)) = self.files.get(path.as_os_str()) else { return false };
        if now == then && (contents.is_none() || then.is_settled_by(self.taken)) {
            return true;
        }
        let alike = (now.bytes, now.mode) == (then.bytes, then.mode);
        alike && contents.is_some() && read(path, now).map(|now| index::blob_of(&now)) == *contents
    }

    /// Whether the file at this path in the workspace was there.
    pub(crate) fn contains(&self, relative: &str) -> bool {
        self.files.contains_key(self.workspace.join(relative).as_os_str())
    }

    pub(super) fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// What the file at this path in the workspace held, and its mode.
    pub(super) fn then(&self, relative: &str) -> (Contents, u32) {
        let path = self.workspace.join(relative).into_os_string();
        let Some((stamp, blob)) = self.files.get(&path) else { return (Contents::Absent, 0) };
        let stored = blob.map_or(Contents::Other, |blob| Contents::Blob(hex::encode(blob)));
        (self.texts.get(&path).cloned().unwrap_or(stored), stamp.mode)
    }

    /// The sandbox of another run in this workspace holds the place of settings with such files.
    fn is_planted(&self, path: &Path, file: &Metadata) -> bool {
        let parts = || path.strip_prefix(&self.workspace).into_iter().flatten();
        file.len() == 0
            && file.mode() & 0o222 == 0
            && parts().any(|part| part.as_bytes().starts_with(b"."))
    }

    /// What `look` makes of each file, in no order.
    fn walk<T: Send>(&self, look: impl Fn(PathBuf, Stamp) -> T + Sync) -> Option<Vec<T>> {
        let skipped = self.skipped.clone();
        let is_ours = move |path: &Path| skipped.iter().any(|own| own.as_os_str() == path);
        let walk = WalkBuilder::new(&self.workspace)
            .hidden(false)
            .ignore(false)
            .git_global(false)
            .filter_entry(move |entry| entry.file_name() != ".git" && !is_ours(entry.path()))
            .build_parallel();
        let ((sender, found), count) = (mpsc::channel(), AtomicUsize::new(0));
        walk.run(|| {
            Box::new(|entry| {
                let is_file =
                    |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| !kind.is_dir());
                let Some(entry) = entry.ok().filter(is_file) else { return WalkState::Continue };
                if let Ok(file) = entry.path().symlink_metadata()
                    && !self.is_planted(entry.path(), &file)
                {
                    // The receiver outlives the walk.
                    let _ = sender.send(look(entry.into_path(), Stamp::of(&file)));
                }
                if count.fetch_add(1, Relaxed) < MAX_FILES {
                    WalkState::Continue
                } else {
                    WalkState::Quit
                }
            })
        });
        (count.into_inner() <= MAX_FILES).then(|| found.try_iter().collect())
    }
}

fn read(path: &Path, stamp: &Stamp) -> Option<Vec<u8>> {
    match rustix::fs::FileType::from_raw_mode(stamp.mode as _) {
        rustix::fs::FileType::RegularFile => fs::read(path).ok(),
        _ => Some(fs::read_link(path).ok()?.into_os_string().into_vec()),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_index_stands_in_for_reading_a_large_checkout() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let shell = |script: &str| {
            let mut shell = Command::new("sh");
            shell.args(["-ec", script]).current_dir(&top).env_clear().env("PATH", "/usr/bin:/bin");
            assert!(shell.status().unwrap().success());
        };
        shell(&format!(
            "git init -q; mkdir d; for n in $(seq {FEW_FILES}); do echo same >d/$n; done"
        ));
        for version in [2, 4] {
            shell(&format!(
                "for name in same edited gone hidden; do echo 1 >$name; done; : >.gitignore
                 git add -A; sleep 0.05; git update-index --index-version {version}; touch .git/index
                 echo 2 >edited"
            ));
            let mut vouched = 0;
            index::read(&top, |entry| {
                vouched += usize::from(entry.blob == index::blob_of(b"same\n"))
            });
            assert_eq!(vouched, FEW_FILES);

            let snapshot = Snapshot::take(top.clone(), Vec::new(), Depth::Hashes).unwrap();
            shell("echo 1 | tee same >edited; rm gone; echo hidden >.gitignore");
            assert_eq!(snapshot.changes().unwrap(), [".gitignore", "edited", "gone"]);
        }
    }
}
