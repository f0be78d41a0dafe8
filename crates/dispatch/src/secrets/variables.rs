//! Which of the caller's variables are secrets.

use std::path::Path;

use longrein_core::{Profile, Service, VariableName};

use crate::environment::{Environment, is_proxy};

const SECRET_WORDS: [&str; 8] =
    ["KEY", "TOKEN", "SECRET", "PASS", "CRED", "AUTH", "COOKIE", "PRIVATE"];

/// A name that ends in one of these holds a setting, whatever else it says.
const SETTINGS: &str = "DIR DISABLED EMAIL ENABLED ENV FILE HOST LOCATION METHOD MODE MODEL NAME \
    PATH PORT PROFILE PROJECT PROVIDER REGION SCHEME SOCK TIMEOUT TTL TYPE RESOURCE USER USERNAME VERSION";

/// The provider's and its service's credentials, passwords in URLs, and added variables that look
/// like credentials.
pub(super) fn secret_values<'a>(
    caller: &'a Environment,
    added: &[VariableName],
    profile: &Profile,
    service: &'a Service,
) -> Vec<&'a str> {
    let own = caller.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let own = own.map(|(name, value)| (name, value, service.passes(name)));
    let saved = service.values.iter().map(|(name, value)| (&**name, &**value, true));
    // A local model's settings hold a stand-in for a key, such as its own name.
    let found = service.secrets.iter().filter(|secret| secret.len() >= super::PIECE_BYTES);
    let mut values: Vec<&str> = found.map(String::as_str).collect();
    for (name, value, for_service) in own.chain(saved) {
        let is_added = added.iter().any(|added| added.as_str() == name);
        let is_key = profile.keys.contains(&name) || service.keys.iter().any(|key| key == name);
        if name.ends_with("_HEADERS") && (is_key || is_added || for_service) {
            values.extend(credentials_in_headers(value));
        } else if is_key || ((is_added || for_service) && looks_secret(name, value)) {
            values.push(value);
        }
        if is_added || for_service || is_proxy(name) || profile.variables.contains(&name) {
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
    let mut words = name.split('_').filter(|word| !matches!(*word, "AUTHOR" | "AUTHORS"));
    let named = words.any(|word| SECRET_WORDS.iter().any(|sign| word.contains(sign)));
    let is_id = last_word == "ID" || name.contains("_REGION_");
    named || (value.len() >= 16 && !value.contains([' ', '/']) && !is_id)
}

/// In lines such as `Authorization: Bearer TOKEN`, only the last word is the secret.
fn credentials_in_headers(headers: &str) -> impl Iterator<Item = &str> {
    let headers = headers.split(['\n', ',']).flat_map(|line| line.split("\\n"));
    headers.filter_map(|header| {
        let (name, value) = header.split_once(':')?;
        let word = value.split_whitespace().next_back()?;
        looks_secret(&name.trim().replace('-', "_"), word).then_some(word)
    })
}

fn password_in(url: &str) -> Option<&str> {
    let (credentials, _host) = url.split_once("://")?.1.rsplit_once('@')?;
    Some(credentials.split_once(':').map_or(credentials, |(_user, password)| password))
}
