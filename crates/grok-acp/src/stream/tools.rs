//! Grok's tool calls and what their updates mean.

use std::borrow::Cow;

use longrein_core::{Event, OpenCalls, Reason, ToolCall, ToolKind, ToolOutcome};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::launch::UNRULED_WRITES;

/// The tools that a launch leaves on offer, besides those of MCP servers.
const ON_OFFER: [(&str, ToolKind); 8] = [
    ("run_terminal_command", ToolKind::Shell),
    ("read_file", ToolKind::Read),
    ("list_dir", ToolKind::Read),
    ("grep", ToolKind::Read),
    ("search_replace", ToolKind::Edit),
    ("write", ToolKind::Edit),
    ("search_tool", ToolKind::Other),
    ("use_tool", ToolKind::Mcp),
];

/// A `tool_call` or a `tool_call_update`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tool<'a> {
    tool_call_id: String,
    tool_name: Option<String>,
    #[serde(borrow)]
    status: Option<Word<'a>>,
    #[serde(borrow)]
    raw_input: Option<&'a RawValue>,
    #[serde(borrow)]
    raw_output: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub(super) struct Word<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
struct Input {
    #[serde(alias = "target_file", alias = "file_path", alias = "target_directory")]
    #[serde(alias = "command", alias = "path", alias = "tool_name")]
    subject: Option<String>,
}

#[derive(Default, Deserialize)]
struct CommandOutput {
    exit_code: Option<i64>,
    output_for_prompt: Option<String>,
}

#[derive(Deserialize)]
struct Block {
    content: Option<BlockText>,
}

#[derive(Deserialize)]
struct BlockText {
    text: Option<String>,
}

/// These fields only add detail, and differ from tool to tool.
fn detail<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

impl Tool<'_> {
    pub(super) fn call(&self) -> ToolCall {
        let name = self.tool_name.as_deref().unwrap_or("tool");
        let known = ON_OFFER.iter().find(|(known, _)| *known == name);
        let subject = detail::<Input>(self.raw_input).subject.unwrap_or_default();
        ToolCall::new(&self.tool_call_id, name, known.map_or(ToolKind::Other, |at| at.1), subject)
            .with_input(self.raw_input.map_or("", RawValue::get))
    }

    /// Emits the end of the call, if its status is one.
    pub(super) fn end(self, calls: &mut OpenCalls, events: &mut Vec<Event>) {
        let status = self.status.as_ref().map_or("pending", |word| word.0.as_ref());
        if ["pending", "in_progress"].contains(&status) {
            return;
        }
        let call = calls.take(&self.tool_call_id);
        let outcome = match status {
            "completed" => {
                let CommandOutput { exit_code, output_for_prompt } = detail(self.raw_output);
                let output = output_for_prompt.unwrap_or_default();
                let shown = if output.is_empty() { &self.text() } else { &output };
                events.push(Event::tool_output(&self.tool_call_id, exit_code, shown));
                ToolOutcome::of_output(exit_code.unwrap_or(0), &output)
            }
            "failed" => self.failure(call.as_ref()),
            other => ToolOutcome::Failed { detail: format!("it ended with the status `{other}`") },
        };
        events.push(Event::ToolFinished { id: self.tool_call_id, outcome });
    }

    fn text(&self) -> String {
        let blocks: Vec<Block> = detail(self.content);
        blocks.into_iter().filter_map(|block| block.content?.text).collect()
    }

    fn failure(&self, call: Option<&ToolCall>) -> ToolOutcome {
        let mut said = self.text();
        if said.is_empty() {
            let raw = self.raw_output.map_or("it failed", RawValue::get);
            said = detail::<CommandOutput>(self.raw_output).output_for_prompt.unwrap_or(raw.into());
        }
        let ours = |(_, pattern): &(_, &str)| said.contains(&format!("matching \"{pattern}\""));
        if said.starts_with("User cancelled") || UNRULED_WRITES.iter().any(ours) {
            return match call {
                Some(call) if call.kind == ToolKind::Shell && call.plain_program().is_none() => {
                    let detail = format!(
                        "`{}` was not approved. It needs an --allow rule for each command, and \
                         Grok approves none that redirects to a file, substitutes or uses `&`; \
                         pass --transport acp, where it does and a denial names the missing rule",
                        call.subject
                    );
                    ToolOutcome::Denied { detail }
                }
                _ => ToolOutcome::Unapproved,
            };
        }
        let signs = ["Hook denied", "Denied by permission", "Permission denied", "Read-only file"];
        match signs.iter().any(|sign| said.contains(sign)) {
            true => ToolOutcome::Denied { detail: said },
            false => ToolOutcome::Failed { detail: said },
        }
    }
}

/// The fault for a list of tools that holds more than the launch asked for.
pub(super) fn check_offer(tools: &[Word]) -> Option<Event> {
    let expected = |name: &&str| {
        ON_OFFER.iter().any(|(known, _)| known == name)
            || *name == "todo_write"
            || name.contains("__")
    };
    let extra: Vec<_> =
        tools.iter().map(|name| name.0.as_ref()).filter(|at| !expected(at)).collect();
    (!extra.is_empty()).then(|| offers_too_much(&extra.join(", ")))
}

pub(super) fn offers_too_much(tools: &str) -> Event {
    let detail = format!(
        "Grok offers tools that the run turned off ({tools}); use a version that `longrein \
         profiles grok` lists"
    );
    Event::fault(Reason::PermissionsWidened, detail)
}
