//! `pin-github-actions`: a change that adds to a workflow an action whose code can be swapped.
//!
//! Lines are read rather than YAML, because an edit or a patch gives only a fragment.

use std::collections::HashMap;

use super::Finding;
use crate::arg::UNKNOWN;
use crate::event::{Event, Use};
use crate::site::{self, Site};

pub(super) fn check(event: Event, site: &Site) -> Option<Finding> {
    let Event::File(place, change) = event else { return None };
    let added = change.added()?;
    if !place.either(is_workflow) {
        return None;
    }
    let before = site.text(&place.real).unwrap_or_default();
    let after = change.apply(&before);
    let (old, new) = match (&after, change) {
        (Some(after), _) => (unpinned(&before), unpinned(after)),
        (None, Use::Edit { old, .. }) => (in_fragment(old), in_fragment(added)),
        (None, _) => return None,
    };
    let mut there: HashMap<&str, usize> = HashMap::new();
    for action in old {
        *there.entry(action).or_default() += 1;
    }
    let fresh = new.into_iter().find(|action| match there.get_mut(action) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    })?;
    Some(Finding::about("This adds the unpinned action", fresh))
}

fn is_workflow(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let Some(stem) = path.strip_suffix(".yml").or(path.strip_suffix(".yaml")) else { return false };
    site::ends_with(site::parent(stem), ".github/workflows") || site::name(stem) == "action"
}

/// An edit may replace no more than the reference or its version, and a script for `yq` spells
/// the key in its own way.
fn in_fragment(text: &str) -> Vec<&str> {
    let bare = text.trim();
    let is_reference = bare.split_once('@').is_some_and(|(action, version)| match action {
        "" | "\\1" => !version.contains('/'),
        _ => action.contains('/'),
    });
    let mut found = unpinned(text);
    if is_reference && !bare.contains([' ', '\n', ':']) {
        found.push(bare);
    } else if found.is_empty() && (bare.contains(".uses") || bare.contains("\"uses\"")) {
        found.extend(bare.split('"').filter(|quoted| quoted.contains('/') && quoted.contains('@')));
    }
    found.retain(|action| !is_pinned(action));
    found
}

fn unpinned(yaml: &str) -> Vec<&str> {
    let mut found = Vec::new();
    // Lines indented deeper than this are the text of a block such as `run: |`.
    let mut block: Option<usize> = None;
    let mut value_follows = false;
    for line in yaml.trim_start_matches('\u{feff}').split(['\n', '\r']) {
        let body = line.trim_start_matches([' ', '\t', '-']);
        let indent = line.len() - body.len();
        if body.is_empty() || body.starts_with('#') || block.is_some_and(|outer| indent > outer) {
            continue;
        }
        block = None;
        let body = body.split(" #").next().unwrap_or_default().trim_end();
        if std::mem::take(&mut value_follows) {
            found.push(scalar(body));
            continue;
        }
        let (key, value) = body.split_once(':').map_or(("", ""), |(k, v)| (scalar(k), v.trim()));
        let opens_block = value.starts_with(['|', '>']);
        if key == "uses" && (value.is_empty() || opens_block) {
            value_follows = true;
        } else if opens_block {
            block = Some(indent);
        } else if key == "uses" {
            found.push(scalar(value));
        } else if body.starts_with(['{', '[']) || value.starts_with(['{', '[']) {
            let pairs = body.split(['{', ',', '}']).filter_map(|pair| pair.split_once(':'));
            found.extend(pairs.filter(|(key, _)| scalar(key) == "uses").map(|(_, v)| scalar(v)));
        }
    }
    found.retain(|action| action.contains('/') && !is_pinned(action));
    found
}

/// The text of a one-word value, without its quotes or anchor.
fn scalar(text: &str) -> &str {
    let word = text.split_whitespace().find(|word| !word.starts_with(['&', '!']));
    word.unwrap_or_default().trim_matches(['"', '\'', ','])
}

fn is_pinned(action: &str) -> bool {
    let version = action.rsplit_once('@').map_or("", |(_, version)| version);
    let hash = version.strip_prefix("sha256:").unwrap_or(version);
    action.starts_with("./")
        || version.contains(UNKNOWN)
        || matches!(hash.len(), 40 | 64) && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}
