//! Claude Code, whose shapes most other CLIs start from.
//!
//! A top-level `decision` of `deny` or `ask` makes it discard the whole reply and run the call.

use serde_json::{Value, json};

use crate::EventKind::*;
use crate::fields::text_of;
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::Role::*;
use crate::tool::ToolKind::*;
use crate::vendor::{Extensions, Vendor};
use crate::{Event, EventKind, Reply, Root, Scope, Switch, TestStatus, ToolResult};

pub(super) const EVENTS: &[(EventKind, &str)] = &[
    (Start, "SessionStart"),
    (Prompt, "UserPromptSubmit"),
    (BeforeTool, "PreToolUse"),
    (AfterTool, "PostToolUse"),
    (ToolFailure, "PostToolUseFailure"),
    (Compaction, "PreCompact"),
    (Stop, "Stop"),
    (SubagentStop, "SubagentStop"),
    (End, "SessionEnd"),
];

pub(super) const MCP_NAMES: McpNames = McpNames { prefix: "mcp__", separator: "__", carrier: None };

pub(crate) static SPEC: Spec = Spec {
    id: "claude-code",
    name: "Claude Code",
    events: EVENTS,
    other_events: &[(Other, "PermissionRequest"), (Other, "PermissionDenied")],
    tools: &[
        (Shell, &["Bash"]),
        (Read, &["Read"]),
        (Search, &["Grep"]),
        (Write, &["Write"]),
        (Edit, &["Edit", "MultiEdit", "NotebookEdit"]),
        (Inert(List), &["Glob"]),
        (Inert(Skill), &["Skill"]),
        (Inert(Subagent), &["Agent", "Task"]),
        (Inert(Web), &["WebSearch"]),
        (Inert(Bookkeeping), &["TodoWrite"]),
        (Inert(Ordinary), &["SlashCommand"]),
        (Guessed(Web), &["WebFetch"]),
        (Guessed(Bookkeeping), &["TaskCreate", "TaskGet", "TaskList", "TaskUpdate"]),
        (Guessed(Bookkeeping), &["StructuredOutput", "ToolSearch"]),
    ],
    mcp_names: MCP_NAMES,
    // A failure has an event of its own.
    result: |result| ToolResult { text: text_of(result), failed: Some(false) },
    reply,
    approval: Some(approval),
    asks: true,
    context: &[Start, Prompt, BeforeTool, AfterTool, ToolFailure],
    folder: ".claude",
    folder_variable: Some(("CLAUDE_CONFIG_DIR", "")),
    layout: Layout { reads_bom: true, ..Layout::GROUPED },
    methods: &[
        Method {
            scope: Scope::User,
            file: (Root::Cli, "settings.json"),
            instructions: &[(Root::Cli, "CLAUDE.md")],
            trust: None,
            tested: TestStatus::Holds,
        },
        Method {
            scope: Scope::Repo,
            file: (Root::Repo, ".claude/settings.json"),
            // Observed: either `CLAUDE.md` keeps it from reading `AGENTS.md`.
            instructions: &[
                (Root::Repo, "CLAUDE.md"),
                (Root::Repo, ".claude/CLAUDE.md"),
                (Root::Repo, "AGENTS.md"),
            ],
            trust: None,
            tested: TestStatus::Holds,
        },
    ],
    sources: &[
        (Root::Cli, "settings.json"),
        (Root::Repo, ".claude/settings.json"),
        (Root::Repo, ".claude/settings.local.json"),
    ],
    switches: &[
        disable_all_hooks(Root::Cli, "settings.json"),
        disable_all_hooks(Root::Repo, ".claude/settings.json"),
        disable_all_hooks(Root::Repo, ".claude/settings.local.json"),
    ],
    variables: &["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"],
    vendor: Vendor {
        program: "claude",
        hookless_flags: &["--bare", "--safe-mode"],
        settings: &[],
        system_settings: &["/etc/claude-code/managed-settings.json"],
        logins: &[(Root::Cli, ".credentials.json")],
        rehearsable: true,
        extensions: Some(Extensions {
            servers: ".claude.json",
            servers_in_home: true,
            status_line: Some("settings.json"),
            agent_header: "disallowedTools: Write, Edit, NotebookEdit\n",
            ..Extensions::USUAL
        }),
    },
    fail_mode: "open",
    ask_note: "yes; deny under `bypassPermissions` and `dontAsk`",
    basis: "2.1.358, observed against a scripted model",
    recorded: "2026-12-25",
};

pub(super) const fn disable_all_hooks(root: Root, path: &'static str) -> Switch {
    Switch { file: (root, path), key: "disableAllHooks", off: true }
}

pub(super) fn reply(event: &Event, reply: &Reply) -> Option<Value> {
    let mut output = match reply {
        Reply::Allow => return None,
        Reply::BlockStop(reason) => return Some(json!({"decision": "block", "reason": reason})),
        Reply::Ask(reason) => permission("ask", reason),
        Reply::Deny(reason) => permission("deny", reason),
        Reply::Rewrite { input, .. } => json!({"updatedInput": input}),
        Reply::Context(text) => json!({"additionalContext": text}),
    };
    output["hookEventName"] = EVENTS.iter().find(|(kind, _)| *kind == event.kind)?.1.into();
    Some(json!({"hookSpecificOutput": output}))
}

pub(super) fn permission(decision: &str, reason: &str) -> Value {
    json!({"permissionDecision": decision, "permissionDecisionReason": reason})
}

fn approval() -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})
}
