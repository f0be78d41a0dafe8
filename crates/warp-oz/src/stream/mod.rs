//! Reads `--output-format json`.
//!
//! No line ends a run, and a killed Warp exits 0. The reader therefore affirms only that the
//! model spoke last; the judge then demands that what it said is a report of success.

mod line;

use std::collections::VecDeque;

use line::Line;
use longrein_core::{
    Event, Exit, Problem, Reader, Reason, Source, Terms, ToolOutcome, read_tagged,
};

use crate::profile::PROFILE;

/// Bounds memory. A call beyond it stays open, which fails the run.
const MAX_OPEN_CALLS: usize = 4096;

/// Words of Warp's fatal errors, in lower case.
const ERRORS: &[(&str, Reason)] = &[
    ("you are not logged in", Reason::SignedOut),
    ("your api key is invalid", Reason::SignedOut),
    ("your credentials are invalid", Reason::SignedOut),
    ("warp is currently overloaded", Reason::ServiceError),
];

#[derive(Default)]
pub(crate) struct Stream {
    smoke: bool,
    lines: u64,
    calls: u64,
    /// Calls with no result yet, oldest first: the id given here and the tool that will answer.
    open: VecDeque<(u64, String)>,
    /// The line of the last message, while nothing shows that the model went on after it.
    answer_line: Option<u64>,
    /// A line of an unknown type follows that message, and may be a tool's.
    trailed: bool,
    /// What standard error says. It counts only if the run fails anyway.
    error: Option<Problem>,
}

impl Stream {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { smoke: terms.smoke, ..Self::default() }
    }

    fn read(&mut self, text: &str, events: &mut Vec<Event>) {
        self.lines += 1;
        let Some(line) = read_tagged(text, events) else {
            self.trailed = true;
            return;
        };
        match line {
            Line::Agent { mut text } => {
                // Warp ends every message with a line feed.
                text.truncate(text.trim_end_matches('\n').len());
                events.extend([Event::Response, Event::Text { text }]);
                (self.answer_line, self.trailed) = (Some(self.lines), false);
                return;
            }
            Line::System { conversation_id } => {
                return events.extend(conversation_id.map(|id| Event::Session { id }));
            }
            Line::HookNotice { text: said } | Line::HookDiagnostic { message: said } => {
                return events.push(Event::Notice { detail: format!("a Warp hook: {said}") });
            }
            Line::UpdateTodos
            | Line::CompleteTodos
            | Line::NumCommentsAddressed
            | Line::ArtifactCreated => return,

            Line::AgentReasoning { text } => events.push(Event::Thought { text }),
            Line::SkillInvoked => {}
            Line::Subagent => events.push(Event::Notice { detail: "Warp used a subagent".into() }),
            Line::ToolCall(call) => {
                self.calls += 1;
                if self.open.len() < MAX_OPEN_CALLS {
                    self.open.push_back((self.calls, short(call.answered_as()).to_owned()));
                }
                events.push(Event::ToolStarted(call.normalised(self.calls.to_string())));
            }
            Line::ToolResult(result) => {
                if result.is_running() {
                    let detail = "a command ran on in the background; its end may not show".into();
                    events.push(Event::Notice { detail });
                }
                events.push(self.finish(Some(&result.tool), result.normalised()));
            }
            Line::ToolError { error: detail } if detail.contains("denylist") => {
                events.push(self.finish(None, ToolOutcome::Denied { detail }));
            }
            Line::ToolError { error: detail } => {
                events.push(self.finish(None, ToolOutcome::Failed { detail }));
            }
            Line::ToolCanceled => {
                let detail = "Warp cancelled the call".into();
                events.push(self.finish(None, ToolOutcome::Failed { detail }));
            }
            Line::Error => events.push(Event::Fault(Problem::new(Reason::ProviderError, text))),
        }
        self.answer_line = None;
    }

    /// Ends the oldest open call that fits: lines carry no ids, and errors not even a tool.
    fn finish(&mut self, tool: Option<&str>, outcome: ToolOutcome) -> Event {
        let at = self.open.iter().position(|open| tool.is_none_or(|tool| open.1 == short(tool)));
        let id = at.and_then(|at| self.open.remove(at)).map_or(0, |(id, _)| id);
        Event::ToolFinished { id: id.to_string(), outcome }
    }

    /// What the reviewer of a smoke run cannot read off the verdict.
    fn findings(&self, answer_line: u64) -> [String; 3] {
        [
            format!("the answer is the field `text` of line {answer_line}, of type `agent`"),
            "the skill was found: it was the only prompt, and Warp exits 1 without it".into(),
            match self.calls {
                0 => "no tool was called, so this run does not show where tools run".into(),
                calls => format!("tool calls: {calls}; their lines show where they ran"),
            },
        ]
    }
}

impl Reader for Stream {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        match source {
            Source::Stdout => self.read(line, events),
            Source::Stderr if self.error.is_none() => self.error = known_error(line),
            _ => {}
        }
    }

    fn exit(&mut self, exit: Exit, events: &mut Vec<Event>) {
        match self.answer_line.filter(|_| exit == Exit::Code(0)) {
            None => events.extend(self.error.take().map(Event::Fault)),
            Some(line) if self.trailed => events.push(Event::Fault(Problem::new(
                Reason::OutputAfterTerminal,
                format!("output that the reader does not know follows the answer in line {line}"),
            ))),
            Some(line) => {
                if self.smoke {
                    events.extend(self.findings(line).map(|detail| Event::Notice { detail }));
                }
                events.push(Event::Terminal);
            }
        }
    }
}

fn known_error(line: &str) -> Option<Problem> {
    let lower = line.to_ascii_lowercase();
    let &(_, reason) = ERRORS.iter().find(|(words, _)| lower.contains(words))?;
    let mut detail = line.to_owned();
    if reason == Reason::SignedOut {
        detail += &format!(" (a keyring may be out of the sandbox's reach; {})", PROFILE.login);
    }
    Some(Problem::new(reason, detail))
}

fn short(tool: &str) -> &str {
    &tool[..tool.floor_char_boundary(100)]
}
