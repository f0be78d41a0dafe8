//! What a run has staged, written down first, so that a later run can sweep up after a KILL.
//!
//! The journal of the scratch folder `NAME` is the file `NAME.journal` beside it: a header, then
//! one JSON line for each workspace file. Its run holds a lock on it, which the kernel releases
//! when the run dies. It is only a list of places to look: see [`Guest::sweep`].

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::scratch;
use super::workspace::Guest;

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

    pub(super) fn record(&mut self, guest: &Guest) -> io::Result<()> {
        self.file.write_all((serde_json::to_string(guest)? + "\n").as_bytes())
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
        scratch::remove(&folder).and(swept)?;
    } else if !text.is_empty() {
        // A newer release wrote it, and will sweep it.
        return Ok(());
    }
    journal.discard();
    Ok(())
}
