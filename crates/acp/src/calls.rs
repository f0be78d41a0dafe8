//! The running tool calls, and what the gate has said about each.

use std::collections::BTreeMap;

use longrein_core::{Event, GateCall, Operation, Reason, ToolCall, ToolKind, ToolOutcome};
use serde_json::json;

use crate::message::{Ruling, ToolUpdate};
use crate::{Agent, Call, Turn};

/// More open calls than any real agent has; bounds memory on a stream that closes none.
const MAX_OPEN: usize = 4096;

#[derive(Default)]
pub(crate) struct Calls(BTreeMap<String, Entry>);

#[derive(Default)]
struct Entry {
    call: Call,
    /// It is a subagent's, so it is no step of the turn.
    nested: bool,
    started: bool,
    /// What the gate was last asked.
    asked: Option<GateCall>,
    /// The gate's answer: the reason, if it was no.
    ruling: Option<Option<String>>,
}

impl Calls {
    fn entry(&mut self, id: &str, nested: bool, turn: &mut Turn) -> &mut Entry {
        if self.0.len() == MAX_OPEN {
            turn.fail(Reason::OutputTooLarge, "the agent has too many open tool calls");
            self.0.clear();
        }
        self.0.entry(id.to_owned()).or_insert_with(|| Entry { nested, ..Entry::default() })
    }

    /// A hook has announced `call`, which is for the gate.
    pub(crate) fn announce(
        &mut self,
        call: Call,
        nested: bool,
        agent: &dyn Agent,
        turn: &mut Turn,
    ) -> GateCall {
        let entry = self.entry(call.id(), nested, turn);
        entry.call = call;
        entry.ask(agent, turn)
    }

    /// The agent asks for permission. `None` if the gate has allowed this very call already.
    pub(crate) fn request(
        &mut self,
        update: ToolUpdate,
        nested: bool,
        agent: &dyn Agent,
        turn: &mut Turn,
    ) -> Option<GateCall> {
        let entry = self.entry(&update.tool_call_id, nested, turn);
        entry.call.update(update);
        let before = entry.asked.take().filter(|_| entry.ruling == Some(None));
        let call = entry.ask(agent, turn);
        before.is_none_or(|before| !same_effect(&before, &call)).then_some(call)
    }

    /// Takes in a ruling, and returns the call that it denies, if that has yet to end.
    pub(crate) fn rule(&mut self, ruling: Ruling, turn: &mut Turn) -> Option<String> {
        let Some(entry) = self.0.get_mut(&ruling.call) else {
            if let Some(reason) = ruling.denied {
                let detail = format!("the agent did not ask about a call that is denied: {reason}");
                turn.fail(Reason::GuardBypassed, detail);
            }
            return None;
        };
        entry.ruling = Some(ruling.denied.clone());
        let (reason, call) = (ruling.denied?, entry.asked.as_ref()?);
        if entry.nested {
            turn.fail(Reason::ToolDenied, format!("{} in a subagent: {reason}", call.tool));
        } else if std::mem::take(&mut entry.started) {
            // An agent need not report the end of a call that never ran.
            turn.interrupt();
            let outcome = ToolOutcome::Denied { detail: reason.clone() };
            turn.emit(Event::ToolFinished { id: ruling.call, outcome });
        }
        Some(format!("- {} `{}`: {reason}", call.tool, call.subject()))
    }

    /// Whether `update` is about a call that has ended. Only a failure can be a call's first news.
    pub(crate) fn is_afterthought(&self, update: &ToolUpdate) -> bool {
        !self.0.contains_key(&update.tool_call_id) && update.status.as_deref() != Some("failed")
    }

    /// Takes in an update. Returns the call if it has run unasked, and the gate is to judge it.
    pub(crate) fn update(
        &mut self,
        update: ToolUpdate,
        nested: bool,
        agent: &dyn Agent,
        turn: &mut Turn,
    ) -> Option<GateCall> {
        let id = update.tool_call_id.clone();
        let entry = self.entry(&id, nested, turn);
        entry.call.update(update);
        let denied = matches!(entry.ruling, Some(Some(_)));
        if !entry.started && !denied && !entry.nested {
            turn.interrupt();
            let call = agent.describe(&entry.call);
            let lacks_arguments = *entry.call.input() == json!({})
                || matches!(call.operations.first(), Some(Operation::Unreadable { .. }));
            if !(entry.call.is_pending() && lacks_arguments) {
                entry.start(&call, turn);
            }
        }
        if !entry.call.has_ended() {
            return None;
        }
        let entry = self.0.remove(&id)?;
        let outcome = agent.outcome(&entry.call);
        let ran = outcome.ran();
        if entry.started {
            turn.emit(entry.call.printed());
            turn.emit(Event::ToolFinished { id: id.clone(), outcome });
        }
        let mut call = entry.asked.unwrap_or_else(|| agent.describe(&entry.call));
        call.id = Some(id);
        let unasked = entry.ruling.is_none() && ran && !call.operations.is_empty();
        if (denied && entry.call.completed()) || (unasked && agent.conventions().always_asks) {
            let detail =
                format!("{} `{}` ran without the gate's consent", call.tool, call.subject());
            turn.fail(Reason::GuardBypassed, detail);
            return None;
        }
        unasked.then_some(call)
    }
}

impl Entry {
    fn ask(&mut self, agent: &dyn Agent, turn: &mut Turn) -> GateCall {
        let mut call = agent.describe(&self.call);
        call.id = Some(self.call.id().to_owned());
        call.conversation.clone_from(&turn.session);
        if !self.started && !self.nested {
            turn.interrupt();
            self.start(&call, turn);
        }
        self.asked = Some(call.clone());
        call
    }

    fn start(&mut self, call: &GateCall, turn: &mut Turn) {
        self.started = true;
        let (kind, subject) = match call.operations.first() {
            Some(Operation::Shell { .. } | Operation::Argv { .. }) => (ToolKind::Shell, None),
            Some(Operation::Read { .. } | Operation::List { .. }) => (ToolKind::Read, None),
            Some(Operation::Mcp { name }) => (ToolKind::Mcp, Some(name.clone())),
            Some(
                Operation::Write { .. }
                | Operation::Edit { .. }
                | Operation::Patch { .. }
                | Operation::Delete { .. },
            ) => (ToolKind::Edit, None),
            _ => (ToolKind::Other, None),
        };
        let subject = subject.unwrap_or_else(|| call.subject());
        let mut started = ToolCall::new(self.call.id(), &call.tool, kind, subject);
        if self.call.input().as_object().is_some_and(|arguments| !arguments.is_empty()) {
            started = started.with_input(&self.call.input().to_string());
        }
        turn.emit(Event::ToolStarted(started));
    }
}

/// A later update may spell out the folder that a command runs in anyway.
fn same_effect(one: &GateCall, other: &GateCall) -> bool {
    match (one.operations.as_slice(), other.operations.as_slice()) {
        ([Operation::Shell { command: a, cwd: None }], [Operation::Shell { command: b, .. }]) => {
            a == b
        }
        (one, other) => one == other,
    }
}
