//! Puts each call before all of a run's gates, and keeps the answers to hold the stream against.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use longrein_core::{Event, Gate, GateCall, GateDecision, GuardDecision, ToolCall, ToolKind};

/// More calls than any worker has open. Some never show in the stream, so the oldest are dropped.
const MAX_OPEN: usize = 4096;

pub(super) struct Ledger {
    gates: Vec<Arc<dyn Gate>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    decisions: Vec<GuardDecision>,
    /// Calls that were decided, with whether they may run, until the stream shows their end.
    asked: VecDeque<(ToolCall, bool)>,
    /// Calls that the stream shows to be running.
    running: VecDeque<ToolCall>,
}

impl Ledger {
    pub(super) fn new(gates: Vec<Arc<dyn Gate>>) -> Self {
        Self { gates, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn decisions(&self) -> Vec<GuardDecision> {
        self.state().decisions.clone()
    }

    /// The call that `event` ends, if it ran and no allow accounts for that.
    pub(super) fn unapproved(&self, event: &Event) -> Option<ToolCall> {
        let mut state = self.state();
        let (id, ran) = match event {
            Event::ToolStarted(call) => {
                keep(&mut state.running, call.clone());
                return None;
            }
            Event::ToolFinished { id, outcome } => (id, outcome.ran()),
            _ => return None,
        };
        let at = state.running.iter().position(|call| call.id == *id)?;
        let call = state.running.remove(at)?;
        let allowed = state.settle(&call, ran);
        // Not every CLI asks about a tool that touches nothing.
        (ran && allowed != Some(true) && call.kind != ToolKind::Other).then_some(call)
    }
}

impl State {
    /// Takes out the answer that `call` got.
    fn settle(&mut self, call: &ToolCall, ran: bool) -> Option<bool> {
        let find = |test: &dyn Fn(&ToolCall, bool) -> bool| {
            self.asked.iter().position(|(asked, allowed)| test(asked, *allowed))
        };
        let same_subject =
            |asked: &ToolCall| !call.subject.is_empty() && asked.subject == call.subject;
        // Only some CLIs tell their hook the stream's id, and some respell a path or a command.
        let at = find(&|asked, _| asked.id == call.id)
            .or_else(|| find(&|asked, allowed| same_subject(asked) && allowed == ran))
            .or_else(|| find(&|asked, _| same_subject(asked)))
            .or_else(|| find(&|asked, allowed| asked.name == call.name && allowed == ran))
            .or_else(|| find(&|asked, allowed| ran && allowed && !asked.subject.is_empty()))?;
        self.asked.remove(at).map(|(_, allowed)| allowed)
    }
}

fn keep<T>(open: &mut VecDeque<T>, more: T) {
    if open.len() == MAX_OPEN {
        open.pop_front();
    }
    open.push_back(more);
}

impl Gate for Ledger {
    fn decide(&self, call: &GateCall) -> GateDecision {
        let mut answers = self.gates.iter().map(|gate| {
            catch_unwind(AssertUnwindSafe(|| gate.decide(call)))
                .unwrap_or_else(|_| GateDecision::deny("gate-failed", "The gate gave no answer."))
        });
        let decision = answers.find(|answer| !answer.allows()).unwrap_or(GateDecision::Allow);

        let id = call.id.as_deref().unwrap_or_default();
        let asked = ToolCall::new(id, &call.tool, ToolKind::Other, call.subject());
        let mut state = self.state();
        state.decisions.push(GuardDecision::of(&asked.name, call.id.clone(), &decision));
        keep(&mut state.asked, (asked, decision.allows()));
        decision
    }
}

#[cfg(test)]
mod tests {
    use longrein_core::{Operation, ToolOutcome};

    use super::*;

    struct NoRemoval;

    impl Gate for NoRemoval {
        fn decide(&self, call: &GateCall) -> GateDecision {
            match call.subject().as_str() {
                "rm" => GateDecision::deny("no-rm", "No."),
                "bug" => panic!("a bug in a caller's gate"),
                _ => GateDecision::allow(),
            }
        }
    }

    /// The hook asks about the commands in `asked`; the stream then ends those in `ended`, of which
    /// one after a `!` did not run. Returns the first at fault, with ids and without.
    fn check(asked: &str, ended: &str) -> [Option<String>; 2] {
        [true, false].map(|ids| {
            let ledger = Ledger::new(vec![Arc::new(NoRemoval)]);
            for command in asked.split_whitespace() {
                let mut call = GateCall::new("sh", vec![Operation::shell(command)]);
                call.id = ids.then(|| command.into());
                ledger.decide(&call);
            }
            ended.split_whitespace().find_map(|word| {
                let (id, outcome) = match word.strip_prefix('!') {
                    Some(id) => (id, ToolOutcome::Denied { detail: "stopped".into() }),
                    None => (word, ToolOutcome::Done),
                };
                ledger.unapproved(&Event::ToolStarted(ToolCall::new(
                    id,
                    "sh",
                    ToolKind::Shell,
                    id,
                )));
                ledger
                    .unapproved(&Event::ToolFinished { id: id.into(), outcome })
                    .map(|call| call.id)
            })
        })
    }

    #[test]
    fn a_call_that_ran_needs_an_allow_of_its_own() {
        for (asked, ended, at_fault) in [
            ("ls rm", "!rm ls !cat", None),
            ("./ls", "ls", None),
            ("", "ls", Some("ls")),
            ("ls", "ls ls", Some("ls")),
            ("ls rm", "rm", Some("rm")),
            ("rm", "/bin/rm", Some("/bin/rm")),
            ("ls", "!ls cat", Some("cat")),
            ("bug", "bug", Some("bug")),
        ] {
            let expected = at_fault.map(String::from);
            assert_eq!(check(asked, ended), [expected.clone(), expected], "{asked} / {ended}");
        }
    }
}
