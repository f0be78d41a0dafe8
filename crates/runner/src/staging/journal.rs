//! What a run has staged, written down first, so that a later run can sweep up after a KILL.
//!
//! The journal of the scratch folder `NAME` is the file `NAME.journal` beside it: a header, then
//! one JSON line for each workspace file, and one for what the CLI may plant. Its run holds a lock on it, which the kernel releases
//! when the run dies. It is only a list of places to look: see [`Guest::sweep`].

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::planted::Planted;
use super::scratch;
use super::workspace::{Guest, Turn};

const EXTENSION: &str = "journal";
const HEADER: &str = "longrein staging 1\n";
const MAX_BYTES: u64 = 16 << 20;

/// A journal and the lock on it.
#[derive(Debug)]
pub(super) struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    pub(super) fn begin(scratch: &Path) -> io::Result<Self> {
        let path = scratch.with_added_extension(EXTENSION);
        loop {
            let file = File::options().append(true).create_new(true).mode(0o600).open(&path)?;
            let mut journal = Self { path: path.clone(), file };
            journal.file.lock()?;
            // Before it was locked, a sweep may have taken it for a dead run's.
            if journal.file.metadata()?.nlink() > 0 {
                journal.file.write_all(HEADER.as_bytes())?;
                return Ok(journal);
            }
        }
    }

    pub(super) fn record(&mut self, entry: &impl serde::Serialize) -> io::Result<()> {
        self.file.write_all((serde_json::to_string(entry)? + "\n").as_bytes())
    }

    /// Notes where the CLI may plant `names`.
    pub(super) fn expect(&mut self, names: &[&str], workspace: &Path) -> io::Result<Planted> {
        let shared = self.path.with_file_name("");
        let _turn = Turn::take(File::open(&shared)?);
        let planted = Planted::expect(names, workspace, &planted_by(&shared, |_| true));
        self.record(&planted).map(|()| planted)
    }

    /// Removes what was planted, but for what another run will remove. Until it discards this
    /// journal, the caller must hold the turn that is returned.
    pub(super) fn uproot(&self, planted: &Planted) -> Option<Turn> {
        if planted.is_empty() {
            return None;
        }
        let shared = self.path.with_file_name("");
        let turn = File::open(&shared).map(Turn::take).ok();
        planted.remove(&planted_by(&shared, |journal| *journal != self.path));
        turn
    }

    /// Deletes it. One that stays behind lists nothing that exists, and is swept.
    pub(super) fn discard(self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Closing would not do: another thread's fork may hold a copy of the descriptor.
        let _ = self.file.unlock();
    }
}

/// Removes what the dead runs in `shared` left. Fails only if the folder cannot be listed: another
/// run's leftovers must not stop this one, and the next sweep tries again.
pub(super) fn sweep(shared: &Path) -> io::Result<()> {
    for path in fs::read_dir(shared)?.flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == EXTENSION) {
            let _ = sweep_run(shared, path);
        }
    }
    Ok(())
}

fn sweep_run(shared: &Path, path: PathBuf) -> io::Result<()> {
    let Some(run) = path.file_stem().filter(|run| *run != "." && *run != "..") else {
        return Ok(());
    };
    let folder = shared.join(run);
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = File::options().read(true).write(true).custom_flags(flags).open(&path)?;
    file.try_lock()?;
    let journal = Journal { path, file };
    let found = journal.file.metadata()?;
    if !found.is_file() || found.nlink() == 0 || found.uid() != rustix::process::geteuid().as_raw()
    {
        return Ok(());
    }
    let mut text = String::new();
    (&journal.file).take(MAX_BYTES).read_to_string(&mut text)?;
    if let Some(lines) = text.strip_prefix(HEADER) {
        let guests = lines.lines().rev().filter_map(|line| serde_json::from_str(line).ok());
        let swept = guests.map(|guest: Guest| guest.sweep()).fold(Ok(()), Result::and);
        let removed = scratch::remove(&folder).and(swept);
        let mut planted = Planted::default();
        planted.add_from(lines);
        let _turn = journal.uproot(&planted);
        return removed.map(|()| journal.discard());
    }
    // With any text, a newer release wrote it, and will sweep it.
    if text.is_empty() {
        journal.discard();
    }
    Ok(())
}

/// What the runs whose journals `counts` expect to be planted.
fn planted_by(shared: &Path, counts: impl Fn(&Path) -> bool) -> Planted {
    let mut planted = Planted::default();
    for entry in fs::read_dir(shared).into_iter().flatten().flatten() {
        let path = entry.path();
        let is_journal = path.extension().is_some_and(|extension| extension == EXTENSION)
            && entry.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_BYTES);
        if is_journal && counts(&path) {
            planted.add_from(&fs::read_to_string(path).unwrap_or_default());
        }
    }
    planted
}

/// What the sandboxes of dead runs have left, and no live run needs.
pub(super) fn leftovers(shared: &Path) -> Vec<PathBuf> {
    let is_live = |path: &Path| File::open(path).is_ok_and(|file| file.try_lock_shared().is_err());
    let dead = planted_by(shared, |journal| !is_live(journal));
    dead.left(&planted_by(shared, is_live)).cloned().collect()
}
