//! Reads the suites' TOML files, each of which states the version of its format.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;

pub(crate) const VERSION: u32 = 1;

/// A fixture, scenario list or table of faults that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct FileError {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

impl FileError {
    pub(crate) fn at<E: ToString>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = toml::from_str(text).map_err(|cause| cause.to_string())?;
    if version != VERSION {
        return Err(format!(
            "this is version {version} of the format; upgrade longrein to read it"
        ));
    }
    toml::from_str(text).map_err(|cause| cause.to_string())
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    parse(&fs::read_to_string(path).map_err(FileError::at(path))?).map_err(FileError::at(path))
}

/// The bytes of a file that need not exist.
pub(crate) fn read_if_present(path: &Path) -> Result<Vec<u8>, FileError> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        read => read.map_err(FileError::at(path)),
    }
}

/// The folders in `folder`, sorted. A missing folder has none.
pub(crate) fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|at| at.path()).filter(|at| at.is_dir()).collect();
    folders.sort();
    folders
}
