//! What is kept about one conversation, in a locked file of its own.
//!
//! The lock makes parallel hooks take turns, which is what delivers a text exactly once. Keeping
//! this out of the database lets a tool result pass without opening it or waiting for its writers.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_settings::Places;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::store::{self, create_private, json};

const VERSION: u32 = 1;
const DAY: Duration = Duration::from_secs(86_400);
/// Not every CLI reports the end of a conversation, and none does when it is killed.
const STALE: Duration = Duration::from_secs(7 * 86_400);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    version: u32,
    /// Our own words, waiting for an event that carries context.
    pub(super) notes: Vec<String>,
    /// Claims that wait for the same, each with its line.
    pub(super) pending: Vec<(i64, String)>,
    /// Claims that the model has in its context, oldest first.
    pub(super) delivered: Vec<i64>,
    /// Claims that a compaction took from the context and did not count as used.
    pub(super) uncounted: Vec<i64>,
    pub(super) item: Option<i64>,
    pub(super) nudged: bool,
    pub(super) compacted: bool,
    pub(super) turn: Turn,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turn {
    pub(super) used_tools: bool,
    pub(super) touched_item: bool,
    pub(super) blocked: bool,
    pub(super) kept: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Debug, Clone)]
pub(super) struct StateFile {
    folder: PathBuf,
    path: PathBuf,
    /// This process may not write to the store's folder.
    pub(super) confined: bool,
}

impl StateFile {
    /// The file beside the store, or in the temporary folder if a sandbox keeps us from writing
    /// there. Only trying tells: a kernel sandbox leaves the permissions looking as they were.
    pub(super) fn of(places: &Places, conversation: &str) -> Self {
        let home = store::home(places);
        let usual = Self::named(home.join("conversations"), conversation, false);
        match usual.open().map_err(|cause| cause.kind()) {
            Err(io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem) => {
                let name = format!("{}\n{conversation}", home.display());
                spare_folder().map_or(usual, |folder| Self::named(folder, &name, true))
            }
            _ => usual,
        }
    }

    fn named(folder: PathBuf, name: &str, confined: bool) -> Self {
        // An id is the CLI's text: it may be long, or hold a slash.
        let path = folder.join(hex::encode(&Sha256::digest(name)[..16]));
        Self { folder, path, confined }
    }

    fn open(&self) -> io::Result<File> {
        let open =
            || File::options().read(true).write(true).create(true).truncate(false).open(&self.path);
        match open() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                create_private(&self.folder).and_then(|()| open())
            }
            opened => opened,
        }
    }

    pub(super) fn status_cache(&self) -> PathBuf {
        self.path.with_extension("status")
    }

    /// Runs `change` under the lock, and keeps what it did even if it then failed.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let failed = Error::file(&self.path);
        let mut file = self.open().map_err(&failed)?;
        let mut bytes = Vec::new();
        file.lock().and_then(|()| file.read_to_end(&mut bytes)).map_err(&failed)?;
        if let Ok(Versioned { version: found }) = serde_json::from_slice(&bytes)
            && found > VERSION
        {
            let what = self.path.display().to_string();
            return Err(Error::Newer { what, found, known: VERSION });
        }
        // A file that is new, or was torn by a kill, starts the conversation afresh.
        let before: State = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut state = before.clone();
        let value = change(&mut state);
        if state != before {
            let text = json(&State { version: VERSION, ..state });
            file.write_all_at(text.as_bytes(), 0)
                .and_then(|()| file.set_len(text.len() as u64))
                .map_err(&failed)?;
        }
        value
    }

    /// Removes the state and returns it, to one caller only.
    pub(super) fn remove(&self) -> Result<State> {
        let state = self.update(|state| Ok(std::mem::take(state)))?;
        for path in [&self.path, &self.status_cache()] {
            // What cannot be removed is empty, and expires.
            let _ = fs::remove_file(path);
        }
        Ok(state)
    }

    /// Drops the files of stale conversations, once a day. What fails is tried again the next day.
    pub(super) fn sweep(&self) {
        let stamp = self.folder.join("swept");
        if age(&stamp).is_some_and(|age| age < DAY) || fs::write(&stamp, "\n").is_err() {
            return;
        }
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if age(&entry.path()).is_some_and(|age| age > STALE) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// A folder of this user's alone. What stands in it is told to the model, so no other will do.
fn spare_folder() -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = std::env::temp_dir().join(format!("longrein-conversations-{user}"));
    let found = create_private(&folder).and_then(|()| folder.symlink_metadata()).ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(folder)
}

pub(super) fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}
