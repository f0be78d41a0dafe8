//! What one CLI's exit code said about each fault, beside what longrein said.

use std::fs;
use std::path::Path;

use longrein_core::{Exit, Reason, Status};
use serde::{Deserialize, Serialize};

use crate::Played;
use crate::stored::{self, FileError};

const FILE: &str = "faults.toml";

/// The contents of `faults.toml` in a provider's fixtures folder.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Faults {
    version: u32,
    /// The version of the CLI that met them.
    pub recorded_from: String,
    /// In the order of the scenarios.
    #[serde(default, rename = "fault")]
    pub faults: Vec<Fault>,
}

/// How one scenario ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct Fault {
    /// The scenario's name.
    pub scenario: String,
    /// What was staged, in words.
    pub text: String,
    /// The CLI's exit code, if it exited.
    pub exit_code: Option<i32>,
    /// The signal that ended it, if one did.
    pub signal: Option<i32>,
    /// What longrein said.
    pub status: Status,
    /// Why, unless the run succeeded.
    pub reason: Option<Reason>,
    /// The open risk that the scenario shows.
    pub risk: Option<String>,
}

impl Faults {
    /// The table in a provider's fixtures folder, if it has been recorded.
    pub fn read(fixtures: &Path) -> Result<Option<Self>, FileError> {
        let path = fixtures.join(FILE);
        path.exists().then(|| stored::read(&path)).transpose()
    }

    pub(crate) fn write(
        fixtures: &Path,
        version: &str,
        played: &[Played],
    ) -> Result<(), FileError> {
        let faults = played.iter().filter_map(Fault::of).collect();
        let table = Self { version: stored::VERSION, recorded_from: version.to_owned(), faults };
        let path = fixtures.join(FILE);
        let text = toml::to_string(&table).map_err(FileError::at(&path))?;
        fs::write(&path, text).map_err(FileError::at(&path))
    }
}

impl Fault {
    fn of(played: &Played) -> Option<Self> {
        let signal = match played.output.as_ref().map(|output| output.exit) {
            Some(Exit::Signal(signal)) => Some(signal),
            _ => None,
        };
        Some(Self {
            scenario: played.name.clone(),
            text: played.fault.clone()?,
            exit_code: played.verdict.exit_code,
            signal,
            status: played.verdict.status(),
            reason: played.verdict.reason(),
            risk: played.risk.clone(),
        })
    }
}
