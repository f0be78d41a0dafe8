//! What an uninstall cannot see from a file itself: that longrein created it or its folder, or how
//! it was laid out before. It also tells `doctor` where hooks should be.
//!
//! A CLI's settings may hold keys, so no copy of them is kept: only the few characters (spaces,
//! an empty list) that taking the hooks out again would not bring back. Without the ledger an
//! uninstall still removes every hook.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use longrein_settings::{Places, read_versioned, write_atomically};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffTag};

const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    version: u32,
    files: BTreeMap<PathBuf, Original>,
    folders: BTreeSet<PathBuf>,
    /// The files that were given hooks. Version 0.1 did not list them apart.
    #[serde(default)]
    hooks: BTreeSet<PathBuf>,
}

/// How to get from a file with longrein's part taken out to the file as it first was.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Original {
    /// The hash of the former. If the user has changed the file since, this entry is void.
    stripped: String,
    /// Ranges of its characters and what stood there; `None` if there was no file.
    splices: Option<Vec<(usize, usize, String)>>,
}

impl Ledger {
    pub(crate) fn path(places: &Places) -> PathBuf {
        places.state().join("installs.json")
    }

    pub(crate) fn read(places: &Places) -> io::Result<Self> {
        Ok(read_versioned(&Self::path(places), VERSION)?.unwrap_or_default())
    }

    /// Notes that `path` held `original`, and will hold `stripped` once longrein's part is out.
    pub(crate) fn remember(&mut self, path: &Path, original: Option<&str>, stripped: &str) {
        if original == Some(stripped) {
            self.files.remove(path);
            return;
        }
        let splices = original.map(|original| {
            let (from, to): (Vec<_>, Vec<_>) =
                (stripped.chars().collect(), original.chars().collect());
            let changes = similar::capture_diff_slices(Algorithm::Myers, &from, &to);
            let changes = changes.iter().filter(|change| change.tag() != DiffTag::Equal);
            let splice = |change: &similar::DiffOp| {
                let old = change.old_range();
                (old.start, old.end, to[change.new_range()].iter().collect())
            };
            changes.map(splice).collect()
        });
        self.files.insert(path.to_owned(), Original { stripped: hash(stripped), splices });
    }

    /// What `path` should hold now that it is down to `stripped`; `None` if it should be gone.
    pub(crate) fn original(&self, path: &Path, stripped: String) -> Option<String> {
        let Some(entry) = self.files.get(path).filter(|it| it.stripped == hash(&stripped)) else {
            return Some(stripped);
        };
        let mut text: Vec<char> = stripped.chars().collect();
        for (start, end, was) in entry.splices.as_ref()?.iter().rev() {
            if text.get(*start..*end).is_none() {
                return Some(stripped);
            }
            text.splice(*start..*end, was.chars());
        }
        Some(text.into_iter().collect())
    }

    pub(crate) fn forget(&mut self, path: &Path) {
        self.files.remove(path);
        self.hooks.remove(path);
    }

    pub(crate) fn remember_hooks(&mut self, path: &Path) {
        self.hooks.insert(path.to_owned());
    }

    /// Whether `path`, a CLI's hook file, was installed into and not uninstalled from.
    pub(crate) fn expects_hooks(&self, path: &Path) -> bool {
        self.hooks.contains(path) || self.files.contains_key(path)
    }

    /// Notes the folders that writing `file` is about to create.
    pub(crate) fn remember_folders(&mut self, file: &Path) {
        let missing = file.ancestors().skip(1).take_while(|at| at.symlink_metadata().is_err());
        self.folders.extend(missing.map(Path::to_owned));
    }

    /// Removes the folders that longrein created and that are empty now, deepest first.
    pub(crate) fn remove_empty_folders(&mut self) {
        self.folders.iter().rev().for_each(|folder| _ = fs::remove_dir(folder));
        self.folders.retain(|folder| folder.exists());
    }

    /// Stores the ledger, or removes it and its folders when it has no file left to restore.
    pub(crate) fn save(&mut self, places: &Places) -> io::Result<()> {
        let path = Self::path(places);
        if self.files.is_empty() && self.hooks.is_empty() {
            if path.exists() {
                fs::remove_file(&path)?;
            }
            self.remove_empty_folders();
            return Ok(());
        }
        self.version = VERSION;
        self.remember_folders(&path);
        write_atomically(&path, &serde_json::to_vec_pretty(self)?)
    }
}

fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
