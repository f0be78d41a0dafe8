//! What the name of a file says about it.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::Path;

use super::Checkout;
use crate::disk::start_of;

/// A new folder with more files than this is named in place of them.
const MANY_FILES: usize = 100;

const SECRET_NAMES: [&str; 14] = [
    ".env",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    ".credentials.json",
    "credentials.json",
    "credentials.toml",
    "service-account.json",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "terraform.tfstate",
];
const SECRET_ENDINGS: [&str; 4] = [".p12", ".pfx", ".jks", ".aws/credentials"];
const TEMPLATE_ENDINGS: [&str; 6] =
    [".example", ".sample", ".template", ".dist", ".defaults", ".schema"];

/// Folders that tools fill with dependencies, or with what they can make again.
const TOOL_FOLDERS: [&str; 9] = [
    "node_modules",
    "target",
    "vendor",
    "__pycache__",
    ".cache",
    ".gradle",
    ".nox",
    ".tox",
    ".yarn",
];
const TOOL_ENDINGS: [&str; 6] =
    ["_cache", ".egg-info", ".pyc", ".lock", "-lock.json", "-lock.yaml"];
const TOOL_MARKS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "build.ninja"];

/// Files and folders, for asking whether a path is among or below them.
pub(super) struct Paths<'a>(HashSet<&'a Path>);

impl<'a> FromIterator<&'a OsString> for Paths<'a> {
    fn from_iter<I: IntoIterator<Item = &'a OsString>>(names: I) -> Self {
        Self(names.into_iter().map(Path::new).collect())
    }
}

impl Paths<'_> {
    pub(super) fn cover(&self, name: impl AsRef<Path>) -> bool {
        name.as_ref().ancestors().any(|above| self.0.contains(above))
    }

    pub(super) fn lie_in(&self, folder: impl AsRef<Path>) -> bool {
        self.0.iter().any(|path| path.starts_with(&folder))
    }
}

/// `names`, with each untracked folder that holds many of them in their place.
pub(crate) fn collapsed(names: Vec<OsString>, checkout: &Checkout) -> io::Result<Vec<OsString>> {
    if names.len() <= MANY_FILES {
        return Ok(names);
    }
    let untracked = checkout.git()?.names(&["ls-files", "-z", "--others", "--directory"])?;
    let untracked: Paths = untracked.iter().collect();
    let mut groups: BTreeMap<&Path, Vec<&OsString>> = BTreeMap::new();
    for name in &names {
        let folder = Path::new(name).ancestors().find(|above| untracked.0.contains(above));
        groups.entry(folder.unwrap_or(name.as_ref())).or_default().push(name);
    }
    let mut short = Vec::new();
    for (folder, names) in groups {
        if names.len() > MANY_FILES {
            short.push(folder.into());
        } else {
            short.extend(names.into_iter().cloned());
        }
    }
    Ok(short)
}

pub(super) fn is_named_like_a_secret(name: &Path) -> bool {
    let whole = name.to_string_lossy().to_lowercase();
    let last = whole.rsplit('/').next().unwrap_or(&whole);
    let ends = |endings: &[&str]| endings.iter().any(|ending| whole.ends_with(ending));
    let named = SECRET_NAMES.contains(&last) || last.starts_with(".env.") || ends(&SECRET_ENDINGS);
    named && !ends(&TEMPLATE_ENDINGS)
}

/// Source code that only mentions a key is no secret, so contents count only in files made for one.
pub(super) fn looks_like_a_secret(top: &Path, name: &Path) -> bool {
    if is_named_like_a_secret(name) {
        return true;
    }
    let start = start_of(&top.join(name), 8 << 10);
    let start = String::from_utf8_lossy(&start);
    let start = start.trim_start_matches(['\u{feff}', ' ', '\r', '\n']);
    let has_key = start.contains("PRIVATE KEY-----") || start.contains("PRIVATE KEY BLOCK-----");
    let has_token = |line: &str| line.contains("_authToken=") && !line.contains("${");
    (has_key && (start.starts_with("-----BEGIN ") || start.contains("\"service_account\"")))
        || (name.ends_with(".npmrc") && start.lines().any(has_token))
}

/// Whether a path that git does not track is a tool's: dependencies, a cache or a build folder.
pub(super) fn is_a_tools(top: &Path, name: &Path) -> bool {
    let known = |part: &str| {
        TOOL_FOLDERS.contains(&part) || TOOL_ENDINGS.iter().any(|ending| part.ends_with(ending))
    };
    let mut folders = name.ancestors().filter(|folder| !folder.as_os_str().is_empty());
    name.iter().filter_map(|part| part.to_str()).any(known)
        || folders.any(|folder| TOOL_MARKS.iter().any(|mark| top.join(folder).join(mark).exists()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_code_that_mentions_them() {
        let folder = tempfile::tempdir().unwrap();
        let key = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n";
        for (name, contents, secret) in [
            (".env", "A=1", true),
            (".ENV.local", "A=1", true),
            (".env.example", "A=", false),
            ("deploy", key, true),
            ("windows.pem", &format!("\u{feff}\r\n{key}"), true),
            ("chain.pem", "-----BEGIN CERTIFICATE-----\n", false),
            ("parse.rs", &format!("const KEY: &str = \"{key}\";"), false),
            ("id_rsa.pub", "ssh-rsa AAAA", false),
            (".npmrc", "//host/:_authToken=abc", true),
            (".npmrc", "//host/:_authToken=${NPM_TOKEN}", false),
        ] {
            std::fs::write(folder.path().join(name), contents).unwrap();
            assert_eq!(looks_like_a_secret(folder.path(), name.as_ref()), secret, "{name}");
        }
    }
}
