//! Masks a text that arrives piece by piece.

use std::ops::Range;

use super::{MASK, PIECE_BYTES, Secrets};

/// How the bytes of a text make up its characters. A mask never splits one.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Utf8,
    /// The inside of a JSON string, where an escape is one character.
    JsonString,
}

impl Encoding {
    /// Where the character that holds the byte `index` lies, searching on from the character
    /// that starts at `from`.
    pub(super) fn character(self, text: &[u8], mut from: usize, index: usize) -> Range<usize> {
        while let Self::JsonString = self
            && let Some(distance) =
                text.get(from..=index).and_then(|part| memchr::memchr(b'\\', part))
        {
            let start = from + distance;
            from = start
                + match text[start + 1..] {
                    // The first half of a surrogate pair is no character by itself.
                    [
                        b'u',
                        b'd' | b'D',
                        b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
                        _,
                        _,
                        b'\\',
                        b'u',
                        ..,
                    ] => 12,
                    [b'u', ..] => 6,
                    _ => 2,
                };
            if from > index {
                return start..from.min(text.len());
            }
        }
        let starts = |position: &usize| text[*position] & 0xc0 != 0x80;
        let start = (from..=index).rev().find(starts).unwrap_or(from);
        start..(index + 1..text.len()).find(starts).unwrap_or(text.len())
    }
}

/// What is remembered of the pieces so far.
#[derive(Default)]
pub(super) struct Pieces {
    /// Their last bytes, unmasked.
    tail: Vec<u8>,
    /// They ended in a mask, which then stands for the rest of that secret too.
    in_mask: bool,
}

/// What masking one piece found.
#[derive(Default)]
pub(super) struct Found {
    /// So many bytes before this piece have turned out to be the start of a secret.
    pub(super) earlier: usize,
    /// Where the last mask in this piece ends.
    pub(super) masked_to: Option<usize>,
}

impl Pieces {
    pub(super) fn mask_text(&mut self, secrets: &Secrets, piece: &str) -> String {
        let mut masked = Vec::with_capacity(piece.len());
        self.mask(secrets, piece.as_bytes(), Encoding::Utf8, &mut masked);
        String::from_utf8_lossy(&masked).into_owned()
    }

    /// Appends the next `piece`, masked, to `out`.
    pub(super) fn mask(
        &mut self,
        secrets: &Secrets,
        piece: &[u8],
        encoding: Encoding,
        out: &mut Vec<u8>,
    ) -> Found {
        let before = self.tail.len();
        self.tail.extend_from_slice(piece);
        let (mut found, mut done) = (Found::default(), 0);
        for stretch in secrets.find(&self.tail) {
            if stretch.end <= before + done {
                continue;
            }
            found.earlier = found.earlier.max(before.saturating_sub(stretch.start));
            let first = stretch.start.saturating_sub(before).max(done);
            let start = encoding.character(piece, done, first).start;
            self.show(&piece[done..start], out);
            done = encoding.character(piece, start, stretch.end - before - 1).end;
            self.hide(&piece[start..done], out);
            found.masked_to = Some(done);
        }
        self.show(&piece[done..], out);
        self.tail.drain(..self.tail.len().saturating_sub(PIECE_BYTES));
        self.tail.shrink_to(4096);
        found
    }

    fn show(&mut self, text: &[u8], out: &mut Vec<u8>) {
        self.in_mask &= text.is_empty();
        out.extend_from_slice(text);
    }

    /// Line feeds stay, so that a diff or a stream keeps its lines.
    fn hide(&mut self, secret: &[u8], out: &mut Vec<u8>) {
        for &byte in secret {
            if byte == b'\n' {
                self.show(b"\n", out);
            } else if !self.in_mask {
                out.extend_from_slice(MASK.as_bytes());
                self.in_mask = true;
            }
        }
    }
}
