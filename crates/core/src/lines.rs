//! Splits output into lines, in memory bounded by the longest one.

use crate::MAX_LINE_BYTES;

/// A line was over [`MAX_LINE_BYTES`] and has been dropped.
pub(crate) struct TooLong;

#[derive(Default)]
pub(crate) struct Lines {
    partial: Vec<u8>,
    dropping: bool,
}

impl Lines {
    /// Calls `each` with every line that `bytes` completes, without its line feed.
    pub(crate) fn push(&mut self, bytes: &[u8], mut each: impl FnMut(Result<&[u8], TooLong>)) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes) {
            let piece = &bytes[start..end];
            start = end + 1;
            if self.partial.is_empty() && !self.dropping && piece.len() <= MAX_LINE_BYTES {
                each(Ok(piece));
                continue;
            }
            self.keep(piece, &mut each);
            if !std::mem::take(&mut self.dropping) {
                each(Ok(&self.partial));
            }
            self.partial.clear();
        }
        self.keep(&bytes[start..], &mut each);
    }

    /// Whether the bytes so far stop in the middle of a line.
    pub(crate) fn is_mid_line(&self) -> bool {
        self.dropping || !self.partial.is_empty()
    }

    fn keep(&mut self, piece: &[u8], each: &mut impl FnMut(Result<&[u8], TooLong>)) {
        if self.dropping {
            return;
        }
        if self.partial.len() + piece.len() > MAX_LINE_BYTES {
            (self.partial, self.dropping) = (Vec::new(), true);
            return each(Err(TooLong));
        }
        self.partial.extend_from_slice(piece);
    }
}
