//! OpenCode. It has plugins in place of hooks, so its file is a plugin that holds a hooks
//! configuration and speaks Claude Code's payloads and replies.

use serde_json::Value;

use super::claude_code;
use crate::EventKind::*;
use crate::fields::text_of;
use crate::spec::{Layout, McpNames, Method, Spec};
use crate::tool::Role::*;
use crate::tool::ToolKind::*;
use crate::vendor::Vendor;
use crate::{Root, Scope, TestStatus, ToolResult};

const CODE: &str = include_str!("opencode.js");
const OPENING: &str = "const CONFIG = ";
const CLOSING: &str = "\n// longrein's guard";

/// The configuration in the text of a plugin.
pub(crate) fn unwrap(text: &str) -> Option<&str> {
    let (config, _) = text.strip_prefix(OPENING)?.split_once(CLOSING)?;
    config.trim_end().strip_suffix(';')
}

/// The plugin that runs `config`; nothing, if that is empty.
pub(crate) fn wrap(config: &str) -> String {
    if config.split_whitespace().collect::<String>() == "{}" {
        return String::new();
    }
    format!("{OPENING}{};\n{CODE}", config.trim())
}

/// Whether `text` is the plugin that `hooks install` writes, which does nothing when it is only
/// imported.
pub fn is_guard_plugin(text: &str) -> bool {
    let text = text.replace("\r\n", "\n");
    let parts = text.strip_prefix(OPENING).and_then(|rest| rest.split_once(";\n"));
    parts.is_some_and(|(config, code)| {
        code == CODE && serde_json::from_str::<serde::de::IgnoredAny>(config).is_ok()
    })
}

const FILES: [(Root, &str); 2] =
    [(Root::Cli, "plugins/longrein.js"), (Root::Repo, ".opencode/plugins/longrein.js")];

pub(crate) static SPEC: Spec = Spec {
    id: "opencode",
    name: "OpenCode",
    events: &[(BeforeTool, "PreToolUse"), (AfterTool, "PostToolUse")],
    other_events: &[],
    tools: &[
        (Inert(Bookkeeping), &["todowrite"]),
        (Inert(Ordinary), &["invalid", "question"]),
        (Guessed(List), &["list"]),
    ],
    mcp_names: McpNames::PLAIN,
    result,
    reply: claude_code::reply,
    approval: None,
    asks: false,
    context: &[AfterTool],
    folder: ".config/opencode",
    folder_variable: Some(("XDG_CONFIG_HOME", "opencode")),
    layout: Layout { in_plugin: true, reads_comments: true, reads_bom: true, ..Layout::GROUPED },
    methods: &[
        Method {
            scope: Scope::User,
            file: FILES[0],
            instructions: &[(Root::Cli, "AGENTS.md")],
            trust: None,
            tested: TestStatus::Holds,
        },
        Method {
            scope: Scope::Repo,
            file: FILES[1],
            instructions: &[(Root::Repo, "AGENTS.md"), (Root::Repo, "CLAUDE.md")],
            trust: None,
            tested: TestStatus::Holds,
        },
    ],
    sources: &FILES,
    switches: &[],
    variables: &["OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"],
    vendor: Vendor {
        program: "opencode",
        hookless_flags: &["--pure"],
        settings: &[],
        system_settings: &[],
        logins: &[(Root::Home, ".local/share/opencode/auth.json")],
        rehearsable: true,
        extensions: None,
    },
    fail_mode: "closed; open under `--pure`, which loads no plugin",
    ask_note: "no: a plugin can only stop a call",
    basis: "1.19.5, observed against a scripted model",
    recorded: "2026-12-27",
};

fn result(result: &Value) -> ToolResult {
    let failed = result["exit"].as_i64().is_some_and(|code| code != 0);
    ToolResult { text: text_of(&result["output"]), failed: Some(failed) }
}
