//! Keeps an earlier turn from vouching for a later one.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

/// The lines that the witnesses held before a turn. They are known by their text, not by an
/// offset, because a CLI may rewrite its file when it continues.
#[derive(Default)]
pub(crate) struct EarlierLines {
    hasher: RandomState,
    counts: HashMap<PathBuf, HashMap<u64, u64>>,
}

impl EarlierLines {
    pub(super) fn of(witnesses: &[PathBuf], id: &str) -> io::Result<Self> {
        let mut earlier = Self::default();
        let patterns = witnesses.iter().map(|path| path.to_string_lossy().replace("{session}", id));
        for path in patterns.flat_map(|pattern| longrein_runner::witness_files(pattern.as_ref())) {
            let mut counts = HashMap::new();
            for line in BufReader::new(File::open(&path)?).split(b'\n') {
                *counts.entry(earlier.hasher.hash_one(line?)).or_default() += 1;
            }
            earlier.counts.insert(path, counts);
        }
        Ok(earlier)
    }

    /// Opens a witness, less the lines of earlier turns.
    pub(crate) fn open(&mut self, path: &Path) -> io::Result<Box<dyn Read>> {
        let file = File::open(path)?;
        let Some(mut counts) = self.counts.remove(path) else { return Ok(Box::new(file)) };
        let mut new = Vec::new();
        for line in BufReader::new(file).split(b'\n') {
            let line = line?;
            match counts.get_mut(&self.hasher.hash_one(&line)) {
                Some(count @ 1..) => *count -= 1,
                _ => new.extend(line.into_iter().chain([b'\n'])),
            }
        }
        Ok(Box::new(Cursor::new(new)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_turn_wrote_is_read_though_it_repeats_or_rewrites() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("abc.jsonl");
        std::fs::write(&path, "start\nanswer\n").unwrap();
        let mut earlier =
            EarlierLines::of(&[folder.path().join("{session}.jsonl")], "abc").unwrap();
        std::fs::write(&path, "new start\nanswer\nbrief\nanswer\n").unwrap();
        let read = io::read_to_string(earlier.open(&path).unwrap()).unwrap();
        assert_eq!(read, "new start\nbrief\nanswer\n");
    }
}
