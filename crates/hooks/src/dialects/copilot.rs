//! GitHub Copilot CLI. The spelling of an event in the configuration picks one of two payload
//! shapes; a reply at the top level is obeyed under both.

use serde_json::{Value, json};

use super::claude_code::{self, disable_all_hooks, permission};
use crate::EventKind::*;
use crate::fields::{first_of, number_after, text_of};
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::Role::*;
use crate::tool::ToolKind::*;
use crate::vendor::{Extensions, Vendor};
use crate::{Event, Reply, Root, Scope, TestStatus, ToolResult};

pub(crate) static SPEC: Spec = Spec {
    id: "copilot",
    name: "Copilot CLI",
    events: &[
        (Start, "sessionStart"),
        (Prompt, "userPromptSubmitted"),
        (BeforeTool, "preToolUse"),
        (AfterTool, "postToolUse"),
        (ToolFailure, "postToolUseFailure"),
        (Compaction, "preCompact"),
        (Stop, "agentStop"),
        (SubagentStop, "subagentStop"),
        (End, "sessionEnd"),
    ],
    other_events: &[],
    tools: &[
        (Shell, &["bash", "write_bash"]),
        (Read, &["view"]),
        (Search, &["grep", "rg"]),
        (Write, &["create"]),
        (Edit, &["edit"]),
        (Inert(List), &["glob"]),
        (Inert(Subagent), &["task"]),
        (Inert(Bookkeeping), &["read_bash", "stop_bash", "list_bash"]),
        (Guessed(Subagent), &["read_agent", "write_agent", "list_agents"]),
        (Guessed(Web), &["web_fetch"]),
        (Guessed(Bookkeeping), &["report_intent", "sql", "list_agent_models"]),
    ],
    mcp_names: McpNames { separator: "-", ..McpNames::PLAIN },
    result,
    reply,
    approval: Some(|| json!({"permissionDecision": "allow"})),
    asks: true,
    context: &[Start, Prompt, BeforeTool, AfterTool, ToolFailure],
    folder: ".copilot",
    folder_variable: Some(("COPILOT_HOME", "")),
    layout: Layout {
        grouped: false,
        versioned: true,
        command_key: "bash",
        timeout_key: "timeoutSec",
        ..Layout::GROUPED
    },
    methods: &[
        Method {
            scope: Scope::User,
            file: (Root::Cli, "hooks/longrein.json"),
            instructions: &[(Root::Cli, "copilot-instructions.md")],
            trust: None,
            tested: TestStatus::Holds,
        },
        Method {
            scope: Scope::Repo,
            file: (Root::Repo, ".github/hooks/longrein.json"),
            instructions: &[(Root::Repo, "AGENTS.md")],
            trust: Some(
                "Copilot CLI skips these hooks until the folder is trusted: start `copilot` in it \
                 and have the folder remembered as trusted, or pass `--trust-folder` on each run.",
            ),
            tested: TestStatus::Holds,
        },
    ],
    sources: &[
        (Root::Cli, "hooks/"),
        (Root::Cli, "settings.json"),
        (Root::Repo, ".github/hooks/"),
        (Root::Repo, ".github/copilot/settings.json"),
        (Root::Repo, ".claude/settings.json"),
    ],
    switches: &[
        disable_all_hooks(Root::Cli, "settings.json"),
        disable_all_hooks(Root::Repo, ".github/copilot/settings.json"),
        disable_all_hooks(Root::Repo, ".github/copilot/settings.local.json"),
    ],
    variables: &[],
    vendor: Vendor {
        program: "copilot",
        hookless_flags: &[],
        settings: &[(Root::Cli, "config.json")],
        system_settings: &[],
        logins: &[
            (Root::Home, ".config/github-copilot/apps.json"),
            (Root::Home, ".config/github-copilot/hosts.json"),
        ],
        rehearsable: true,
        extensions: Some(Extensions {
            servers: "mcp-config.json",
            server_lists: &[("tools", &["*"])],
            status_line: Some("settings.json"),
            agent_extension: "agent.md",
            agent_header: "tools: [read, search, execute, \"longrein/*\"]\n",
            ..Extensions::USUAL
        }),
    },
    fail_mode: "closed on a crash, open on a timeout",
    ask_note: "yes; it denies by itself when headless",
    basis: "1.0.102, observed against a scripted model",
    recorded: "2026-12-25",
};

/// A command that exits non-zero is a `success` whose last line gives the code.
fn result(result: &Value) -> ToolResult {
    let text = first_of(result, &["textResultForLlm", "text_result_for_llm"]).unwrap_or(result);
    let text = text_of(text);
    let code = text.lines().next_back().and_then(|line| number_after(line, "with exit code "));
    let failed = first_of(result, &["resultType", "result_type"])
        .map(|kind| kind != "success" || code.is_some_and(|code| code != 0));
    ToolResult { text, failed }
}

fn reply(event: &Event, reply: &Reply) -> Option<Value> {
    let mut output = match reply {
        Reply::Allow | Reply::BlockStop(_) => return claude_code::reply(event, reply),
        Reply::Context(text) => return Some(json!({"additionalContext": text})),
        Reply::Rewrite { input, .. } => json!({"modifiedArgs": input}),
        Reply::Ask(reason) => permission("ask", reason),
        Reply::Deny(reason) => permission("deny", reason),
    };
    // VS Code runs the same files and sends nearly the same payload, so a decision must hold there.
    output["hookSpecificOutput"] = claude_code::reply(event, reply)?["hookSpecificOutput"].take();
    Some(output)
}
