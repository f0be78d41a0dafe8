//! Copilot's agent in VS Code: Claude Code's replies, its own tools, and Copilot CLI's folders.

use serde_json::{Value, json};

use super::claude_code;
use crate::EventKind::*;
use crate::fields::text_of;
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::Role::*;
use crate::tool::ToolKind::*;
use crate::vendor::Vendor;
use crate::{Event, Reply, Root, Scope, TestStatus, ToolResult};

pub(crate) static SPEC: Spec = Spec {
    id: "vscode",
    name: "VS Code",
    events: &[
        (Start, "SessionStart"),
        (Prompt, "UserPromptSubmit"),
        (BeforeTool, "PreToolUse"),
        (AfterTool, "PostToolUse"),
        (Compaction, "PreCompact"),
        (Stop, "Stop"),
        (SubagentStop, "SubagentStop"),
    ],
    other_events: &[],
    tools: &[
        (Shell, &["run_in_terminal", "send_to_terminal", "runTerminalCommand"]),
        (Shell, &["create_and_run_task"]),
        (Write, &["create_file", "createFile"]),
        (Edit, &["replace_string_in_file", "multi_replace_string_in_file"]),
        (Edit, &["insert_edit_into_file", "edit_notebook_file"]),
        (Delete, &["deleteFile"]),
        (Inert(Ordinary), &["file_search", "semantic_search"]),
        (Inert(Ordinary), &["manage_todo_list", "run_vscode_command"]),
    ],
    mcp_names: McpNames::PLAIN,
    result: |result| ToolResult { text: text_of(result), failed: None },
    reply,
    approval: None,
    asks: true,
    context: &[Start, BeforeTool, AfterTool],
    folder: ".copilot",
    folder_variable: None,
    layout: Layout { grouped: false, reads_comments: true, reads_bom: true, ..Layout::GROUPED },
    methods: &[
        Method {
            scope: Scope::User,
            file: (Root::Cli, "hooks/longrein-vscode.json"),
            instructions: &[],
            trust: Some(
                "In VS Code's settings, keep `chat.useHooks` on and have \
                 `chat.hookFilesLocations` list `\"~/.copilot/hooks\": true`.",
            ),
            tested: TestStatus::Untested,
        },
        Method {
            scope: Scope::Repo,
            file: (Root::Repo, ".github/hooks/longrein-vscode.json"),
            instructions: &[(Root::Repo, "AGENTS.md")],
            trust: Some(
                "VS Code runs hooks only in a trusted workspace: run `Workspaces: Manage \
                 Workspace Trust` and trust the folder, and keep `chat.useHooks` on.",
            ),
            tested: TestStatus::Untested,
        },
    ],
    sources: &[
        (Root::Cli, "hooks/"),
        (Root::Home, ".claude/settings.json"),
        (Root::Repo, ".github/hooks/"),
        (Root::Repo, ".claude/settings.json"),
        (Root::Repo, ".claude/settings.local.json"),
    ],
    switches: &[crate::Switch {
        file: (Root::Repo, ".vscode/settings.json"),
        key: "chat.useHooks",
        off: false,
    }],
    variables: &[],
    vendor: Vendor::EDITOR,
    fail_mode: "open",
    ask_note: "yes",
    basis: "the page on agent hooks for 1.109, and the tool names in its source; never run",
    recorded: "2026-12-25",
};

fn reply(event: &Event, reply: &Reply) -> Option<Value> {
    match reply {
        // Unlike a subagent's, the agent's own stop is blocked from inside `hookSpecificOutput`.
        Reply::BlockStop(reason) if event.kind == Stop => Some(json!({
            "hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": reason}
        })),
        _ => claude_code::reply(event, reply),
    }
}
