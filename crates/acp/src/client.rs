//! The client's side of one process: each line of the transcript in, events and moves out.
//!
//! A move never changes what is known. That happens when its line comes back, so a replay, which
//! makes no moves, reaches the same verdict.

use std::collections::VecDeque;

use longrein_core::{
    Driver, Event, Exit, GateCall, GateDecision, Move, Problem, Reader, Reason, Source, read_json,
};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::calls::Calls;
use crate::handshake::{CLOSE, Handshake, PROMPT, SET_MODEL, SET_OPTION};
use crate::message::{
    Choice, Chunk, HookRequest, Message, Notification, PermissionRequest, PromptResult, Ruling,
    UpdateKind, parse, send, send_as,
};
use crate::{Agent, Call, Opening, Rejection, Turn};

const NO_SUCH_METHOD: i64 = -32601;
const MAX_UNTOLD: usize = 20;

/// Updates that say nothing about the work.
const IGNORED: [&str; 7] = [
    "user_message_chunk",
    "plan",
    "available_commands_update",
    "current_mode_update",
    "config_option_update",
    "session_info_update",
    "usage_update",
];

pub(crate) struct Client {
    agent: Box<dyn Agent>,
    handshake: Handshake,
    live: bool,
    resuming: bool,
    /// The id and the method of our request that has no answer yet.
    awaited: Option<(Value, String)>,
    ended: bool,
    dismissed: bool,
    turn: Turn,
    calls: Calls,
    /// Denials whose reasons the model has not read, and after which it has said nothing.
    untold: Vec<String>,
    steps: VecDeque<Step>,
    deciding: Option<(String, Asker)>,
}

enum Step {
    Make(Move),
    Ask(GateCall, Asker),
}

/// Who waits for the gate's answer, with the id of their request.
enum Asker {
    Hook(Value),
    Permission(Value, Vec<Choice>),
    /// The call has run already.
    Nobody,
}

impl Client {
    pub(crate) fn new(agent: Box<dyn Agent>, messages: &[String]) -> Self {
        let opening: Option<Opening> =
            messages.first().and_then(|text| serde_json::from_str(text).ok());
        let mut client = Self {
            agent,
            live: opening.is_some(),
            resuming: opening.as_ref().is_some_and(|opening| opening.resume.is_some()),
            handshake: Handshake::new(opening.unwrap_or_default()),
            awaited: None,
            ended: false,
            dismissed: false,
            turn: Turn::default(),
            calls: Calls::default(),
            untold: Vec::new(),
            steps: VecDeque::new(),
            deciding: None,
        };
        let greeting = client.handshake.greet();
        client.plan(Step::Make(greeting));
        client
    }

    fn plan(&mut self, step: Step) {
        if self.live {
            self.steps.push_back(step);
        }
    }

    fn is_prompting(&self) -> bool {
        self.awaited.as_ref().is_some_and(|(_, method)| method == PROMPT)
    }

    fn is_nested(&self, session: Option<&str>) -> bool {
        session.is_some() && session != self.turn.session()
    }

    fn sent(&mut self, message: Message) -> serde_json::Result<()> {
        if self.ended
            && message.id.is_some()
            && message.method.as_deref().is_some_and(|method| method != CLOSE)
        {
            self.after_the_end("a request of the client's");
        }
        if let Some(ruling) = message.gate {
            let is_plain =
                message.result.is_some_and(|result| result.get().contains("\"outcome\""))
                    && self.agent.conventions().rejection == Rejection::Plain;
            let denial = self.calls.rule(ruling, &mut self.turn);
            self.untold.extend(denial.filter(|_| is_plain && self.untold.len() < MAX_UNTOLD));
        }
        if let (Some(id), Some(method)) = (message.id, message.method) {
            if self.turn.session.is_none() {
                self.turn.session = parse::<Notification>(message.params)?.session_id;
            }
            self.awaited = Some((id, method));
        }
        Ok(())
    }

    fn received(&mut self, message: Message) -> serde_json::Result<()> {
        match (message.method.as_deref(), message.id.clone()) {
            (Some(method), Some(id)) => self.asked(method, id, message.params),
            (Some(method), None) => self.notified(method, message.params),
            (None, _) => self.answered(&message),
        }
    }

    fn answered(&mut self, message: &Message) -> serde_json::Result<()> {
        let Some((_, method)) = self.awaited.take_if(|(id, _)| message.id.as_ref() == Some(id))
        else {
            match &message.error {
                Some(failure) => self.end(Some(self.agent.error(failure.code, &failure.text()))),
                None if self.ended => self.after_the_end("another answer"),
                None => self.turn.fail(Reason::MalformedOutput, "an answer to no request"),
            }
            return Ok(());
        };
        if method == CLOSE {
            self.dismissed = true;
            self.plan(Step::Make(Move::Close));
            self.plan(Step::Make(Move::Dismiss));
        } else if let Some(failure) = &message.error {
            let problem = match self.agent.error(failure.code, &failure.text()) {
                problem if problem.reason == Reason::SignedOut => problem,
                problem if [SET_MODEL, SET_OPTION].contains(&method.as_str()) => {
                    let offered = self.handshake.models.join(", ");
                    let such_as = if offered.is_empty() { "" } else { ", such as " };
                    Problem::bad_request(format!(
                        "{problem}; name one with --model{such_as}{offered}"
                    ))
                }
                problem => problem,
            };
            self.end(Some(problem));
        } else if method == PROMPT {
            self.prompt_answered(message.result)?;
        } else {
            match self.handshake.next(&method, message.result, self.resuming, &mut self.turn) {
                Ok(request) => self.plan(Step::Make(request)),
                Err(problem) => self.end(Some(problem)),
            }
        }
        Ok(())
    }

    fn prompt_answered(&mut self, result: Option<&RawValue>) -> serde_json::Result<()> {
        let PromptResult { stop_reason, usage } = parse(result)?;
        if let Some(tokens) = usage {
            self.turn.spend_unless_counted(tokens.usage());
        }
        if !self.untold.is_empty() && ["end_turn", "cancelled"].contains(&stop_reason.as_str()) {
            let text = format!(
                "These tool calls were denied, and did not run:\n{}\n\nGo on with the brief in \
                 another way, or say why you cannot.",
                std::mem::take(&mut self.untold).join("\n")
            );
            let prompt = self.handshake.prompt(text, &self.turn);
            self.plan(Step::Make(prompt));
            return Ok(());
        }
        let problem = stopped_short(&stop_reason);
        if let (None, Some(result)) = (&problem, result) {
            self.turn.affirmed = true;
            self.agent.ended(result, &mut self.turn);
        }
        self.end(problem);
        Ok(())
    }

    fn end(&mut self, problem: Option<Problem>) {
        self.turn.events.extend(problem.map(Event::Fault));
        if !std::mem::replace(&mut self.ended, true) {
            self.turn.emit(Event::Terminal);
            let lingers = self.turn.affirmed && self.agent.conventions().lingers;
            let last = if lingers { self.handshake.close(&self.turn) } else { Move::Close };
            self.plan(Step::Make(last));
        }
    }

    fn after_the_end(&mut self, what: &str) {
        if self.turn.affirmed {
            self.turn
                .fail(Reason::OutputAfterTerminal, format!("{what} followed the end of the turn"));
        }
    }

    fn asked(
        &mut self,
        method: &str,
        id: Value,
        params: Option<&RawValue>,
    ) -> serde_json::Result<()> {
        let is_hook = self.agent.conventions().hook == Some(method);
        if !is_hook && method != "session/request_permission" {
            let error =
                json!({ "code": NO_SUCH_METHOD, "message": "longrein offers no such method" });
            self.plan(Step::Make(send(json!({ "id": id, "error": error }))));
        } else if self.ended {
            self.after_the_end("a tool call");
        } else if is_hook {
            let hook: HookRequest = parse(params)?;
            // The permission request that follows holds all of a long call.
            if hook.tool_input_truncated {
                self.plan(Step::Make(send(json!({ "id": id, "result": {} }))));
                return Ok(());
            }
            let nested = self.is_nested(Some(&hook.session_id));
            let call = Call::announced(hook.tool_use_id, hook.tool_name, hook.tool_input);
            let call = self.calls.announce(call, nested, self.agent.as_ref(), &mut self.turn);
            self.plan(Step::Ask(call, Asker::Hook(id)));
        } else {
            let PermissionRequest { session_id, tool_call, options } = parse(params)?;
            let nested = self.is_nested(Some(&session_id));
            match self.calls.request(tool_call, nested, self.agent.as_ref(), &mut self.turn) {
                Some(call) => self.plan(Step::Ask(call, Asker::Permission(id, options))),
                None => self.plan(Step::Make(send(self.permit(id, &options, None)))),
            }
        }
        Ok(())
    }

    /// Never an option that lasts, so that the agent asks about the next call too.
    fn permit(&self, id: Value, options: &[Choice], denied: Option<&str>) -> Value {
        let kind = if denied.is_some() { "reject_once" } else { "allow_once" };
        let outcome = match options.iter().find(|option| option.kind == kind) {
            Some(option) => json!({ "outcome": "selected", "optionId": option.option_id }),
            None => json!({ "outcome": "cancelled" }),
        };
        match (denied, self.agent.conventions().rejection) {
            (Some(reason), Rejection::AsOption) => {
                json!({ "id": id, "result": { "outcome": { "outcome": "selected", "optionId": reason } } })
            }
            (Some(reason), Rejection::Meta(key)) => {
                json!({ "id": id, "result": { "outcome": outcome, "_meta": { key: reason } } })
            }
            _ => json!({ "id": id, "result": { "outcome": outcome } }),
        }
    }

    fn notified(&mut self, method: &str, params: Option<&RawValue>) -> serde_json::Result<()> {
        let is_update = method == "session/update";
        let Notification { session_id, update } = match parse(params) {
            Err(_) if !is_update => Notification::default(),
            read => read?,
        };
        let kind = match parse::<UpdateKind>(update) {
            Err(_) if !is_update => method.to_owned(),
            read => read?.session_update,
        };
        // Before the prompt, a loaded session replays its old messages and calls.
        let is_history = !self.is_prompting() && !self.ended;
        let is_work = ["agent_message_chunk", "tool_call", "tool_call_update"].contains(&&*kind);
        let dealt_with = !is_history
            && params.is_some_and(|params| self.agent.notified(&kind, params, &mut self.turn));
        let nested = self.is_nested(session_id.as_deref());
        match kind.as_str() {
            _ if dealt_with || method.starts_with('_') || IGNORED.contains(&kind.as_str()) => {}
            _ if is_work && is_history => {}
            _ if is_work && self.ended => self.after_the_end("text or a tool call"),
            "tool_call" | "tool_call_update" => {
                let (agent, update) = (self.agent.as_ref(), parse(update)?);
                if kind == "tool_call_update" && self.calls.is_afterthought(&update) {
                    return Ok(());
                }
                if let Some(call) = self.calls.update(update, nested, agent, &mut self.turn) {
                    self.plan(Step::Ask(call, Asker::Nobody));
                }
            }
            "agent_message_chunk" | "agent_thought_chunk" if nested || !self.is_prompting() => {}
            "agent_message_chunk" => {
                let Chunk { message_id, content, meta } = parse(update)?;
                if let Some(tokens) = meta.and_then(|meta| meta.usage) {
                    self.turn.spend(tokens.usage());
                }
                if let Some(text) = content.text.filter(|text| !text.is_empty()) {
                    self.untold.clear();
                    self.turn.say(message_id, text);
                }
            }
            "agent_thought_chunk" => {
                let Chunk { message_id, content, .. } = parse(update)?;
                self.turn.think(message_id, content.text.unwrap_or_default());
            }
            _ => self.turn.emit(Event::Drift { kind }),
        }
        Ok(())
    }
}

/// The problem that a turn's stop reason is, unless it is `end_turn`.
pub fn stopped_short(stop_reason: &str) -> Option<Problem> {
    let (reason, meaning) = match stop_reason {
        "end_turn" => return None,
        "max_tokens" => (Reason::TokenLimit, "the answer ran out of tokens"),
        "max_turn_requests" => (Reason::TurnLimit, "the turn made too many requests"),
        "refusal" => (Reason::ModelRefused, "the model or a content filter refused"),
        "cancelled" => (Reason::Cancelled, "the turn was cancelled"),
        _ => (Reason::ProviderError, "the turn ended in a way that is not known to be success"),
    };
    Some(Problem::new(reason, format!("{meaning} (stop reason `{stop_reason}`)")))
}

impl Reader for Client {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        if !matches!(source, Source::Stdout | Source::Stdin) {
            return self.agent.line(source, line, events);
        }
        let read = match read_json(line, events) {
            Some(message) if source == Source::Stdin => self.sent(message),
            Some(message) => self.received(message),
            None => Ok(()),
        };
        if let Err(cause) = read {
            // The agent may be waiting for an answer to it, which would never come.
            let shown = longrein_core::one_line(line, 200);
            let detail = format!("unreadable message ({cause}): {shown}");
            self.end(Some(Problem::new(Reason::MalformedOutput, detail)));
        }
        if let Some(problem) = self.turn.abandoned.take() {
            self.end(Some(problem));
        }
        events.append(&mut self.turn.events);
    }

    fn exit(&mut self, exit: Exit, events: &mut Vec<Event>) {
        self.agent.exit(exit, &mut self.turn);
        events.append(&mut self.turn.events);
    }
}

impl Driver for Client {
    fn next_move(&mut self) -> Option<Move> {
        match self.steps.pop_front()? {
            Step::Make(next) => Some(next),
            Step::Ask(call, asker) => {
                self.deciding = Some((call.id.clone().unwrap_or_default(), asker));
                Some(Move::Decide(call))
            }
        }
    }

    fn was_dismissed(&self) -> bool {
        self.dismissed
    }

    fn decided(&mut self, decision: &GateDecision) {
        let Some((call, asker)) = self.deciding.take() else { return };
        let denied = decision.message();
        let message = match (asker, &denied) {
            (Asker::Permission(id, options), _) => self.permit(id, &options, denied.as_deref()),
            (Asker::Hook(id), None) => json!({ "id": id, "result": {} }),
            (Asker::Hook(id), Some(reason)) => {
                json!({ "id": id, "result": { "decision": "deny", "systemMessage": reason } })
            }
            // An agent passes over a notification that it does not know.
            (Asker::Nobody, _) => json!({ "method": "_longrein/judged", "params": {} }),
        };
        let mut kept = message.clone();
        kept["gate"] = json!(Ruling { call, denied });
        self.steps.push_front(Step::Make(send_as(message, kept)));
    }
}
