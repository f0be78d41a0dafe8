//! Tool calls. Claude Code flags a denial, a failure and a command's exit code alike, as
//! `is_error`.

use longrein_core::{Problem, Reason, Terms, ToolCall, ToolKind, ToolOutcome};
use serde::Deserialize;

use super::line::{Block, Decision, System};
use crate::launch::{ANSWER_TOOL, PERMISSION_MODE, tools};

#[derive(Default, Deserialize)]
struct Input {
    command: Option<String>,
    file_path: Option<String>,
    path: Option<String>,
    pattern: Option<String>,
}

pub(super) fn call(block: &Block) -> ToolCall {
    let input = block.input.and_then(|json| serde_json::from_str(json.get()).ok());
    let Input { command, file_path, path, pattern } = input.unwrap_or_default();
    let (kind, subject) = match block.name.as_str() {
        "Bash" => (ToolKind::Shell, command),
        "Read" => (ToolKind::Read, file_path),
        "Glob" | "Grep" => (ToolKind::Read, path.or(pattern)),
        "Edit" | "Write" | "NotebookEdit" => (ToolKind::Edit, file_path),
        name => match name.strip_prefix("mcp__") {
            Some(tool) => (ToolKind::Mcp, Some(tool.into())),
            None => (ToolKind::Other, None),
        },
    };
    ToolCall::new(&block.id, &block.name, kind, subject.unwrap_or_default())
        .with_input(block.input.map_or("", |json| json.get()))
}

/// A command's exit code, which stands at the start of its result unless it is 0.
pub(super) fn exit_code(call: &ToolCall, text: &str, is_error: bool) -> Option<i64> {
    let stated = || text.strip_prefix("Exit code ")?.lines().next()?.parse().ok();
    if is_error { stated() } else { Some(0) }.filter(|_| call.kind == ToolKind::Shell)
}

/// How a call ended whose result is flagged as an error.
pub(super) fn outcome(
    call: &ToolCall,
    text: &str,
    decision: Option<&Decision>,
    terms: &Terms,
) -> ToolOutcome {
    let text = text.trim_start_matches("<tool_use_error>").trim_end_matches("</tool_use_error>");
    let refused_by = decision.and_then(|decision| decision.refused_by.as_deref());
    let not_run = decision.is_some_and(|decision| decision.non_execution_kind.is_some());
    let missing = text.starts_with("Error: No such tool available");
    let detail = text.to_owned();
    match exit_code(call, text, true) {
        _ if refused_by == Some("dont_ask") => unapproved(call, terms),
        None if refused_by.is_none() && text.starts_with("Cancelled: parallel tool call") => {
            ToolOutcome::Failed { detail }
        }
        _ if refused_by.is_some() || not_run => ToolOutcome::Denied { detail },
        None if reads_as_denial(text) => ToolOutcome::Denied { detail },
        Some(_) if stopped_short(text) => ToolOutcome::Failed { detail },
        Some(code) => ToolOutcome::of_output(code, text),
        None if missing && call.kind == ToolKind::Edit && !terms.writes => ToolOutcome::Unapproved,
        // A deny rule for a whole tool takes it off the list.
        None if missing && !matches!(call.kind, ToolKind::Mcp | ToolKind::Other) => {
            ToolOutcome::Denied { detail }
        }
        None => ToolOutcome::Failed { detail },
    }
}

/// Older releases mark a denial only by its wording, and list it when the run ends.
fn reads_as_denial(text: &str) -> bool {
    let first = text.lines().next().unwrap_or_default();
    let starts = [
        "Claude requested permissions to ",
        "Permission to use ",
        "This command requires approval",
    ];
    starts.iter().any(|start| first.starts_with(start))
        || (first.starts_with("This Bash command ") && first.contains(" approval"))
}

/// The command was cut off, or its sandbox never started.
fn stopped_short(text: &str) -> bool {
    let first = text.lines().nth(1).unwrap_or_default();
    ["Command timed out after", "bwrap: ", "apply-seccomp: "].iter().any(|at| first.starts_with(at))
}

/// Claude Code's own denial. Behind the gate that is one which no approval lifts.
fn unapproved(call: &ToolCall, terms: &Terms) -> ToolOutcome {
    let subject = &call.subject;
    let detail = match call.kind {
        ToolKind::Edit if terms.writes => format!(
            "{subject} is outside the workspace, or is configuration that Claude Code lets no \
             rule approve"
        ),
        _ if terms.gated => format!("Claude Code denied `{subject}` by itself, or ran no hook"),
        _ => return ToolOutcome::Unapproved,
    };
    ToolOutcome::Denied { detail }
}

/// What a launched run has beyond its plan. An MCP tool is idle until a rule approves it.
pub(super) fn widening(system: &System, terms: &Terms) -> Option<Problem> {
    let offered = tools::offered(terms);
    let planned =
        |name: &str| offered.contains(&name) || name == ANSWER_TOOL || name.starts_with("mcp__");
    let mode = system.permission_mode.as_deref().filter(|mode| *mode != PERMISSION_MODE);
    let extra: Vec<_> = system.tools.iter().map(String::as_str).filter(|at| !planned(at)).collect();
    let detail = match mode {
        Some(mode) => format!("the permission mode is {mode}, not {PERMISSION_MODE}"),
        None if extra.is_empty() => return None,
        None => format!("Claude Code offers tools that were not asked for: {}", extra.join(", ")),
    };
    Some(Problem::new(Reason::PermissionsWidened, detail))
}
