//! The lines that Warp prints, as far as a verdict needs them.

use longrein_core::{ToolCall, ToolKind, ToolOutcome};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    Agent {
        text: String,
    },
    AgentReasoning {
        text: String,
    },
    ToolCall(Call),
    ToolResult(Outcome),
    ToolError {
        error: String,
    },
    ToolCanceled,
    #[serde(rename = "Subagent")]
    Subagent,
    #[serde(rename = "SkillInvoked")]
    SkillInvoked,
    System {
        conversation_id: Option<String>,
    },
    HookNotice {
        text: String,
    },
    HookDiagnostic {
        message: String,
    },
    UpdateTodos,
    CompleteTodos,
    NumCommentsAddressed,
    ArtifactCreated,
    /// Warp's source has no such line. If one appears, it must not pass as drift.
    Error,
}

#[derive(Deserialize)]
pub(super) struct Call {
    tool: String,
    command: Option<String>,
    #[serde(default)]
    files: Vec<File>,
    #[serde(default)]
    file_paths: Vec<String>,
    path: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    #[serde(default)]
    message: String,
}

impl Call {
    /// The `tool` of the line that will answer this call.
    pub(super) fn answered_as(&self) -> &str {
        if self.tool == "write_to_command" { "run_command" } else { &self.tool }
    }

    pub(super) fn normalised(self, id: String) -> ToolCall {
        let kind = match self.answered_as() {
            "run_command" => ToolKind::Shell,
            "read_files" | "grep" | "file_glob" | "search_codebase" => ToolKind::Read,
            "edit_files" => ToolKind::Edit,
            "call_mcp_tool" | "read_mcp_resource" => ToolKind::Mcp,
            _ => ToolKind::Other,
        };
        let paths = self.files.into_iter().map(|file| file.path).chain(self.file_paths);
        let subject = self.command.or(self.path).or(self.name);
        let subject = subject.unwrap_or_else(|| paths.collect::<Vec<_>>().join(" "));
        ToolCall::new(id, self.tool, kind, subject)
    }
}

#[derive(Deserialize)]
pub(super) struct Outcome {
    pub(super) tool: String,
    status: Option<String>,
    exit_code: Option<i64>,
    #[serde(default)]
    output: String,
    #[serde(default)]
    failed_files: Vec<File>,
    result: Option<McpResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct McpResult {
    is_error: Option<bool>,
}

impl Outcome {
    /// The command goes on, and Warp may never print its end.
    pub(super) fn is_running(&self) -> bool {
        self.status.as_deref() == Some("running")
    }

    pub(super) fn normalised(&self) -> ToolOutcome {
        let failed = |detail| ToolOutcome::Failed { detail };
        // A read of several files counts as a result even when some of them are missing.
        if let Some(File { path, message }) = self.failed_files.first() {
            return failed(format!("{path}: {message}"));
        }
        if self.result.as_ref().is_some_and(|result| result.is_error == Some(true)) {
            return failed("the MCP server reported an error".to_owned());
        }
        match self.status.as_deref() {
            // There is no exit code when the command took its shell down with it.
            Some("complete") => ToolOutcome::of_output(self.exit_code.unwrap_or(1), &self.output),
            None | Some("running") => ToolOutcome::Done,
            Some(other) => failed(format!("it ended with the status {other:?}")),
        }
    }
}
