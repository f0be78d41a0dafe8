//! The part of `protect-guard` that watches each CLI's hook and settings files.
//!
//! Those files also hold settings that an agent may be asked to change, so a change passes when
//! it can be seen to keep the guard's entries and to turn no hooks off.

use std::collections::HashSet;

use serde_json::Value;

use super::Finding;
use crate::arg::{Arg, UNKNOWN, among};
use crate::event::Use;
use crate::glob;
use crate::site::{self, Place, Site};

/// Each CLI's folder, the variable that moves it, and its files that can hold or disable hooks.
const CLIS: [(&str, &str, &str); 11] = [
    (
        ".grok",
        "GROK_HOME",
        "config.toml managed_config.toml requirements.toml disabled-hooks trusted_folders.toml",
    ),
    (".claude", "CLAUDE_CONFIG_DIR", "settings.json settings.local.json"),
    (".codex", "CODEX_HOME", "hooks.json config.toml"),
    (".copilot", "COPILOT_HOME", "settings.json config.json"),
    (".github/copilot", "", "settings.json settings.local.json"),
    (".github", "", ""),
    (".gemini", "", "settings.json"),
    (".cursor", "", "hooks.json"),
    ("etc/claude-code", "", "managed-settings.json"),
    ("etc/gemini-cli", "", "settings.json system-defaults.json"),
    ("etc/codex", "", "config.toml managed_config.toml requirements.toml"),
];
/// The CLIs that load every file in a `hooks` folder.
const WITH_HOOK_FOLDER: &str = ".grok .copilot .github";

/// Settings that turn hooks off, once letter case, quotes and spaces are gone and `=` is `:`.
const OFF: &str = "disableallhooks:true allowmanagedhooksonly:true allow_managed_hooks_only:true \
    hooks:false hooks.enabled:false hooksconfig.enabled:false enablehooks:false claude_code_simple:1 \
    claude_code_safe_mode:1";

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
    if [".vscode/settings.json", "User/settings.json"]
        .iter()
        .any(|f| site::ends_with(&place.path, f))
    {
        return switched_off().then(off);
    }
    let kind = kind(&place.path, site).or_else(|| kind(&place.real, site))?;
    if site.is_scratch(&place.real)
        && !moved_folders(site).any(|(at, ..)| site::within(&place.path, &at))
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

fn moved_folders<'a>(
    site: &'a Site,
) -> impl Iterator<Item = (String, &'static str, &'static str)> + 'a {
    CLIS.iter().filter_map(|&(folder, variable, files)| {
        let at = site.variable(variable).filter(|at| at.starts_with('/'))?;
        Some((site::join("/", at), folder, files))
    })
}

fn kind(path: &str, site: &Site) -> Option<Kind> {
    let lower = path.to_ascii_lowercase();
    let usual = CLIS.iter().filter_map(|&(folder, _, files)| {
        let starts_name = |at: &usize| lower[..*at].ends_with('/');
        let at =
            lower.contains(folder).then(|| lower.rfind(folder)).flatten().filter(starts_name)?;
        let inside = &lower[at + folder.len()..];
        Some((inside.to_owned(), folder, files))
    });
    let moved = moved_folders(site).filter_map(|(at, folder, files)| {
        Some((path.strip_prefix(&at)?.to_owned(), folder, files))
    });
    usual.chain(moved).find_map(|(inside, folder, files)| {
        let hook_folder = among(folder, WITH_HOOK_FOLDER);
        let names: Vec<&str> = inside.split('/').take(4).collect();
        match names.as_slice() {
            [""] => Some(Kind::Folder),
            ["", "*"] if !files.is_empty() => Some(Kind::Own),
            // What `find` selects at any depth.
            ["", "\0", pattern]
                if hook_folder && glob::fits(pattern, "longrein.json") && folder != ".github" =>
            {
                Some(Kind::Own)
            }
            ["", "hooks"] if hook_folder => Some(Kind::Folder),
            ["", "hooks", name] if hook_folder && name.starts_with('*') => Some(Kind::Own),
            ["", "hooks" | "plugins" | "installed-plugins", name, ..]
                if name.starts_with("longrein") =>
            {
                Some(Kind::Own)
            }
            ["", "hooks", name] if hook_folder && name.ends_with(".json") => Some(Kind::Shared),
            ["", "disabled-hooks"] => Some(Kind::Own),
            ["", name] if among(name, files) => Some(Kind::Shared),
            _ => None,
        }
    })
}

/// Only a folder that can be seen to hold no entry of the guard's is free to go.
fn holds_guard(folder: &str, site: &Site) -> bool {
    let files =
        ["*.json", "*.toml", "hooks/*.json", "copilot/*.json"].into_iter().flat_map(|pattern| {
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
fn switches(text: &str) -> HashSet<&'static str> {
    // Written out again, JSON has no escapes left to hide a key behind.
    let plain = serde_json::from_str::<Value>(text).map(|json| json.to_string());
    let text = squeeze(plain.as_deref().unwrap_or(text));
    let mut found: HashSet<_> = OFF.split(' ').filter(|off| text.contains(off)).collect();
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
        found.extend(bodies.any(off).then_some(table));
    }
    found
}
