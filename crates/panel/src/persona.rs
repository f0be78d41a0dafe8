//! The points of view that members take. They are the user's: a repository cannot supply one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use longrein_core::one_line;
use longrein_settings::Places;

use crate::error::{Error, Result, invalid};

pub(crate) const BUILT_IN: [(&str, &str); 3] = [
    ("maintainer", include_str!("../personas/maintainer.md")),
    ("operator", include_str!("../personas/operator.md")),
    ("skeptic", include_str!("../personas/skeptic.md")),
];
const MAX_BYTES: u64 = 64 << 10;
const MAX_NAME_BYTES: usize = 48;

/// One point of view.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Persona {
    /// The file's name without `.md`, in lower case.
    pub name: String,
    /// What it is for, on one line.
    pub description: String,
    /// What the member is told.
    pub text: String,
}

/// The built-in personas, and the user's on top of them.
#[derive(Debug, Clone)]
pub struct Personas {
    folder: PathBuf,
    all: BTreeMap<String, Persona>,
}

impl Personas {
    /// Reads each `NAME.md` in the folder `personas` beside the user's `longrein.toml`.
    pub fn load(places: &Places) -> Result<Self> {
        let folder = places.config().join("personas");
        let mut all = BTreeMap::new();
        for (name, text) in BUILT_IN {
            all.insert(name.to_owned(), Persona::parse(name, text)?);
        }
        let entries = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed.and_then(Iterator::collect).map_err(Error::at(&folder))?,
        };
        for entry in entries {
            let file = entry.file_name().to_string_lossy().to_lowercase();
            // Editors leave hidden files beside the ones that are open.
            if let Some(name) = file.strip_suffix(".md").filter(|name| !name.starts_with('.')) {
                let path = entry.path();
                let persona = Persona::parse(name, &read(&path).map_err(Error::at(&path))?);
                all.insert(name.to_owned(), persona.map_err(|cause| Error::file(&path, cause))?);
            }
        }
        Ok(Self { folder, all })
    }

    /// The persona with this name, or an error that lists the known ones.
    pub fn get(&self, name: &str) -> Result<&Persona> {
        self.all.get(&name.to_lowercase()).ok_or_else(|| {
            let known = self.all.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let folder = self.folder.display();
            Error::Invalid(format!("no persona {name:?}; use {known}, or add it to {folder}"))
        })
    }

    /// Every persona, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Persona> {
        self.all.values()
    }
}

impl Persona {
    fn parse(name: &str, text: &str) -> Result<Self> {
        check_name(name)?;
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|it| it.split('\r'));
        let text: String = lines.flat_map(|line| [line.trim_end(), "\n"]).collect();
        let (front, body) = match text.strip_prefix("---\n").map(|rest| rest.split_once("---\n")) {
            Some(Some(parts)) => parts,
            Some(None) => return invalid("the front matter has no closing `---`"),
            None => ("", text.as_str()),
        };
        let Some(first) = body.trim().lines().next() else {
            return invalid("the persona is empty; say how this member should judge");
        };
        let stated = front.lines().find_map(|line| line.strip_prefix("description:"));
        // `>` and `|` start a YAML block, which is not read.
        let stated = stated.map(|line| line.trim().trim_matches(['"', '\'']));
        let stated = stated.filter(|line| !line.is_empty() && !line.starts_with(['>', '|']));
        let description = one_line(stated.unwrap_or(first.trim_start_matches('#')), 200);
        Ok(Self { name: name.to_owned(), description, text: body.trim().to_owned() })
    }
}

/// A name becomes part of a file's name, of an agent's name and of a command line.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if plain && name.len() <= MAX_NAME_BYTES && name.starts_with(|c: char| c.is_alphanumeric()) {
        return Ok(());
    }
    invalid(format!(
        "{name:?} is no name for a member; use up to {MAX_NAME_BYTES} ASCII letters, digits, `-` \
         and `_`, starting with a letter or digit"
    ))
}

fn read(path: &Path) -> io::Result<String> {
    longrein_settings::read_text(path, MAX_BYTES)?.ok_or_else(|| io::ErrorKind::NotFound.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gives_its_description_and_text() {
        for (file, expected) in [
            ("# Counts costs\n\nAdd up.", Some(("Counts costs", "# Counts costs\n\nAdd up."))),
            ("\u{feff}---\r\ndescription: \"a: b\"\r\n---\r\nGo.\r\n", Some(("a: b", "Go."))),
            ("---\ndescription: >\n  folded\n---\nGo.", Some(("Go.", "Go."))),
            ("--- \rdescription: a \r--- \rGo. ", Some(("a", "Go."))),
            ("---\ndescription: a\nGo.", None),
            ("---\ndescription: a\n---", None),
        ] {
            let persona = Persona::parse("p", file).ok();
            let found = persona.as_ref().map(|it| (it.description.as_str(), it.text.as_str()));
            assert_eq!(found, expected, "{file:?}");
        }
    }
}
