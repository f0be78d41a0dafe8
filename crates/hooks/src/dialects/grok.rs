//! Grok Build. It takes a decision twice over: at the top level, which early builds read, and
//! where Claude Code has it. No other CLI may be sent that pair.

use serde_json::Value;

use super::claude_code;
use crate::EventKind::*;
use crate::fields::{string_at, text_of};
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::Role::*;
use crate::tool::ToolKind::*;
use crate::vendor::{Extensions, Vendor};
use crate::{Event, Reply, Root, Scope, Switch, TestStatus, ToolResult};

pub(crate) static SPEC: Spec = Spec {
    id: "grok",
    name: "Grok",
    events: claude_code::EVENTS,
    other_events: &[(SubagentStop, "SubagentEnd")],
    tools: &[
        (Shell, &["run_terminal_command", "run_terminal_cmd", "monitor"]),
        (Read, &["read_file"]),
        (Search, &["grep"]),
        (Write, &["write"]),
        (Edit, &["search_replace"]),
        (Inert(List), &["list_dir"]),
        (Inert(Subagent), &["spawn_subagent"]),
        (Inert(Web), &["web_search"]),
        (Inert(Bookkeeping), &["todo_write", "search_tool"]),
        (Guessed(Bookkeeping), &["get_command_or_subagent_output", "kill_command_or_subagent"]),
    ],
    mcp_names: McpNames { prefix: "", separator: "__", carrier: Some(("use_tool", carried)) },
    result,
    reply,
    approval: None,
    asks: true,
    context: &[BeforeTool, AfterTool, ToolFailure],
    folder: ".grok",
    folder_variable: Some(("GROK_HOME", "")),
    layout: Layout::GROUPED,
    methods: &[
        Method {
            scope: Scope::User,
            file: (Root::Cli, "hooks/longrein.json"),
            instructions: &[(Root::Cli, "AGENTS.md")],
            trust: None,
            tested: TestStatus::Holds,
        },
        Method {
            scope: Scope::Repo,
            file: (Root::Repo, ".grok/hooks/longrein.json"),
            instructions: &[(Root::Repo, "AGENTS.md")],
            trust: Some(
                "Grok skips these hooks without a word until the folder is trusted: start \
                 `grok --trust` in it once, or type `/hooks-trust` in Grok.",
            ),
            tested: TestStatus::Holds,
        },
        Method {
            scope: Scope::Plugin,
            file: (Root::Plugin, "hooks/hooks.json"),
            instructions: &[],
            trust: Some(
                "The plugin is installed with `--trust` and enabled, but Grok 1.0.41 ran no \
                 plugin's hooks when headless. Prefer `--scope user` for unattended runs.",
            ),
            tested: TestStatus::NeverFires,
        },
    ],
    // The guide has Cursor's file loading as it is; 1.0.41 loaded it only with grouped handlers.
    sources: &[
        (Root::Cli, "hooks/"),
        (Root::Home, ".claude/settings.json"),
        (Root::Home, ".claude/settings.local.json"),
        (Root::Home, ".cursor/hooks.json"),
        (Root::Repo, ".grok/hooks/"),
        (Root::Repo, ".claude/settings.json"),
        (Root::Repo, ".claude/settings.local.json"),
        (Root::Repo, ".cursor/hooks.json"),
        (Root::Plugin, "hooks/hooks.json"),
    ],
    switches: &[managed_only("requirements.toml"), managed_only("managed_config.toml")],
    variables: &["GROK_FOLDER_TRUST", "GROK_CLAUDE_HOOKS_ENABLED", "GROK_CURSOR_HOOKS_ENABLED"],
    vendor: Vendor {
        program: "grok",
        hookless_flags: &[],
        settings: &[
            (Root::Cli, "config.toml"),
            (Root::Cli, "disabled-hooks"),
            (Root::Cli, "trusted_folders.toml"),
        ],
        system_settings: &[],
        logins: &[(Root::Cli, "auth.json")],
        rehearsable: true,
        extensions: Some(Extensions {
            servers: "config.toml",
            status_line: Some("config.toml"),
            agent_header: "capabilityMode: execute\n",
            ..Extensions::USUAL
        }),
    },
    fail_mode: "open",
    ask_note: "yes; deny under `bypassPermissions` and on builds up to 1.0.5",
    basis: "the user guide; 1.0.41 and 1.0.5, observed against a scripted model",
    recorded: "2026-12-25",
};

const fn managed_only(file: &'static str) -> Switch {
    Switch { file: (Root::Cli, file), key: "allow_managed_hooks_only", off: true }
}

fn carried(_: &str, input: &Value) -> Option<String> {
    string_at(input, &["tool_name"]).map(Into::into)
}

/// A command carries its exit code. Any other tool names its outcome in a key, as `FileContent`
/// or `FileNotFound`.
fn result(result: &Value) -> ToolResult {
    if let Some(output) = result.get("output_for_prompt") {
        let failed = result["exit_code"].as_i64().is_some_and(|code| code != 0)
            || result["timed_out"] == true
            || !result["signal"].is_null();
        return ToolResult { text: text_of(output), failed: Some(failed) };
    }
    let signs = ["NotFound", "NoMatches", "Multiple", "Error", "Denied", "Invalid", "TooLarge"];
    let bad = |outcome: &String| signs.iter().any(|sign| outcome.contains(sign));
    // A result over 128 KiB arrives as a cut string, which tells nothing.
    let failed = result.as_object().map(|fields| fields.keys().any(bad));
    ToolResult { text: text_of(result), failed }
}

fn reply(event: &Event, reply: &Reply) -> Option<Value> {
    let mut output = claude_code::reply(event, reply)?;
    if let Reply::Ask(reason) | Reply::Deny(reason) = reply {
        output["decision"] = output["hookSpecificOutput"]["permissionDecision"].clone();
        output["reason"] = reason.as_str().into();
    }
    Some(output)
}
