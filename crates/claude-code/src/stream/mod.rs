//! Reads the `stream-json` format. The answer is built from the `assistant` lines, because
//! `result` holds only the end of one that the model had to resume.

mod ending;
mod line;
mod tasks;
mod tools;

use std::time::UNIX_EPOCH;

use longrein_core::{
    Event, Exit, MAX_LINE_BYTES, OpenCalls, Problem, Reader, Reason, Source, Terms, ToolOutcome,
    read_tagged,
};

use self::ending::{Ending, Heard, api_error, gives_terminal_reason};
use self::line::{Closing, Line, System, Turn};
use self::tasks::Tasks;
use crate::conversation::Tally;
use crate::launch::ANSWER_TOOL;

/// `system` lines that say nothing about the verdict, by how their subtype starts.
const BOOKKEEPING: [&str; 12] = [
    "model_refusal_no_fallback",
    "status",
    "permission_denied",
    "notification",
    "thinking_tokens",
    "task_",
    "hook_",
    "background_tasks_",
    "compact_boundary",
    "session_state_",
    "vcs_state_",
    "code_change_",
];

/// How Claude Code's own prompts start that ask for a new answer, not for the rest of one.
const AFRESH: [&str; 2] = ["Stop hook ", "[structured-output-enforce]"];

#[derive(Default)]
pub(crate) struct Stream {
    terms: Terms,
    /// The id of the last message from a model.
    message: Option<String>,
    /// That message's text.
    text: String,
    /// The next message continues the answer.
    resuming: bool,
    /// The answer began in an earlier message.
    resumed: bool,
    /// A prompt of unknown meaning followed some text, so what comes next may be only a part.
    doubtful: bool,
    calls: OpenCalls,
    tasks: Tasks,
    ended: bool,
    any_denied: bool,
    /// This release's `result` line does not say how the run ended.
    old_release: bool,
    /// Why the last message stopped, where a release says so there.
    stop_reason: Option<String>,
    tally: Tally,
    /// When a subscription's limit lifts, in Unix seconds.
    resets_at: Option<u64>,
}

impl Stream {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { terms: terms.clone(), ..Self::default() }
    }

    fn system(&mut self, system: System, events: &mut Vec<Event>) {
        if self.terms.launched {
            events.extend(tools::widening(&system, &self.terms).map(Event::Fault));
        }
        self.tasks.follow(&system);
        match system.subtype.as_str() {
            "init" => {
                self.old_release = system
                    .claude_code_version
                    .is_some_and(|version| !gives_terminal_reason(&version));
                let resumed = self.terms.resumed.as_ref().zip(system.cwd);
                events.extend(resumed.and_then(|(resumed, cwd)| resumed.check_folder(&cwd)));
                events.extend(system.session_id.map(|id| Event::Session { id }));
                for server in system.mcp_servers.iter().filter(|at| at.status == "failed") {
                    let detail = format!("the MCP server {} did not start", server.name);
                    events.push(Event::Notice { detail });
                }
            }
            "api_retry" => {
                let status = system.error_status.map(|status| format!("HTTP {status}"));
                let detail = status.unwrap_or_else(|| "the connection broke".into());
                events.push(Event::Retrying { detail });
            }
            "model_refusal_fallback" => {
                let detail = "the request was flagged, so another model answered it".into();
                events.push(Event::Notice { detail });
            }
            "informational" => events.extend(system.content.map(|detail| Event::Notice { detail })),
            known if BOOKKEEPING.iter().any(|start| known.starts_with(start)) => {}
            other => events.push(Event::Drift { kind: format!("system/{other}") }),
        }
    }

    fn assistant(&mut self, turn: Turn, events: &mut Vec<Event>) {
        let own = turn.parent_tool_use_id.is_none();
        if turn.error.is_some() || turn.message.model.as_deref() == Some("<synthetic>") {
            return events.extend(self.error(&turn).filter(|_| own).map(Event::Fault));
        }
        let message = turn.message;
        if let Some(tokens) = message.usage {
            let id = message.id.as_deref().unwrap_or_default();
            events.extend(self.tally.count(id, tokens.usage()).map(Event::Usage));
        }
        if own && (message.id.is_none() || message.id != self.message) {
            self.message = Some(message.id.unwrap_or_default());
            events.extend(message.model.map(|name| Event::Model { name }));
            self.text.clear();
            self.stop_reason = None;
            self.resumed = std::mem::take(&mut self.resuming);
            events.extend((!self.resumed).then_some(Event::Response));
        }
        if own && message.stop_reason.is_some() {
            self.stop_reason = message.stop_reason;
        }
        for block in message.content {
            match block.kind {
                "text" if own => {
                    if self.text.len() + block.text.len() <= MAX_LINE_BYTES {
                        self.text.push_str(&block.text);
                    }
                    events.push(Event::Text { text: block.text });
                }
                "thinking" if own => events.push(Event::Thought { text: block.text }),
                // A value that misses the schema is asked for again, which is a retry.
                "tool_use" if block.name == ANSWER_TOOL => {}
                "tool_use" => {
                    self.forget_answer();
                    self.calls.start(tools::call(&block), events);
                }
                _ => {}
            }
        }
    }

    fn forget_answer(&mut self) {
        self.text.clear();
        (self.resuming, self.resumed, self.doubtful) = (false, false, false);
    }

    /// The API error that a line of Claude Code's own describes.
    fn error(&self, turn: &Turn) -> Option<Problem> {
        let text: String = turn.message.content.iter().map(|block| block.text.as_str()).collect();
        let (kind, stop) = (turn.error.as_deref()?, turn.message.stop_reason.as_deref());
        let mut problem = api_error(kind, turn.api_error_status, stop, &text);
        let now = turn.timestamp.and_then(|time| humantime::parse_rfc3339(time).ok());
        let now = now.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        if let (Reason::RateLimited, Some(then), Some(now)) = (problem.reason, self.resets_at, now)
        {
            problem.retry_after_seconds = then.checked_sub(now.as_secs());
        }
        Some(problem)
    }

    fn user(&mut self, turn: Turn, events: &mut Vec<Event>) {
        for block in &turn.message.content {
            if block.kind == "text" && turn.parent_tool_use_id.is_none() {
                self.prompt(&turn, &block.text, events);
            } else if let Some(call) = self.calls.take(&block.id) {
                let output = block.output();
                let exit_code = tools::exit_code(&call, &output, block.is_error == Some(true));
                events.push(Event::tool_output(&call.id, exit_code, &output));
                let mut outcome = ToolOutcome::Done;
                if block.is_error == Some(true) {
                    let mut decisions = turn.tool_result_meta.iter();
                    let decision = decisions.find(|at| at.id.as_ref() == Some(&call.id));
                    let kind = decision.and_then(|at| at.non_execution_kind.as_deref());
                    // Some releases mark a headless denial so too, in other words.
                    if kind == Some("user-rejected") && output.starts_with("The user doesn't want")
                    {
                        events.push(Event::fault(Reason::Cancelled, "Claude Code was interrupted"));
                    }
                    outcome = tools::outcome(&call, &output, decision, &self.terms);
                } else if call.kind == longrein_core::ToolKind::Shell {
                    let printed = output.split("\nShell cwd was reset to ").next();
                    outcome = ToolOutcome::of_output(0, printed.unwrap_or_default());
                }
                self.any_denied |=
                    matches!(outcome, ToolOutcome::Denied { .. } | ToolOutcome::Unapproved);
                events.push(Event::ToolFinished { id: call.id, outcome });
            }
        }
    }

    /// Weighs what the model is told between two responses.
    fn prompt(&mut self, turn: &Turn, text: &str, events: &mut Vec<Event>) {
        let begun = !self.text.is_empty() || self.resumed;
        if turn.refusal_retry {
            let detail =
                "a safety filter stopped a response, and the model was told to leave it out";
            events.push(Event::fault(Reason::ModelRefused, detail));
        } else if turn.synthetic && text.contains("Resume directly") {
            self.resuming = begun;
            events.push(Event::Retrying { detail: "the response was cut, and is resumed".into() });
        } else if turn.synthetic && text.contains("had no visible output") {
            self.resuming |= self.resumed;
            events.push(Event::Retrying { detail: "the response was empty".into() });
        } else if turn.synthetic && !AFRESH.iter().any(|start| text.starts_with(start)) {
            self.doubtful |= begun;
        } else {
            self.forget_answer();
            events.push(Event::Response);
        }
    }

    /// Whether `result` is the last message's text, or one of its blocks.
    fn agrees_with(&self, result: &str) -> bool {
        // Blocks of text may be joined with a line break.
        let letters = |text: &str| text.split_whitespace().collect::<String>();
        self.text == result || letters(&self.text).contains(&letters(result))
    }

    fn end(&mut self, ending: Ending, events: &mut Vec<Event>) {
        events.push(Event::Usage(match &self.terms.resumed {
            Some(earlier) => self.tally.share_of(ending.usage(), earlier),
            None => ending.usage(),
        }));
        if ending.spent_its_budget() && self.terms.limits.max_cost.is_some() {
            let detail = "the run went past its cap on cost; raise --max-cost";
            events.push(Event::fault(Reason::BudgetSpent, detail));
        }
        if let Some(denial) = ending.permission_denials.first().filter(|_| !self.any_denied) {
            events
                .push(Event::fault(Reason::ToolDenied, format!("{} was denied", denial.tool_name)));
        }
        let agrees = self.agrees_with(ending.result.as_deref().unwrap_or_default());
        let heard = Heard {
            any: self.message.is_some(),
            repeated: agrees,
            stop_reason: self.stop_reason.as_deref(),
            old_release: self.old_release,
        };
        events.extend(ending.problem(&heard).map(Event::Fault));
        events.extend(ending.doubt(&heard));
        self.ended = true;
        events.extend(ending.session_id.map(|id| Event::Session { id }));
        let result = ending.result.unwrap_or_default();
        match ending.structured_output {
            Some(value) => events.push(Event::Structured { json: value.get().into() }),
            None if self.terms.structured => events.push(Event::fault(
                Reason::SchemaMismatch,
                "the model answered without giving a value for the schema",
            )),
            None if self.doubtful || (self.resumed && !agrees) => events.push(Event::fault(
                Reason::IncompleteAnswer,
                "Claude Code prompted the model after it began to answer, and the pieces cannot \
                 be joined",
            )),
            None if !agrees => events.extend([Event::Response, Event::Text { text: result }]),
            None => {}
        }
        events.push(Event::Terminal);
    }
}

impl Reader for Stream {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        if source != Source::Stdout {
            // Without `failIfUnavailable`, this is all that shows of a sandbox that is off.
            if line.contains("Sandbox disabled") {
                events.push(Event::fault(Reason::PermissionsWidened, line.trim()));
            }
            return;
        }
        match read_tagged(line, events) {
            Some(Line::System(system)) => self.system(system, events),
            Some(Line::Assistant(turn)) => self.assistant(turn, events),
            Some(Line::User(turn)) => self.user(turn, events),
            Some(Line::Result(ending)) => self.end(*ending, events),
            Some(Line::RateLimitEvent { rate_limit_info: limit }) => {
                self.resets_at =
                    limit.resets_at.filter(|_| limit.status == "rejected").map(|at| at as u64);
            }
            Some(Line::ConversationReset) => {
                self.forget_answer();
                events.push(Event::Response);
            }
            Some(Line::StreamEvent) if line.contains(r#""message_delta""#) => {
                if let Ok(Closing { event, api_message_id }) = serde_json::from_str(line)
                    && let Some(id) = api_message_id.as_ref().or(self.message.as_ref())
                {
                    events.extend(self.tally.count(id, event.usage.usage()).map(Event::Usage));
                }
            }
            Some(Line::StreamEvent) | None => {}
        }
    }

    fn exit(&mut self, _: Exit, events: &mut Vec<Event>) {
        if self.ended {
            self.tasks.report(&self.terms, events);
        }
    }
}
