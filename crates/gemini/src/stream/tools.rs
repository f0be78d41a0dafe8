//! Tool calls and their results.

use longrein_core::{Event, OpenCalls, Reason, ToolCall, ToolKind, ToolOutcome};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::launch::{EDITING, READING, SHELL, UNAPPROVED};

/// What the result of a command that did not run to its end starts with, though it says `success`.
const NOT_RUN: [&str; 2] = ["Command was automatically cancelled", "Command cancelled"];

#[derive(Deserialize)]
pub(super) struct ToolUse<'a> {
    tool_name: String,
    tool_id: String,
    #[serde(borrow)]
    parameters: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Parameters {
    command: Option<String>,
    file_path: Option<String>,
    dir_path: Option<String>,
    pattern: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct ToolResult {
    tool_id: String,
    status: String,
    output: Option<String>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    #[serde(rename = "type")]
    kind: String,
    message: String,
}

#[derive(Default)]
pub(super) struct Tools {
    running: OpenCalls,
    any: bool,
    /// Output that would be a denial if the command failed, which the stream does not say.
    suspect: Option<ToolOutcome>,
}

impl Tools {
    pub(super) fn any(&self) -> bool {
        self.any
    }

    pub(super) fn start(&mut self, call: ToolUse, events: &mut Vec<Event>) {
        // Arguments of the wrong type are for Gemini to turn down.
        let given = call.parameters.and_then(|raw| serde_json::from_str(raw.get()).ok());
        let Parameters { command, file_path, dir_path, pattern } = given.unwrap_or_default();
        let mut subject = command.or(file_path).or(dir_path).or(pattern).unwrap_or_default();
        let name = call.tool_name.as_str();
        let kind = match name.strip_prefix("mcp_") {
            Some(tool) => {
                subject = tool.replacen('_', "__", 1);
                ToolKind::Mcp
            }
            None if name == SHELL => ToolKind::Shell,
            None if READING.contains(&name) => ToolKind::Read,
            None if EDITING.contains(&name) => ToolKind::Edit,
            None => ToolKind::Other,
        };
        self.any = true;
        self.running.start(
            ToolCall::new(call.tool_id, name, kind, subject)
                .with_input(call.parameters.map_or("", RawValue::get)),
            events,
        );
    }

    /// `planned` are the built-in tools that a launch offers.
    pub(super) fn finish(
        &mut self,
        result: ToolResult,
        planned: Option<&[&str]>,
        events: &mut Vec<Event>,
    ) {
        let call = self.running.take(&result.tool_id);
        let kind = call.as_ref().map(|call| call.kind);
        let output = result.output.unwrap_or_default();
        events.push(Event::tool_output(&result.tool_id, None, &output));
        let outcome = match result.error {
            Some(failure) if failure.kind == "stop_execution" => {
                events.push(Event::fault(Reason::Cancelled, &failure.message));
                ToolOutcome::Denied { detail: failure.message }
            }
            Some(failure) => failure.outcome(kind),
            None if result.status != "success" => ToolOutcome::Failed { detail: output },
            None if kind == Some(ToolKind::Shell) => self.command(output),
            None => ToolOutcome::Done,
        };
        let is_planned = planned.zip(call).is_none_or(|(tools, call)| tools.contains(&&*call.name));
        if !is_planned && kind == Some(ToolKind::Other) && outcome == ToolOutcome::Done {
            let detail =
                "a tool ran that the run's policy denies, so Gemini has ignored the policy";
            events.push(Event::fault(Reason::PermissionsWidened, detail));
        }
        events.push(Event::ToolFinished { id: result.tool_id, outcome });
    }

    fn command(&mut self, output: String) -> ToolOutcome {
        if output.starts_with("Blocked: command substitution") {
            return ToolOutcome::Unapproved;
        }
        if NOT_RUN.iter().any(|sign| output.starts_with(sign)) {
            return ToolOutcome::Failed { detail: output };
        }
        if let complaint @ ToolOutcome::Complained(_) = ToolOutcome::of_output(1, &output) {
            self.suspect = Some(complaint);
        }
        // The stream has no exit code, which a witness adds.
        ToolOutcome::of_output(0, &output)
    }

    /// For a run with no witness to tell the exit code.
    pub(super) fn suspected_denial(&mut self) -> Option<Event> {
        self.suspect.take().map(|outcome| Event::ToolFinished { id: String::new(), outcome })
    }
}

impl Failure {
    fn outcome(self, kind: Option<ToolKind>) -> ToolOutcome {
        let says = |sign: &str| self.message.contains(sign);
        let has_a_rule = matches!(kind, Some(ToolKind::Shell | ToolKind::Edit | ToolKind::Mcp));
        match self.kind.as_str() {
            // A tool that nothing approves is not on offer.
            "tool_not_registered" if has_a_rule => ToolOutcome::Unapproved,
            _ if says(UNAPPROVED) || says("requires user confirmation") => ToolOutcome::Unapproved,
            // Every rule of the plan's has a message, so this denial is Gemini's own.
            "policy_violation"
                if kind == Some(ToolKind::Shell) && self.message.ends_with("by policy.") =>
            {
                let hint = " Headless, Gemini distrusts some commands whatever the rules say; \
                            pass --transport acp.";
                ToolOutcome::Denied { detail: self.message + hint }
            }
            "policy_violation" | "path_not_in_workspace" | "permission_denied" => {
                ToolOutcome::Denied { detail: self.message }
            }
            _ if says("Path not in workspace") || says("EROFS") => {
                ToolOutcome::Denied { detail: self.message }
            }
            _ => ToolOutcome::Failed { detail: self.message },
        }
    }
}
