//! Masks the free text in a verdict, a request or an event, and leaves the rest as it is.

use std::ops::Range;

use longrein_core::Verdict;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::json::is_json;
use super::{PIECE_BYTES, Secrets};

const ANSWER_NOTE: &str = "the answer held the value of a secret, which now reads [masked]";

/// Fields whose strings are names that longrein or its caller chose. Programs act on them, and
/// a secret is in one only by chance.
const NAMES: &str = "answered_by argv bin decision env external id mcp_servers model open_risks provider \
    provider_version rule run_id session_id started_at variables workspace";

impl Secrets {
    /// `verdict` with its free text masked, and a note if that changed the answer.
    pub(crate) fn verdict(&self, verdict: Verdict) -> Verdict {
        let answer = verdict.answer().map(str::to_owned);
        let mut verdict = self.masked(verdict);
        if verdict.answer() != answer.as_deref()
            && !verdict.notes.iter().any(|note| note == ANSWER_NOTE)
        {
            verdict.notes.push(ANSWER_NOTE.to_owned());
        }
        verdict
    }

    /// `value` with its free text masked. A string is not free text if its type refuses the
    /// masked form, as an enum does.
    pub(crate) fn masked<T: Serialize + DeserializeOwned>(&self, value: T) -> T {
        if self.is_empty() {
            return value;
        }
        let Ok(mut json) = serde_json::to_value(&value) else { return value };
        let mut edits = Vec::new();
        self.find_edits(&json, &mut String::new(), &mut edits);
        if edits.is_empty() {
            return value;
        }
        let mut all_at_once = json.clone();
        for (pointer, text) in &edits {
            if let Some(place) = all_at_once.pointer_mut(pointer) {
                *place = text.as_str().into();
            }
        }
        if let Some(accepted) = read_exactly(&all_at_once) {
            return accepted;
        }
        let mut masked = value;
        for (pointer, text) in edits {
            let Some(place) = json.pointer_mut(&pointer) else { continue };
            let original = std::mem::replace(place, text.into());
            if let Some(accepted) = read_exactly(&json) {
                masked = accepted;
            } else if let Some(place) = json.pointer_mut(&pointer) {
                *place = original;
            }
        }
        masked
    }

    /// Lists each string below `json` that masking changes, by its JSON pointer.
    fn find_edits(&self, json: &Value, pointer: &mut String, edits: &mut Vec<(String, String)>) {
        let children: Vec<(String, &Value)> = match json {
            Value::String(text) => {
                // Programs open these paths, and a short secret is in one only by chance.
                let is_path = pointer.contains("/changed_files/");
                let is_long = |found: &Range<usize>| found.len() >= PIECE_BYTES;
                if is_path && !self.find(text.as_bytes()).iter().any(is_long) {
                    return;
                }
                // An answer that a program will parse has to stay JSON.
                let is_report = pointer.ends_with("/answer") || pointer.ends_with("/json");
                let masked = if is_report && is_json(text.as_bytes()) {
                    self.mask_json(text)
                } else {
                    self.mask(text)
                };
                if masked != *text {
                    edits.push((pointer.clone(), masked));
                }
                return;
            }
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
            }
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, _)| !NAMES.split(' ').any(|name| name == *key))
                .map(|(key, field)| (key.replace('~', "~0").replace('/', "~1"), field))
                .collect(),
            _ => return,
        };
        let parent = pointer.len();
        for (step, child) in children {
            pointer.extend(["/", &step]);
            self.find_edits(child, pointer, edits);
            pointer.truncate(parent);
        }
    }
}

/// `None` if the type refuses `json`, or reads a word of it as its variant for unknown ones.
fn read_exactly<T: Serialize + DeserializeOwned>(json: &Value) -> Option<T> {
    T::deserialize(json)
        .ok()
        .filter(|read| serde_json::to_value(read).is_ok_and(|back| back == *json))
}
