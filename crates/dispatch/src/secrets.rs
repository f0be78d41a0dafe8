//! Keeps the values of credentials out of records, events and verdicts.

use std::borrow::Cow;

use longrein_core::{Event, Profile, VariableName};
use memchr::memmem;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::environment::{Environment, is_proxy};

const MASK: &str = "[masked]";

/// Masking a shorter value would garble ordinary text.
const MIN_BYTES: usize = 6;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Each secret in each spelling, the longest first.
    spellings: Vec<String>,
}

impl Secrets {
    /// The provider's keys, proxy passwords, and added variables that look like credentials.
    pub(crate) fn of(caller: &Environment, added: &[VariableName], profile: &Profile) -> Self {
        let variables = caller.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let mut values = Vec::new();
        for (name, value) in variables {
            let added = added.iter().any(|added| added.as_str() == name);
            if profile.keys.contains(&name) || (added && looks_secret(name, value)) {
                values.push(value.trim());
            }
            if added || is_proxy(name) {
                values.extend(password_in(value));
            }
        }
        Self::new(values)
    }

    fn new(values: Vec<&str>) -> Self {
        let mut spellings = Vec::new();
        for value in values.into_iter().filter(|value| value.len() >= MIN_BYTES) {
            // Some CLIs repeat a command's output as an array of byte values.
            let bytes: Vec<_> = value.bytes().map(|byte| byte.to_string()).collect();
            spellings.extend([value.to_owned(), escaped(value), bytes.join(",")]);
        }
        spellings.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        spellings.dedup();
        Self { spellings }
    }

    pub(crate) fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.spellings.iter().fold(Cow::Borrowed(bytes), |bytes, secret| {
            // An array of bytes must stay an array of numbers.
            let numeric = secret.bytes().all(|byte| byte.is_ascii_digit() || byte == b',');
            replace(bytes, secret, if numeric { "42" } else { MASK })
        })
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask_bytes(text.as_bytes())).into_owned()
    }

    /// `value` as JSON, with every string in it masked.
    pub(crate) fn masked_json(&self, value: &impl Serialize) -> serde_json::Result<Value> {
        let mut json = serde_json::to_value(value)?;
        let mut pending = vec![&mut json];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) if !self.spellings.is_empty() => *text = self.mask(text),
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.values_mut()),
                _ => {}
            }
        }
        Ok(json)
    }

    /// `value` with every string in it masked; `None` if a secret was one of its keywords.
    pub(crate) fn masked<T: Serialize + DeserializeOwned>(&self, value: T) -> Option<T> {
        if self.spellings.is_empty() {
            return Some(value);
        }
        self.masked_json(&value).and_then(serde_json::from_value).ok()
    }

    /// How many bytes at the end of `bytes` may be the start of a secret.
    pub(crate) fn unfinished(&self, bytes: &[u8]) -> usize {
        let starts = self.spellings.iter().filter_map(|secret| {
            (1..secret.len()).rev().find(|&length| bytes.ends_with(&secret.as_bytes()[..length]))
        });
        starts.max().unwrap_or(0)
    }
}

fn looks_secret(name: &str, value: &str) -> bool {
    const WORDS: [&str; 8] =
        ["KEY", "TOKEN", "SECRET", "PASS", "CRED", "AUTH", "COOKIE", "PRIVATE"];
    let name = name.to_ascii_uppercase();
    let is_path = value.starts_with('/') && std::path::Path::new(value).exists();
    let named = WORDS.iter().any(|word| name.contains(word));
    !is_path && (named || (value.len() >= 16 && !value.contains([' ', '/'])))
}

fn password_in(url: &str) -> Option<&str> {
    let (credentials, _host) = url.split_once("://")?.1.rsplit_once('@')?;
    Some(credentials.split_once(':').map_or(credentials, |(_user, password)| password))
}

/// `text` as it stands between the quotes of a JSON string.
fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn replace<'a>(bytes: Cow<'a, [u8]>, old: &str, new: &str) -> Cow<'a, [u8]> {
    let (mut replaced, mut done) = (Vec::new(), 0);
    for at in memmem::find_iter(&bytes, old) {
        replaced.extend_from_slice(&bytes[done..at]);
        replaced.extend_from_slice(new.as_bytes());
        done = at + old.len();
    }
    if done == 0 {
        return bytes;
    }
    replaced.extend_from_slice(&bytes[done..]);
    replaced.into()
}

/// Masks events. A model streams a secret a few characters at a time, so pieces of text are held
/// back while they may be the start of one.
pub(crate) struct EventMask<'a> {
    secrets: &'a Secrets,
    held: Vec<String>,
    held_is_thought: bool,
    /// Pieces that together spelt a secret, as they stand in the raw output.
    pub(crate) pieces: Vec<String>,
}

impl<'a> EventMask<'a> {
    pub(crate) fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, held: Vec::new(), held_is_thought: false, pieces: Vec::new() }
    }

    pub(crate) fn pass(&mut self, event: &Event, observe: &mut dyn FnMut(&Event)) {
        const MAX_HELD: usize = 512;
        if self.secrets.spellings.is_empty() {
            return observe(event);
        }
        let is_thought = matches!(event, Event::Thought { .. });
        let (Event::Text { text } | Event::Thought { text }) = event else {
            self.release(observe);
            return self.secrets.masked(event.clone()).iter().for_each(observe);
        };
        if is_thought != self.held_is_thought {
            self.release(observe);
        }
        self.held_is_thought = is_thought;
        self.held.push(text.clone());
        if self.secrets.unfinished(self.held.concat().as_bytes()) == 0 || self.held.len() > MAX_HELD
        {
            self.release(observe);
        }
    }

    pub(crate) fn release(&mut self, observe: &mut dyn FnMut(&Event)) {
        let held = std::mem::take(&mut self.held);
        if held.is_empty() {
            return;
        }
        let text = self.secrets.mask(&held.concat());
        if held.len() > 1 && text != held.concat() && self.pieces.len() < 4096 {
            let whole_values = held.iter().filter(|piece| !piece.is_empty());
            self.pieces.extend(whole_values.map(|at| format!(":\"{}\"", escaped(at))));
        }
        observe(&if self.held_is_thought { Event::Thought { text } } else { Event::Text { text } });
    }
}

/// A line of raw output without the `pieces` of a secret.
pub(crate) fn scrub<'a>(line: &'a [u8], pieces: &[String]) -> Cow<'a, [u8]> {
    let mask = format!(":\"{MASK}\"");
    pieces.iter().fold(line.into(), |line, piece| replace(line, piece, &mask))
}
