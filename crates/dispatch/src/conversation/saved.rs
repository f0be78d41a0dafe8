//! A conversation in a run's record: the CLI's files in `conversation/`, and `conversation.json`.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use longrein_core::{ConversationFiles, Problem, Reason, Usage};
use serde::{Deserialize, Serialize};

use super::files_below;
use crate::secrets::{MaskedFile, Secrets};
use crate::stored;

const FOLDER: &str = "conversation";
const INDEX: &str = "conversation.json";
const MAX_FILE_BYTES: u64 = 512 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Saved {
    version: u32,
    /// The CLI's id for the conversation.
    pub(crate) id: String,
    /// Where the CLI last had the files.
    files: ConversationFiles,
    /// Of all turns so far, in this run and in those that it continues.
    pub(crate) usage: Usage,
    /// Of the last turn alone, which a killed run has nowhere else.
    #[serde(default)]
    pub(crate) turn_usage: Usage,
    /// In a rehearsal, how often each step of the script has been played.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) played: Vec<u64>,
    #[serde(skip)]
    record: PathBuf,
    /// The size and time of each file when it was last copied.
    #[serde(skip)]
    copied: BTreeMap<PathBuf, (u64, i64, i64)>,
}

impl Saved {
    pub(super) fn new(record: PathBuf, id: String, files: ConversationFiles) -> Self {
        let (usage, turn_usage, played, copied) = Default::default();
        Self { version: stored::VERSION, id, files, usage, turn_usage, played, record, copied }
    }

    /// The conversation of the record in this folder, if it has one.
    pub(crate) fn read(record: &Path) -> Result<Option<Self>, Problem> {
        let saved = stored::read::<Self>(&record.join(INDEX))?;
        Ok(saved.map(|saved| Self { record: record.to_owned(), ..saved }))
    }

    /// Whether the CLI's log is among the copies.
    pub(crate) fn is_whole(&self) -> bool {
        let log = self.files.patterns.first();
        log.is_some_and(|log| !files_below(&self.record.join(FOLDER), log, &self.id).is_empty())
    }

    fn files_in(&self, root: &Path) -> Vec<PathBuf> {
        let patterns = self.files.patterns.iter();
        let files = patterns.flat_map(|pattern| files_below(root, pattern, &self.id));
        files.filter_map(|file| Some(file.strip_prefix(root).ok()?.to_owned())).collect()
    }

    /// Copies those of the CLI's files that have changed.
    pub(super) fn update(&mut self, secrets: &Secrets) -> io::Result<()> {
        let draft = self.record.join("conversation.draft");
        for relative in self.files_in(&self.files.root) {
            let original = self.files.root.join(&relative);
            let Ok(found) = original.metadata() else { continue };
            let stamp = (found.len(), found.mtime(), found.mtime_nsec());
            if self.copied.get(&relative) == Some(&stamp) {
                continue;
            }
            if found.len() > MAX_FILE_BYTES {
                return Err(io::Error::other(format!("{} is over 512 MiB", original.display())));
            }
            let mut bytes = fs::read(&original)?;
            if relative.extension().is_some_and(|extension| extension == "jsonl") {
                // The CLI may be in the middle of a line.
                bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1));
            }
            if bytes.is_empty() {
                continue;
            }
            let mut masked = MaskedFile::new(draft.clone(), secrets);
            masked.append(&bytes)?;
            masked.finish()?;
            let copy = self.record.join(FOLDER).join(&relative);
            fs::create_dir_all(copy.with_file_name(""))?;
            fs::rename(&draft, copy)?;
            self.copied.insert(relative, stamp);
        }
        fs::write(&draft, format!("{:#}\n", serde_json::to_value(&self)?))?;
        fs::rename(&draft, self.record.join(INDEX))
    }

    /// Takes in what a killed run wrote after its last copy, if its files are still there.
    pub(crate) fn rescue(mut self, secrets: &Secrets) -> Self {
        // Otherwise the last copy serves.
        let _ = self.update(secrets);
        self
    }

    /// Removes the CLI's own files, where they must not stay.
    pub(super) fn remove_originals(&self) -> io::Result<()> {
        let root = &self.files.root;
        let originals = self.files_in(root).into_iter().filter(|_| self.files.removed);
        originals.into_iter().try_for_each(|relative| fs::remove_file(root.join(relative)))
    }

    /// Puts the files where the next launch looks, and from then on keeps them in `record`. A file
    /// that is still there is left alone: it is the CLI's own, and at least as new.
    pub(super) fn restore(
        &mut self,
        files: &ConversationFiles,
        record: &Path,
    ) -> Result<(), Problem> {
        let copies = self.record.join(FOLDER);
        for relative in self.files_in(&copies) {
            put_back(&copies.join(&relative), &files.root, &relative).map_err(|cause| {
                let path = files.root.join(&relative);
                let detail = format!("cannot put the conversation in {}: {cause}", path.display());
                Problem::new(Reason::StagingFailed, detail)
            })?;
        }
        self.files = files.clone();
        self.record = record.to_owned();
        self.copied.clear();
        Ok(())
    }
}

fn put_back(copy: &Path, root: &Path, relative: &Path) -> io::Result<()> {
    let mut folder = root.to_owned();
    for name in relative.parent().into_iter().flatten() {
        folder.push(name);
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return Err(io::Error::other(format!("{} is no folder", folder.display()))),
            Err(_) => DirBuilder::new().mode(0o700).recursive(true).create(&folder)?,
        }
    }
    match File::options().write(true).create_new(true).mode(0o600).open(root.join(relative)) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => io::copy(&mut File::open(copy)?, &mut created?).map(drop),
    }
}
