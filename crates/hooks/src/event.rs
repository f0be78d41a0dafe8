//! One hook event, free of its sender's spelling.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::dialect::find_by_id;
use crate::{Dialect, Operation, UnknownName};

/// The moment at which a CLI called the hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A conversation begins.
    Start,
    /// The user sent a prompt.
    Prompt,
    /// A tool is about to run: the one event at which a call can be stopped.
    BeforeTool,
    /// A tool has run. Some CLIs report failures here too: see [`ToolResult::failed`].
    AfterTool,
    /// A tool has failed.
    ToolFailure,
    /// The conversation is about to be compacted.
    Compaction,
    /// The agent is about to end its turn.
    Stop,
    /// A subagent is about to end its turn.
    SubagentStop,
    /// The conversation is over.
    End,
    /// An event that calls for no answer.
    Other,
}

impl EventKind {
    /// Every event that a hook can be installed for.
    pub const ALL: &[Self] = &[
        Self::Start,
        Self::Prompt,
        Self::BeforeTool,
        Self::AfterTool,
        Self::ToolFailure,
        Self::Compaction,
        Self::Stop,
        Self::SubagentStop,
        Self::End,
    ];

    /// The value of `--event`.
    pub fn id(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Prompt => "prompt",
            Self::BeforeTool => "before-tool",
            Self::AfterTool => "after-tool",
            Self::ToolFailure => "tool-failure",
            Self::Compaction => "compaction",
            Self::Stop => "stop",
            Self::SubagentStop => "subagent-stop",
            Self::End => "end",
            Self::Other => "other",
        }
    }

    /// How long an installed hook is given.
    pub(crate) fn timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::BeforeTool | Self::AfterTool | Self::ToolFailure => 10,
            Self::Prompt | Self::Stop | Self::SubagentStop => 15,
            _ => 5,
        })
    }

    /// The event that any CLI calls `name`, in whichever letter case and with whichever separators.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let same = |known: &str| letters(known).eq(letters(name));
        let specs = Dialect::ALL.iter().map(|dialect| dialect.spec());
        let mut names = specs.flat_map(|spec| spec.events.iter().chain(spec.other_events));
        names.find(|(_, known)| same(known)).map(|&(kind, _)| kind)
    }
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
}

/// Reads an id, or any CLI's own name for the event.
impl FromStr for EventKind {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        find_by_id("event", Self::ALL, Self::id, text)
            .or_else(|error| Self::named(text).ok_or(error))
    }
}

impl Serialize for EventKind {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.id())
    }
}

/// What a CLI told the hook.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// Who sent it, and so which reply is obeyed.
    pub dialect: Dialect,
    /// When it was sent.
    pub kind: EventKind,
    /// The CLI's id for the conversation.
    pub conversation: Option<String>,
    /// The CLI's id for the subagent that this is about, if any. Gemini CLI does not tell.
    pub subagent: Option<String>,
    /// The agent's current folder. On Codex it is the folder that the model chose for the call.
    pub cwd: Option<PathBuf>,
    /// The root of the project, where the CLI names it.
    pub workspace: Option<PathBuf>,
    /// What the user typed.
    pub prompt: Option<String>,
    /// The call, at the three tool events.
    pub tool: Option<Tool>,
    /// The response that ends the turn, where the CLI passes it.
    pub last_message: Option<String>,
    /// A hook has already blocked this turn's stop.
    pub stop_hook_active: bool,
    /// This stop is the CLI exiting, which no reply holds up.
    pub shutdown: bool,
    /// An ask would be put to a person or refused, never approved by itself. Clear it when you
    /// know that nobody is there.
    pub can_ask: bool,
    /// The sender is a build that reads no more than a deny and a blocked stop.
    pub(crate) early_build: bool,
}

impl Event {
    /// Whether context added in reply to this very event reaches the model.
    pub fn passes_context(&self) -> bool {
        !self.early_build && self.dialect.spec().context.contains(&self.kind)
    }
}

/// A tool call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Tool {
    /// The CLI's name for the tool; empty if the payload has none.
    pub name: String,
    /// The id of this call. Copilot CLI and Gemini CLI send none.
    pub use_id: Option<String>,
    /// The arguments as they were sent, to build a rewritten input from.
    pub input: Value,
    /// What the call does. Empty for a tool that touches no file's contents and runs nothing.
    pub operations: Vec<Operation>,
    /// How it went, once it has run.
    pub result: Option<ToolResult>,
}

/// The outcome of a tool call.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The output or the error.
    pub text: String,
    /// Whether the tool failed or its command exited non-zero. `None` where the CLI does not say,
    /// as for a shell command on Codex.
    pub failed: Option<bool>,
}
