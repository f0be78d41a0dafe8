//! The dialects, and the shape of the data that describes one.

use std::str::FromStr;
use std::{fmt, time::Duration};

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::tool::ToolKind;
use crate::{Event, EventKind, Reply, TestStatus, ToolResult, Vendor, dialects};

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

    pub(crate) fn spec(self) -> &'static Spec {
        match self {
            Self::Grok => &dialects::grok::SPEC,
            Self::ClaudeCode => &dialects::claude_code::SPEC,
            Self::Codex => &dialects::codex::SPEC,
            Self::Copilot => &dialects::copilot::SPEC,
            Self::Gemini => &dialects::gemini::SPEC,
            Self::Cursor => &dialects::cursor::SPEC,
            Self::VsCode => &dialects::vscode::SPEC,
            Self::OpenCode => &dialects::opencode::SPEC,
        }
    }

    /// The value of `--dialect` and `--provider`.
    pub fn id(self) -> &'static str {
        self.spec().id
    }

    /// The CLI's own folder, relative to the user's home.
    pub fn folder(self) -> &'static str {
        self.spec().folder
    }

    /// The variable that moves that folder, and the folder's path below the variable's value.
    pub fn folder_variable(self) -> Option<(&'static str, &'static str)> {
        self.spec().folder_variable
    }

    /// The file that takes longrein's hooks; `None` if the CLI has no such scope.
    pub fn hook_file(self, scope: Scope) -> Option<Location> {
        self.method(scope).map(|method| method.file)
    }

    /// The files of instructions for the model in this scope. The CLI reads the first that exists.
    pub fn instruction_files(self, scope: Scope) -> &'static [Location] {
        self.method(scope).map_or(&[], |method| method.instructions)
    }

    /// What a person must still do, or know, before hooks written in this scope are live.
    pub fn trust_step(self, scope: Scope) -> Option<&'static str> {
        self.method(scope)?.trust
    }

    /// Every place from which the CLI runs hooks. A path that ends in `/` stands for the `*.json`
    /// files in that folder.
    pub fn sources(self) -> &'static [Location] {
        self.spec().sources
    }

    /// The settings that turn all of the CLI's hooks off.
    pub fn switches(self) -> &'static [Switch] {
        self.spec().switches
    }

    /// The variables that decide which hooks the CLI loads.
    pub fn variables(self) -> &'static [&'static str] {
        self.spec().variables
    }

    fn method(self, scope: Scope) -> Option<&'static Method> {
        self.spec().methods.iter().find(|method| method.scope == scope)
    }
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

/// All that is particular to one dialect.
pub(crate) struct Spec {
    pub id: &'static str,
    pub name: &'static str,

    /// The events to install, under the names that the configuration uses.
    pub events: &'static [(EventKind, &'static str)],
    /// Further names that a payload may carry.
    pub other_events: &'static [(EventKind, &'static str)],
    pub tools: &'static [(ToolKind, &'static [&'static str])],
    /// Reads the payload's field that holds a tool's outcome.
    pub result: fn(&Value) -> ToolResult,

    /// Writes a reply that has been downgraded already; `None` prints nothing.
    pub reply: fn(&Event, &Reply) -> Option<Value>,
    pub asks: bool,
    pub context: &'static [EventKind],

    pub folder: &'static str,
    pub folder_variable: Option<(&'static str, &'static str)>,
    pub layout: Layout,
    pub methods: &'static [Method],
    pub sources: &'static [Location],
    pub switches: &'static [Switch],
    pub variables: &'static [&'static str],
    pub vendor: Vendor,

    /// What becomes of a call whose hook crashes or times out, before longrein's own measures.
    pub fail_mode: &'static str,
    pub ask_note: &'static str,
    pub basis: &'static str,
    pub recorded: &'static str,
}

/// One way to install.
pub(crate) struct Method {
    pub scope: Scope,
    pub file: Location,
    pub instructions: &'static [Location],
    pub trust: Option<&'static str>,
    /// Move this only together with a test of this very method on the real binary.
    pub tested: TestStatus,
}

/// How a configuration file spells a hook.
pub(crate) struct Layout {
    /// An event lists groups, each with its own `hooks`, instead of listing handlers.
    pub grouped: bool,
    /// The file needs `"version": 1`.
    pub versioned: bool,
    pub command_key: &'static str,
    pub timeout_key: &'static str,
    pub timeout_unit: Duration,
    /// The CLI warns at every start about a longer timeout for the end of a conversation.
    pub end_timeout: Option<Duration>,
    pub reads_comments: bool,
    pub reads_bom: bool,
    /// The configuration is the head of a plugin that runs it.
    pub in_plugin: bool,
}

impl Layout {
    /// Claude Code's, from which the others differ in a field or two.
    pub(crate) const GROUPED: Self = Self {
        grouped: true,
        versioned: false,
        command_key: "command",
        timeout_key: "timeout",
        timeout_unit: Duration::from_secs(1),
        end_timeout: None,
        reads_comments: false,
        reads_bom: false,
        in_plugin: false,
    };
}
