//! Tool calls that ended badly and that standard output does not mention.

use longrein_core::{Event, Reason, ToolCall, ToolKind, ToolOutcome};

const REJECTION: &str = "ERROR codex_core::tools::router: error=";

/// Signs that something stopped a call, as against its having gone wrong.
const DENIALS: [&str; 6] = [
    "PreToolUse hook",
    "patch rejected",
    "approval policy",
    "rejected by",
    "disabled by config",
    "Read-only file system",
];

const MAX_REMEMBERED: usize = 200;

#[derive(Default)]
pub(super) struct Hidden {
    calls: u64,
    /// The start of each failure's text. Up to four sources tell of the same one.
    reported: Vec<String>,
}

impl Hidden {
    pub(super) fn any(&self) -> bool {
        self.calls > 0
    }

    /// Reads a line of standard error.
    pub(super) fn log_line(&mut self, line: &str, events: &mut Vec<Event>) {
        let Some((_, error)) = line.split_once(REJECTION) else { return };
        if is_late_poll(error) {
            return;
        }
        self.note(error);
        self.announce(None, outcome_of(error), events);
    }

    /// Reports a call that the session file shows to have been rejected, unless it is known.
    pub(super) fn rejected(&mut self, error: &str, events: &mut Vec<Event>) {
        if !is_late_poll(error) && self.note(error) {
            self.announce(None, outcome_of(error), events);
        }
    }

    /// Reports a command that only a witness shows, if it may have been denied.
    pub(super) fn ran(&mut self, code: i64, output: &str, events: &mut Vec<Event>) {
        let outcome = self.weigh_command(code, output, events);
        if outcome != ToolOutcome::Done {
            events.push(Event::ToolFinished { id: String::new(), outcome });
        }
    }

    /// The outcome of a command. A sandbox that cannot start looks like a command that failed.
    pub(super) fn weigh_command(
        &self,
        code: i64,
        output: &str,
        events: &mut Vec<Event>,
    ) -> ToolOutcome {
        if code != 0 && output.starts_with("bwrap: ") {
            let detail = format!("Codex's sandbox did not start: {}", output.trim());
            events.push(Event::fault(Reason::SandboxUnavailable, &detail));
        }
        ToolOutcome::of_output(code, output)
    }

    fn note(&mut self, text: &str) -> bool {
        let line = text.lines().next().unwrap_or_default().trim();
        let start = &line[..line.floor_char_boundary(300)];
        let is_new = !self.reported.iter().any(|known| known == start);
        if is_new && self.reported.len() < MAX_REMEMBERED {
            self.reported.push(start.into());
        }
        is_new
    }

    fn announce(&mut self, command: Option<&str>, outcome: ToolOutcome, events: &mut Vec<Event>) {
        self.calls += 1;
        let id = format!("hidden_{}", self.calls);
        let call = match command {
            Some(command) => ToolCall::new(&id, "exec_command", ToolKind::Shell, command),
            None => ToolCall::new(&id, "a tool", ToolKind::Other, ""),
        };
        events.extend([Event::ToolStarted(call), Event::ToolFinished { id, outcome }]);
    }
}

/// The model asked after a command that had ended, or that takes no input. Healthy runs do.
fn is_late_poll(error: &str) -> bool {
    error.contains("write_stdin failed: Unknown process id")
        || error.contains("write_stdin failed: stdin is closed")
}

fn outcome_of(error: &str) -> ToolOutcome {
    let detail = error.to_owned();
    if error.contains("blocked by read-only sandbox") {
        ToolOutcome::Denied { detail: detail + "; pass --sandbox workspace-write" }
    } else if DENIALS.iter().any(|sign| error.contains(sign)) {
        ToolOutcome::Denied { detail }
    } else {
        ToolOutcome::Failed { detail }
    }
}
