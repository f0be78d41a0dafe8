//! Cursor. Its replies are flat and its own, and it accepts an ask without enforcing it.
//!
//! Its `failClosed` setting stays off, because that also blocks a call whose hook prints nothing.

use serde_json::{Value, json};

use crate::EventKind::*;
use crate::fields::text_of;
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::ToolKind::*;
use crate::vendor::Vendor;
use crate::{Event, Reply, Root, Scope, TestStatus, ToolResult};

pub(crate) static SPEC: Spec = Spec {
    id: "cursor",
    name: "Cursor",
    events: &[
        (Start, "sessionStart"),
        (Prompt, "beforeSubmitPrompt"),
        (BeforeTool, "preToolUse"),
        (AfterTool, "postToolUse"),
        (ToolFailure, "postToolUseFailure"),
        (Compaction, "preCompact"),
        (Stop, "stop"),
        (SubagentStop, "subagentStop"),
        (End, "sessionEnd"),
    ],
    // These carry their arguments at the top level, and the event's name stands for the tool's.
    other_events: &[
        (BeforeTool, "beforeShellExecution"),
        (BeforeTool, "beforeReadFile"),
        (BeforeTool, "beforeMCPExecution"),
        (AfterTool, "afterShellExecution"),
        (AfterTool, "afterFileEdit"),
        (AfterTool, "afterMCPExecution"),
    ],
    tools: &[
        (Shell, &["Shell", "beforeShellExecution", "afterShellExecution"]),
        (Read, &["beforeReadFile"]),
        (Edit, &["StrReplace", "afterFileEdit"]),
        (Delete, &["Delete"]),
    ],
    mcp_names: McpNames::PLAIN,
    result,
    reply,
    approval: None,
    asks: false,
    context: &[Start, AfterTool],
    folder: ".cursor",
    folder_variable: None,
    layout: Layout { grouped: false, versioned: true, ..Layout::GROUPED },
    methods: &[
        Method {
            scope: Scope::User,
            file: (Root::Cli, "hooks.json"),
            instructions: &[],
            trust: None,
            tested: TestStatus::Untested,
        },
        Method {
            scope: Scope::Repo,
            file: (Root::Repo, ".cursor/hooks.json"),
            instructions: &[(Root::Repo, "AGENTS.md")],
            trust: Some(
                "Cursor runs a project's hooks only in a trusted workspace: open the folder and \
                 agree to trust it.",
            ),
            tested: TestStatus::Untested,
        },
    ],
    sources: &[
        (Root::Cli, "hooks.json"),
        (Root::Home, ".claude/settings.json"),
        (Root::Repo, ".cursor/hooks.json"),
        (Root::Repo, ".claude/settings.json"),
        (Root::Repo, ".claude/settings.local.json"),
    ],
    switches: &[],
    variables: &[],
    vendor: Vendor { program: "cursor-agent", ..Vendor::EDITOR },
    fail_mode: "open",
    ask_note: "no: it is not enforced",
    basis: "cursor.com/docs/hooks, in excerpts and as others quote it; never run",
    recorded: "2026-12-25",
};

/// The result is JSON inside a string; a command's holds `exitCode`.
fn result(result: &Value) -> ToolResult {
    let inner = result.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let result = inner.as_ref().filter(|inner| inner.is_object()).unwrap_or(result);
    ToolResult { text: text_of(result), failed: result["exitCode"].as_i64().map(|code| code != 0) }
}

fn reply(_: &Event, reply: &Reply) -> Option<Value> {
    Some(match reply {
        Reply::Allow => return None,
        Reply::Ask(reason) | Reply::Deny(reason) => {
            json!({"permission": "deny", "user_message": reason, "agent_message": reason})
        }
        Reply::Rewrite { input, .. } => json!({"permission": "allow", "updated_input": input}),
        Reply::Context(text) => json!({"additional_context": text}),
        Reply::BlockStop(reason) => json!({"followup_message": reason}),
    })
}
