//! Files in folders that a worker may have written, where any name can be a link.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Removes a file or a folder, if there is one, with the read-only folders that build tools leave.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => return fs::remove_file(path),
        Err(cause) => Err(cause),
    };
    match removed {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
            let mut pending = vec![path.to_owned()];
            while let Some(path) = pending.pop() {
                if path.symlink_metadata()?.is_dir() {
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
                    pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
                }
            }
            fs::remove_dir_all(path)
        }
        removed => removed,
    }
}

pub(crate) fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_err())
}

/// Whether the way to `path` passes no link, as far as it exists.
pub(crate) fn is_direct(path: &Path) -> bool {
    !path.ancestors().skip(1).any(Path::is_symlink)
}

/// Makes the folder that is to hold `path`.
pub(crate) fn make_room(path: &Path) -> io::Result<()> {
    if !is_direct(path) {
        return Err(io::Error::other(format!("a link leads to {}", path.display())));
    }
    fs::create_dir_all(path.with_file_name(""))
}

/// Writes a new file in place of whatever has that name.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    make_room(path)?;
    remove_tree(path)?;
    fs::write(path, contents)
}

/// The first bytes of a regular file. Anything else reads as empty.
pub(crate) fn start_of(path: &Path, bytes: u64) -> Vec<u8> {
    let mut start = Vec::new();
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        let _ = File::open(path).and_then(|file| file.take(bytes).read_to_end(&mut start));
    }
    start
}

/// Every entry below `folder` that is no folder. Links are listed, and not followed.
pub(crate) fn files_below(folder: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
}

/// A few names for a message.
pub(crate) fn listed(names: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    const NAMED: usize = 10;
    let names: Vec<_> = names.into_iter().map(|name| name.as_ref().display().to_string()).collect();
    match names.split_at_checked(NAMED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
