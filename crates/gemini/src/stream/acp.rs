//! Gemini over ACP. Its calls carry no arguments, only a title, and it answers `end_turn` however
//! the last response ended. The run's hooks and its own log of the chat are the witnesses.

use std::path::Path;

use longrein_acp::{Agent, Call, Conventions, Kind, Rejection, Turn};
use longrein_core::{
    Event, Exit, GateCall, Operation, Problem, Reason, Source, Terms, ToolOutcome,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::ending;
use super::witness::{self, Witness};
use crate::launch::{EDITING, SHELL};

const CONVENTIONS: Conventions = {
    let mut conventions = Conventions::PLAIN;
    conventions.tools = &[
        (Kind::Shell, &[SHELL]),
        (Kind::Read, &["read_file"]),
        (Kind::Search, &["grep_search"]),
        (Kind::List, &["list_directory", "glob"]),
        (Kind::Edit, &EDITING),
        (Kind::Web, &["web_fetch", "google_web_search"]),
        (Kind::Skill, &["activate_skill"]),
        (Kind::Inert, &["write_todos", "update_topic"]),
    ];
    // A rejection tells the model only that the user cancelled.
    conventions.rejection = Rejection::AsOption;
    conventions.always_asks = true;
    // With an MCP server, it does not exit when its input ends.
    conventions.lingers = true;
    conventions
};

/// A line of the chat's log that holds the results of tool calls.
#[derive(Deserialize)]
struct Results {
    content: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    function_response: Option<ToolResult>,
}

#[derive(Deserialize)]
struct ToolResult {
    name: String,
    response: Response,
}

#[derive(Deserialize)]
struct Response {
    output: Option<String>,
    error: Option<String>,
}

#[derive(Default)]
pub(crate) struct Acp {
    launched: bool,
    witness: Witness,
}

impl Acp {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { launched: terms.launched, ..Self::default() }
    }
}

/// An id starts with the tool's name.
fn tool(call: &Call) -> (&str, Option<Kind>) {
    let mut tools = CONVENTIONS.tools.iter();
    let known = tools.find_map(|(kind, names)| {
        let opens = |name: &&&str| {
            let rest = call.id().strip_prefix(**name);
            rest.is_some_and(|rest| rest.starts_with("__") || rest.starts_with('-'))
        };
        Some((*names.iter().find(opens)?, Some(*kind)))
    });
    known.unwrap_or((call.id().split("__").next().unwrap_or_default(), None))
}

/// What a search may read, from a title like `'PATTERN' in FILTER within FOLDER`. The model writes
/// each part, so every way to split it counts.
fn searched(title: &str) -> Vec<Operation> {
    let after = |sign: &'static str| {
        title.match_indices(sign).map(move |(at, _)| &title[at + sign.len()..])
    };
    let mut paths: Vec<_> = after(" within ").map(|folder| Path::new(folder).to_owned()).collect();
    if paths.is_empty() {
        paths.push(".".into());
    }
    for rest in after("' in ") {
        let (filter, folder) = rest.split_once(" within ").unwrap_or((rest, "."));
        paths.push(Path::new(folder).join(filter.trim_start_matches("**/")));
    }
    paths.into_iter().map(|path| Operation::Read { path }).collect()
}

impl Agent for Acp {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn describe(&self, call: &Call) -> GateCall {
        let (name, kind) = tool(call);
        let mcp = &call.meta()["gemini-cli"]["mcp"];
        let operations = match (kind, mcp["server_name"].as_str().zip(mcp["tool_name"].as_str())) {
            (_, Some((server, tool))) => vec![Operation::Mcp { name: format!("{server}__{tool}") }],
            (Some(Kind::Search), _) => searched(call.title()),
            (Some(Kind::Shell), _) if !call.title().is_empty() => {
                let folder = call.text().strip_prefix("[in ").and_then(|rest| {
                    rest.split_once("] ").map(|(folder, _)| folder).or(rest.strip_suffix(']'))
                });
                vec![Operation::Shell { command: call.title().into(), cwd: folder.map(Into::into) }]
            }
            (kind, _) => call.as_kind(kind.unwrap_or(call.kind(&CONVENTIONS))).operations,
        };
        GateCall::new(name, operations)
    }

    fn outcome(&self, call: &Call) -> ToolOutcome {
        let is_denial =
            |said: &str| said.contains("not in workspace") || said.contains("by policy");
        match call.outcome() {
            ToolOutcome::Failed { detail } if is_denial(&detail) => ToolOutcome::Denied { detail },
            // The stream has no exit code, which a witness adds.
            ToolOutcome::Done if tool(call).1 == Some(Kind::Shell) => {
                ToolOutcome::of_output(0, call.text())
            }
            outcome => outcome,
        }
    }

    fn notified(&mut self, kind: &str, params: &RawValue, turn: &mut Turn) -> bool {
        let retries = kind == "agent_thought_chunk" && params.get().contains(r#""retry":true"#);
        if retries {
            turn.emit(Event::Retrying { detail: "the model's stream broke off".into() });
            turn.begin_response();
        }
        retries
    }

    fn error(&self, code: i64, message: &str) -> Problem {
        let problem = ending::problem(message, Exit::Code(0));
        match u16::try_from(code) {
            _ if code == -32000 => Problem::new(Reason::SignedOut, message),
            // Gemini says 500 for any error that has no status.
            Ok(status @ 401..600) if status != 500 || problem.reason == Reason::ProviderError => {
                let wait = ["retry in ", "reset after ", "retry after "];
                Problem::of_http_status(status, message).with_wait_after(&wait)
            }
            _ => problem,
        }
    }

    fn ended(&mut self, result: &RawValue, turn: &mut Turn) {
        let result: serde_json::Value = serde_json::from_str(result.get()).unwrap_or_default();
        let used = result["_meta"]["quota"]["model_usage"].as_array().into_iter().flatten();
        for name in used.filter_map(|entry| entry["model"].as_str()) {
            turn.emit(Event::Model { name: name.into() });
        }
    }

    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        if source != Source::Witness {
            return events.extend(super::on_standard_error(line));
        }
        if line.starts_with(r#"{"type":"#) {
            return self.witness.line(line, events);
        }
        if serde_json::from_str::<&RawValue>(line).is_err() {
            return events.push(witness::unreadable());
        }
        let Ok(Results { content }) = serde_json::from_str(line) else { return };
        for ToolResult { name, response } in
            content.into_iter().filter_map(|part| part.function_response)
        {
            match (response.output, response.error) {
                (Some(output), _) if name == SHELL => {
                    events.extend(witness::refused_write(&output))
                }
                // The stream shows no call of a tool that is not on offer.
                (_, Some(error)) if error.ends_with("not found in registry.") => {
                    events.push(Event::fault(Reason::ToolFailed, format!("{name}: {error}")));
                }
                _ => {}
            }
        }
    }

    fn exit(&mut self, exit: Exit, turn: &mut Turn) {
        if exit == Exit::Code(ending::SIGNED_OUT) {
            turn.fail(Reason::SignedOut, "Gemini has no working login or key");
        }
        if !turn.is_affirmed() {
            return;
        }
        if !self.witness.saw_an_attempt() && turn.usage().tokens() == 0 && turn.pieces() == 0 {
            return turn
                .fail(Reason::ModelNotCalled, "Gemini called no model: a hook stopped the brief");
        }
        if !self.launched && !self.witness.was_given() {
            return turn.emit(witness::absent());
        }
        if !self.witness.saw_an_attempt() || self.witness.pieces() < turn.pieces() {
            return turn.emit(witness::incomplete());
        }
        match self.witness.last_attempt() {
            Err(problem) => turn.emit(Event::Fault(problem)),
            Ok((_, text)) if text != turn.text() && turn.text().ends_with(&text) => {
                turn.replace_answer(text);
            }
            Ok(_) => {}
        }
    }
}
