//! Why a batch cannot start or go on.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use longrein_core::Cause;

/// Why a batch cannot start or go on, or a report cannot be made. A job's failure is no error.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The plan is wrong, and nothing was started.
    Plan(Mistakes),
    /// A file or folder cannot be used.
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The cause and, where there is one, the fix.
        problem: String,
        /// The system's error, if there was one.
        cause: Cause,
    },
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl ToString) -> Self {
        let problem = problem.to_string().trim_end().to_owned();
        Self::File { path: path.to_owned(), problem, cause: Cause::default() }
    }

    pub(crate) fn caused(
        path: &Path,
        cause: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let problem = cause.to_string().trim_end().to_owned();
        Self::File { path: path.to_owned(), problem, cause: Cause::of(cause) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan(mistakes) => mistakes.fmt(f),
            Self::File { path, problem, .. } => write!(f, "{}: {problem}", path.display()),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Plan(_) => None,
            Self::File { cause, .. } => cause.get(),
        }
    }
}

/// Everything that is wrong with a plan. A mistake that many jobs share is told once.
#[derive(Debug, Clone, Default)]
pub struct Mistakes {
    /// Each mistake, with the jobs or tables that have it.
    found: Vec<(String, Vec<String>)>,
    positions: HashMap<String, usize>,
}

impl Mistakes {
    pub(crate) fn add(&mut self, place: &str, mistake: impl ToString) {
        let at = *self.positions.entry(mistake.to_string()).or_insert_with_key(|mistake| {
            self.found.push((mistake.clone(), Vec::new()));
            self.found.len() - 1
        });
        let places = &mut self.found[at].1;
        if places.last().is_none_or(|last| last != place) {
            places.push(place.to_owned());
        }
    }

    pub(crate) fn or<T>(self, value: T) -> Result<T, Error> {
        if self.found.is_empty() { Ok(value) } else { Err(Error::Plan(self)) }
    }
}

impl fmt::Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 10;
        write!(f, "the plan cannot run, so nothing was started:")?;
        for (mistake, places) in &self.found {
            write!(f, "\n  {}", places[..places.len().min(NAMED)].join(", "))?;
            if places.len() > NAMED {
                write!(f, " and {} more", places.len() - NAMED)?;
            }
            write!(f, ": {mistake}")?;
        }
        Ok(())
    }
}
