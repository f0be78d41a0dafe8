//! Finding and reading `longrein.toml`.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, ValueDeserializer};

use crate::{Places, read_text};

/// The name of the user's and of a repository's configuration file.
pub const FILE_NAME: &str = "longrein.toml";

const FORMAT_VERSION: &str = "1";
const MAX_BYTES: u64 = 1 << 20;
const SECTIONS: [&str; 7] = ["run", "project", "prices", "guard", "memory", "work", "panel"];

/// A configuration file that cannot be used, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
#[non_exhaustive]
pub struct ConfigError {
    /// The file.
    pub path: PathBuf,
    /// The cause and the fix.
    pub problem: String,
}

/// One well-formed `longrein.toml`.
#[derive(Debug, Clone)]
pub struct ConfigFile {
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    /// Reads a file that the user named; it must exist.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::read_if_present(path)?.ok_or_else(|| error(path, "no such file"))
    }

    /// The user's own file, if there is one.
    pub fn of_user(places: &Places) -> Result<Option<Self>, ConfigError> {
        Self::read_if_present(&places.config().join(FILE_NAME))
    }

    /// The file at the root of the repository around `folder` (or in `folder`, outside one).
    ///
    /// Anyone who can commit writes this file, so a caller lets it tighten and never loosen.
    pub fn of_repository(folder: &Path) -> Result<Option<Self>, ConfigError> {
        Self::read_if_present(&repository_root(folder).unwrap_or(folder).join(FILE_NAME))
    }

    /// Checks `text` as the contents of `path`.
    pub fn parse(path: &Path, text: String) -> Result<Self, ConfigError> {
        let table = DeTable::parse(&text).map_err(|cause| error(path, cause))?;
        for (key, value) in table.get_ref() {
            let key: &str = key.get_ref();
            if key == "version" && text[value.span()] != *FORMAT_VERSION {
                return Err(error(path, version_advice(FORMAT_VERSION)));
            }
            if key != "version" && !SECTIONS.contains(&key) {
                let known = SECTIONS.join("], [");
                let problem = format!("unknown key `{key}`; settings go under one of [{known}]");
                return Err(error(path, problem));
            }
        }
        drop(table);
        Ok(Self { path: path.to_owned(), text })
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The table `[name]`, or the default when the file has none. An error shows the line.
    pub fn section<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, ConfigError> {
        let mut table = DeTable::parse(&self.text).map_err(|cause| self.error(cause))?;
        let Some(value) = table.get_mut().remove(name) else {
            return Ok(T::default());
        };
        T::deserialize(ValueDeserializer::from(value)).map_err(|mut cause| {
            cause.set_input(Some(&self.text));
            self.error(cause)
        })
    }

    /// An error about this file, for a problem that only a section's owner can see.
    pub fn error(&self, problem: impl ToString) -> ConfigError {
        error(&self.path, problem)
    }

    fn read_if_present(path: &Path) -> Result<Option<Self>, ConfigError> {
        let text = read_text(path, MAX_BYTES).map_err(|cause| error(path, cause))?;
        text.map(|text| Self::parse(path, text)).transpose()
    }
}

/// The nearest folder at or above `folder` that holds a `.git`.
pub fn repository_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|at| at.join(".git").exists())
}

/// What to tell a user whose TOML file has another `version` than the `known` one.
pub fn version_advice(known: impl Display) -> String {
    format!("write `version = {known}`, with no quotes; for a later one, upgrade longrein")
}

fn error(path: &Path, problem: impl ToString) -> ConfigError {
    ConfigError { path: path.to_owned(), problem: problem.to_string().trim_end().to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Run {
        model: String,
    }

    fn run_section(text: &str) -> Result<Run, String> {
        ConfigFile::parse(Path::new("f.toml"), text.into())
            .and_then(|file| file.section("run"))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let run = run_section("\u{feff}version = 1\r\n# note\r\n[run]\r\nmodel = 'm'\r\n");
        assert_eq!(run, Ok(Run { model: "m".into() }));
    }

    #[test]
    fn mistakes_are_named() {
        for (text, named) in [
            ("[run]\nmodle = 'm'", "line 2"),
            ("model = 'm'", "unknown key `model`"),
            ("version = 2", "upgrade"),
            ("version = '1'", "no quotes"),
            ("[run", "line 1"),
        ] {
            let problem = run_section(text).unwrap_err();
            assert!(problem.contains(named), "{problem}");
        }
    }
}
