//! The JSON files that users keep: records, evidence and approvals. Each carries a version.

use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use longrein_core::{Problem, Reason};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) const VERSION: u32 = 1;

/// Reads a stored file; `None` if there is none.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Problem> {
    longrein_settings::read_versioned(path, VERSION).map_err(|cause| {
        Problem::bad_request(format!("{}: {cause}", path.display())).caused_by(cause)
    })
}

/// Replaces a stored file in one step.
pub(crate) fn write(path: &Path, value: &impl Serialize) -> Result<(), Problem> {
    let json = serde_json::to_string_pretty(value).map_err(io::Error::from);
    json.and_then(|json| longrein_settings::write_atomically(path, (json + "\n").as_bytes()))
        .map_err(|cause| cannot_write(path, &cause))
}

pub(crate) fn cannot_write(path: &Path, cause: &io::Error) -> Problem {
    let path = path.display();
    let detail = format!("cannot write {path}: {cause}; make room, or move it with LONGREIN_HOME");
    Problem::new(Reason::RecordFailed, detail).caused_by(copy(cause))
}

fn copy(error: &io::Error) -> io::Error {
    let other = || io::Error::new(error.kind(), error.to_string());
    error.raw_os_error().map_or_else(other, io::Error::from_raw_os_error)
}

/// The time now, in UTC, as RFC 3339.
pub(crate) fn now() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

pub(crate) fn each_chunk(mut stream: impl Read, mut each: impl FnMut(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; 128 << 10];
    loop {
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => each(&buffer[..length]),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}
