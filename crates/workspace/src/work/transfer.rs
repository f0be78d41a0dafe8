//! Carries a commit's new objects into the user's repository. Each is hashed again on its way in,
//! so a worker cannot pass off one object as another.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Workspace;
use crate::disk::{files_below, is_direct};

/// As in a fetch, a pack with fewer objects is unpacked.
const SMALLEST_PACK: u32 = 100;

impl Workspace {
    /// Commits that the user's repository had when this one was made.
    pub(super) fn known_commits(&self) -> Vec<String> {
        let references = self.checkout.git_folder().join("packed-refs");
        let references = fs::read_to_string(references).unwrap_or_default();
        let tips = references.lines().filter_map(|line| Some(line.split_once(' ')?.0));
        tips.map(str::to_owned).collect()
    }

    pub(super) fn send_objects(&self, commit: &str) -> io::Result<()> {
        let (repository, ledger) = (&self.repository, &self.ledger);
        let mut known = vec![repository.source.base.clone()];
        known.extend(repository.starts.iter().chain(&ledger.previous).cloned());
        // Only a worker's own commits can have merged another branch.
        if ledger.snapshot.as_ref().is_some_and(|work| work.head != ledger.start) {
            known.extend(self.known_commits());
        }
        let path = self.checkout.side.join("work.pack");
        let packing =
            self.checkout.git()?.input(format!("{commit}\n--not\n{}\n", known.join("\n")));
        packing.writing(File::create(&path)?).run(&["pack-objects", "-q", "--revs", "--stdout"])?;

        let mut header = [0; 12];
        File::open(&path)?.read_exact(&mut header)?;
        let objects = u32::from_be_bytes([header[8], header[9], header[10], header[11]]);
        let store = repository.source.common.join("objects");
        // Fed from a file, git finishes even if we are killed, and leaves nothing half written.
        let git =
            self.checkout.git()?.env("GIT_OBJECT_DIRECTORY", store).reading(File::open(&path)?);
        let git = git.args(if objects < SMALLEST_PACK {
            ["unpack-objects", "-q"]
        } else {
            ["index-pack", "--stdin"]
        });
        // The strict check wants every object that a tree names.
        git.run(if ledger.partial { &[] } else { &["--strict"] })?;
        fs::remove_file(path)?;

        let large = repository.source.common.join("lfs/objects");
        for folder in self.checkout.theirs().into_iter().chain([self.checkout.git_folder()]) {
            send_large_files(&folder.join("lfs/objects"), &large)?;
        }
        Ok(())
    }
}

/// Copies the contents of Git LFS files that the user lacks. Each is named by its SHA-256.
fn send_large_files(from: &Path, store: &Path) -> io::Result<()> {
    if !is_direct(&from.join("any")) {
        return Ok(());
    }
    for file in files_below(from).filter(|file| file.file_type().is_some_and(|kind| kind.is_file()))
    {
        let name = file.file_name().to_str().filter(|name| name.len() == 64 && name.is_ascii());
        let Some(name) = name.filter(|name| hex::decode(name).is_ok()) else { continue };
        let folder = store.join(&name[..2]).join(&name[2..4]);
        if folder.join(name).exists() {
            continue;
        }
        fs::create_dir_all(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        let (mut contents, mut hash) = (File::open(file.path())?, Sha256::new());
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = contents.read(&mut buffer)? {
            hash.update(&buffer[..length]);
            draft.write_all(&buffer[..length])?;
        }
        if hex::encode(hash.finalize()) != name {
            return Err(io::Error::other(format!("the Git LFS object {name} is damaged")));
        }
        draft.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
        draft.persist(folder.join(name))?;
    }
    Ok(())
}
