//! Finds the files that a CLI leaves as evidence, under names that only it knows.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The regular files that match `pattern`, sorted. `*` stands for any text within one part of
/// the path, and no other character is special.
pub fn witness_files(pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern {
        if part.as_bytes().contains(&b'*') {
            found = found
                .iter()
                .flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten())
                .filter(|entry| matches(part.as_bytes(), entry.file_name().as_bytes()))
                .map(|entry| entry.path())
                .collect();
        } else {
            found.iter_mut().for_each(|path| path.push(part));
        }
    }
    // A link could pass off any file as evidence, and a FIFO would block its reader.
    found.retain(|path| path.symlink_metadata().is_ok_and(|found| found.is_file()));
    found.sort();
    found
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match pattern.split_first() {
        None => name.is_empty(),
        Some((b'*', rest)) => (0..=name.len()).any(|skipped| matches(rest, &name[skipped..])),
        Some((byte, rest)) => name.first() == Some(byte) && matches(rest, &name[1..]),
    }
}
