//! Hashes the files that a report names, again, from the disk.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use longrein_core::{Artifact, Problem, Reason};
use sha2::{Digest, Sha256};

/// A sparse file of any size costs a worker nothing, and no deadline covers the hashing.
const MAX_TOTAL_BYTES: u64 = 4 << 30;

pub(super) fn verify(artifacts: &[Artifact], workspace: &Path) -> Result<(), Problem> {
    let mut budget = MAX_TOTAL_BYTES;
    for Artifact { path, digest, .. } in artifacts {
        let why = match hash(&workspace.join(path), workspace, &mut budget) {
            Ok(found) if found.eq_ignore_ascii_case(digest) => continue,
            Ok(found) => format!("the report says {digest}, but the file is {found}"),
            Err(cause) => cause.to_string(),
        };
        return Err(Problem::new(Reason::ClaimsInvalid, format!("artifact {path}: {why}")));
    }
    Ok(())
}

fn hash(path: &Path, workspace: &Path, budget: &mut u64) -> io::Result<String> {
    if !path.starts_with(workspace) {
        return Err(io::Error::other("it is outside the workspace"));
    }
    // The workspace's own path has no links, and no process of the run is left to add one.
    if path.canonicalize()? != path {
        return Err(io::Error::other("it is a symbolic link, or is reached through one"));
    }
    let found = path.metadata()?;
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    *budget = budget
        .checked_sub(found.len())
        .ok_or_else(|| io::Error::other("the artifacts are over the limit of 4 GiB"))?;
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(format!("sha256:{}", hex::encode(hasher.finalize())))
}
