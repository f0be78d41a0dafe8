//! What can go wrong, in words that name the fix.

use std::io;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

/// A request that was not carried out. Nothing of it was stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request cannot be met as written.
    #[error("{0}")]
    Invalid(String),
    /// An id names nothing that can be seen from here.
    #[error("there is no {kind} {id} here")]
    #[non_exhaustive]
    NotFound {
        /// A claim, a work item or a decision.
        kind: &'static str,
        /// The id that was asked for.
        id: i64,
    },
    /// The request would take a rule away from the guard.
    #[error("claim {0} carries a guard rule, which only a person may remove, with --drop-rule")]
    CarriesRule(i64),
    /// The ballots of an open decision were asked for by someone who has cast none.
    #[error("decision {id} is sealed until you vote or it closes; still to vote: {}", missing.join(", "))]
    #[non_exhaustive]
    Sealed {
        /// The decision.
        id: i64,
        /// The members with no ballot.
        missing: Vec<String>,
    },
    /// A later release wrote this.
    #[error(
        "{what} has format version {found} and this longrein reads up to {known}; upgrade longrein"
    )]
    #[non_exhaustive]
    Newer {
        /// The file, or the line of an import.
        what: String,
        /// Its version.
        found: u32,
        /// The newest version that this release reads.
        known: u32,
    },
    /// A file or folder cannot be used.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    File {
        /// Which.
        path: PathBuf,
        /// The cause.
        problem: String,
    },
    /// SQLite failed.
    #[error("the memory store failed: {0}")]
    Database(String),
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), problem: cause.to_string() }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Database(match cause.sqlite_error_code() {
            Some(ErrorCode::ReadOnly) => {
                "it is read-only here; make longrein's state folder writable".to_owned()
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                format!("{cause}; it is damaged, so restore it or move its folder aside")
            }
            // With no room for its shared memory, SQLite reports an I/O error.
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => {
                format!("{cause}; check that its disk has room and that you can write there")
            }
            _ => cause.to_string(),
        })
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn invalid<T>(problem: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(problem.into()))
}
