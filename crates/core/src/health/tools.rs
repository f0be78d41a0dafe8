//! Which tools are running, and what it means when one ends badly.

use std::collections::BTreeMap;

use crate::text::abridge;
use crate::{Event, Problem, Reason, Terms, ToolCall, ToolKind, ToolOutcome};

/// More open calls than any real worker has; bounds memory on a stream that closes none.
const MAX_RUNNING: usize = 4096;
const MAX_ID_BYTES: usize = 1024;

/// The calls that a reader has announced, for a CLI whose results carry only an id.
#[derive(Debug, Default)]
pub struct OpenCalls(BTreeMap<String, ToolCall>);

impl OpenCalls {
    /// Announces `call` and keeps it, unless it is past the limits at which a run fails.
    pub fn start(&mut self, call: ToolCall, events: &mut Vec<Event>) {
        if self.0.len() < MAX_RUNNING && call.id.len() <= MAX_ID_BYTES {
            self.0.insert(call.id.clone(), call.clone());
        }
        events.push(Event::ToolStarted(call));
    }

    /// Takes out the call with this id.
    pub fn take(&mut self, id: &str) -> Option<ToolCall> {
        self.0.remove(id)
    }
}

pub(super) struct Tools {
    running: BTreeMap<String, ToolCall>,
    calls: u64,
    cap: Option<u64>,
    writes: bool,
}

impl Tools {
    pub(super) fn new(terms: &Terms) -> Self {
        let cap = terms.limits.max_tool_calls;
        Self { running: BTreeMap::new(), calls: 0, cap, writes: terms.writes }
    }

    pub(super) fn calls(&self) -> u64 {
        self.calls
    }

    pub(super) fn any_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn running(&self, id: &str) -> Option<&ToolCall> {
        self.running.get(id)
    }

    pub(super) fn is_running(&self, id: &str) -> bool {
        self.running.contains_key(id)
    }

    pub(super) fn start(&mut self, call: &ToolCall) -> Result<(), Problem> {
        if self.running.len() == MAX_RUNNING || call.id.len() > MAX_ID_BYTES {
            let detail = "the worker's open tool calls are too many or their ids too long";
            return Err(Problem::new(Reason::OutputTooLarge, detail));
        }
        self.calls += 1;
        if self.running.insert(call.id.clone(), call.clone()).is_some() {
            // One result would otherwise close both calls.
            let detail = format!("two running tool calls share the id {}", call.id);
            return Err(Problem::new(Reason::MalformedOutput, detail));
        }
        match self.cap {
            Some(cap) if self.calls > cap => Err(Problem::new(
                Reason::ToolLimit,
                format!("the worker went past {cap} tool calls; raise --max-tool-calls"),
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn finish(&mut self, id: &str, outcome: &ToolOutcome) -> Result<(), Problem> {
        let call = self.running.remove(id);
        let name = call.as_ref().map_or("a tool", |call| &call.name);
        let (reason, detail) = match outcome {
            ToolOutcome::Done => return Ok(()),
            ToolOutcome::Failed { detail } => (Reason::ToolFailed, detail.clone()),
            ToolOutcome::Denied { detail } => (Reason::ToolDenied, detail.clone()),
            ToolOutcome::Unknown | ToolOutcome::Complained(_) => {
                (Reason::ToolFailed, "its outcome is unknown".into())
            }
            ToolOutcome::Unapproved => (Reason::ToolDenied, self.how_to_approve(call.as_ref())),
        };
        Err(Problem::new(reason, format!("{name}: {}", abridge(detail, 1500).trim())))
    }

    pub(super) fn unfinished(&self) -> Option<Problem> {
        let ToolCall { name, subject, .. } = self.running.values().next()?;
        let detail = format!("{name} was still running when the worker ended: {subject}");
        Some(Problem::new(Reason::ToolUnfinished, detail))
    }

    fn how_to_approve(&self, call: Option<&ToolCall>) -> String {
        let Some(call @ ToolCall { kind, subject, .. }) = call else {
            return "no rule approves it; add one with --allow".into();
        };
        let rule = match (kind, call.plain_program()) {
            (ToolKind::Edit, _) if !self.writes => {
                return format!("the run may not edit {subject}; pass --sandbox workspace-write");
            }
            (ToolKind::Shell, Some(program)) if program == subject => format!("Bash({program})"),
            (ToolKind::Shell, Some(program)) => format!("Bash({program} *)"),
            (ToolKind::Shell, None) => {
                return format!(
                    "no rule approves `{subject}`; pass --allow for each command in it, or \
                     --preset code"
                );
            }
            (ToolKind::Read, _) => format!("Read({subject})"),
            (ToolKind::Edit, _) => format!("Edit({subject})"),
            (ToolKind::Mcp, _) => format!("Mcp({subject})"),
            (ToolKind::Other, _) => return "no rule can approve this tool".into(),
        };
        format!("no rule approves `{subject}`; pass --allow '{}'", rule.replace('\'', r"'\''"))
    }
}
