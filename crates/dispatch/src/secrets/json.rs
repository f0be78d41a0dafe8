//! Masks a line of JSON so that it stays JSON, with its keys, keywords and numbers.
//!
//! A CLI streams text as one short string per line, always under the same key. So the strings of
//! each key are searched as one text.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use serde::de::IgnoredAny;

use super::pieces::{Encoding, Pieces};
use super::{PIECE_BYTES, Secrets};

/// Keys can be data, such as paths, and then there is no end to them.
const MAX_KEYS: usize = 1024;

/// How the keys end whose values steer a reader.
const KEYWORD_KEYS: [&str; 9] =
    ["type", "status", "reason", "role", "kind", "method", "mode", "update", "outcome"];

#[derive(Default)]
pub(super) struct JsonMask {
    by_key: HashMap<Vec<u8>, Strings>,
}

/// The strings under one key.
#[derive(Default)]
struct Strings {
    pieces: Pieces,
    /// For each of their last unmasked bytes, the output from its character to its closing quote.
    shown: VecDeque<Range<u64>>,
}

/// Masked output, which will be written at `offset` of its file.
#[derive(Default)]
pub(super) struct Output {
    pub(super) offset: u64,
    pub(super) bytes: Vec<u8>,
    /// Ends of earlier strings that have turned out to start a secret. See [`erasure`].
    pub(super) erase: Vec<Range<u64>>,
}

/// What to write over the end of a string to close it early. JSON allows spaces after a string,
/// so nothing else in the file moves.
pub(super) fn erasure(end: &Range<u64>) -> Vec<u8> {
    let mut bytes = vec![b' '; (end.end - end.start) as usize];
    bytes[0] = b'"';
    bytes
}

pub(super) fn is_json(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start().first(), Some(b'{' | b'['))
        && serde_json::from_slice::<IgnoredAny>(text).is_ok()
}

impl Secrets {
    /// A whole JSON text, masked.
    pub(super) fn mask_json(&self, json: &str) -> String {
        let mut out = Output::default();
        JsonMask::default().mask(self, json.as_bytes(), &mut out);
        for end in &out.erase {
            out.bytes[end.start as usize..end.end as usize].copy_from_slice(&erasure(end));
        }
        String::from_utf8_lossy(&out.bytes).into_owned()
    }
}

impl JsonMask {
    /// Appends `json`, for which [`is_json`] holds, to `out`.
    pub(super) fn mask(&mut self, secrets: &Secrets, json: &[u8], out: &mut Output) {
        let (mut rest, mut key) = (json, &b""[..]);
        while let Some(start) = memchr::memchr2(b'"', b'[', rest) {
            out.bytes.extend_from_slice(&rest[..=start]);
            let is_array = rest[start] == b'[';
            rest = &rest[start + 1..];
            if is_array {
                rest = self.mask_byte_array(secrets, key, rest, &mut out.bytes);
                continue;
            }
            let (text, after) = rest.split_at(string_length(rest));
            rest = &after[1..];
            let is_key = rest.trim_ascii_start().starts_with(b":");
            if (is_key || holds_keywords(key)) && is_keyword(text) {
                out.bytes.extend_from_slice(text);
            } else if is_key {
                Pieces::default().mask(secrets, text, Encoding::JsonString, &mut out.bytes);
            } else {
                self.under(key).mask(secrets, text, out);
            }
            out.bytes.push(b'"');
            if is_key {
                key = text;
            }
        }
        out.bytes.extend_from_slice(rest);
    }

    /// Some CLIs repeat a command's output as an array of byte values. Returns what is left.
    fn mask_byte_array<'a>(
        &mut self,
        secrets: &Secrets,
        key: &[u8],
        inside: &'a [u8],
        out: &mut Vec<u8>,
    ) -> &'a [u8] {
        let numeric = inside.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b',' | b' '));
        let (numbers, rest) = inside.split_at(numeric.count());
        let parse = |number: &[u8]| str::from_utf8(number).ok()?.trim().parse().ok();
        let bytes: Option<Vec<u8>> = numbers.split(|&byte| byte == b',').map(parse).collect();
        let Some(bytes) = bytes.filter(|_| rest.starts_with(b"]")) else { return inside };
        let mut masked = Vec::new();
        let pieces = &mut self.under(&[key, b"[]"].concat()).pieces;
        if pieces.mask(secrets, &bytes, Encoding::Utf8, &mut masked).masked_to.is_none() {
            return inside;
        }
        let numbers: Vec<String> = masked.iter().map(u8::to_string).collect();
        out.extend_from_slice(numbers.join(",").as_bytes());
        rest
    }

    fn under(&mut self, key: &[u8]) -> &mut Strings {
        if self.by_key.len() >= MAX_KEYS {
            self.by_key.clear();
        }
        self.by_key.entry(key[..key.len().min(64)].to_vec()).or_default()
    }
}

impl Strings {
    fn mask(&mut self, secrets: &Secrets, text: &[u8], out: &mut Output) {
        let found = self.pieces.mask(secrets, text, Encoding::JsonString, &mut out.bytes);
        if found.masked_to.is_some() {
            // From the shortest end of a string to the longest, which then wins.
            out.erase.extend(self.shown.drain(..).rev().take(found.earlier));
        }
        let quote = out.offset + out.bytes.len() as u64;
        let clear = found.masked_to.unwrap_or(0);
        let mut character = clear..clear;
        for index in clear.max(text.len().saturating_sub(PIECE_BYTES))..text.len() {
            if index >= character.end {
                character = Encoding::JsonString.character(text, character.end, index);
            }
            if self.shown.len() == PIECE_BYTES {
                self.shown.pop_front();
            }
            self.shown.push_back(quote - (text.len() - character.start) as u64..quote + 1);
        }
    }
}

/// How far it is to the quote that closes the string at the start of `json`.
fn string_length(json: &[u8]) -> usize {
    let mut length = 0;
    loop {
        length += memchr::memchr2(b'"', b'\\', &json[length..]).expect("the text is valid JSON");
        if json[length] == b'"' {
            return length;
        }
        length += 2;
    }
}

fn holds_keywords(key: &[u8]) -> bool {
    KEYWORD_KEYS
        .iter()
        .any(|end| key[key.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes()))
}

/// Whether `text` is words joined as a program joins them. Random letters change case more often.
fn is_keyword(text: &[u8]) -> bool {
    let humps =
        text.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    text.len() <= 32
        && text.iter().all(|byte| byte.is_ascii_alphabetic() || b"_./".contains(byte))
        && humps.count() <= 3
}
