//! Keeps a staged file out of the worker's `git add -A`.
//!
//! A `.gitignore` of ours beside the file does that without touching anything of the user's, and
//! outranks their patterns. Where that name is taken, or a worker is likely to want it, the lines
//! go into the repository's `info/exclude`. Either way each staged file has its own block of
//! lines, and taking that block out restores the bytes that were there.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use longrein_settings::GitFolders;
use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, unlinkat};

use super::workspace::{Turn, open_file, open_folder};

const OPENING: &str = "\n# Staged by longrein for one run: ";
const BESIDE: &str = ".gitignore";
const EXCLUDE: &str = "exclude";

/// The ignore lines of one staged file.
pub(super) struct Ignore<'a> {
    pub(super) root: &'a Path,
    pub(super) path: PathBuf,
    /// The folder that holds `path`.
    pub(super) folder: &'a File,
    pub(super) tag: String,
}

impl Ignore<'_> {
    pub(super) fn add(&self) -> io::Result<()> {
        let free_or_ours = match open_file(self.folder, BESIDE.as_ref(), OFlags::RDONLY) {
            Ok(file) => read(&file)?.starts_with(OPENING.as_bytes()),
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        if free_or_ours && self.parent() != self.root && !self.path.ends_with(BESIDE) {
            return append(self.folder, BESIDE, &self.block_beside());
        }
        let Some(repository) = GitFolders::holding(self.parent()) else { return Ok(()) };
        let turn = Turn::take(File::open(&repository.common)?);
        let _ = mkdirat(&turn.0, "info", Mode::from(0o777));
        append(&open_folder(&turn.0, "info".as_ref())?, EXCLUDE, &self.block(&repository.top))
    }

    pub(super) fn remove_beside(&self) -> io::Result<()> {
        cut(self.folder, BESIDE, &self.block_beside())
    }

    pub(super) fn remove_from_repository(&self) -> io::Result<()> {
        let Some(repository) = GitFolders::holding(self.parent()) else { return Ok(()) };
        let turn = Turn::take(File::open(&repository.common)?);
        let Ok(info) = open_folder(&turn.0, "info".as_ref()) else { return Ok(()) };
        cut(&info, EXCLUDE, &self.block(&repository.top))
    }

    fn parent(&self) -> &Path {
        self.path.parent().unwrap_or(self.root)
    }

    fn block_beside(&self) -> Vec<u8> {
        [self.block(self.parent()), pattern(BESIDE.as_ref())].concat()
    }

    /// The lines for an ignore file whose patterns start at `base`. They cover the tag too,
    /// which `git clean -d` would otherwise remove.
    fn block(&self, base: &Path) -> Vec<u8> {
        let relative = self.path.strip_prefix(base).unwrap_or(&self.path);
        let tag = relative.with_file_name(&self.tag);
        let opening = format!("{OPENING}{}\n", self.tag).into_bytes();
        [opening, pattern(relative.as_os_str()), pattern(tag.as_os_str())].concat()
    }
}

/// Hides the folder of all scratch folders, for users who keep longrein's state in the workspace.
pub(super) fn everything_in(shared: &Path) {
    let _ = File::create_new(shared.join(BESIDE)).and_then(|mut file| file.write_all(b"*\n"));
}

/// The line that matches exactly this path.
fn pattern(relative: &OsStr) -> Vec<u8> {
    let mut line = vec![b'/'];
    for &byte in relative.as_bytes() {
        if b"\\*?[ ".contains(&byte) {
            line.push(b'\\');
        }
        line.push(byte);
    }
    line.push(b'\n');
    line
}

fn read(file: &File) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    file.take(file.metadata()?.len()).read_to_end(&mut text)?;
    Ok(text)
}

fn append(folder: &File, name: &str, block: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE;
    open_file(folder, name.as_ref(), flags)?.write_all(block)
}

/// Takes `block` out of a file, and deletes the file if that was all of it.
fn cut(folder: &File, name: &str, block: &[u8]) -> io::Result<()> {
    let Ok(file) = open_file(folder, name.as_ref(), OFlags::RDWR) else { return Ok(()) };
    let text = read(&file)?;
    let Some(start) = text.windows(block.len()).position(|window| window == block) else {
        return Ok(());
    };
    if text.len() == block.len() {
        return Ok(unlinkat(folder, name, AtFlags::empty())?);
    }
    // In place, so that what stands before the block is never rewritten.
    file.write_all_at(&text[start + block.len()..], start as u64)?;
    file.set_len((text.len() - block.len()) as u64)
}
