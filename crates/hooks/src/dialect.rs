//! The dialects by name, and the places that their files can be in.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// A name that is not one of those known.
#[derive(Debug, thiserror::Error)]
#[error("unknown {what} {given:?}; use one of {known}")]
pub struct UnknownName {
    what: &'static str,
    given: String,
    known: String,
}

pub(crate) fn find_by_id<T: Copy>(
    what: &'static str,
    all: &[T],
    id: fn(T) -> &'static str,
    given: &str,
) -> Result<T, UnknownName> {
    all.iter().copied().find(|&one| id(one).eq_ignore_ascii_case(given)).ok_or_else(|| {
        let known = all.iter().map(|&one| id(one)).collect::<Vec<_>>().join(", ");
        UnknownName { what, given: given.to_owned(), known }
    })
}

/// A CLI's way of talking to hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Grok Build, early and current.
    Grok,
    /// Claude Code.
    ClaudeCode,
    /// Codex.
    Codex,
    /// GitHub Copilot CLI, in both of its spellings.
    Copilot,
    /// Gemini CLI.
    Gemini,
    /// Cursor.
    Cursor,
    /// Copilot's agent in VS Code.
    VsCode,
    /// OpenCode, through a plugin.
    OpenCode,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] = &[
        Self::Grok,
        Self::ClaudeCode,
        Self::Codex,
        Self::Copilot,
        Self::Gemini,
        Self::Cursor,
        Self::VsCode,
        Self::OpenCode,
    ];
}

/// The product's name.
impl fmt::Display for Dialect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.spec().name)
    }
}

impl FromStr for Dialect {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        find_by_id("CLI with hooks", Self::ALL, Self::id, text)
    }
}

impl Serialize for Dialect {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.id())
    }
}

/// Whom an installed hook guards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    /// One person, in every folder.
    User,
    /// Everyone who works in one repository.
    Repo,
    /// One person, through the CLI's plugin system.
    Plugin,
}

impl Scope {
    /// Every scope.
    pub const ALL: &[Self] = &[Self::User, Self::Repo, Self::Plugin];

    /// The value of `--scope`.
    pub fn id(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Repo => "repo",
            Self::Plugin => "plugin",
        }
    }
}

impl FromStr for Scope {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        find_by_id("scope", Self::ALL, Self::id, text)
    }
}

/// The folder at which a [`Location`] starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// The CLI's own folder: see [`Dialect::folder`].
    Cli,
    /// The user's home.
    Home,
    /// The root of the repository.
    Repo,
    /// The source folder of longrein's plugin.
    Plugin,
}

/// A path below a [`Root`].
pub type Location = (Root, &'static str);

/// A setting that turns hooks off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Switch {
    /// The JSON or TOML file that may hold it.
    pub file: Location,
    /// Its keys, outermost first, joined by dots.
    pub key: &'static str,
    /// The value that means off.
    pub off: bool,
}
