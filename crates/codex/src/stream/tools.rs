//! The items of a turn, and the tool calls among them.

use longrein_core::{Event, OpenCalls, ToolCall, ToolKind, ToolOutcome};
use serde::Deserialize;

use super::Message;
use super::hidden::Hidden;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Item {
    AgentMessage {
        text: String,
        phase: Option<String>,
    },
    Reasoning {
        text: String,
    },
    /// A warning.
    Error {
        message: String,
    },
    CommandExecution {
        id: String,
        command: String,
        aggregated_output: String,
        exit_code: Option<i64>,
        status: String,
    },
    FileChange {
        id: String,
        changes: Vec<Change>,
        status: String,
    },
    McpToolCall {
        id: String,
        server: String,
        tool: String,
        error: Option<Message>,
        status: String,
    },
    #[serde(alias = "collab_tool_call")]
    WebSearch {
        #[serde(rename = "type")]
        kind: String,
        status: Option<String>,
    },
    TodoList,
}

#[derive(Deserialize)]
pub(super) struct Change {
    path: String,
}

#[derive(Default)]
pub(super) struct Tools {
    running: OpenCalls,
    ruled: u64,
}

impl Tools {
    /// How many commands and patches started, each of which the rules must have seen.
    pub(super) fn ruled(&self) -> u64 {
        self.ruled
    }

    /// Emits what `item` says about a tool, and returns whether it was about one.
    pub(super) fn follow(
        &mut self,
        item: Item,
        completed: bool,
        hidden: &mut Hidden,
        events: &mut Vec<Event>,
    ) -> bool {
        let mut output = None;
        let (call, outcome) = match item {
            Item::CommandExecution { id, command, aggregated_output, exit_code, status } => {
                let outcome = match exit_code.filter(|_| status != "declined") {
                    Some(code) => hidden.weigh_command(code, &aggregated_output, events),
                    None => outcome(&status, &aggregated_output),
                };
                output = Some(Event::tool_output(&id, exit_code, &aggregated_output));
                (ToolCall::new(id, "exec_command", ToolKind::Shell, script(command)), outcome)
            }
            Item::FileChange { id, changes, status } => {
                let paths = changes.iter().map(|it| &*it.path).collect::<Vec<_>>().join(", ");
                let outcome = outcome(&status, &paths);
                (ToolCall::new(id, "apply_patch", ToolKind::Edit, paths), outcome)
            }
            Item::McpToolCall { id, server, tool, error, status } => {
                let outcome = outcome(&status, &error.map(|it| it.message).unwrap_or_default());
                (ToolCall::new(id, &tool, ToolKind::Mcp, format!("{server}__{tool}")), outcome)
            }
            // These can hold two ids, so each is reported once it has ended.
            Item::WebSearch { kind, status } if completed => {
                let outcome = outcome(status.as_deref().unwrap_or("completed"), "");
                (ToolCall::new(&kind, &kind, ToolKind::Other, ""), outcome)
            }
            _ => return false,
        };
        let id = call.id.clone();
        if !completed || self.running.take(&id).is_none() {
            self.ruled += u64::from(matches!(call.kind, ToolKind::Shell | ToolKind::Edit));
            self.running.start(call, events);
        }
        if completed {
            self.running.take(&id);
            events.extend(output);
            events.push(Event::ToolFinished { id, outcome });
        }
        true
    }
}

fn outcome(status: &str, about: &str) -> ToolOutcome {
    match status {
        "completed" => ToolOutcome::Done,
        "declined" => ToolOutcome::Denied { detail: format!("declined: {about}") },
        _ => ToolOutcome::Failed { detail: format!("{status}: {about}") },
    }
}

/// What the model asked for, without the `bash -lc` around it.
fn script(command: String) -> String {
    match shlex::split(&command).map(<[String; 3]>::try_from) {
        Some(Ok([_, flag, script])) if flag == "-lc" || flag == "-c" => script,
        _ => command,
    }
}
