//! Writes a record while its run lasts. No secret is written, even one that arrives in parts.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use longrein_core::{Problem, Source, Verdict};
use serde::Serialize;

use super::{CLOSING, Closing, OPENING, Opening, file_name};
use crate::secrets::{Secrets, scrub};
use crate::stored::cannot_write;

/// A worker that floods its output must not fill the disk.
const MAX_STREAM_BYTES: u64 = 1 << 30;
const MODEL_LOG: &str = "model-requests.jsonl";

pub(crate) struct RecordWriter<'a> {
    folder: PathBuf,
    secrets: &'a Secrets,
    /// Standard output, standard error and the witnesses.
    streams: [Stream; 3],
    /// The locked opening file, which tells readers that the run is alive.
    opening: Option<File>,
    /// The folder is ours, and goes away again unless the run starts.
    provisional: bool,
}

#[derive(Default)]
struct Stream {
    file: Option<File>,
    written: u64,
    /// The end of the output, while it may be the start of a secret.
    held: Vec<u8>,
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
        Ok(Self { folder, secrets, streams: Default::default(), opening: None, provisional: true })
    }

    pub(crate) fn model_log(&self) -> Result<File, Problem> {
        let path = self.folder.join(MODEL_LOG);
        File::create(&path).map_err(|cause| cannot_write(&path, &cause))
    }

    pub(crate) fn open(&mut self, opening: &Opening) -> Result<(), Problem> {
        self.opening = Some(self.write_json(OPENING, opening)?);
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
        self.streams[0].written
    }

    pub(crate) fn truncated(&self) -> bool {
        self.streams.iter().any(|stream| stream.written >= MAX_STREAM_BYTES)
    }

    pub(crate) fn append(&mut self, source: Source, bytes: &[u8]) -> Result<(), Problem> {
        let mut pending = std::mem::take(&mut self.streams[source as usize].held);
        let bytes = if pending.is_empty() {
            bytes
        } else {
            pending.extend_from_slice(bytes);
            &pending
        };
        let masked = self.secrets.mask_bytes(bytes);
        let (ready, held) = masked.split_at(masked.len() - self.secrets.unfinished(&masked));
        self.streams[source as usize].held = held.to_vec();
        self.write(source, ready)
    }

    fn write(&mut self, source: Source, bytes: &[u8]) -> Result<(), Problem> {
        let stream = &mut self.streams[source as usize];
        if bytes.is_empty() || stream.written >= MAX_STREAM_BYTES {
            return Ok(());
        }
        let path = || self.folder.join(file_name(source));
        let failed = |cause| cannot_write(&path(), &cause);
        let file = match &mut stream.file {
            Some(file) => file,
            unopened => unopened.insert(File::create(path()).map_err(failed)?),
        };
        file.write_all(bytes).map_err(failed)?;
        stream.written += bytes.len() as u64;
        Ok(())
    }

    /// Ends the raw output. `pieces` of a streamed secret are taken out of it.
    pub(crate) fn end_output(&mut self, pieces: &[String], rehearsed: bool) -> Result<(), Problem> {
        for source in [Source::Stdout, Source::Stderr, Source::Witness] {
            let held = std::mem::take(&mut self.streams[source as usize].held);
            self.write(source, &held)?;
        }
        if !pieces.is_empty() {
            rewrite(&self.folder.join(file_name(Source::Stdout)), |line| {
                scrub(line, pieces).into()
            })?;
        }
        if rehearsed {
            rewrite(&self.folder.join(MODEL_LOG), |line| self.secrets.mask_bytes(line).into())?;
        }
        Ok(())
    }

    /// Stores the verdict and hands it back, failed if it could not be stored.
    pub(crate) fn close(self, mut closing: Closing) -> Verdict {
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
            file.write_all(format!("{:#}\n", self.secrets.masked_json(value)?).as_bytes())?;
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

fn rewrite(path: &Path, clean: impl Fn(&[u8]) -> Vec<u8>) -> Result<(), Problem> {
    let draft = path.with_file_name("draft");
    let copy = || {
        let mut cleaned = BufWriter::new(File::create(&draft)?);
        for line in BufReader::new(File::open(path)?).split(b'\n') {
            cleaned.write_all(&clean(&line?))?;
            cleaned.write_all(b"\n")?;
        }
        cleaned.flush().and_then(|()| fs::rename(&draft, path))
    };
    copy().map_err(|cause| {
        // Better no copy than one with a secret in it.
        let _ = fs::remove_file(path);
        cannot_write(path, &cause)
    })
}
