//! Reads the `json` format. Copilot exits 0 on most runs that did not finish, so the answer counts
//! only once the session's log confirms it.

mod errors;
mod line;
mod tools;
mod witness;

use std::mem::take;

use longrein_core::{
    Capability, Event, Exit, MAX_LINE_BYTES, OpenCalls, Problem, Reader, Reason, Source, Terms,
    ToolCall, read_tagged,
};

use self::line::{Line, Message, ToolEnd};
pub(crate) use self::witness::Witness;

/// After a stop hook has objected this often, Copilot ends the run whatever it says next.
const MAX_OBJECTIONS: u64 = 8;

#[derive(Default)]
pub(crate) struct Stream {
    terms: Terms,
    /// Text that no message has repeated: responses cut at the token limit, then this one.
    unclaimed: String,
    /// Where the current response starts in `unclaimed`.
    current: usize,
    /// The current response has sent a delta, and no message yet.
    streaming: bool,
    /// How many cut responses `unclaimed` holds, and how many the answer does.
    cut: u64,
    joined: u64,
    model_called: bool,
    /// Of the last message.
    call_id: Option<String>,
    phase: Option<String>,
    answered: bool,
    /// The brief, and each objection of a stop hook.
    prompts: u64,
    calls: OpenCalls,
    witness: Witness,
    signed_out: Option<String>,
}

impl Stream {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { terms: terms.clone(), witness: Witness::new(terms), ..Self::default() }
    }

    fn read(&mut self, line: Line, events: &mut Vec<Event>) {
        match line {
            Line::Prompt => self.prompts += 1,
            Line::TurnStart => {
                self.answered = false;
                events.push(Event::Response);
            }
            Line::CallStart => {
                self.unclaimed.truncate(self.current);
                (self.model_called, self.streaming) = (true, false);
            }
            Line::CallFailure { data } => {
                self.unclaimed.truncate(self.current);
                self.streaming = false;
                let status = data.status_code.map(|status| format!("HTTP {status}"));
                let detail = status.unwrap_or_else(|| "the connection broke".into());
                events.push(Event::Retrying { detail });
            }
            Line::TextDelta { data } if data.parent_tool_call_id.is_none() => {
                self.streaming = true;
                // One byte too many is enough for the health contract to refuse the answer.
                if self.unclaimed.len() <= MAX_LINE_BYTES {
                    self.unclaimed.push_str(&data.delta_content);
                }
            }
            Line::ThoughtDelta { data } => {
                self.streaming = true;
                events.push(Event::Thought { text: data.delta_content });
            }
            Line::CallDelta => self.streaming = true,
            Line::Message { data } if data.parent_tool_call_id.is_none() => {
                self.message(data, events);
            }
            Line::TurnEnd if take(&mut self.streaming) => {
                (self.current, self.cut) = (self.unclaimed.len(), self.cut + 1);
            }
            Line::ToolStart { data } => self.calls.start(tools::call(data), events),
            // Copilot first closes the calls that a killed turn left open.
            Line::ToolEnd { .. } if self.terms.resumed.is_some() && !self.model_called => {}
            Line::ToolEnd { data } => self.end_tool(data, events),
            Line::Warning { data } if data.kind == "background_task_wait_timeout" => {
                let detail = "a background command was still running after the answer";
                events.push(Event::fault(Reason::ToolUnfinished, detail));
            }
            Line::Warning { data } => events.push(Event::Notice { detail: data.message }),
            Line::Chosen { data } => {
                events.extend(data.chosen_model.map(|name| Event::Model { name }))
            }
            Line::Error { data } => events.push(Event::Fault(errors::problem(data))),
            Line::Abort => events.push(Event::fault(Reason::Cancelled, "Copilot was told to stop")),
            Line::Widened if self.terms.launched => {
                events.push(Event::fault(
                    Reason::PermissionsWidened,
                    "Copilot changed its permissions",
                ));
            }
            Line::SubagentStart
                if self.terms.launched && !self.terms.enable.contains(&Capability::Subagents) =>
            {
                events.push(Event::fault(Reason::PermissionsWidened, "Copilot started a subagent"));
            }
            Line::End { session_id, exit_code } => {
                events.extend(self.problem(exit_code).map(Event::Fault));
                events.extend([Event::Session { id: session_id.clone() }, Event::Terminal]);
                self.witness.session = Some(session_id);
            }
            _ => {}
        }
    }

    fn message(&mut self, message: Message, events: &mut Vec<Event>) {
        events
            .extend(message.model.filter(|name| name != "auto").map(|name| Event::Model { name }));
        let mut text = take(&mut self.unclaimed);
        text.truncate(take(&mut self.current));
        text.push_str(&message.content);
        if message.chunk_index == 0 || message.phase != self.phase {
            events.push(Event::Response);
            (self.joined, self.answered) = (take(&mut self.cut), false);
        }
        (self.call_id, self.phase, self.streaming) = (message.api_call_id, message.phase, false);
        self.answered |= !text.trim().is_empty();
        events.push(Event::Text { text });
        if !message.tool_requests.is_empty() {
            // Narration, even if no tool ever starts.
            self.answered = false;
            events.push(Event::Response);
        }
    }

    fn end_tool(&mut self, end: ToolEnd, events: &mut Vec<Event>) {
        let id = end.tool_call_id.clone();
        let unknown = || ToolCall::new(&id, "a tool", longrein_core::ToolKind::Other, "");
        let call = self.calls.take(&id).unwrap_or_else(unknown);
        if self.terms.launched && end.success && !tools::is_planned(&call, &self.terms) {
            let detail = format!("Copilot ran {}, which the run does not offer", call.name);
            events.push(Event::fault(Reason::PermissionsWidened, detail));
        }
        // The line that closes a command's output has another number each time.
        let output =
            end.result.content.rsplit_once("<shellId: ").map_or(&*end.result.content, |it| it.0);
        let exit_code = end.shell_execution.as_ref().and_then(|execution| execution.exit_code);
        events.push(Event::tool_output(&id, exit_code, output));
        events.push(Event::ToolFinished { id, outcome: tools::outcome(&call, end, &self.terms) });
    }

    /// What standard output alone shows to be wrong at the end.
    fn problem(&self, exit_code: i64) -> Option<Problem> {
        let (reason, detail) = if exit_code != 0 {
            (Reason::NonzeroExit, format!("Copilot's result gives the exit code {exit_code}"))
        } else if !self.model_called {
            (Reason::ModelNotCalled, "a hook answered in place of the model".into())
        } else if self.prompts > MAX_OBJECTIONS {
            (Reason::TurnLimit, "Copilot gave up on a hook that kept objecting to the end".into())
        } else {
            return None;
        };
        Some(Problem::new(reason, detail))
    }
}

impl Reader for Stream {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        match source {
            Source::Stdout => {
                // A subagent's calls count, and nothing that it says does.
                let counts = |read: &Line| {
                    matches!(
                        read,
                        Line::ToolStart { .. }
                            | Line::ToolEnd { .. }
                            | Line::SubagentStart
                            | Line::Widened
                    ) || !line::is_a_subagents(line)
                };
                if let Some(line) = read_tagged(line, events).filter(counts) {
                    self.read(line, events);
                }
            }
            Source::Witness => self.witness.line(line),
            _ if line.contains("No authentication information") => {
                self.signed_out = Some(line.into());
            }
            _ => {}
        }
    }

    fn exit(&mut self, exit: Exit, events: &mut Vec<Event>) {
        events.push(Event::Usage(self.witness.usage));
        if exit != Exit::Code(0) {
            events.extend(self.signed_out.take().map(|line| Event::fault(Reason::SignedOut, line)));
        } else if self.witness.session.is_some() {
            let problem = self.witness.problem(self.call_id.as_deref(), self.joined);
            let adds =
                |problem: &Problem| self.answered || problem.reason != Reason::MissingEvidence;
            events.extend(problem.filter(adds).map(Event::Fault));
        }
    }
}
