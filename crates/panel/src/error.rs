//! What can go wrong, in words that name the fix.

use std::io;
use std::path::{Path, PathBuf};

/// A panel or a restart that cannot go ahead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request cannot be met as written.
    #[error("{0}")]
    Invalid(String),
    /// A file or folder cannot be used.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    File {
        /// Which.
        path: PathBuf,
        /// The cause.
        problem: String,
    },
    /// `longrein.toml` is wrong.
    #[error(transparent)]
    Config(#[from] longrein_settings::ConfigError),
    /// The store refused.
    #[error(transparent)]
    Store(#[from] longrein_memory::Error),
    /// A member's request cannot be built.
    #[error(transparent)]
    Request(#[from] longrein_core::Problem),
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::file(path, cause)
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn invalid<T>(problem: impl Into<String>) -> Result<T> {
    Err(Error::Invalid(problem.into()))
}
