//! Looking into JSON whose shape differs from one CLI and version to the next.

use serde_json::Value;

/// The value of the first of `keys` that has one.
pub(crate) fn first_of<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().map(|key| &object[key]).find(|value| !value.is_null())
}

/// The first text under one of `keys` that is not empty.
pub(crate) fn string_at<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().filter_map(|key| object[key].as_str()).find(|text| !text.is_empty())
}

pub(crate) fn is_set(object: &Value, keys: &[&str]) -> bool {
    keys.iter().any(|key| object[key] == true)
}

/// Every string inside `value` that is not empty.
pub(crate) fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) if !text.is_empty() => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

pub(crate) fn text_of(value: &Value) -> String {
    strings_in(value).join("\n")
}

pub(crate) fn number_after(line: &str, label: &str) -> Option<i64> {
    line.rsplit_once(label)?.1.trim_end_matches('>').parse().ok()
}
