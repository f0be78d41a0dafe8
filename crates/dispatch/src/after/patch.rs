//! What a run changed, as a patch: for a CLI that cannot continue, and for `runs diff`.
//!
//! This crate starts no git, so the old text of a file that git has stored is left for the
//! reader to look up.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use longrein_core::Problem;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::Snapshot;
use crate::secrets::Secrets;
use crate::{Record, stored};

const FILE: &str = "changes.json";
const MAX_TEXT_BYTES: u64 = 256 << 10;

/// A file at one moment.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Contents {
    Absent,
    Text(String),
    /// Git's name for them.
    Blob(String),
    /// Not text, or too large.
    Other,
}

impl Contents {
    pub(super) fn of(bytes: Vec<u8>) -> Self {
        let is_shown = |text: &String| text.len() as u64 <= MAX_TEXT_BYTES && !text.contains('\0');
        String::from_utf8(bytes).ok().filter(is_shown).map_or(Self::Other, Self::Text)
    }

    /// Follows no link: this code can read what the worker cannot.
    fn at(path: &Path) -> Self {
        let Ok(found) = path.symlink_metadata() else { return Self::Absent };
        let is_plain = found.is_file() && path.canonicalize().is_ok_and(|real| real == path);
        let bytes = (is_plain && found.len() <= MAX_TEXT_BYTES).then(|| fs::read(path).ok());
        bytes.flatten().map_or(Self::Other, Self::of)
    }

    fn text(&self) -> Option<&str> {
        match self {
            Self::Absent => Some(""),
            Self::Text(text) => Some(text),
            Self::Blob(_) | Self::Other => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    Patch(String),
    /// Its patch takes git's help.
    Stored {
        name: String,
        mode: u32,
        blob: String,
        new: Contents,
    },
}

/// The files that a run changed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Changes {
    version: u32,
    files: Vec<Change>,
}

impl Changes {
    /// From the snapshot to the files as they are now. Past `budget` bytes, a file is only named.
    pub(crate) fn since(
        snapshot: &Snapshot,
        names: &[String],
        mut budget: usize,
        secrets: &Secrets,
    ) -> Self {
        let mut files = Vec::new();
        for name in names {
            let (path, (old, old_mode)) = (snapshot.workspace().join(name), snapshot.then(name));
            let mode = path.symlink_metadata().map_or(old_mode, |found| found.mode());
            let new = if budget == 0 { Contents::Other } else { Contents::at(&path) };
            let masked = |contents| match contents {
                Contents::Text(text) => Contents::Text(secrets.mask(&text)),
                other => other,
            };
            let (name, new) = (secrets.mask(name), masked(new));
            let (change, bytes) = match masked(old) {
                Contents::Blob(blob) => {
                    let bytes = new.text().map_or(0, str::len);
                    (Change::Stored { name, mode, blob, new }, bytes)
                }
                old => {
                    let patch = patch(&name, mode, &old, &new);
                    let bytes = patch.len();
                    (Change::Patch(patch), bytes)
                }
            };
            budget = budget.saturating_sub(bytes);
            files.push(change);
        }
        Self { version: stored::VERSION, files }
    }

    pub(crate) fn store(&self, record: &Path) -> Result<(), Problem> {
        let path = record.join(FILE);
        let json = serde_json::to_vec(self).map_err(std::io::Error::from);
        // The record's result is written after it, and vouches for it.
        json.and_then(|json| fs::write(&path, json))
            .map_err(|cause| stored::cannot_write(&path, &cause))
    }

    pub(crate) fn into_patch(self, mut look_up: impl FnMut(&str) -> Option<Vec<u8>>) -> String {
        let text = |change| match change {
            Change::Patch(patch) => patch,
            Change::Stored { name, mode, blob, new } => {
                patch(&name, mode, &look_up(&blob).map_or(Contents::Other, Contents::of), &new)
            }
        };
        self.files.into_iter().map(text).collect()
    }
}

impl Record {
    /// What a run that worked in place changed, as a patch, once it has ended. `look_up` gives the
    /// contents of a git object of the workspace; secrets in those are not masked.
    pub fn patch(
        &self,
        look_up: impl FnMut(&str) -> Option<Vec<u8>>,
    ) -> Result<Option<String>, Problem> {
        let Some(verdict) = self.verdict() else { return Ok(None) };
        let patch = stored::read::<Changes>(&self.folder().join(FILE))?;
        let is_unchanged = verdict.changed_files.as_ref().is_some_and(Vec::is_empty);
        Ok(patch.map(|changes| changes.into_patch(look_up)).or(is_unchanged.then(String::new)))
    }
}

/// In git's form. `mode` is that of a file that was added or deleted.
fn patch(name: &str, mode: u32, old: &Contents, new: &Contents) -> String {
    let name = name.replace(['\n', '\r'], "?");
    let (mut from, mut to) = (format!("a/{name}"), format!("b/{name}"));
    let mut text = format!("diff --git {from} {to}\n");
    let mode = if mode & 0o100 == 0 { "100644" } else { "100755" };
    if matches!(old, Contents::Absent) {
        text += &format!("new file mode {mode}\n");
        from = "/dev/null".into();
    } else if matches!(new, Contents::Absent) {
        text += &format!("deleted file mode {mode}\n");
        to = "/dev/null".into();
    }
    let Some((old, new)) = old.text().zip(new.text()) else {
        return text + &format!("Binary files {from} and {to} differ\n");
    };
    let lines = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
    text + &lines.unified_diff().header(&from, &to).to_string()
}
