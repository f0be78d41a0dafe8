//! Replacing a file so that a crash or a full disk leaves the old one whole.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown, lchown};
use std::path::{Path, PathBuf};

/// Replaces the contents of `path` in one step, creating its folder if needed.
///
/// A symbolic link stays a link, and an existing file keeps its mode and owner. A new file is
/// private, and what root creates in a user's folder belongs to that user.
pub fn write_atomically(path: &Path, contents: &[u8]) -> io::Result<()> {
    let target = target(path)?;
    let folder = create_folder(target.parent().ok_or(ErrorKind::InvalidInput)?)?;
    let mut draft = Draft::begin(&target)?;
    draft.file.write_all(contents)?;
    match fs::metadata(&target) {
        Ok(old) => {
            let kept = fchown(&draft.file, Some(old.uid()), Some(old.gid()));
            if kept.is_err() && draft.file.metadata()?.uid() != old.uid() && old.mode() & 0o044 == 0
            {
                return Err(io::Error::other("it is another user's; run longrein as that user"));
            }
            draft.file.set_permissions(old.permissions())?;
        }
        Err(_) => hand_over(&draft.path, &folder),
    }
    draft.file.sync_all()?;
    fs::rename(&draft.path, &target)
}

/// Removes the draft that a killed [`write_atomically`] left beside `path`, if there is one.
pub fn remove_draft(path: &Path) -> io::Result<()> {
    let path = Draft::path(&target(path)?);
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_file() => fs::remove_file(path),
        Ok(_) => match File::open(&path) {
            // Its writer holds the lock for as long as it lives.
            Ok(file) => {
                file.lock()?;
                let left = Draft { path, file };
                if left.is_in_place() { fs::remove_file(&left.path) } else { Ok(()) }
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            Err(_) => fs::remove_file(path),
        },
    }
}

fn target(path: &Path) -> io::Result<PathBuf> {
    match fs::canonicalize(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let path = std::path::absolute(path)?;
            // A dangling link names the file to create.
            Ok(fs::read_link(&path).map_or(path.clone(), |to| path.with_file_name("").join(to)))
        }
        real => real,
    }
}

fn create_folder(folder: &Path) -> io::Result<Metadata> {
    if let (Err(_), Some(parent)) = (folder.metadata(), folder.parent()) {
        let parent = create_folder(parent)?;
        match fs::create_dir(folder) {
            Ok(()) => hand_over(folder, &parent),
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(cause),
        }
    }
    folder.metadata()
}

/// Gives a new file to the owner of its folder, unless that is shared. Only root can.
fn hand_over(new: &Path, folder: &Metadata) {
    if folder.uid() != 0 && folder.mode() & 0o002 == 0 {
        let _ = lchown(new, Some(folder.uid()), Some(folder.gid()));
    }
}

/// A locked file that is to replace another. It has a fixed name, so that the next writer finds
/// one that was left behind. Dropping it removes it, unless it has been renamed.
struct Draft {
    path: PathBuf,
    file: File,
}

impl Draft {
    fn path(target: &Path) -> PathBuf {
        let mut name = OsString::from(".");
        name.push(target.file_name().unwrap_or_default());
        name.push(".longrein-draft");
        target.with_file_name(name)
    }

    fn begin(target: &Path) -> io::Result<Self> {
        let path = Self::path(target);
        loop {
            match File::options().write(true).create_new(true).mode(0o600).open(&path) {
                Ok(file) => {
                    file.lock()?;
                    let draft = Self { path: path.clone(), file };
                    // Before it was locked, another writer may have taken it for a leftover.
                    if draft.is_in_place() {
                        return Ok(draft);
                    }
                }
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => remove_draft(target)?,
                Err(cause) => return Err(cause),
            }
        }
    }

    fn is_in_place(&self) -> bool {
        let identity = |found: Metadata| (found.dev(), found.ino());
        let held = self.file.metadata().map(identity).ok();
        held.is_some() && held == self.path.symlink_metadata().map(identity).ok()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.is_in_place() {
            let _ = fs::remove_file(&self.path);
        }
        // Closing would not do: another thread's fork may hold a copy of the descriptor.
        let _ = self.file.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn keeps_the_link_and_the_mode() {
        let dir = tempfile::tempdir().unwrap();
        let (real, link) = (dir.path().join("real"), dir.path().join("link"));
        symlink("real", &link).unwrap();
        write_atomically(&link, b"one").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        write_atomically(&link, b"two").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"two");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn writers_take_turns_and_clear_a_killed_ones_draft() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        fs::write(Draft::path(&path), "left behind").unwrap();
        std::thread::scope(|scope| {
            for byte in 0..4 {
                let path = &path;
                scope.spawn(move || {
                    for _ in 0..10 {
                        write_atomically(path, &[byte; 9000]).unwrap();
                        let read = fs::read(path).unwrap();
                        assert_eq!(read, [read[0]; 9000]);
                    }
                });
            }
        });
        assert_eq!(dir.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn root_takes_nothing_from_a_user() {
        let home = tempfile::tempdir().unwrap();
        let old = home.path().join("old");
        fs::write(&old, "").unwrap();
        if lchown(&old, Some(1234), Some(1234)).is_err() {
            return eprintln!("skipped: only root can act for another user");
        }
        lchown(home.path(), Some(4321), Some(4321)).unwrap();
        write_atomically(&old, b"text").unwrap();
        write_atomically(&home.path().join("new/file"), b"text").unwrap();
        let owner = |name| home.path().join(name).metadata().unwrap().uid();
        assert_eq!(["old", "new", "new/file"].map(owner), [1234, 4321, 4321]);
    }
}
