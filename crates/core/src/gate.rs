//! The one place that decides a run's tool calls, whichever CLI asks and however it asks.

use std::path::PathBuf;

/// Decides tool calls. The CLI waits for each answer, and may ask about several at once.
///
/// ```
/// use longrein_core::{Gate, GateCall, GateDecision, Operation};
///
/// struct NoShell;
///
/// impl Gate for NoShell {
///     fn decide(&self, call: &GateCall) -> GateDecision {
///         if call.operations.iter().any(|step| matches!(step, Operation::Shell { .. })) {
///             return GateDecision::deny("no-shell", "Use the file tools.");
///         }
///         GateDecision::allow()
///     }
/// }
///
/// let call = GateCall::new("Bash", vec![Operation::shell("ls")]);
/// assert!(!NoShell.decide(&call).allows());
/// ```
pub trait Gate: Send + Sync {
    /// Whether `call` may run. It may read the disk, so it is not called on an async thread.
    fn decide(&self, call: &GateCall) -> GateDecision;
}

/// A tool call that is about to run. Nothing in it is shortened or masked.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GateCall {
    /// The CLI's id for the call, if it tells.
    pub id: Option<String>,
    /// The CLI's name for the tool.
    pub tool: String,
    /// The folder that the worker is in; `None` is the workspace.
    pub cwd: Option<PathBuf>,
    /// The CLI's id for the conversation, if it tells.
    pub conversation: Option<String>,
    /// What the call does. It is empty for a tool that has no effect, such as a to-do list.
    pub operations: Vec<Operation>,
}

impl GateCall {
    /// A call of `tool`, made in the workspace.
    pub fn new(tool: impl Into<String>, operations: Vec<Operation>) -> Self {
        Self { tool: tool.into(), operations, ..Self::default() }
    }

    /// The command, the paths or the MCP tool, as a message names the call.
    pub fn subject(&self) -> String {
        let subjects: Vec<_> = self.operations.iter().filter_map(Operation::subject).collect();
        subjects.join(", ")
    }
}

/// One thing that a tool call does. Paths are as the model wrote them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Operation {
    /// Runs `command` in a shell, in `cwd` if the call names a folder.
    Shell { command: String, cwd: Option<PathBuf> },
    /// Runs a program and its arguments without a shell.
    Argv { argv: Vec<String>, cwd: Option<PathBuf> },
    /// Reads a file, or searches the contents of a file or folder.
    Read { path: PathBuf },
    /// Lists the names in a folder.
    List { path: PathBuf },
    /// Creates or replaces a file.
    Write { path: PathBuf, content: String },
    /// Replaces `old` with `new` in a file.
    Edit { path: PathBuf, old: String, new: String },
    /// Applies a patch: `*** Begin Patch` text or a unified diff.
    Patch { text: String },
    /// Removes a file or folder.
    Delete { path: PathBuf },
    /// Calls the MCP tool `server__tool`. What its arguments show follows as further operations.
    Mcp { name: String },
    /// Loads a skill.
    Skill,
    /// Starts a subagent, or talks to one. The subagent's own calls come to the gate too.
    Subagent,
    /// Fetches a page or searches the web.
    Web { target: String },
    /// Calls a tool of unknown kind, with these arguments that could be paths.
    Unknown { paths: Vec<String> },
    /// Does something that cannot be told, for this reason.
    Unreadable { why: String },
}

impl Operation {
    /// Runs `command` in the call's own folder.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell { command: command.into(), cwd: None }
    }

    fn subject(&self) -> Option<String> {
        match self {
            Self::Shell { command: text, .. } | Self::Mcp { name: text } => Some(text.clone()),
            Self::Web { target } => Some(target.clone()),
            Self::Argv { argv, .. } => Some(argv.join(" ")),
            Self::Read { path }
            | Self::List { path }
            | Self::Write { path, .. }
            | Self::Edit { path, .. }
            | Self::Delete { path } => Some(path.display().to_string()),
            Self::Patch { text } => {
                let headers = text.lines().filter(|line| line.starts_with("*** "));
                let files = headers.filter_map(|line| Some(line.split_once(": ")?.1));
                Some(files.collect::<Vec<_>>().join(", "))
            }
            _ => None,
        }
    }
}

impl crate::GuardDecision {
    /// `decision` on a call of `tool`, as a verdict lists it.
    pub fn of(tool: &str, tool_use_id: Option<String>, decision: &GateDecision) -> Self {
        let (decision, rule) = match decision {
            GateDecision::Allow => ("allow", None),
            GateDecision::Deny { rule, .. } => ("deny", Some(rule.clone())),
        };
        Self { tool: tool.into(), tool_use_id, decision: decision.into(), rule }
    }
}

/// A gate's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum GateDecision {
    /// The call may run.
    Allow,
    /// The call must not run. The model reads `reason`, which should say what to do instead.
    Deny { rule: String, reason: String },
}

impl GateDecision {
    /// The call may run.
    pub fn allow() -> Self {
        Self::Allow
    }

    /// The rule with the id `rule` stops the call.
    pub fn deny(rule: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Deny { rule: rule.into(), reason: reason.into() }
    }

    /// Whether the call may run.
    pub fn allows(&self) -> bool {
        *self == Self::Allow
    }

    /// What the model and the verdict are told about a denial: `longrein (RULE): REASON`.
    pub fn message(&self) -> Option<String> {
        match self {
            Self::Allow => None,
            Self::Deny { rule, reason } => Some(format!("longrein ({rule}): {reason}")),
        }
    }
}
