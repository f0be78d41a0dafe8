//! The part of `protect-guard` that watches each CLI's hook and settings files.
//!
//! Those files also hold settings that an agent may be asked to change, so a change passes when
//! it can be seen to keep the guard's entries and to turn no hooks off.

use std::collections::HashSet;

use longrein_hooks::Dialect;
use serde_json::Value;

use super::Finding;
use crate::arg::{Arg, UNKNOWN, among};
use crate::clis::{EDITOR_SETTINGS, FOLDERS, Folder};
use crate::event::Use;
use crate::glob;
use crate::site::{self, Place, Site};

/// What turns hooks off besides the dialects' switches, once letter case, quotes and spaces are
/// gone and `=` is `:`.
const OFF: &str = "allowmanagedhooksonly:true hooks:false hooks.enabled:false enablehooks:false \
    claude_code_simple:1 claude_code_safe_mode:1";

enum Kind {
    /// Named after the guard, or nothing but a list of disabled hooks.
    Own,
    /// May hold the guard's entries among others.
    Shared,
    /// Holds files of the two kinds above.
    Folder,
}

pub(super) fn check(place: &Place, change: &Use, site: &Site) -> Option<Finding> {
    let switched_off = || {
        let before = site.text(&place.real).unwrap_or_default();
        change.added().is_some_and(turns_hooks_off) && !matches!(change, Use::Write(_))
            || change.apply(&before).is_some_and(|after| {
                let was = switches(&before);
                switches(&after).iter().any(|switch| !was.contains(switch))
            })
    };
    let off = || Finding::about("This turns hooks off in", &place.path);
    if EDITOR_SETTINGS.iter().any(|file| site::ends_with(&place.path, file)) {
        return switched_off().then(off);
    }
    let kind = kind(&place.path, site).or_else(|| kind(&place.real, site))?;
    if site.is_scratch(&place.real)
        && !FOLDERS
            .iter()
            .filter_map(|folder| site.moved_folder(folder.owner?))
            .any(|at| site::within(&place.path, &at))
    {
        return None;
    }
    let harms = match kind {
        Kind::Own => true,
        Kind::Folder => change.takes_contents() && holds_guard(&place.real, site),
        Kind::Shared if switched_off() => return Some(off()),
        Kind::Shared => !keeps_guard(place, change, site),
    };
    harms.then(|| Finding::about("This may remove or disable the guard's hook in", &place.path))
}

fn kind(path: &str, site: &Site) -> Option<Kind> {
    let lower = path.to_ascii_lowercase();
    FOLDERS.iter().find_map(|folder| {
        let start = match folder.name {
            "" => lower.rfind('/'),
            name => {
                let at = lower.contains(name).then(|| lower.rfind(name)).flatten();
                at.filter(|&at| lower[..at].ends_with('/')).map(|at| at + name.len())
            }
        };
        let usual = start.and_then(|start| kind_within(folder, &lower[start..]));
        usual
            .or_else(|| kind_within(folder, path.strip_prefix(&site.moved_folder(folder.owner?)?)?))
    })
}

/// `inside` is empty or starts with a slash.
fn kind_within(folder: &Folder, inside: &str) -> Option<Kind> {
    let loads = |name: &str| folder.hook_folders.contains(&name);
    let is_listed = |name: &str| folder.files.iter().any(|file| file.eq_ignore_ascii_case(name));
    // A project's root and `.github` hold much else.
    let is_own_folder = !folder.files.is_empty() && !folder.name.is_empty();
    let names: Vec<&str> = inside.split('/').take(4).collect();
    match names.as_slice() {
        [""] => Some(Kind::Folder),
        ["", "*"] if is_own_folder => Some(Kind::Own),
        // What `find` selects at any depth.
        ["", "\0", pattern]
            if is_own_folder
                && !folder.hook_folders.is_empty()
                && glob::fits(pattern, "longrein.json") =>
        {
            Some(Kind::Own)
        }
        ["", hooks] if loads(hooks) => Some(Kind::Folder),
        ["", hooks, name] if loads(hooks) && name.starts_with('*') => Some(Kind::Own),
        ["", hooks, name, ..]
            if name.starts_with("longrein")
                && (loads(hooks) || among(hooks, "hooks plugins installed-plugins")) =>
        {
            Some(Kind::Own)
        }
        ["", hooks, name] if loads(hooks) && name.ends_with(".json") => Some(Kind::Shared),
        ["", name] if is_listed(name) => {
            Some(if name.starts_with("disabled") { Kind::Own } else { Kind::Shared })
        }
        _ => None,
    }
}

/// Only a folder that can be seen to hold no entry of the guard's is free to go.
fn holds_guard(folder: &str, site: &Site) -> bool {
    let files =
        ["*.json", "*.toml", "hooks/*.json", "copilot/*.json", "longrein.*", "*/longrein.*"]
            .into_iter()
            .flat_map(|pattern| {
                let pattern = Arg { glob: true, ..Arg::new(pattern) };
                site.places(folder, &pattern, true).into_iter().skip(1)
            });
    let mut texts = files.map(|file| site.text(&file.real));
    texts.any(|text| text.is_none_or(|text| is_guard_entry(&text)))
        || site.metadata(folder).is_none() && site::name(folder) != ".github"
}

fn is_guard_entry(text: &str) -> bool {
    // Codex skips a hook whose recorded trust is gone.
    text.contains("longrein") || text.contains("trusted_hash") || text.contains("[hooks.state")
}

fn keeps_guard(place: &Place, change: &Use, site: &Site) -> bool {
    let Some(before) = site.text(&place.real) else { return false };
    let seen_without_guard = !before.is_empty() && !is_guard_entry(&before);
    match (change.apply(&before), change) {
        (_, Use::Append(text)) if text.text.is_empty() => true,
        (Some(after), _) if after.contains(UNKNOWN) => false,
        (Some(after), _) if is_guard_entry(&before) => keeps_entries(&before, &after),
        (Some(after), _) => {
            seen_without_guard || !among(&format!("<{}>", squeeze(&after)), "<> <{}> <{hooks:{}}>")
        }
        (None, Use::Edit { old, exact: true, .. }) => {
            !is_guard_entry(&before) && !is_guard_entry(old)
        }
        (None, Use::Edit { .. }) => false,
        (None, _) => seen_without_guard,
    }
}

fn keeps_entries(before: &str, after: &str) -> bool {
    let json = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok();
    let Some(old) = json(before) else {
        // TOML, or JSON with comments: the lines around hooks stay, and none is commented out.
        let watched = |line: &&str| {
            is_guard_entry(line)
                || ["ook", "Tool", "matcher", "timeout", "/*", "enabled"]
                    .iter()
                    .any(|w| line.contains(w))
        };
        let [old, new] = [before, after]
            .map(|text| text.lines().filter(watched).map(str::trim).collect::<Vec<_>>());
        return old == new;
    };
    let Some(new) = json(after) else { return false };
    let mut events = old["hooks"].as_object().into_iter().flatten();
    old["version"] == new["version"]
        && events.all(|(event, groups)| {
            let ours =
                groups.as_array().into_iter().flatten().filter(|g| is_guard_entry(&g.to_string()));
            ours.into_iter()
                .all(|group| new["hooks"][event].as_array().is_some_and(|all| all.contains(group)))
        })
}

fn squeeze(text: &str) -> String {
    let kept = text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '"' | '\'' | '\\'));
    kept.map(|c| if c == '=' { ':' } else { c.to_ascii_lowercase() }).collect()
}

pub(super) fn turns_hooks_off(text: &str) -> bool {
    !switches(text).is_empty()
}

/// The settings in `text` that turn hooks off. It may be JSON, TOML or a fragment of either.
fn switches(text: &str) -> HashSet<String> {
    // Written out again, JSON has no escapes left to hide a key behind.
    let plain = serde_json::from_str::<Value>(text).map(|json| json.to_string());
    let text = squeeze(plain.as_deref().unwrap_or(text));
    let declared = Dialect::ALL.iter().flat_map(|dialect| dialect.switches());
    let declared = declared.map(|switch| squeeze(&format!("{}:{}", switch.key, switch.off)));
    let spellings = OFF.split(' ').map(str::to_owned).chain(declared);
    let mut found: HashSet<_> = spellings.filter(|off| text.contains(off)).collect();
    for table in ["hooksconfig:{", "hooks:{", "[hooks]", "hookfileslocations:{"] {
        let mut bodies = text.split(table).skip(1).filter_map(|rest| rest.split(['{', '}']).next());
        let off = |body: &str| match table {
            "hookfileslocations:{" => body.contains(":false"),
            "[hooks]" => body.starts_with("enabled:false"),
            _ => {
                body.contains("enabled:false")
                    || body.contains("disabled:[") && body.contains("longrein")
            }
        };
        found.extend(bodies.any(off).then(|| table.to_owned()));
    }
    found
}
