//! A job's own repository, as the boundary and the providers need to know it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Says that the workspace lies in a private repository, made for this run from the user's.
///
/// Every path is absolute and free of links.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct OwnRepository {
    /// Its top folder, which holds a real `.git` folder. The workspace is this or lies below it.
    pub top: PathBuf,
    /// The top of the user's checkout that it was made from.
    pub origin: PathBuf,
    /// Folders that look empty to the worker, the set-up and the checks: the user's checkouts and
    /// git folder, and other jobs' repositories. `top` may lie inside one.
    pub hidden: Vec<PathBuf>,
    /// Folders that are readable, also inside a hidden one: the objects and hooks that it borrows.
    pub borrowed: Vec<PathBuf>,
}
