//! Bounds the disk that records use. What a live process holds is never removed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_core::{Problem, Reason};
use longrein_runner::Staging;

use super::OPENING;
use crate::{Dispatcher, fresh_id};

/// A run claims its folder before it writes into it, and its probes take minutes at worst.
const LONGEST_PREPARATION: Duration = Duration::from_secs(3600);

/// What to keep. The newest stay, as far as every limit allows.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Retention {
    /// Nothing that ended longer ago than this.
    pub age: Option<Duration>,
    /// At most this many.
    pub count: Option<usize>,
    /// At most this many bytes together.
    pub bytes: Option<u64>,
    /// Work out what would go, and remove nothing.
    pub dry_run: bool,
}

/// What pruning did.
#[derive(Debug, Clone, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// How many were removed.
    pub removed: usize,
    /// Their size.
    pub removed_bytes: u64,
    /// How many are left, the live ones included.
    pub kept: usize,
    /// Their size.
    pub kept_bytes: u64,
    /// What could not be read or removed.
    pub problems: Vec<Problem>,
}

impl Retention {
    /// Applies the limits to the subfolders of `folder`. One that `is_live` takes up room, but stays.
    pub fn apply(
        &self,
        folder: &Path,
        is_live: impl Fn(&Path) -> bool,
        remove: impl Fn(&Path) -> io::Result<()>,
    ) -> Pruned {
        let mut pruned = Pruned::default();
        let failed = |path: &Path, cause: io::Error| {
            Problem::new(Reason::CleanupFailed, format!("cannot prune {}: {cause}", path.display()))
        };
        let mut entries = subfolders(folder).unwrap_or_else(|cause| {
            pruned.problems.push(failed(folder, cause));
            Vec::new()
        });
        entries.sort_by_cached_key(|(age, path)| (!is_live(path), *age));
        let mut full = false;
        for (age, path) in entries {
            let bytes = size(&path);
            full |= self.count.is_some_and(|most| pruned.kept >= most)
                || self.bytes.is_some_and(|most| pruned.kept_bytes + bytes > most);
            if (full || self.age.is_some_and(|most| age > most)) && !is_live(&path) {
                match if self.dry_run { Ok(()) } else { remove(&path) } {
                    Err(cause) if path.exists() => pruned.problems.push(failed(&path, cause)),
                    _ => {
                        pruned.removed += 1;
                        pruned.removed_bytes += bytes;
                        continue;
                    }
                }
            }
            pruned.kept += 1;
            pruned.kept_bytes += bytes;
        }
        pruned
    }
}

impl Dispatcher {
    /// Removes the run records past `retention`, and the files that killed runs left behind.
    pub fn prune(&self, retention: &Retention) -> Pruned {
        let runs = self.runs_folder();
        let mut problems = Vec::new();
        if !retention.dry_run && runs.exists() {
            for (age, path) in subfolders(&runs).unwrap_or_default() {
                if age > LONGEST_PREPARATION && !path.join(OPENING).exists() {
                    // One that stays is reported when the limits are applied.
                    let _ = fs::remove_dir_all(path);
                }
            }
            // Staging begins by sweeping up after dead runs.
            let scratch = self.places.state().join("scratch").join(fresh_id().as_str());
            problems.extend(Staging::create(&[], &runs, &scratch).and_then(Staging::remove).err());
        }
        let is_live = |run: &Path| match File::open(run.join(OPENING)) {
            Ok(opening) => opening.try_lock_shared().is_err(),
            Err(_) => age(run) <= LONGEST_PREPARATION,
        };
        let mut pruned = retention.apply(&runs, is_live, |run| fs::remove_dir_all(run));
        pruned.problems.append(&mut problems);
        pruned
    }
}

fn subfolders(folder: &Path) -> io::Result<Vec<(Duration, PathBuf)>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?.flatten(),
    };
    // One clock reading for all, or a long listing would disturb the order.
    let now = std::time::SystemTime::now();
    let aged = |entry: fs::DirEntry| {
        let found = entry.metadata().ok().filter(fs::Metadata::is_dir)?;
        Some((now.duration_since(found.modified().ok()?).unwrap_or_default(), entry.path()))
    };
    Ok(entries.filter_map(aged).collect())
}

fn age(path: &Path) -> Duration {
    path.metadata().ok().and_then(|at| at.modified().ok()?.elapsed().ok()).unwrap_or_default()
}

fn size(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter_map(|at| at.metadata().ok()).filter(|at| at.is_file()).map(|at| at.len()).sum()
}
