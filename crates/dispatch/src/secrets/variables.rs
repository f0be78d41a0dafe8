//! Which of the caller's variables are secrets.

use std::path::Path;

use longrein_core::{Profile, VariableName};

use crate::environment::{Environment, is_proxy};

const SECRET_WORDS: [&str; 8] =
    ["KEY", "TOKEN", "SECRET", "PASS", "CRED", "AUTH", "COOKIE", "PRIVATE"];

/// A name that ends in one of these holds a setting, whatever else it says.
const SETTINGS: &str = "DIR DISABLED EMAIL ENABLED ENV FILE HOST LOCATION METHOD MODE MODEL NAME \
    PATH PORT PROFILE PROJECT PROVIDER REGION SCHEME SOCK TIMEOUT TTL TYPE USER USERNAME VERSION";

/// The provider's keys, proxy passwords, and added variables that look like credentials.
pub(super) fn secret_values<'a>(
    caller: &'a Environment,
    added: &[VariableName],
    profile: &Profile,
) -> Vec<&'a str> {
    let variables = caller.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let mut values = Vec::new();
    for (name, value) in variables {
        let added = added.iter().any(|added| added.as_str() == name);
        if profile.keys.contains(&name) || (added && looks_secret(name, value)) {
            values.push(value);
        }
        if added || is_proxy(name) || profile.variables.contains(&name) {
            values.extend(password_in(value));
        }
    }
    values
}

pub(super) fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let last_word = name.rsplit('_').next().unwrap_or_default();
    let is_count = last_word == "TOKENS" && value.parse::<u64>().is_ok();
    let is_path = value.starts_with('/') && Path::new(value).exists();
    if is_count || is_path || SETTINGS.split(' ').any(|word| word == last_word) {
        return false;
    }
    let words = name.split('_').filter(|word| !matches!(*word, "AUTHOR" | "AUTHORS"));
    let named = words.into_iter().any(|word| SECRET_WORDS.iter().any(|sign| word.contains(sign)));
    named || (value.len() >= 16 && !value.contains([' ', '/']))
}

fn password_in(url: &str) -> Option<&str> {
    let (credentials, _host) = url.split_once("://")?.1.rsplit_once('@')?;
    Some(credentials.split_once(':').map_or(credentials, |(_user, password)| password))
}
