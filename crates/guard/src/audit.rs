//! The log of the calls that were denied, asked about, or matched by a rule that only logs.
//!
//! It is JSON lines in `audit.jsonl`, in longrein's state folder. Past 4 MiB that file replaces
//! `audit.old.jsonl` and a new one begins. Many hooks append at once, and none waits for another.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use longrein_settings::Places;
use serde::{Deserialize, Serialize};

use crate::mask::mask;

pub(crate) const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_FIELD_BYTES: usize = 2000;

/// One decision. Every text in it is cut to 2000 bytes, and what may be a secret is masked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of this format.
    pub version: u32,
    /// When, in UTC, as RFC 3339.
    pub time: String,
    /// `deny`, `ask`, or `allow` for a call that a rule only logs: what the CLI was told.
    pub decision: String,
    /// The rule behind a deny or an ask.
    pub rule: Option<String>,
    /// What the model was told.
    pub reason: Option<String>,
    /// The rules that matched but only log.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub logged: Vec<String>,
    /// The CLI, unless its payload could not be read.
    pub provider: Option<String>,
    /// The CLI's name for the tool.
    pub tool: String,
    /// The command, or the paths. Never the contents of a file tool's write.
    pub subject: String,
    /// The folder in which the call was made.
    pub cwd: Option<String>,
    /// The CLI's id for the conversation.
    pub conversation: Option<String>,
    /// The `longrein run` that it was part of.
    pub run_id: Option<String>,
}

/// What [`read`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Log {
    /// The records, oldest first.
    pub records: Vec<Record>,
    /// How many lines were not records, as a full disk can leave them.
    pub damaged: usize,
}

/// A log that cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The file cannot be opened.
    #[error("cannot read {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// A later release wrote to it.
    #[error("{} has records of version {}; upgrade longrein to read them", .0.display(), .1)]
    Newer(PathBuf, u64),
}

/// The file that is being appended to.
pub fn path(places: &Places) -> PathBuf {
    places.state().join("audit.jsonl")
}

fn older(path: &Path) -> PathBuf {
    path.with_extension("old.jsonl")
}

/// Everything that the log still holds.
pub fn read(places: &Places) -> Result<Log, ReadError> {
    let mut log = Log::default();
    for path in [older(&path(places)), path(places)] {
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
            read => read.map_err(|cause| ReadError::Io(path.clone(), cause))?,
        };
        for line in String::from_utf8_lossy(&bytes).lines().filter(|line| !line.trim().is_empty()) {
            let line: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
            if let Some(newer) = line["version"].as_u64().filter(|&it| it > VERSION.into()) {
                return Err(ReadError::Newer(path, newer));
            }
            match Record::deserialize(line) {
                Ok(record) => log.records.push(record),
                Err(_) => log.damaged += 1,
            }
        }
    }
    Ok(log)
}

pub(crate) fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_FIELD_BYTES)]
}

/// `text` as a record may hold it. More is masked than is kept, so that no secret is cut in two
/// before it is recognised.
pub(crate) fn conceal(text: &str) -> String {
    clip(&mask(&text[..text.floor_char_boundary(4 * MAX_FIELD_BYTES)])).to_owned()
}

pub(crate) fn append(places: &Places, record: &Record) -> io::Result<()> {
    let path = path(places);
    let file = match append_line(&path, record) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(places.state())?;
            append_line(&path, record)?
        }
        appended => appended?,
    };
    let ours = file.metadata()?;
    // The lock and the second look keep two hooks from both rotating, which would lose a whole
    // file. One that still has the old file open appends to that, and loses nothing.
    if ours.len() > MAX_FILE_BYTES
        && file.try_lock().is_ok()
        && path.metadata().is_ok_and(|now| now.ino() == ours.ino())
    {
        fs::rename(&path, older(&path))?;
    }
    Ok(())
}

/// Adds one JSON line in one write, which the kernel keeps whole among other appenders.
pub(crate) fn append_line(path: &Path, value: &impl Serialize) -> io::Result<File> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    // A named pipe that nobody reads must fail instead of holding up the answer.
    let never_wait = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let mut file = File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .custom_flags(never_wait)
        .open(path)?;
    file.write_all(&line)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(subject: String) -> Record {
        Record { version: VERSION, subject, ..Record::default() }
    }

    #[test]
    fn appends_at_once_survive_a_rotation_and_the_size_is_bounded() {
        let dir = tempfile::tempdir().unwrap();
        let places = Places::under(dir.path().join("new"));
        let write = |count| {
            let one =
                || (0..count).for_each(|_| append(&places, &record("x".repeat(8000))).unwrap());
            std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(one))));
            read(&places).unwrap()
        };
        let log = write(100);
        assert_eq!((log.records.len(), log.damaged), (800, 0));
        assert!(older(&path(&places)).exists());
        (0..1500).for_each(|_| append(&places, &record("x".repeat(8000))).unwrap());
        assert!(read(&places).unwrap().records.len() < 1050);
    }

    #[test]
    fn a_torn_line_is_counted_and_a_newer_version_refused() {
        let dir = tempfile::tempdir().unwrap();
        let places = Places::under(dir.path());
        fs::write(path(&places), "{\"vers\n").unwrap();
        append(&places, &record("x".into())).unwrap();
        let log = read(&places).unwrap();
        assert_eq!((log.records.len(), log.damaged), (1, 1));
        fs::write(path(&places), "{\"version\":2}\n").unwrap();
        assert!(read(&places).unwrap_err().to_string().contains("upgrade"));
    }
}
