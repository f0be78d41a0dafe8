//! A file of raw output that no secret is written to.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use longrein_core::{MAX_LINE_BYTES, SENT};

use super::Secrets;
use super::json::{JsonMask, Output, erasure, is_json};
use super::pieces::{Encoding, Pieces};

/// The file is created by its first byte. While there are secrets, it grows by whole lines.
pub(crate) struct MaskedFile {
    path: PathBuf,
    file: Option<File>,
    written: u64,
    secrets: Secrets,
    unfinished_line: Vec<u8>,
    json: JsonMask,
    text: Pieces,
}

impl MaskedFile {
    pub(crate) fn new(path: PathBuf, secrets: &Secrets) -> Self {
        Self {
            path,
            file: None,
            written: 0,
            secrets: secrets.clone(),
            unfinished_line: Vec::new(),
            json: JsonMask::default(),
            text: Pieces::default(),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The size of the file.
    pub(crate) fn written(&self) -> u64 {
        self.written
    }

    /// Takes the next bytes, cut anywhere.
    pub(crate) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.secrets.is_empty() {
            return self.write(bytes);
        }
        let (lines, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1));
        self.unfinished_line.extend_from_slice(lines);
        if !lines.is_empty() || self.unfinished_line.len() > MAX_LINE_BYTES {
            self.finish()?;
        }
        self.unfinished_line.extend_from_slice(rest);
        Ok(())
    }

    /// Writes what is held back: a last line that has no line feed.
    pub(crate) fn finish(&mut self) -> io::Result<()> {
        let lines = std::mem::take(&mut self.unfinished_line);
        let mut out = Output { offset: self.written, ..Output::default() };
        for line in lines.split_inclusive(|&byte| byte == b'\n') {
            let unmarked = line.strip_prefix(SENT.as_bytes()).unwrap_or(line);
            if is_json(unmarked) {
                out.bytes.extend_from_slice(&line[..line.len() - unmarked.len()]);
                self.json.mask(&self.secrets, unmarked, &mut out);
            } else {
                self.text.mask(&self.secrets, line, Encoding::Utf8, &mut out.bytes);
            }
        }
        self.write(&out.bytes)?;
        if let Some(file) = &self.file {
            for end in &out.erase {
                file.write_all_at(&erasure(end), end.start)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(File::create(&self.path)?),
        };
        file.write_all(bytes)?;
        self.written += bytes.len() as u64;
        Ok(())
    }
}

impl Secrets {
    /// Masks a text file that something else wrote. If that fails, the file is removed: better no
    /// copy than one with a secret in it.
    pub(crate) fn mask_file(&self, path: &Path) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let draft = path.with_added_extension("masked");
        let rewrite = || {
            let (mut original, mut masked) =
                (File::open(path)?, MaskedFile::new(draft.clone(), self));
            let mut chunk = Vec::new();
            while (&mut original).take(128 << 10).read_to_end(&mut chunk)? > 0 {
                masked.append(&std::mem::take(&mut chunk))?;
            }
            masked.finish()?;
            let Some(file) = masked.file else { return Ok(()) };
            file.set_permissions(original.metadata()?.permissions())?;
            fs::rename(&draft, path)
        };
        rewrite().inspect_err(|_| {
            let _ = fs::remove_file(&draft);
            let _ = fs::remove_file(path);
        })
    }
}
