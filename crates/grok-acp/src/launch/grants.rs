//! Splits a settings file into what grants, which a run must not see, and what restricts,
//! which it must keep.

use std::collections::BTreeMap;

use longrein_core::Problem;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use toml::{Table, Value};

use super::survey::Found;

/// The hooks and the deny and ask rules of settings in Claude's format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClaudeSettings {
    pub(super) hooks: BTreeMap<String, Vec<Box<RawValue>>>,
    permissions: Permissions,
    #[serde(skip_serializing)]
    default_mode: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Permissions {
    #[serde(skip_serializing)]
    allow: Vec<String>,
    #[serde(skip_serializing)]
    default_mode: Option<String>,
    deny: Vec<String>,
    ask: Vec<String>,
}

impl ClaudeSettings {
    /// `None` for a file that cannot be read, which might grant anything.
    pub(super) fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()
    }

    pub(super) fn grants(&self) -> bool {
        let mode = self.permissions.default_mode.as_ref().or(self.default_mode.as_ref());
        !self.permissions.allow.is_empty()
            || mode.is_some_and(|mode| !["default", "dontAsk", "plan"].contains(&mode.as_str()))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.hooks.is_empty() && self.permissions.deny.is_empty() && self.permissions.ask.is_empty()
    }

    /// Takes over what `other` restricts.
    pub(super) fn absorb(&mut self, other: Self) {
        for (event, hooks) in other.hooks {
            self.hooks.entry(event).or_default().extend(hooks);
        }
        self.permissions.deny.extend(other.permissions.deny);
        self.permissions.ask.extend(other.permissions.ask);
    }
}

pub(super) fn parse_toml((path, text): &Found) -> Result<Table, Problem> {
    // The message leaves out the line itself, which may hold a key.
    text.parse().map_err(|cause: toml::de::Error| {
        let before = &text[..cause.span().map_or(0, |span| span.start)];
        let (path, line) = (path.display(), before.matches('\n').count() + 1);
        Problem::bad_request(format!("{path}, line {line}: {}; mend the file", cause.message()))
    })
}

/// Removes the allow rules of a `config.toml`, and says whether it had any.
pub(super) fn strip_config(config: &mut Table) -> bool {
    let Some(Value::Table(permission)) = config.get_mut("permission") else {
        return false;
    };
    let allow = permission.remove("allow");
    let mut granted = allow.is_some_and(|rules| rules != Value::Array(Vec::new()));
    if let Some(Value::Array(rules)) = permission.get_mut("rules") {
        let before = rules.len();
        rules.retain(|rule| rule.get("action").and_then(Value::as_str) != Some("allow"));
        granted |= rules.len() < before;
    }
    granted
}

/// Adds the rules left in a stripped project `config.toml` to the user's.
pub(super) fn absorb_config(config: &mut Table, mut project: Table) {
    let Some(Value::Table(rules)) = project.remove("permission") else { return };
    let Value::Table(own) = config.entry("permission").or_insert(Table::new().into()) else {
        return;
    };
    for (key, more) in rules {
        let list = own.entry(key).or_insert(Value::Array(Vec::new()));
        if let (Value::Array(list), Value::Array(more)) = (list, more) {
            list.extend(more);
        }
    }
}

/// A file of remembered answers with only each "never allow" left.
pub(super) fn strip_remembered(text: &str) -> String {
    let mut answers: Table = text.parse().unwrap_or_default();
    answers.retain(|key, _| key.starts_with("disallowed_"));
    answers.to_string()
}
