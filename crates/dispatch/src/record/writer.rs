//! Writes a record while its run lasts. No secret is written, even one that arrives in parts.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use longrein_core::{Problem, Source, Verdict};
use serde::Serialize;

use super::{CLOSING, Closing, OPENING, Opening, file_name};
use crate::secrets::{MaskedFile, Secrets};
use crate::stored::cannot_write;

/// A worker that floods its output must not fill the disk.
const MAX_STREAM_BYTES: u64 = 1 << 30;
const MODEL_LOG: &str = "model-requests.jsonl";

pub(crate) struct RecordWriter<'a> {
    folder: PathBuf,
    secrets: &'a Secrets,
    /// Standard output, standard error and the witnesses.
    streams: [MaskedFile; 3],
    /// The locked opening file, which tells readers that the run is alive.
    opening: Option<File>,
    /// The folder is ours, and goes away again unless the run starts.
    provisional: bool,
}

impl<'a> RecordWriter<'a> {
    /// Claims `folder`, so that two runs never share an id.
    pub(crate) fn claim(folder: PathBuf, secrets: &'a Secrets) -> Result<Self, Problem> {
        let mut private = DirBuilder::new();
        private.mode(0o700);
        let created = match private.create(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                let parent =
                    DirBuilder::new().mode(0o700).recursive(true).create(folder.with_file_name(""));
                parent.and_then(|()| private.create(&folder))
            }
            created => created,
        };
        created.map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists if folder.is_dir() => Problem::bad_request(format!(
                "{} exists already; use a new run id",
                folder.display()
            )),
            _ => cannot_write(&folder, &cause),
        })?;
        let streams = [Source::Stdout, Source::Stderr, Source::Witness]
            .map(|source| MaskedFile::new(folder.join(file_name(source)), secrets));
        Ok(Self { folder, secrets, streams, opening: None, provisional: true })
    }

    pub(crate) fn model_log(&self) -> Result<File, Problem> {
        let path = self.folder.join(MODEL_LOG);
        File::create(&path).map_err(|cause| cannot_write(&path, &cause))
    }

    pub(crate) fn open(&mut self, opening: &Opening) -> Result<(), Problem> {
        self.opening = Some(self.write_json(OPENING, &self.secrets.masked(opening.clone()))?);
        Ok(())
    }

    /// The worker has started, so the record stays whatever happens next.
    pub(crate) fn keep(&mut self) {
        self.provisional = false;
    }

    /// Takes the record back: the worker turned out never to have run.
    pub(crate) fn discard(&mut self) {
        self.provisional = true;
    }

    /// How much of the standard output is in the record.
    pub(crate) fn stdout_bytes(&self) -> u64 {
        self.streams[0].written()
    }

    pub(crate) fn truncated(&self) -> bool {
        self.streams.iter().any(|stream| stream.written() >= MAX_STREAM_BYTES)
    }

    pub(crate) fn append(&mut self, source: Source, bytes: &[u8]) -> Result<(), Problem> {
        let stream = &mut self.streams[source as usize];
        if stream.written() >= MAX_STREAM_BYTES {
            return Ok(());
        }
        stream.append(bytes).map_err(|cause| cannot_write(stream.path(), &cause))
    }

    /// Ends the raw output.
    pub(crate) fn end_output(&mut self, rehearsed: bool) -> Result<(), Problem> {
        for stream in &mut self.streams {
            stream.finish().map_err(|cause| cannot_write(stream.path(), &cause))?;
        }
        if rehearsed {
            let log = self.folder.join(MODEL_LOG);
            self.secrets.mask_file(&log).map_err(|cause| cannot_write(&log, &cause))?;
        }
        Ok(())
    }

    /// Stores the verdict and hands it back, failed if it could not be stored.
    pub(crate) fn close(self, mut closing: Closing) -> Verdict {
        closing.verdict = self.secrets.verdict(closing.verdict);
        closing.ending = self.secrets.masked(closing.ending);
        if let Err(problem) = self.write_json(CLOSING, &closing) {
            closing.verdict.fail(problem);
        }
        closing.verdict
    }

    /// Renamed into place, so that a reader sees all of it or nothing.
    fn write_json(&self, name: &str, value: &impl Serialize) -> Result<File, Problem> {
        let (draft, path) = (self.folder.join("draft"), self.folder.join(name));
        let write = || {
            let mut file = File::create(&draft)?;
            file.lock()?;
            file.write_all(format!("{:#}\n", serde_json::to_value(value)?).as_bytes())?;
            fs::rename(&draft, &path).map(|()| file)
        };
        write().map_err(|cause| cannot_write(&path, &cause))
    }
}

impl Drop for RecordWriter<'_> {
    fn drop(&mut self) {
        if self.provisional {
            // A leftover is an empty record, which `runs prune` removes.
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}
