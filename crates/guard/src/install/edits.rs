//! Changes to a person's files, all planned before the first is made, that can be undone exactly.

use std::path::{Path, PathBuf};

use longrein_hooks::Entry;
use longrein_settings::{Places, remove_draft};

use super::change::Change;
use super::{InstallError, InstallLock, read, refused, unwritten};
use crate::ledger::Ledger;

/// Takes one of longrein's parts out of a file's text, or says what is wrong with the text.
pub type Strip = fn(&str) -> Result<String, String>;

/// Edits that have not been made yet. Several may go to one file, and are undone in the same order.
#[derive(Debug)]
pub struct Edits {
    places: Places,
    ledger: Ledger,
    files: Vec<Edited>,
    /// The files are in a repository, so others must be able to read them.
    pub(super) shared: bool,
}

#[derive(Debug)]
struct Edited {
    change: Change,
    strips: Vec<Strip>,
    /// The file as it first was, and as it will be with our parts out. `None` for a removal.
    undo: Option<(Option<String>, String)>,
}

impl Edits {
    /// No edits yet.
    pub fn new(places: &Places) -> Result<Self, InstallError> {
        let ledger = Ledger::read(places).map_err(|cause| refused(&Ledger::path(places), cause))?;
        Ok(Self { places: places.clone(), ledger, files: Vec::new(), shared: false })
    }

    /// Plans to put a part into `path`. `add` gets an empty text for a missing file.
    pub fn add(
        &mut self,
        path: PathBuf,
        add: impl FnOnce(&str) -> Result<String, String>,
        strip: Strip,
    ) -> Result<(), InstallError> {
        let mut file = self.take(path, strip)?;
        let Change { path, before, after } = &file.change;
        let after = add(after.as_deref().unwrap_or("")).map_err(|cause| refused(path, cause))?;
        // On a second install, the file as it first was is the one that an uninstall would leave.
        let text = before.as_deref().unwrap_or("");
        let original = match file.stripped(text)? {
            stripped if stripped == text => before.clone(),
            stripped => self.ledger.original(path, stripped),
        };
        file.undo = Some((original, file.stripped(&after)?));
        file.change.after = (before.is_some() || !after.is_empty()).then_some(after);
        self.files.push(file);
        Ok(())
    }

    /// Plans to take a part out of `path`. A file that is `ours` goes once nothing is left in it.
    pub fn remove(&mut self, path: PathBuf, strip: Strip, ours: bool) -> Result<(), InstallError> {
        let mut file = self.take(path, strip)?;
        if let Some(before) = &file.change.before {
            let stripped = file.stripped(before)?;
            if stripped != *before {
                let original = self.ledger.original(&file.change.path, stripped);
                file.change.after = original.filter(|text| !(ours && bare(text)));
            }
        }
        self.files.push(file);
        Ok(())
    }

    /// The changes as a unified diff, fit for a terminal; empty if there are none.
    pub fn diff(&self) -> String {
        self.changes().map(Change::diff).collect()
    }

    /// Makes the changes, unless a file has changed since it was read.
    pub fn apply(mut self) -> Result<(), InstallError> {
        let _turn = InstallLock::take();
        self.check_unchanged()?;
        // Another installer may have added other files to it since.
        self.ledger = Self::new(&self.places)?.ledger;
        let planned = self.files.iter().map(|file| file.change.path.clone());
        for path in planned.chain([Ledger::path(&self.places)]) {
            remove_draft(&path).map_err(|cause| unwritten(&path, cause))?;
        }
        // The ledger goes first, so that an install which stops half way can be undone.
        let mut adds = false;
        for Edited { change, undo, .. } in &self.files {
            if let Some((original, stripped)) = undo.as_ref().filter(|_| change.is_real()) {
                self.ledger.remember(&change.path, original.as_deref(), stripped);
                self.ledger.remember_folders(&change.path);
                let found = change.after.as_deref().map(Entry::find_all);
                if found.is_some_and(|entries| entries.is_ok_and(|entries| !entries.is_empty())) {
                    self.ledger.remember_hooks(&change.path);
                }
                adds = true;
            }
        }
        if adds {
            self.save_ledger()?;
        }
        for change in self.changes() {
            change.make(self.shared).map_err(|cause| unwritten(&change.path, cause))?;
        }
        let removed: Vec<_> = self.files.iter().filter(|file| file.undo.is_none()).collect();
        if !removed.is_empty() {
            removed.iter().for_each(|file| self.ledger.forget(&file.change.path));
            self.ledger.remove_empty_folders();
            self.save_ledger()?;
        }
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changes().next().is_none()
    }

    pub(super) fn check_unchanged(&self) -> Result<(), InstallError> {
        self.changes().try_for_each(|change| match read(&change.path)? == change.before {
            true => Ok(()),
            false => Err(refused(&change.path, "another program has just changed it")),
        })
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.files.iter().map(|file| &file.change).filter(|change| change.is_real())
    }

    /// What is planned for `path` so far, under any of its names.
    fn take(&mut self, path: PathBuf, strip: Strip) -> Result<Edited, InstallError> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file = match self.files.iter().position(|at| real(&at.change.path) == real(&path)) {
            Some(at) => self.files.remove(at),
            None => {
                let before = read(&path)?;
                let change = Change { path, after: before.clone(), before };
                Edited { change, strips: Vec::new(), undo: None }
            }
        };
        file.strips.push(strip);
        Ok(file)
    }

    fn save_ledger(&mut self) -> Result<(), InstallError> {
        let saved = self.ledger.save(&self.places);
        saved.map_err(|cause| unwritten(&Ledger::path(&self.places), cause))
    }
}

impl Edited {
    fn stripped(&self, text: &str) -> Result<String, InstallError> {
        let stripped = self.strips.iter().try_fold(text.to_owned(), |text, strip| strip(&text));
        stripped.map_err(|problem| refused(&self.change.path, problem))
    }
}

/// Whether `text` holds no more than the frame of a hooks file.
fn bare(text: &str) -> bool {
    matches!(text.split_whitespace().collect::<String>().as_str(), "" | "{}" | r#"{"version":1}"#)
}
