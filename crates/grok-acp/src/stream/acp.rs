//! What Grok adds to ACP: a hook before each call, the tokens of each response, and retries.

use longrein_acp::{Agent, Call, Conventions, Kind, Rejection, Turn};
use longrein_core::{Event, Exit, GateCall, Problem, Reason, Source, Terms, ToolOutcome};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::ending::{self, Tokens};
use super::history::{self, History};

const CONVENTIONS: Conventions = {
    let mut conventions = Conventions::PLAIN;
    conventions.tools = &[
        (Kind::Shell, &["run_terminal_command"]),
        (Kind::Read, &["read_file"]),
        (Kind::Search, &["grep"]),
        (Kind::List, &["list_dir"]),
        (Kind::Edit, &["search_replace", "write"]),
        (Kind::Web, &["web_search", "web_fetch"]),
        (Kind::Subagent, &["spawn_subagent"]),
        (Kind::Other, &[USE_TOOL]),
        (
            Kind::Inert,
            &[
                "todo_write",
                "search_tool",
                "get_command_or_subagent_output",
                "kill_command_or_subagent",
                "wait_commands_or_subagents",
            ],
        ),
    ];
    conventions.hook = Some("_x.ai/hooks/run");
    // With no message, a rejection ends the turn.
    conventions.rejection = Rejection::Meta("followup_message");
    conventions.always_asks = true;
    conventions.lingers = true;
    conventions
};

/// Grok reaches every MCP tool through this one.
const USE_TOOL: &str = "use_tool";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notification {
    session_id: String,
    update: Update,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Update {
    usage: Option<Tokens>,
    stop_reason: Option<String>,
    reason: Option<String>,
    #[serde(rename = "type")]
    state: String,
    #[serde(rename = "_meta")]
    offer: Offer,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Offer {
    tools: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Ending {
    #[serde(rename = "_meta")]
    meta: EndingMeta,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct EndingMeta {
    structured_output: Option<Box<RawValue>>,
    structured_output_error: Option<String>,
    usage: Option<Total>,
    model_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Total {
    /// In ten-billionths of a dollar.
    cost_usd_ticks: Option<f64>,
}

#[derive(Deserialize)]
struct CommandOutput {
    exit_code: Option<i64>,
    output_for_prompt: String,
}

#[derive(Default)]
pub(crate) struct Acp {
    launched: bool,
    structured: bool,
    /// The last response was closed with token counts.
    counted: bool,
    unfinished: Option<String>,
    history: History,
    sandbox_error: Option<String>,
}

impl Acp {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { launched: terms.launched, structured: terms.structured, ..Self::default() }
    }
}

impl Agent for Acp {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn describe(&self, call: &Call) -> GateCall {
        match (call.name(), call.input()["tool_name"].as_str()) {
            (USE_TOOL, Some(name)) => call.as_mcp(name, &call.input()["tool_input"]),
            // The hook names the tool itself.
            (name, _) if name.contains("__") => {
                call.as_mcp(name, call.input().get("tool_input").unwrap_or(call.input()))
            }
            _ => call.as_kind(call.kind(&CONVENTIONS)),
        }
    }

    fn command_result(&self, call: &Call) -> (Option<i64>, String) {
        match call.output() {
            Some(CommandOutput { exit_code, output_for_prompt }) => (exit_code, output_for_prompt),
            None => (None, call.text().into()),
        }
    }

    fn outcome(&self, call: &Call) -> ToolOutcome {
        if call.completed() && call.kind(&CONVENTIONS) == Kind::Shell {
            let (code, output) = self.command_result(call);
            return ToolOutcome::of_output(code.unwrap_or(0), &output);
        }
        let is_denial =
            |said: &str| said.contains("Hook denied") || said.contains("Denied by perm");
        match call.outcome() {
            ToolOutcome::Failed { detail } if is_denial(&detail) => ToolOutcome::Denied { detail },
            outcome => outcome,
        }
    }

    fn notified(&mut self, kind: &str, params: &RawValue, turn: &mut Turn) -> bool {
        let read = || serde_json::from_str::<Notification>(params.get()).ok();
        match kind {
            "response_completed" => {
                let Some(Notification { session_id, update }) = read() else { return false };
                let usage = update.usage.unwrap_or_default().usage();
                if turn.session() == Some(&session_id) && !turn.is_affirmed() {
                    turn.end_response();
                    self.counted = usage.tokens() > 0;
                    self.unfinished = update.stop_reason.filter(|reason| !ending::is_whole(reason));
                }
                turn.spend(usage);
            }
            "retry_state" => {
                let Some(Notification { session_id, update }) = read() else { return false };
                if update.state == "retrying" && turn.session() == Some(&session_id) {
                    turn.emit(Event::Retrying { detail: update.reason.unwrap_or_default() });
                    turn.begin_response();
                }
            }
            "auto_compact_completed" if turn.usage().tokens() == 0 => {
                turn.emit(ending::brief_was_summarised());
            }
            "available_commands_update" if self.launched => {
                let Some(Notification { session_id, update }) = read() else { return false };
                let is_known = |name: &String| {
                    CONVENTIONS.tools.iter().any(|(_, names)| names.contains(&name.as_str()))
                };
                let mut extra = update.offer.tools;
                extra.retain(|name| !is_known(name) && !name.contains("__"));
                if !extra.is_empty() && turn.session() == Some(&session_id) {
                    turn.emit(super::tools::offers_too_much(&extra.join(", ")));
                }
            }
            _ => return false,
        }
        true
    }

    fn error(&self, code: i64, message: &str) -> Problem {
        match code {
            -32000 => Problem::new(Reason::SignedOut, message),
            -32003 => Problem::new(Reason::RateLimited, message),
            _ => ending::problem(message),
        }
    }

    fn ended(&mut self, result: &RawValue, turn: &mut Turn) {
        let Ending { meta } = serde_json::from_str(result.get()).unwrap_or_default();
        if let Some(ticks) = meta.usage.and_then(|total| total.cost_usd_ticks) {
            let mut cost = longrein_core::Usage::default();
            cost.cost_usd = Some(ticks / 1e10);
            turn.spend(cost);
        }
        if let Some(name) = meta.model_id {
            turn.emit(Event::Model { name });
        }
        self.counted &= !turn.is_open();
        if !self.counted {
            turn.emit(ending::uncounted());
        }
        if let Some(reason) = self.unfinished.take() {
            turn.emit(ending::unfinished(&reason));
        }
        if self.structured {
            turn.emit(ending::structured(meta.structured_output, meta.structured_output_error));
        }
    }

    fn line(&mut self, source: Source, line: &str, _: &mut Vec<Event>) {
        if source == Source::Witness {
            self.history.line(line);
        } else if line.contains("bwrap") || line.contains("bubblewrap") {
            self.sandbox_error.get_or_insert_with(|| line.to_owned());
        }
    }

    fn exit(&mut self, exit: Exit, turn: &mut Turn) {
        if let Some(line) = self.sandbox_error.take()
            && turn.session().is_none()
            && exit != Exit::Code(0)
        {
            turn.fail(Reason::SandboxUnavailable, line);
        }
        let is_owed = self.launched || self.history.was_given();
        if !is_owed {
            turn.emit(history::absent());
        }
        for event in
            self.history.confirm(turn.text(), is_owed && self.counted && turn.is_affirmed())
        {
            turn.emit(event);
        }
    }
}
