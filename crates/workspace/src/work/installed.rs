//! The dependencies that the set-up installed. No commit holds them, so checks that pass on a
//! worker's changes to them prove nothing about its branch.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::names::Paths;
use crate::disk::{is_direct, listed, make_room, remove_tree};

const FOLDERS: [&str; 2] = ["node_modules", "vendor"];
/// What merely running the tests writes in such a folder.
const CACHES: [&str; 7] =
    ["__pycache__", ".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".lock"];

impl Workspace {
    /// Call after the first set-up, with what it left. Nothing could install a copied folder again.
    pub(super) fn note_installed(&mut self, names: &[OsString]) -> io::Result<()> {
        let (top, copied): (_, Paths) = (&self.checkout.top, self.ledger.provided.iter().collect());
        let holds_dependencies = |folder: &&Path| {
            FOLDERS.iter().any(|name| folder.ends_with(name))
                || top.join(folder).join("pyvenv.cfg").exists()
        };
        let mut folders: Vec<_> = (names.iter())
            .filter_map(|name| Path::new(name).ancestors().filter(holds_dependencies).last())
            .filter(|folder| !folder.as_os_str().is_empty())
            .map(|folder| folder.components().collect::<PathBuf>())
            .collect();
        folders.sort();
        folders.dedup();
        folders.retain(|folder| !copied.cover(folder) && !copied.lie_in(folder));
        let mut installed = Vec::new();
        for folder in folders {
            if !self.tracks_files_in(&folder)? {
                installed.push(folder.into());
            }
        }
        self.ledger.installed = installed;
        File::create(self.time_of_install()).map(drop)
    }

    fn tracks_files_in(&self, folder: &Path) -> io::Result<bool> {
        let git = self.checkout.git()?.args(["--literal-pathspecs", "ls-files", "--"]);
        Ok(!git.args([folder]).limit(1).bytes(&[])?.is_empty())
    }

    /// A file that is as old as the last whole install, by the clock of the same disk.
    fn time_of_install(&self) -> PathBuf {
        self.checkout.side.join("installed")
    }

    /// Takes the dependencies away if the worker has changed them, and says whether it did. Then
    /// run the set-up again, and call [`after_install`](Self::after_install) if that went well.
    pub fn drop_changed_dependencies(&mut self) -> io::Result<bool> {
        let (top, mark) = (&self.checkout.top, self.time_of_install());
        let since = mark.metadata().ok().as_ref().map(changed_at);
        let is_changed =
            |name: &OsString| since.is_none_or(|since| is_newer(&top.join(name), since));
        self.ledger.reinstalled = self.ledger.installed.iter().any(is_changed);
        if !self.ledger.reinstalled {
            return Ok(false);
        }
        remove_tree(&mark)?;
        let replaced = self.checkout.side.join("replaced");
        for name in &self.ledger.installed {
            let (from, to) = (top.join(name), replaced.join(name));
            if is_direct(&from) && from.symlink_metadata().is_ok() {
                remove_tree(&to)?;
                make_room(&to)?;
                fs::rename(from, to)?;
            }
        }
        self.ledger.note(self.why_installed_anew());
        self.save().map(|()| true)
    }

    /// Call once the set-up has run again.
    pub fn after_install(&mut self) -> io::Result<()> {
        File::create(self.time_of_install())?;
        self.ledger.provided_by = self.provided_files().map(|(_, written)| written).max();
        self.save()
    }

    pub(super) fn why_installed_anew(&self) -> String {
        format!(
            "the set-up installed {} anew for the checks, since no commit holds the worker's changes \
             there; only a dependency that the project declares counts",
            listed(&self.ledger.installed)
        )
    }
}

fn changed_at(file: &Metadata) -> (i64, i64) {
    (file.ctime(), file.ctime_nsec())
}

/// Whether a file in `folder` was made or changed after `since`.
fn is_newer(folder: &Path, since: (i64, i64)) -> bool {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false)
        .filter_entry(|entry| !CACHES.iter().any(|name| entry.file_name() == *name));
    let mut files = walk.build().flatten().filter_map(|entry| entry.metadata().ok());
    files.any(|file| !file.is_dir() && changed_at(&file) > since)
}
