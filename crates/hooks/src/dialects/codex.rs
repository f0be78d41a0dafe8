//! Codex. It reads Claude Code's replies strictly: an ask, a deny without a reason or one key too
//! many, and the call runs.

use std::time::Duration;

use serde_json::Value;

use super::claude_code;
use crate::EventKind::*;
use crate::fields::{number_after, string_at, text_of};
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::Role::*;
use crate::tool::ToolKind::*;
use crate::vendor::{Extensions, Vendor};
use crate::{Event, Reply, Root, Scope, Switch, TestStatus, ToolResult};

/// Codex runs a tool's namespace into its name.
pub(crate) const NAMESPACES: [&str; 2] = ["collaboration", "multi_agent_v1"];

pub(crate) static SPEC: Spec = Spec {
    id: "codex",
    name: "Codex",
    events: &[
        (Start, "SessionStart"),
        (Prompt, "UserPromptSubmit"),
        (BeforeTool, "PreToolUse"),
        (AfterTool, "PostToolUse"),
        (Compaction, "PreCompact"),
        (Stop, "Stop"),
        (SubagentStop, "SubagentStop"),
        (End, "SessionEnd"),
    ],
    other_events: &[],
    tools: &[
        (Shell, &["exec_command", "shell", "shell_command"]),
        (Read, &["view_image"]),
        (Patch, &["apply_patch"]),
        (Inert(Bookkeeping), &["update_plan"]),
        (Guessed(Subagent), &["spawn_agent", "wait_agent", "close_agent", "resume_agent"]),
        (Guessed(Subagent), &["interrupt_agent", "list_agents"]),
        (Guessed(Subagent), &["send_input", "send_message", "followup_task"]),
        (Guessed(Bookkeeping), &["tool_search", "clockcurr_time", "clocksleep"]),
        (Guessed(Bookkeeping), &["request_user_input", "request_user_input_async"]),
        (Guessed(Bookkeeping), &["list_mcp_resources", "list_mcp_resource_templates"]),
    ],
    mcp_names: McpNames { carrier: Some(("read_mcp_resource", carried)), ..claude_code::MCP_NAMES },
    result,
    reply,
    approval: None,
    asks: false,
    context: &[Start, Prompt, BeforeTool, AfterTool],
    folder: ".codex",
    folder_variable: Some(("CODEX_HOME", "")),
    layout: Layout { end_timeout: Some(Duration::from_secs(3)), ..Layout::GROUPED },
    methods: &[
        Method {
            scope: Scope::User,
            file: (Root::Cli, "hooks.json"),
            instructions: &[(Root::Cli, "AGENTS.md")],
            trust: Some(
                "Codex skips each hook without a word until it is trusted: start `codex`, type \
                 `/hooks`, and trust every longrein entry. Do so again whenever an entry changes.",
            ),
            tested: TestStatus::Holds,
        },
        Method {
            scope: Scope::Repo,
            file: (Root::Repo, ".codex/hooks.json"),
            instructions: &[(Root::Repo, "AGENTS.md")],
            trust: Some(
                "Codex skips these hooks without a word until both the project and each hook are \
                 trusted: start `codex` in the repository, agree to trust the folder, type \
                 `/hooks`, and trust every longrein entry. Do so again whenever an entry changes.",
            ),
            tested: TestStatus::Holds,
        },
    ],
    sources: &[(Root::Cli, "hooks.json"), (Root::Repo, ".codex/hooks.json")],
    switches: &[
        Switch { file: (Root::Cli, "config.toml"), key: "features.hooks", off: false },
        Switch { file: (Root::Repo, ".codex/config.toml"), key: "features.hooks", off: false },
    ],
    variables: &[],
    vendor: Vendor {
        program: "codex",
        hookless_flags: &[],
        settings: &[],
        system_settings: &[
            "/etc/codex/config.toml",
            "/etc/codex/managed_config.toml",
            "/etc/codex/requirements.toml",
        ],
        logins: &[(Root::Cli, "auth.json")],
        rehearsable: true,
        extensions: Some(Extensions {
            servers: "config.toml",
            // Codex clears a server's environment, and the server must find the hook's store.
            server_lists: &[(
                "env_vars",
                &["LONGREIN_HOME", "LONGREIN_NAME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"],
            )],
            agent_extension: "toml",
            ..Extensions::USUAL
        }),
    },
    fail_mode: "open",
    ask_note: "no: it runs the call",
    basis: "0.177.3, observed against a scripted model",
    recorded: "2026-12-25",
};

fn carried(tool: &str, input: &Value) -> Option<String> {
    string_at(input, &["server"]).map(|server| format!("{server}__{tool}"))
}

/// A patch's result opens with its exit code; a command's is its bare output.
fn result(result: &Value) -> ToolResult {
    let text = text_of(result);
    let code = text.lines().next().and_then(|line| number_after(line, "Exit code: "));
    ToolResult { failed: code.map(|code| code != 0), text }
}

fn reply(event: &Event, reply: &Reply) -> Option<Value> {
    let mut output = claude_code::reply(event, reply)?;
    if let Reply::Rewrite { .. } = reply {
        output["hookSpecificOutput"]["permissionDecision"] = "allow".into();
    }
    Some(output)
}
