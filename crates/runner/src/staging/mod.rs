//! Files that exist for one run: a private scratch folder, and a few files in the workspace.

mod ignore;
mod journal;
mod planted;
mod scratch;
mod workspace;

use std::fs::DirBuilder;
use std::io;
use std::mem::take;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

use longrein_core::{Problem, Reason, Staged};

use self::journal::Journal;
use self::planted::Planted;
use self::workspace::Guest;

/// The staged files of one run. Dropping it removes them, on a thread of its own if that takes
/// more than a moment.
#[derive(Debug)]
pub struct Staging {
    /// Gone once everything is removed.
    journal: Option<Journal>,
    scratch: Option<PathBuf>,
    guests: Vec<Guest>,
    planted: Planted,
}

impl Staging {
    /// Creates the folder `scratch`, which only its owner can enter, and then `files`, each inside
    /// `scratch` or `workspace`.
    ///
    /// The parent of `scratch` is shared by all runs. What dead runs recorded there is swept first.
    pub fn create(files: &[Staged], workspace: &Path, scratch: &Path) -> Result<Self, Problem> {
        Self::expecting(&[], files, workspace, scratch)
    }

    /// Like [`create`](Self::create), for a CLI whose sandbox
    /// [`plants`](longrein_core::Profile::plants) empty files. They are removed with the rest.
    pub fn expecting(
        plants: &[&str],
        files: &[Staged],
        workspace: &Path,
        scratch: &Path,
    ) -> Result<Self, Problem> {
        let failed = |error| cannot_create(scratch, &error);
        let (Some(shared), Some(run)) = (scratch.parent(), scratch.file_name()) else {
            return Err(failed(io::Error::other("it cannot be a scratch folder")));
        };
        if journal::sweep(shared).is_err() {
            DirBuilder::new().mode(0o700).recursive(true).create(shared).map_err(failed)?;
        }
        let journal = Journal::begin(scratch).map_err(failed)?;
        let mut staging =
            Self { journal: None, scratch: None, guests: Vec::new(), planted: Planted::default() };
        let journal = staging.journal.insert(journal);
        DirBuilder::new().mode(0o700).create(scratch).map_err(failed)?;
        staging.scratch = Some(scratch.to_owned());
        if shared != workspace && shared.starts_with(workspace) {
            ignore::everything_in(shared);
        }

        if !plants.is_empty() {
            staging.planted = journal.expect(plants, workspace).map_err(failed)?;
        }
        for file in files {
            let created = match (inside(file.path(), scratch), inside(file.path(), workspace), file)
            {
                (Some(relative), ..) => scratch::create(file, scratch, relative),
                (None, Some(relative), Staged::File { contents, .. }) => {
                    Guest::new(workspace, relative, contents, run).and_then(|guest| {
                        journal.record(&guest)?;
                        staging.guests.push_mut(guest).create(contents)
                    })
                }
                (None, Some(_), _) => Err(io::Error::other("the workspace takes only files")),
                (None, None, _) => {
                    Err(io::Error::other("it is outside the workspace and the scratch folder"))
                }
            };
            created.map_err(|error| cannot_create(file.path(), &error))?;
        }
        Ok(staging)
    }

    /// What the sandboxes of killed runs have left in workspaces. `shared` is the parent of all
    /// scratch folders; the next staging there removes them.
    pub fn leftovers(shared: &Path) -> Vec<PathBuf> {
        journal::leftovers(shared)
    }

    /// Removes everything. What cannot be removed now is left for the next run to sweep.
    pub fn remove(mut self) -> Result<(), Problem> {
        self.clear()
    }

    fn clear(&mut self) -> Result<(), Problem> {
        let Some(journal) = self.journal.take() else { return Ok(()) };
        let mut outcome = Ok(());
        for guest in self.guests.iter().rev() {
            outcome = outcome.and(guest.remove().map_err(|e| cannot_remove(&guest.path(), &e)));
        }
        if let Some(folder) = &self.scratch {
            outcome = outcome.and(scratch::remove(folder).map_err(|e| cannot_remove(folder, &e)));
        }
        let _turn = journal.uproot(&self.planted);
        outcome.map(|()| journal.discard())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.journal.is_none() {
            return;
        }
        let (journal, scratch) = (self.journal.take(), self.scratch.take());
        let (guests, planted) = (take(&mut self.guests), take(&mut self.planted));
        // Build caches can take seconds to remove. Should the process end first, the next run sweeps.
        let (done, waiting) = std::sync::mpsc::channel();
        let removal = move || done.send(Self { journal, scratch, guests, planted }.remove());
        let _ = std::thread::Builder::new().spawn(removal);
        let _ = waiting.recv_timeout(crate::MOMENT);
    }
}

/// `path` relative to `root`, if plain names lead from one to the other.
fn inside<'a>(path: &'a Path, root: &Path) -> Option<&'a Path> {
    let relative = path.strip_prefix(root).ok()?;
    relative.components().all(|part| matches!(part, Component::Normal(_))).then_some(relative)
}

fn cannot_create(path: &Path, error: &io::Error) -> Problem {
    let cause = match error.kind() {
        io::ErrorKind::AlreadyExists => "it exists already, and is never overwritten".to_owned(),
        _ => error.to_string(),
    };
    Problem::new(Reason::StagingFailed, format!("cannot create {}: {cause}", path.display()))
}

fn cannot_remove(path: &Path, error: &io::Error) -> Problem {
    Problem::new(Reason::CleanupFailed, format!("cannot remove {}: {error}", path.display()))
}

/// For a removal, a path that is already gone is a success.
fn or_gone(removal: Result<(), impl Into<io::Error>>) -> io::Result<()> {
    match removal.map_err(Into::into) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
