//! Holds the place of a protected path that does not exist, since only what exists can be mounted.
//!
//! Removing a placeholder undoes its mount in every sandbox, so each run that relies on one holds
//! a shared lock on it, and the last to leave removes it. The sticky bit marks it as a
//! placeholder, which lets a later run take over one that a killed run left.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use longrein_core::Problem;

use super::setup::unavailable;

const STICKY: u32 = 0o1000;

/// A path that must exist while the sandbox does.
#[derive(Debug, Clone)]
pub(super) struct Reservation {
    pub(super) path: PathBuf,
    /// What a placeholder file holds. With none, the placeholder is a folder.
    pub(super) contents: Option<&'static str>,
}

/// A reservation in force. The lock is absent when the path is the user's own.
pub(super) struct Placeholder {
    reservation: Reservation,
    lock: Option<File>,
}

impl Reservation {
    pub(super) fn hold(&self) -> Result<Placeholder, Problem> {
        let lock = self.lock().map_err(|error| {
            unavailable(format!(
                "cannot keep the worker from creating {}: {error}. If the workspace is not \
                 writable, use --read-only-workspace",
                self.path.display()
            ))
        })?;
        Ok(Placeholder { reservation: self.clone(), lock })
    }

    fn lock(&self) -> io::Result<Option<File>> {
        // Each further round means that another run has just made or removed it.
        for _ in 0..1000 {
            let opened = match self.path.symlink_metadata() {
                Ok(found) if !self.is_placeholder(&found) => return Ok(None),
                Ok(_) => File::open(&self.path),
                Err(_) => self.create().and_then(|()| File::open(&self.path)),
            };
            match opened {
                Ok(file) => {
                    file.lock_shared()?;
                    if self.is_at_path(&file) {
                        return Ok(Some(file));
                    }
                }
                Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {}
                Err(error) => return Err(error),
            }
        }
        Err(ErrorKind::NotFound.into())
    }

    fn is_at_path(&self, file: &File) -> bool {
        let identity = |found: fs::Metadata| (found.dev(), found.ino());
        let at_path = self.path.symlink_metadata().map(identity);
        file.metadata().map(identity).is_ok_and(|held| at_path.is_ok_and(|found| found == held))
    }

    fn is_placeholder(&self, found: &fs::Metadata) -> bool {
        found.mode() & STICKY != 0
            && self.contents.map_or(found.is_dir(), |contents| {
                found.is_file() && found.len() == contents.len() as u64
            })
    }

    fn create(&self) -> io::Result<()> {
        let Some(contents) = self.contents else {
            return DirBuilder::new().mode(STICKY | 0o755).create(&self.path);
        };
        // Git must never find it half written.
        let mut file =
            tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new("/")))?;
        file.write_all(contents.as_bytes())?;
        file.as_file().set_permissions(Permissions::from_mode(STICKY | 0o644))?;
        file.persist_noclobber(&self.path).map(drop).map_err(io::Error::from)
    }
}

impl Drop for Placeholder {
    fn drop(&mut self) {
        let (reservation, Some(lock)) = (&self.reservation, &self.lock) else { return };
        let _ = lock.unlock();
        if lock.try_lock().is_ok()
            && reservation.is_at_path(lock)
            && lock.metadata().is_ok_and(|found| reservation.is_placeholder(&found))
        {
            // One that stays is harmless, and the next run takes it over.
            let _ = match reservation.contents {
                Some(_) => fs::remove_file(&reservation.path),
                None => fs::remove_dir(&reservation.path),
            };
        }
        let _ = lock.unlock();
    }
}
