//! Gemini CLI. It has its own names for events, reads a decision only at the top level, and hangs
//! on an ask when headless.

use std::time::Duration;

use serde_json::{Value, json};

use crate::EventKind::*;
use crate::fields::{number_after, text_of};
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::Role::*;
use crate::tool::ToolKind::*;
use crate::vendor::{Extensions, Vendor};
use crate::{Event, Reply, Root, Scope, Switch, TestStatus, ToolResult};

pub(crate) static SPEC: Spec = Spec {
    id: "gemini",
    name: "Gemini CLI",
    events: &[
        (Start, "SessionStart"),
        (Prompt, "BeforeAgent"),
        (BeforeTool, "BeforeTool"),
        (AfterTool, "AfterTool"),
        (Compaction, "PreCompress"),
        (Stop, "AfterAgent"),
        (End, "SessionEnd"),
    ],
    other_events: &[],
    tools: &[
        (Shell, &["run_shell_command"]),
        (Read, &["read_file"]),
        (Search, &["grep_search", "search_file_content", "read_many_files"]),
        (Write, &["write_file"]),
        (Edit, &["replace"]),
        (Inert(List), &["list_directory"]),
        (Inert(Subagent), &["invoke_agent"]),
        (Inert(Web), &["google_web_search"]),
        (Inert(Bookkeeping), &["write_todos"]),
        (Guessed(Skill), &["activate_skill"]),
        (Guessed(Web), &["web_fetch"]),
        (Guessed(Bookkeeping), &["update_topic", "complete_task"]),
        (Guessed(Bookkeeping), &["read_background_output", "list_background_processes"]),
    ],
    mcp_names: McpNames { prefix: "mcp_", ..McpNames::PLAIN },
    result,
    reply,
    approval: None,
    asks: false,
    context: &[Start, Prompt, AfterTool],
    folder: ".gemini",
    folder_variable: Some(("GEMINI_CLI_HOME", ".gemini")),
    layout: Layout {
        timeout_unit: Duration::from_millis(1),
        reads_comments: true,
        ..Layout::GROUPED
    },
    methods: &[
        Method {
            scope: Scope::User,
            file: (Root::Cli, "settings.json"),
            instructions: &[(Root::Cli, "GEMINI.md")],
            trust: None,
            tested: TestStatus::Holds,
        },
        Method {
            scope: Scope::Repo,
            file: (Root::Repo, ".gemini/settings.json"),
            instructions: &[(Root::Repo, "GEMINI.md")],
            trust: Some(
                "Gemini CLI skips these hooks until the folder is trusted: start `gemini` in it, \
                 type `/permissions` and trust the folder, or set \
                 `GEMINI_CLI_TRUST_WORKSPACE=true`. `--skip-trust` does not load them.",
            ),
            tested: TestStatus::Holds,
        },
    ],
    sources: &[(Root::Cli, "settings.json"), (Root::Repo, ".gemini/settings.json")],
    switches: &[
        Switch { file: (Root::Cli, "settings.json"), key: "hooksConfig.enabled", off: false },
        Switch {
            file: (Root::Repo, ".gemini/settings.json"),
            key: "hooksConfig.enabled",
            off: false,
        },
    ],
    variables: &[
        "GEMINI_CLI_TRUST_WORKSPACE",
        "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
        "GEMINI_RESTRICTED_MODE",
    ],
    vendor: Vendor {
        program: "gemini",
        hookless_flags: &[],
        settings: &[(Root::Cli, "trustedFolders.json")],
        system_settings: &["/etc/gemini-cli/settings.json", "/etc/gemini-cli/system-defaults.json"],
        logins: &[(Root::Cli, "oauth_creds.json")],
        rehearsable: true,
        extensions: Some(Extensions {
            agent_header: "tools: [read_file, list_directory, glob, grep_search, run_shell_command, \
            \"mcp_longrein_*\"]\n",
            ..Extensions::USUAL
        }),
    },
    fail_mode: "open",
    ask_note: "no: it hangs when headless",
    basis: "0.72.0, observed against a scripted model",
    recorded: "2026-12-25",
};

/// A failed tool has an `error`. A command's text has an exit code only when that is not zero.
fn result(result: &Value) -> ToolResult {
    let error = result.get("error").filter(|error| !error.is_null());
    let text = text_of(error.or(result.get("llmContent")).unwrap_or(result));
    let code = text.lines().rev().take(4).find_map(|line| number_after(line, "Exit Code: "));
    ToolResult { failed: Some(error.is_some() || code.is_some_and(|code| code != 0)), text }
}

fn reply(event: &Event, reply: &Reply) -> Option<Value> {
    let mut output = match reply {
        Reply::Allow => return None,
        Reply::Ask(reason) | Reply::Deny(reason) => {
            return Some(json!({"decision": "deny", "reason": reason}));
        }
        Reply::BlockStop(reason) => return Some(json!({"decision": "block", "reason": reason})),
        Reply::Rewrite { input, .. } => json!({"tool_input": input}),
        Reply::Context(text) => json!({"additionalContext": text}),
    };
    output["hookEventName"] = SPEC.events.iter().find(|(kind, _)| *kind == event.kind)?.1.into();
    Some(json!({"hookSpecificOutput": output}))
}
