//! The copy of the claims' rules that the guard reads.
//!
//! The guard runs before every tool, so it reads one small file and opens no database. The rules
//! then also hold while the database is locked, damaged or on a read-only mount.

use std::fs;
use std::path::Path;

use longrein_policy::RuleConfig;
use longrein_settings::write_atomically;
use serde::{Deserialize, Serialize};

use super::json;
use crate::error::{Error, Result};

pub(crate) const FILE_NAME: &str = "rules.json";

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Published {
    version: u32,
    rules: Vec<PackRule>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PackRule {
    pub(crate) repository: Option<String>,
    pub(crate) rule: RuleConfig,
}

/// Starts the copy beside a new store, unless that would wipe the rules of a lost one.
pub(crate) fn start(store: &Path) -> Result<()> {
    let path = store.with_file_name(FILE_NAME);
    if path.exists() && read(&path).is_none_or(|rules| !rules.is_empty()) {
        return Err(orphaned(&path));
    }
    write(&path, Vec::new())
}

pub(crate) fn read(path: &Path) -> Option<Vec<PackRule>> {
    let published: Published = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    (published.version == VERSION).then_some(published.rules)
}

pub(crate) fn write(path: &Path, rules: Vec<PackRule>) -> Result<()> {
    let published = json(&Published { version: VERSION, rules });
    write_atomically(path, published.as_bytes()).map_err(Error::file(path))
}

pub(crate) fn orphaned(path: &Path) -> Error {
    let problem = "these guard rules have lost their store.db; restore it, or remove this file";
    Error::File { path: path.to_owned(), problem: problem.to_owned() }
}
