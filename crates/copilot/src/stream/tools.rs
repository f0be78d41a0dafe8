//! Tool calls, and how each ended.

use longrein_core::{Terms, ToolCall, ToolKind, ToolOutcome};
use serde::Deserialize;

use super::line::{ToolEnd, ToolStart};
use crate::launch::{EDIT_TOOLS, READ_TOOLS, offered};

#[derive(Default, Deserialize)]
struct Arguments {
    command: Option<String>,
    path: Option<String>,
    pattern: Option<String>,
}

pub(super) fn call(start: ToolStart) -> ToolCall {
    let arguments = start.arguments.and_then(|json| serde_json::from_str(json.get()).ok());
    let Arguments { command, path, pattern } = arguments.unwrap_or_default();
    let name = start.tool_name.as_str();
    let (kind, subject) = match start.mcp_server_name.zip(start.mcp_tool_name) {
        Some((server, tool)) => (ToolKind::Mcp, Some(format!("{server}__{tool}"))),
        // The other shell tools only follow a command. Copilot calls `read_bash` by itself, past
        // every hook, when one ends in the background.
        None if name == "bash" => (ToolKind::Shell, command),
        None if READ_TOOLS.contains(&name) => (ToolKind::Read, path.or(pattern)),
        None if EDIT_TOOLS.contains(&name) => (ToolKind::Edit, path),
        None => (ToolKind::Other, None),
    };
    let call = ToolCall::new(start.tool_call_id, name, kind, subject.unwrap_or_default());
    if name == "read_bash" {
        // With no input it never counts as a repeat: waiting for a quiet build is no loop.
        return call;
    }
    call.with_input(start.arguments.map_or("", |json| json.get()))
}

/// Whether a launch under `terms` can offer this tool.
pub(super) fn is_planned(call: &ToolCall, terms: &Terms) -> bool {
    matches!(call.kind, ToolKind::Read | ToolKind::Mcp)
        || offered(terms).contains(&call.name.as_str())
}

pub(super) fn outcome(call: &ToolCall, end: ToolEnd, terms: &Terms) -> ToolOutcome {
    let (output, detail) = (end.result.content, end.error.message);
    let not_offered = detail == format!("Tool '{}' does not exist.", call.name)
        && (call.name == "bash" || (call.kind == ToolKind::Edit && !terms.writes));
    match end.shell_execution.and_then(|execution| execution.exit_code) {
        // The command never ran, as when Copilot's own sandbox cannot start.
        Some(1..) if output.starts_with("<error: ") => ToolOutcome::Failed { detail: output },
        Some(code) if end.success => {
            let printed = output.rsplit_once("<shellId: ").map_or(&*output, |(printed, _)| printed);
            ToolOutcome::of_output(code, printed)
        }
        _ if end.success => ToolOutcome::Done,
        _ if not_offered || detail.contains("no interactive user response") => {
            unapproved(call, terms)
        }
        _ if end.error.kind == "denied" || detail.contains("Read-only file system") => {
            ToolOutcome::Denied { detail }
        }
        _ => ToolOutcome::Failed { detail },
    }
}

/// Copilot's own denial. Behind the gate that is one which no approval lifts.
fn unapproved(call: &ToolCall, terms: &Terms) -> ToolOutcome {
    let subject = &call.subject;
    let detail = match call.kind {
        ToolKind::Edit if !terms.writes => return ToolOutcome::Unapproved,
        _ if terms.gated => format!("Copilot denied `{subject}` by itself, or ran no hook"),
        ToolKind::Edit => format!("{subject} is outside the workspace"),
        _ => return ToolOutcome::Unapproved,
    };
    ToolOutcome::Denied { detail }
}
