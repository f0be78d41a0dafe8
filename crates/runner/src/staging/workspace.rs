//! A staged file in the workspace, where the user, workers and other runs all write too.
//!
//! Every step goes through folder descriptors and follows no link, so swapping a folder for a
//! link redirects nothing. Ownership is recorded on the spot, as *tags*: empty folders, which git
//! does not see. One lies beside the file and names its contents. Another lies in each folder
//! that exists only for staged files, so whichever run leaves last can remove it.

use std::ffi::{OsStr, OsString};
use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::fs::{AtFlags, Dir, Mode, OFlags, mkdirat, openat, statat, unlinkat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::ignore::Ignore;
use super::{inside, or_gone};

const FOLDER_TAG: &str = ".longrein-folder-";
const FILE_TAG: &str = ".longrein-file-";

/// One staged file.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Guest {
    /// The workspace and the path within it, both free of links. Not `PathBuf`, which serde
    /// refuses unless it is UTF-8.
    root: OsString,
    relative: OsString,
    run: OsString,
    length: u64,
    digest: String,
    /// This process created the file, so it needs no proof.
    #[serde(skip)]
    created: bool,
    /// How deep the folders that this process made begin. A worker may delete their tags.
    #[serde(skip)]
    made_from: Option<usize>,
}

impl Guest {
    /// Decides where the file goes, and creates nothing.
    pub(super) fn new(
        workspace: &Path,
        relative: &Path,
        contents: &str,
        run: &OsStr,
    ) -> io::Result<Self> {
        let root = workspace.canonicalize()?;
        let mut path = root.clone();
        for part in relative.parent().into_iter().flatten() {
            path.push(part);
            if path.is_symlink() {
                path = path.canonicalize().ok().filter(|to| to.starts_with(&root)).ok_or_else(
                    || {
                        let link = path.display();
                        io::Error::other(format!("the link {link} leaves the workspace"))
                    },
                )?;
            }
        }
        path.extend(relative.file_name());
        if path.symlink_metadata().is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let relative = path.strip_prefix(&root).map_err(io::Error::other)?;
        if relative.as_os_str().as_bytes().iter().any(u8::is_ascii_control) {
            return Err(io::Error::other("git cannot ignore a name with a control character"));
        }
        Ok(Self {
            relative: relative.into(),
            root: root.into(),
            run: run.into(),
            length: contents.len() as u64,
            digest: digest(&[contents.as_bytes()]),
            created: false,
            made_from: None,
        })
    }

    pub(super) fn path(&self) -> PathBuf {
        Path::new(&self.root).join(&self.relative)
    }

    pub(super) fn create(&mut self, contents: &str) -> io::Result<()> {
        let turn = Turn::take(File::open(&self.root)?);
        let mut folder = turn.0.try_clone()?;
        let relative = PathBuf::from(&self.relative);
        for (depth, part) in relative.parent().into_iter().flatten().enumerate() {
            let made = match mkdirat(&folder, part, Mode::from(0o777)) {
                Err(Errno::EXIST) => false,
                made => made.map(|()| true)?,
            };
            folder = open_folder(&folder, part)?;
            if made {
                self.made_from.get_or_insert(depth);
            }
            if made || has_folder_tag(&folder)? {
                mkdirat(&folder, self.folder_tag(), Mode::RWXU)?;
            }
        }
        mkdirat(&folder, self.file_tag(), Mode::RWXU)?;
        self.ignore(&folder).add()?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(&folder, self.name(), flags, Mode::from(0o600))?);
        self.created = true;
        file.write_all(contents.as_bytes())
    }

    /// Removes a file of this process, with the folders made for it.
    pub(super) fn remove(&self) -> io::Result<()> {
        self.remove_if(|_| self.created)
    }

    /// Removes a file that a dead run's journal lists. A worker may have written that journal, so
    /// the file goes only if its tag lies beside it: whoever can forge that could delete the file
    /// anyway. A file that has changed since is somebody's work, and stays.
    pub(super) fn sweep(&self) -> io::Result<()> {
        if inside(&self.path(), Path::new(&self.root)).is_none() {
            return Ok(());
        }
        self.remove_if(|folder| {
            let mut contents = Vec::new();
            statat(folder, self.file_tag(), AtFlags::SYMLINK_NOFOLLOW).is_ok()
                && open_file(folder, self.name(), OFlags::RDONLY)
                    .and_then(|file| {
                        file.take(self.length.min(1 << 30) + 1).read_to_end(&mut contents)
                    })
                    .is_ok()
                && digest(&[&contents]) == self.digest
        })
    }

    fn remove_if(&self, is_ours: impl Fn(&File) -> bool) -> io::Result<()> {
        let turn = match open_folder(rustix::fs::CWD, &self.root) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(()),
            root => Turn::take(root?),
        };
        let parts: Vec<_> = Path::new(&self.relative).parent().into_iter().flatten().collect();
        let mut folders = vec![turn.0.try_clone()?];
        for (depth, part) in parts.iter().enumerate() {
            match open_folder(&folders[depth], part) {
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => break,
                folder => folders.push(folder?),
            }
        }
        if let Some(folder) = folders.get(parts.len()) {
            if is_ours(folder) {
                or_gone(unlinkat(folder, self.name(), AtFlags::empty()))?;
            }
            self.ignore(folder).remove_beside()?;
            let _ = unlinkat(folder, self.file_tag(), AtFlags::REMOVEDIR);
        }
        self.ignore(&turn.0).remove_from_repository()?;
        for (depth, pair) in folders.windows(2).enumerate().rev() {
            let tagged = unlinkat(&pair[1], self.folder_tag(), AtFlags::REMOVEDIR).is_ok();
            if tagged || self.made_from.is_some_and(|first| depth >= first) {
                // Fails, rightly, while it holds another run's tag or the worker's own files.
                let _ = unlinkat(&pair[0], parts[depth], AtFlags::REMOVEDIR);
            }
        }
        Ok(())
    }

    fn name(&self) -> &OsStr {
        Path::new(&self.relative).file_name().unwrap_or_default()
    }

    fn folder_tag(&self) -> String {
        FOLDER_TAG.to_owned() + &digest(&[self.run.as_bytes(), self.relative.as_bytes()])
    }

    fn file_tag(&self) -> String {
        let named = [self.run.as_bytes(), self.name().as_bytes(), self.digest.as_bytes()];
        FILE_TAG.to_owned() + &digest(&named)
    }

    fn ignore<'a>(&'a self, folder: &'a File) -> Ignore<'a> {
        Ignore { root: Path::new(&self.root), path: self.path(), folder, tag: self.file_tag() }
    }
}

fn digest(parts: &[&[u8]]) -> String {
    hex::encode(&Sha256::digest(parts.join(&0))[..12])
}

fn has_folder_tag(folder: &File) -> io::Result<bool> {
    let mut entries = Dir::read_from(folder)?.flatten();
    Ok(entries.any(|entry| entry.file_name().to_bytes().starts_with(FOLDER_TAG.as_bytes())))
}

pub(super) fn open_folder(parent: impl std::os::fd::AsFd, name: &OsStr) -> Result<File, Errno> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(parent, name, flags, Mode::empty()).map(File::from)
}

/// Opens a regular file, and neither follows a link nor waits for a FIFO.
pub(super) fn open_file(folder: &File, name: &OsStr, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat(folder, name, flags, Mode::from(0o666))?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// A lock on a folder, by which runs take turns to change it.
pub(super) struct Turn(pub(super) File);

impl Turn {
    /// Goes ahead without the lock if the file system has none, or if it is held for far longer
    /// than any run holds it: a worker could take it too.
    pub(super) fn take(folder: File) -> Self {
        for _ in 0..2500 {
            match folder.try_lock() {
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(2)),
                _ => break,
            }
        }
        Self(folder)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
