//! The hook as the way to a run's gate: its entry in a CLI's settings, its question, its answer.

use std::path::PathBuf;
use std::time::Duration;

use longrein_core::{GateCall, GateDecision, Operation};
use serde_json::{Value, json};

use crate::dialects::codex::NAMESPACES;
use crate::fields::{string_at, strings_in};
use crate::spec::McpNames;
use crate::tool::{self, Role, ToolKind};
use crate::{Dialect, Event, EventKind, Reply};

/// Most CLIs run a call whose hook times out, so only the run's own deadline may pass.
const NEVER: Duration = Duration::from_secs(7 * 24 * 3600);

const PLACES: &[&str] = &["path", "paths", "dir_path", "target_directory"];

impl Dialect {
    /// A `hooks` object for this CLI's settings, which runs `command` before each tool.
    pub fn gate_hooks(self, command: &str) -> Value {
        let name = self.before_tool();
        json!({ name: [self.hook_entry(command)] })
    }

    /// An element of an event's list in this CLI's settings, which runs `command` and waits for it.
    pub fn hook_entry(self, command: &str) -> Value {
        let layout = &self.spec().layout;
        let timeout = (NEVER.as_millis() / layout.timeout_unit.as_millis()) as u64;
        let handler =
            json!({"type": "command", layout.command_key: command, layout.timeout_key: timeout});
        if layout.grouped { json!({"hooks": [handler]}) } else { handler }
    }

    fn before_tool(self) -> &'static str {
        let mut events = self.spec().events.iter();
        events.find(|(kind, _)| *kind == EventKind::BeforeTool).map_or("", |(_, name)| name)
    }

    /// What this CLI's `tool` does with `input`, in a run that has started these MCP servers.
    pub fn gate_call(self, tool: &str, input: &Value, mcp_servers: &[String]) -> GateCall {
        let shown = || tool::operations(tool, input).into_iter().map(Operation::from);
        if let Some(name) = self.mcp_name(tool, input, mcp_servers) {
            return GateCall::new(
                tool,
                [Operation::Mcp { name }].into_iter().chain(shown()).collect(),
            );
        }
        let bare = NAMESPACES.iter().find_map(|start| tool.strip_prefix(start));
        let places = || PLACES.iter().flat_map(|key| strings_in(&input[key])).map(PathBuf::from);
        let operations = match tool::kind_of(bare.unwrap_or(tool)) {
            Some(ToolKind::Search) if places().next().is_none() => {
                [Operation::Read { path: ".".into() }].into_iter().chain(shown()).collect()
            }
            Some(ToolKind::Inert(role) | ToolKind::Guessed(role)) => match role {
                Role::List => listed(places().collect(), input),
                Role::Skill => vec![Operation::Skill],
                Role::Subagent => vec![Operation::Subagent],
                Role::Web => {
                    let target = string_at(input, &["url", "query", "prompt"]).unwrap_or_default();
                    vec![Operation::Web { target: target.into() }]
                }
                Role::Bookkeeping => Vec::new(),
                Role::Ordinary => shown().collect(),
            },
            _ => shown().collect(),
        };
        GateCall::new(tool, operations)
    }

    /// `server__tool`, if this is a tool of an MCP server.
    fn mcp_name(self, tool: &str, input: &Value, servers: &[String]) -> Option<String> {
        let McpNames { prefix, separator, carrier } = self.spec().mcp_names;
        if let Some((_, carried)) = carrier.filter(|(name, _)| *name == tool) {
            return carried(tool, input);
        }
        let name = tool.strip_prefix(prefix)?;
        // A server's name can hold the separator, and some CLIs respell its `-`.
        let after = |server: &String| {
            let (start, rest) = name.split_at_checked(server.len())?;
            let same = start.replace('-', "_") == server.replace('-', "_");
            rest.strip_prefix(separator).filter(|_| same)
        };
        let known = servers.iter().filter_map(|server| Some((server.as_str(), after(server)?)));
        let other =
            || name.split_once(separator).filter(|_| !prefix.is_empty() || separator == "__");
        let (server, tool) = known.max_by_key(|(server, _)| server.len()).or_else(other)?;
        Some(format!("{server}__{tool}"))
    }
}

/// A pattern can lead out of the folder that it is given.
fn listed(mut folders: Vec<PathBuf>, input: &Value) -> Vec<Operation> {
    if folders.is_empty() {
        folders.push(".".into());
    }
    let leaves = |pattern: &&str| pattern.starts_with(['/', '~']) || pattern.contains("..");
    if let Some(pattern) = string_at(input, &["pattern"]).filter(leaves) {
        let start = if pattern.starts_with('~') { PathBuf::new() } else { folders[0].clone() };
        folders.push(start.join(pattern));
    }
    folders.into_iter().map(|path| Operation::List { path }).collect()
}

impl From<crate::Operation> for Operation {
    fn from(operation: crate::Operation) -> Self {
        use crate::Operation as Hooked;
        match operation {
            Hooked::Shell { command, cwd } => Self::Shell { command, cwd },
            Hooked::Argv { argv, cwd } => Self::Argv { argv, cwd },
            Hooked::Read { path } => Self::Read { path },
            Hooked::Write { path, content } => Self::Write { path, content },
            Hooked::Edit { path, old, new } => Self::Edit { path, old, new },
            Hooked::Patch { text } => Self::Patch { text },
            Hooked::Delete { path } => Self::Delete { path },
            Hooked::Unknown { paths } => Self::Unknown { paths },
            Hooked::Unreadable(why) => Self::Unreadable { why: why.into() },
        }
    }
}

impl Event {
    /// The question for the gate, if a tool is about to run.
    pub fn gate_call(&self, mcp_servers: &[String]) -> Option<GateCall> {
        let tool = self.tool.as_ref().filter(|_| self.kind == EventKind::BeforeTool)?;
        let mut call = self.dialect.gate_call(&tool.name, &tool.input, mcp_servers);
        // The input was cut short.
        if let ([cut @ crate::Operation::Unreadable(_)], true) =
            (&*tool.operations, tool.input.is_string())
        {
            call.operations = vec![cut.clone().into()];
        }
        call.id.clone_from(&tool.use_id);
        call.cwd.clone_from(&self.cwd);
        call.conversation.clone_from(&self.conversation);
        Some(call)
    }

    /// The line that tells the CLI the gate's decision; `None` to print nothing.
    ///
    /// With `approves`, an allow also stands in for the CLI's own approval, where it takes one.
    pub fn render_decision(&self, decision: &GateDecision, approves: bool) -> Option<String> {
        if let Some(message) = decision.message() {
            return self.render(Reply::Deny(message));
        }
        let approval = self.dialect.spec().approval.filter(|_| approves)?;
        Some(approval().to_string())
    }
}
