//! Fills and removes the scratch folder. It holds links to the user's real files, so nothing is
//! ever written or removed through a link.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use longrein_core::Staged;

use super::or_gone;

/// Creates `staged`, which lies at `relative` in `scratch`.
pub(super) fn create(staged: &Staged, scratch: &Path, relative: &Path) -> io::Result<()> {
    let mut parent = scratch.to_owned();
    for part in relative.parent().into_iter().flatten() {
        parent.push(part);
        folder(&parent)?;
    }
    match staged {
        Staged::File { path, contents } => new_file(path, 0o600)?.write_all(contents.as_bytes()),
        Staged::Folder { path } => folder(path),
        Staged::Link { path, target } if target.exists() => symlink(target, path),
        Staged::Link { .. } => Ok(()),
        Staged::Copy { path, from } => copy(from, path, &mut vec![scratch.canonicalize()?]),
        Staged::Mirror { path, of, except } => mirror(of, path, except),
        _ => Err(io::Error::other("this release cannot stage that kind of file")),
    }
}

fn folder(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => Ok(()),
        Ok(_) => Err(io::Error::other(format!("{} is a link or a file", path.display()))),
        Err(_) => fs::create_dir(path),
    }
}

fn new_file(path: &Path, mode: u32) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode).open(path)
}

/// Copies what links point to, so that no write to the copy reaches the original. `within` holds
/// the folders being copied or filled: entering one again would never end.
fn copy(from: &Path, to: &Path, within: &mut Vec<PathBuf>) -> io::Result<()> {
    let Ok(found) = from.metadata() else { return or_gone(from.metadata().map(drop)) };
    if found.is_file() {
        let mode = found.permissions().mode() & 0o700 | 0o600;
        io::copy(&mut File::open(from)?, &mut new_file(to, mode)?)?;
    } else if found.is_dir() {
        let real = from.canonicalize()?;
        if !within.contains(&real) {
            within.push(real);
            folder(to)?;
            for entry in fs::read_dir(from)? {
                let name = entry?.file_name();
                copy(&from.join(&name), &to.join(&name), within)?;
            }
            within.pop();
        }
    }
    Ok(())
}

fn mirror(of: &Path, path: &Path, except: &[String]) -> io::Result<()> {
    folder(path)?;
    let entries = match fs::read_dir(of) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries?,
    };
    for entry in entries {
        let name = entry?.file_name();
        if !except.iter().any(|left_out| name == left_out.as_str()) {
            match symlink(of.join(&name), path.join(&name)) {
                // Something staged earlier stands in for it.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                linked => linked?,
            }
        }
    }
    Ok(())
}

pub(super) fn remove(scratch: &Path) -> io::Result<()> {
    if or_gone(fs::remove_dir_all(scratch)).is_ok() {
        return Ok(());
    }
    // Some tools, Go's module cache for one, leave folders that their owner cannot write.
    let mut folders = vec![scratch.to_owned()];
    while let Some(folder) = folders.pop() {
        if folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
            folders.extend(fs::read_dir(&folder)?.flatten().map(|entry| entry.path()));
        }
    }
    or_gone(fs::remove_dir_all(scratch))
}
