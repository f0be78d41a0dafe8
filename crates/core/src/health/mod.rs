//! The health contract as a pure state machine: events and time go in, a verdict comes out.
//!
//! Success is affirmed, never assumed, and a failure latches.

mod account;
mod blame;
mod clock;
mod repeats;
mod spending;
mod status_line;
mod tools;

use serde::{Deserialize, Serialize};
pub use tools::OpenCalls;

pub(crate) use account::recognise_empty_account;
pub(crate) use clock::Clock;
use repeats::Repeats;
use spending::Spending;
use tools::Tools;

use crate::text::abridge;
use crate::verdict::Outcome;
use crate::{
    Event, MAX_LINE_BYTES, Preset, Problem, Reason, Resumed, Terms, Tolerance, Usage, Verdict,
    Waivers,
};

/// How many entries a list in the verdict holds, so that memory does not grow with the stream.
const MAX_LISTED: usize = 100;

/// How a worker's process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
}

/// What the passing of time calls for.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Alarm {
    /// Tell the user: the worker is quiet.
    Report(Event),
    /// A deadline has passed and the run has failed: end the worker.
    Stop(Problem),
}

pub(crate) struct Health {
    waivers: Waivers,
    /// The preset that a message may suggest.
    fitting_preset: Option<Preset>,
    tools: Tools,
    models: account::Models,
    response: String,
    /// A tool ended in the middle of this response's text, so the text cannot be the answer.
    torn: bool,
    structured: Option<String>,
    ended: bool,
    must_stop: bool,
    problems: Vec<Problem>,
    tolerated: Vec<Problem>,
    drift: Vec<String>,
    notes: Vec<String>,
    spending: Spending,
    repeats: Repeats,
    resumed: Option<Resumed>,
    status_line: bool,
    writes: bool,
    session: Option<String>,
}

impl Health {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self {
            waivers: terms.waivers,
            fitting_preset: blame::fitting_preset(terms),
            tools: Tools::new(terms),
            models: account::Models::new(terms),
            response: String::new(),
            torn: false,
            structured: None,
            ended: false,
            must_stop: false,
            problems: Vec::new(),
            tolerated: Vec::new(),
            drift: Vec::new(),
            notes: Vec::new(),
            spending: Spending::new(terms),
            repeats: Repeats::new(terms.limits.max_repeats),
            resumed: terms.resumed.clone(),
            status_line: terms.status_line,
            writes: terms.writes,
            session: None,
        }
    }

    pub(crate) fn ended(&self) -> bool {
        self.ended
    }

    pub(crate) fn must_stop(&self) -> bool {
        self.must_stop
    }

    pub(crate) fn running(&self, id: &str) -> Option<&crate::ToolCall> {
        self.tools.running(id)
    }

    pub(crate) fn tool_is_running(&self) -> bool {
        self.tools.any_running()
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Session { id } => {
                let id = self.session.insert(abridge(id.clone(), 200));
                if let Some(Err(problem)) = self.resumed.as_ref().map(|it| it.check_id(id)) {
                    self.latch(problem);
                }
            }
            Event::Model { name } => self.models.hear(name),
            Event::Response => self.forget_response(),
            Event::Text { text } => self.extend_response(text),
            Event::ToolStarted(call) => {
                self.forget_response();
                self.structured = None;
                if let Err(problem) = self.tools.start(call) {
                    self.latch(problem);
                }
            }
            Event::ToolOutput { id, digest, .. } => {
                if self.tools.is_running(id) {
                    self.repeats.output(id, *digest);
                }
            }
            Event::ToolFinished { id, outcome } => {
                let call = self.tools.running(id);
                if let Some(problem) = call.and_then(|call| self.repeats.finish(call, outcome)) {
                    self.latch(problem);
                }
                if self.tools.is_running(id) && !self.response.trim().is_empty() {
                    self.forget_response();
                    self.torn = true;
                }
                if let Err(problem) = self.tools.finish(id, outcome) {
                    self.latch(problem);
                }
            }
            Event::Usage(usage) => {
                self.spending.reported = *usage;
                self.hold_to_caps();
            }
            Event::Structured { json } => self.structured = Some(json.clone()),
            Event::Notice { detail } => list_once(&mut self.notes, abridge(detail.clone(), 1000)),
            Event::Drift { kind } => list_once(&mut self.drift, abridge(kind.clone(), 200)),
            Event::Fault(problem) => self.latch(problem.clone()),
            Event::Terminal if self.ended => {
                self.latch(Problem::new(Reason::OutputAfterTerminal, "the run ended twice"));
            }
            Event::Terminal => self.ended = true,
            Event::Thought { .. }
            | Event::Retrying { .. }
            | Event::Round { .. }
            | Event::Quiet { .. }
            | Event::Unknown => {}
        }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.spending.usage()
    }

    pub(crate) fn metered(&mut self, usage: Usage) {
        self.spending.metered = usage;
        self.hold_to_caps();
    }

    pub(crate) fn past_a_cap(&self) -> Option<Problem> {
        self.spending.past_a_cap()
    }

    fn hold_to_caps(&mut self) {
        if let Some(problem) = self.past_a_cap() {
            self.latch(problem);
        }
    }

    fn forget_response(&mut self) {
        self.response.clear();
        self.torn = false;
    }

    fn extend_response(&mut self, text: &str) {
        if self.response.len() + text.len() > MAX_LINE_BYTES {
            (self.response, self.torn) = (String::new(), true);
            self.latch(Problem::new(Reason::OutputTooLarge, "the answer is over 64 MiB"));
        } else if !self.torn {
            self.response.push_str(text);
        }
    }

    pub(crate) fn latch(&mut self, problem: Problem) {
        let waived = match problem.reason {
            Reason::ToolFailed => self.waivers.tolerates(Tolerance::Slips),
            Reason::ToolDenied => self.waivers.tolerates(Tolerance::Denials),
            Reason::MissingUsage => self.waivers.missing_usage,
            _ => false,
        };
        if waived {
            if self.tolerated.len() < MAX_LISTED {
                self.tolerated.push(problem);
            }
            return;
        }
        // After these the worker must not go on. After the others it may, so that the record
        // holds what it went on to say.
        self.must_stop |= matches!(
            problem.reason,
            Reason::PermissionsWidened
                | Reason::ToolLimit
                | Reason::OutputTooLarge
                | Reason::BudgetSpent
                | Reason::Looping
                | Reason::NotContinued
        );
        if problem.reason == Reason::Interrupted {
            self.problems.insert(0, problem);
        } else if self.problems.iter().all(|known| known.reason != problem.reason) {
            self.problems.push(problem);
        }
    }

    /// Fails the run for `problem` ahead of anything that its output showed.
    pub(crate) fn overrule(&mut self, problem: Problem) {
        self.problems.insert(0, problem);
    }

    pub(crate) fn first_reason(&self) -> Option<Reason> {
        self.problems.first().map(|problem| problem.reason)
    }

    /// The verdict, given how the worker ended and the last of its standard error.
    pub(crate) fn conclude(mut self, provider: &str, exit: Exit, stderr: &str) -> Verdict {
        let mut answer =
            self.structured.take().unwrap_or_else(|| std::mem::take(&mut self.response));
        let unaffirmed = self.missing_affirmation(exit, stderr, &answer);
        if unaffirmed.is_none() && self.problems.iter().all(blame::is_about_one_call) {
            self.question_the_ending(&mut answer);
        }
        let mut problems = blame::rank(std::mem::take(&mut self.problems), unaffirmed, self.ended);
        blame::advise(&mut problems, self.waivers, self.fitting_preset);
        let mut problems = problems.into_iter();
        let problem = problems.next();
        let mut verdict =
            Verdict::new(provider, problem.map_or(Outcome::Succeeded(answer), Outcome::Failed));
        verdict.other_problems = problems.collect();
        verdict.exit_code = match exit {
            Exit::Code(code) => Some(code),
            Exit::Signal(_) => None,
        };
        verdict.usage = self.spending.usage();
        verdict.session_id = self.session;
        verdict.tool_calls = self.tools.calls();
        verdict.tolerated = self.tolerated;
        verdict.answered_by = self.models.if_other();
        verdict.drift = self.drift;
        verdict.notes = self.notes;
        verdict
    }

    /// What can still fail a turn that the CLI has finished with an answer.
    fn question_the_ending(&mut self, answer: &mut String) {
        if self.resumed.is_some() && self.session.is_none() {
            let detail = "the CLI did not say which conversation it continued";
            self.latch(Problem::new(Reason::NotContinued, detail));
        }
        if let Some(problem) = self.spending.uncounted() {
            self.latch(problem);
        }
        match self.status_line.then(|| status_line::take(answer)) {
            Some(Err(problem)) => self.latch(problem),
            Some(Ok(false)) => self.notes.push("the answer has no STATUS line".into()),
            // A worker that cannot write has nothing but its answer to show.
            Some(Ok(true)) if answer.is_empty() && !self.writes => {
                let detail = "the worker's answer is nothing but its STATUS line";
                self.latch(Problem::new(Reason::EmptyAnswer, detail));
            }
            _ => {}
        }
    }

    fn missing_affirmation(&self, exit: Exit, stderr: &str, answer: &str) -> Option<Problem> {
        let said = if stderr.is_empty() { String::new() } else { format!(": {stderr}") };
        let (reason, detail) = match exit {
            Exit::Signal(signal) => {
                (Reason::Crashed, format!("signal {signal} ended the worker{said}"))
            }
            Exit::Code(code) if code != 0 => {
                (Reason::NonzeroExit, format!("the worker exited with code {code}{said}"))
            }
            _ if !self.ended => (
                Reason::MissingTerminal,
                format!("the worker exited 0 without saying that it had finished{said}"),
            ),
            _ if self.tools.any_running() => return self.tools.unfinished(),
            _ if answer.trim().is_empty() => {
                (Reason::EmptyAnswer, "the worker finished without an answer".into())
            }
            _ => return None,
        };
        Some(Problem::new(reason, detail))
    }
}

fn list_once(list: &mut Vec<String>, entry: String) {
    if list.len() < MAX_LISTED && !list.contains(&entry) {
        list.push(entry);
    }
}
