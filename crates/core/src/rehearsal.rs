//! What the scripted model must know to play against one CLI.

use std::path::PathBuf;

/// How one CLI talks to a model, and what it calls its tools.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Rehearsing {
    /// The API that the CLI speaks.
    pub wire: Wire,
    /// The model to name when the request names none.
    pub model: &'static str,
    /// The CLI's own tool call for a step of a script.
    pub tool_use: fn(&Action) -> Option<ToolUse>,
    /// Whether a request body is the CLI's own errand, such as asking for a title. The scripted
    /// model answers those without spending a step.
    pub is_errand: fn(&str) -> bool,
    /// The CLI speaks the Responses API too, and does so for [`Self::RESPONSES_MODEL`].
    pub also_responses: bool,
    /// The provider's `scenarios.toml`, so that its scenarios can be played with no checkout.
    pub scenarios: &'static str,
}

impl Rehearsing {
    /// The model to name for a rehearsal over the Responses API.
    pub const RESPONSES_MODEL: &str = "scripted-responses";

    /// For a CLI that sends no errands.
    pub const fn new(
        wire: Wire,
        model: &'static str,
        tool_use: fn(&Action) -> Option<ToolUse>,
    ) -> Self {
        Self { wire, model, tool_use, is_errand: |_| false, also_responses: false, scenarios: "" }
    }

    /// How the CLI talks to the scripted model that a request names.
    #[must_use]
    pub fn for_model(mut self, model: &str) -> Self {
        if self.also_responses && model == Self::RESPONSES_MODEL {
            self.wire = Wire::Responses;
        }
        self
    }
}

/// A model API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wire {
    /// `POST /v1/chat/completions`.
    ChatCompletions,
    /// `POST /v1/messages`.
    Messages,
    /// `POST /v1/responses`.
    Responses,
    /// `POST /v1beta/models/MODEL:streamGenerateContent`.
    GenerateContent,
}

/// A tool call in no CLI's words. Paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Action {
    /// Read a file.
    Read { path: PathBuf },
    /// Create or replace a file.
    Write { path: PathBuf, content: String },
    /// Replace one piece of a file.
    Edit { path: PathBuf, old: String, new: String },
    /// Run a shell command.
    Shell { command: String },
}

/// A tool call as one CLI's model would send it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolUse {
    /// The CLI's name for the tool.
    pub name: String,
    /// The arguments: an object, or a string for a tool that takes free text.
    pub input: serde_json::Value,
}

impl ToolUse {
    /// A call of the tool `name`.
    pub fn new(name: impl Into<String>, input: serde_json::Value) -> Self {
        Self { name: name.into(), input }
    }
}
