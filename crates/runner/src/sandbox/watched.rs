//! Protected paths that Landlock leaves open. They are compared once the process tree is gone, and
//! put back. What was found in their place is moved aside, since the user may have written it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use longrein_core::{Problem, Reason};

use super::setup::unavailable;

const MAX_BYTES: u64 = 64 << 20;
/// What an entry costs besides its contents.
const ENTRY_BYTES: u64 = 1024;

/// Dropping it puts the paths back too.
pub(crate) struct Watched(Vec<(PathBuf, Entry)>);

#[derive(PartialEq)]
enum Entry {
    Missing,
    File { mode: u32, bytes: Vec<u8> },
    Link(PathBuf),
    Folder(BTreeMap<OsString, Entry>),
    Special,
}

impl Watched {
    /// `paths` are free of links.
    pub(super) fn new(paths: Vec<PathBuf>) -> Result<Self, Problem> {
        let mut budget = MAX_BYTES;
        let read = |path: PathBuf| match Entry::read(&path, &mut budget) {
            Ok(entry) => Ok((path, entry)),
            Err(error) => Err(unavailable(format!(
                "Landlock cannot close {}, which lies in a writable folder, and it cannot be kept \
                 to compare: {error}. Use bubblewrap",
                path.display()
            ))),
        };
        paths.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// Puts back whatever changed. The error names it.
    pub(super) fn undo(&mut self) -> Result<(), Problem> {
        let mut changes = Vec::new();
        for (path, before) in self.0.drain(..) {
            match restore(&path, &before) {
                Ok(None) => {}
                Ok(Some(what)) => changes.push(format!("{} changed, and {what}", path.display())),
                Err(error) => changes.push(format!(
                    "{} changed, and could not be put back ({error}): look at it before you run git",
                    path.display()
                )),
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        Err(Problem::new(Reason::ProtectedChanged, changes.join("; ")))
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.undo();
    }
}

/// Says what was done, if anything had changed.
fn restore(path: &Path, before: &Entry) -> io::Result<Option<String>> {
    let mut aside = None;
    let above: Vec<_> = path.ancestors().skip(1).collect();
    for folder in above.into_iter().rev() {
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() => continue,
            // Nothing is written through a link that has taken a folder's place.
            Ok(_) => aside = Some(move_aside(folder)?),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            // All of it is gone, so nothing there can run.
            Err(_) if aside.is_none() => return Ok(None),
            Err(_) => {}
        }
        fs::create_dir(folder)?;
    }
    let now = Entry::read(path, &mut { MAX_BYTES }).ok();
    if now.as_ref() != Some(before) {
        if now != Some(Entry::Missing) {
            aside = Some(move_aside(path)?);
        }
        before.write(path)?;
    } else if aside.is_none() {
        return Ok(None);
    }
    let kept = aside.map(|aside| format!(" (what was there is now {})", aside.display()));
    Ok(Some(format!("was put back{}", kept.unwrap_or_default())))
}

fn move_aside(path: &Path) -> io::Result<PathBuf> {
    let mut names = (1..1000).map(|number| path.with_added_extension(format!("undone-{number}")));
    let free = names.find(|name| name.symlink_metadata().is_err());
    let aside = free.ok_or(ErrorKind::AlreadyExists)?;
    fs::rename(path, &aside).map(|()| aside)
}

impl Entry {
    fn read(path: &Path, budget: &mut u64) -> io::Result<Self> {
        let found = match path.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::Missing),
            found => found?,
        };
        let left = budget.checked_sub(found.len().saturating_add(ENTRY_BYTES));
        *budget = left.ok_or_else(|| io::Error::other("it is over the limit of 64 MiB"))?;
        Ok(if found.is_symlink() {
            Self::Link(path.read_link()?)
        } else if found.is_file() {
            Self::File { mode: found.mode(), bytes: fs::read(path)? }
        } else if found.is_dir() {
            let mut entries = BTreeMap::new();
            for entry in path.read_dir()? {
                let entry = entry?;
                entries.insert(entry.file_name(), Self::read(&entry.path(), budget)?);
            }
            Self::Folder(entries)
        } else {
            Self::Special
        })
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::Missing | Self::Special => Ok(()),
            Self::Link(target) => symlink(target, path),
            Self::File { mode, bytes } => {
                let mut file = fs::File::create_new(path)?;
                file.set_permissions(Permissions::from_mode(*mode))?;
                io::Write::write_all(&mut file, bytes)
            }
            Self::Folder(entries) => {
                fs::create_dir(path)?;
                entries.iter().try_for_each(|(name, entry)| entry.write(&path.join(name)))
            }
        }
    }
}
