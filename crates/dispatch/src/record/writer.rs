//! Writes the raw output of one turn. No secret is written, even one that arrives in parts.

use std::path::Path;

use longrein_core::{Problem, Source};

use super::file_name;
use crate::secrets::{MaskedFile, Secrets};
use crate::stored::cannot_write;

/// A worker that floods its output must not fill the disk.
const MAX_STREAM_BYTES: u64 = 1 << 30;

pub(crate) struct RecordWriter {
    /// Standard output, standard error and the witnesses.
    streams: [MaskedFile; 3],
}

impl RecordWriter {
    pub(super) fn new(folder: &Path, secrets: &Secrets) -> Self {
        let streams = [Source::Stdout, Source::Stderr, Source::Witness]
            .map(|source| MaskedFile::new(folder.join(file_name(source)), secrets));
        Self { streams }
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
    pub(crate) fn end_output(&mut self) -> Result<(), Problem> {
        for stream in &mut self.streams {
            stream.finish().map_err(|cause| cannot_write(stream.path(), &cause))?;
        }
        Ok(())
    }
}
