//! Reading what may be endless, huge, or written by a later release.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// All of `input`, or an error of the kind [`ErrorKind::FileTooLarge`] as soon as it passes `limit`.
pub fn read_bounded(input: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    input.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

/// The bytes of a regular file of at most `limit` bytes; `None` only if there is no such file.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    match path.metadata() {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(cause),
        // Opening a named pipe would wait for ever.
        Ok(found) if !found.is_file() => Err(io::Error::other("not a regular file")),
        Ok(found) if found.len() > limit => Err(too_large(limit)),
        Ok(_) => read_bounded(File::open(path)?, limit).map(Some),
    }
}

/// As [`read_file`], for text.
pub fn read_text(path: &Path, limit: u64) -> io::Result<Option<String>> {
    let text = read_file(path, limit)?.map(String::from_utf8).transpose();
    text.map_err(|_| io::Error::new(ErrorKind::InvalidData, "not UTF-8 text; save it as UTF-8"))
}

/// A JSON file of longrein's own whose `version` is `known`; `None` if there is no such file.
///
/// The version is read first, since a later one may have any shape. A damaged file gives an error
/// of the kind [`ErrorKind::InvalidData`].
pub fn read_versioned<T: DeserializeOwned>(path: &Path, known: u32) -> io::Result<Option<T>> {
    #[derive(Deserialize)]
    struct Head {
        version: u32,
    }
    let bytes = match fs::read(path) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        read => read?,
    };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let damaged =
        |cause| io::Error::new(ErrorKind::InvalidData, format!("the file is damaged: {cause}"));
    let Head { version } = serde_json::from_slice(json).map_err(damaged)?;
    if version != known {
        let advice = format!("upgrade longrein to read version {version}");
        return Err(io::Error::new(ErrorKind::Unsupported, advice));
    }
    serde_json::from_slice(json).map(Some).map_err(damaged)
}

fn too_large(limit: u64) -> io::Error {
    let (size, unit) = if limit >= 1 << 20 { (limit >> 20, "MiB") } else { (limit >> 10, "KiB") };
    io::Error::new(ErrorKind::FileTooLarge, format!("larger than the limit of {size} {unit}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_stops_at_the_limit() {
        assert_eq!(read_bounded(io::repeat(0).take(2048), 2048).unwrap().len(), 2048);
        let endless = read_bounded(io::repeat(0), 2048).unwrap_err();
        assert_eq!(endless.to_string(), "larger than the limit of 2 KiB");
        assert!(read_file("/dev/zero".as_ref(), 2048).is_err());
        assert!(read_file("/no/such/file".as_ref(), 2048).unwrap().is_none());
    }

    #[test]
    fn a_later_version_is_named_whatever_its_shape() {
        #[derive(Debug, Deserialize)]
        struct Stored {
            count: u8,
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |text: &str| {
            fs::write(&file, text).unwrap();
            read_versioned::<Stored>(file.path(), 1).map(|stored| stored.unwrap().count)
        };
        assert_eq!(read("\u{feff}{\"version\": 1, \"count\": 7}\r\n").unwrap(), 7);
        assert_eq!(read(r#"{"version": 2}"#).unwrap_err().kind(), ErrorKind::Unsupported);
        assert_eq!(read(r#"{"version": 1}"#).unwrap_err().kind(), ErrorKind::InvalidData);
    }
}
