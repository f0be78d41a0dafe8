//! Reads git's index, which knows the contents of most files without their being read.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha1::{Digest, Sha1};

/// The bytes of an entry before its name: ten numbers, an object's name and flags.
const FIXED: usize = 62;
const EXTENDED: u8 = 0x40;

/// Git's name for a file's contents.
pub(super) type Blob = [u8; 20];

pub(super) fn blob_of(contents: &[u8]) -> Blob {
    let header = format!("blob {}\0", contents.len());
    Sha1::new().chain_update(header).chain_update(contents).finalize().into()
}

/// A file as git last saw it.
pub(super) struct Entry<'a> {
    /// From the top of the checkout.
    pub(super) name: &'a [u8],
    pub(super) blob: Blob,
    /// The low 32 bits of each: the time of its last change, in two parts, its inode and its size.
    pub(super) stamp: [u32; 4],
}

/// Shows `visit` each entry that can be trusted while its stamp holds. An index of a kind that is
/// not known here has none.
pub(super) fn read(top: &Path, mut visit: impl FnMut(Entry)) -> Option<()> {
    let folder = longrein_settings::GitFolders::at(top).own;
    let written = folder.join("index").metadata().ok().filter(Metadata::is_file)?;
    let written = (written.mtime() as u32, written.mtime_nsec() as u32);
    let index = fs::read(folder.join("index")).ok()?;

    let (header, mut rest) = index.strip_prefix(b"DIRC")?.split_first_chunk::<8>()?;
    let number = |bytes: &[u8], nth: usize| u32::from_be_bytes(bytes.as_chunks().0[nth]);
    let version = Some(number(header, 0)).filter(|version| (2..=4).contains(version))?;
    let mut name = Vec::new();
    for _ in 0..number(header, 1) {
        let fixed = rest.get(..FIXED)?;
        let mut end = if fixed[60] & EXTENDED == 0 { FIXED } else { FIXED + 2 };
        // Version 4 says how much of the name before it to take away.
        let dropped = if version == 4 { varying(rest, &mut end)? } else { name.len() };
        name.truncate(name.len().checked_sub(dropped)?);
        let length = memchr::memchr(0, rest.get(end..)?)?;
        name.extend_from_slice(&rest[end..end + length]);
        end += length + 1;
        rest = rest.get(if version == 4 { end } else { end.next_multiple_of(8) }..)?;

        let stamp = [0, 1, 5, 9].map(|nth| number(fixed, nth));
        // A file written in the same tick as the index may have changed unseen.
        if (stamp[0], stamp[1]) < written {
            visit(Entry { name: &name, blob: fixed[40..60].try_into().ok()?, stamp });
        }
    }
    Some(())
}

/// The number at `position`, in git's encoding of seven bits to a byte.
fn varying(bytes: &[u8], position: &mut usize) -> Option<usize> {
    let mut number = 0_usize;
    loop {
        let byte = *bytes.get(*position)?;
        *position += 1;
        number |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(128)?;
    }
}
