//! The lines of the `json` format. All but the last keep their fields under `data`.

use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub(super) enum Line<'a> {
    #[serde(rename = "user.message")]
    Prompt,
    #[serde(rename = "assistant.turn_start")]
    TurnStart,
    #[serde(rename = "assistant.turn_end")]
    TurnEnd,
    #[serde(rename = "model.call_start")]
    CallStart,
    #[serde(rename = "model.call_failure")]
    CallFailure { data: Remark },
    #[serde(rename = "assistant.message_delta")]
    TextDelta { data: Delta },
    #[serde(rename = "assistant.reasoning_delta")]
    ThoughtDelta { data: Delta },
    #[serde(rename = "assistant.tool_call_delta")]
    CallDelta,
    #[serde(rename = "assistant.message")]
    Message { data: Message },
    #[serde(rename = "tool.execution_start")]
    ToolStart {
        #[serde(borrow)]
        data: ToolStart<'a>,
    },
    #[serde(rename = "tool.execution_complete")]
    ToolEnd { data: ToolEnd },
    #[serde(rename = "session.auto_mode_resolved")]
    Chosen { data: Choice },
    #[serde(rename = "session.warning")]
    Warning { data: Remark },
    #[serde(rename = "session.error")]
    Error { data: Remark },
    #[serde(rename = "abort", alias = "agent.interrupted")]
    Abort,
    #[serde(rename = "session.permissions_changed")]
    Widened,
    #[serde(rename = "subagent.started")]
    SubagentStart,
    #[serde(rename = "result", rename_all = "camelCase")]
    End { session_id: String, exit_code: i64 },
    #[serde(rename = "session.info", alias = "session.tools_updated")]
    #[serde(alias = "session.extensions_loaded", alias = "session.usage_info")]
    #[serde(alias = "session.skills_loaded", alias = "session.custom_agents_updated")]
    #[serde(alias = "session.mcp_servers_loaded", alias = "session.mcp_server_status_changed")]
    #[serde(alias = "session.mcp_server_tools_loaded", alias = "mcp.tools.list_changed")]
    #[serde(alias = "session.background_tasks_changed", alias = "session.usage_checkpoint")]
    #[serde(alias = "session.compaction_start", alias = "session.compaction_complete")]
    #[serde(alias = "assistant.message_start", alias = "assistant.reasoning")]
    #[serde(alias = "assistant.turn_retry", alias = "assistant.idle")]
    #[serde(alias = "model.call_finished", alias = "model.call_final_result")]
    #[serde(alias = "tool.shell_output", alias = "tool.execution_partial_result")]
    #[serde(alias = "tool.execution_progress", alias = "system.notification")]
    #[serde(alias = "subagent.completed", alias = "subagent.failed", alias = "subagent.configured")]
    #[serde(alias = "subagent.selected", alias = "skill.invoked")]
    Bookkeeping,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Delta {
    pub(super) delta_content: String,
    /// Set on the lines of a subagent.
    pub(super) parent_tool_call_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub(super) content: String,
    pub(super) model: Option<String>,
    #[serde(default)]
    pub(super) tool_requests: Vec<serde::de::IgnoredAny>,
    pub(super) api_call_id: Option<String>,
    /// Counts the messages of one response.
    #[serde(default)]
    pub(super) chunk_index: u64,
    pub(super) phase: Option<String>,
    pub(super) parent_tool_call_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolStart<'a> {
    pub(super) tool_call_id: String,
    pub(super) tool_name: String,
    #[serde(borrow)]
    pub(super) arguments: Option<&'a RawValue>,
    pub(super) mcp_server_name: Option<String>,
    pub(super) mcp_tool_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolEnd {
    pub(super) tool_call_id: String,
    pub(super) success: bool,
    #[serde(default)]
    pub(super) error: Remark,
    #[serde(default)]
    pub(super) result: Output,
    pub(super) shell_execution: Option<Execution>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Output {
    pub(super) content: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Execution {
    pub(super) exit_code: Option<i64>,
}

/// What the model `auto` came to.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Choice {
    pub(super) chosen_model: Option<String>,
}

/// A warning or an error.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Remark {
    #[serde(alias = "code", alias = "errorType", alias = "warningType")]
    pub(super) kind: String,
    pub(super) message: String,
    pub(super) status_code: Option<u16>,
}

/// Whether a subagent, and not the worker itself, is behind `line`.
pub(super) fn is_a_subagents(line: &str) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Sender {
        agent_id: Option<String>,
    }
    line.contains("\"agentId\"")
        && serde_json::from_str(line).is_ok_and(|by: Sender| by.agent_id.is_some())
}
