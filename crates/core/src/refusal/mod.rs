//! Whether the boundary refused a command a write. All that a CLI sees of that is the command's
//! own error message, and a test can print the same words. So the path in the message decides.

mod message;

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use self::message::{Error, Message};
use crate::health::Health;
use crate::text::abridge;
use crate::{Complaint, Event, Reason, Terms, ToolOutcome};

/// Starts the detail of a command that ran, and was refused a write.
const REFUSED_WRITE: &str = "a write was refused: ";

/// Programs whose output is a file's text, such as an old log.
const SHOWERS: [&str; 12] = [
    "cat", "head", "tail", "grep", "rg", "nl", "echo", "printf", "cd", "git diff", "git log",
    "git show",
];

const MAX_REMEMBERED: usize = 256;

impl Complaint {
    pub(crate) fn find(exit_code: i64, output: &str) -> Option<Self> {
        message::find_all(output).next()?;
        Some(Self { exit_code, output: output.trim_end().to_owned() })
    }

    /// A command was denied if an error names a path that the run could not write, and the command
    /// failed or its output ends there. Otherwise that error is a notice.
    pub(crate) fn settle(&self, terms: &Terms, command: &str) -> (ToolOutcome, Option<Event>) {
        let Self { exit_code, output } = self;
        let is_refusal = |message: &Message| {
            let paths = match message.paths() {
                paths if paths.is_empty() => paths_above(&output[..message.start]),
                paths => paths,
            };
            message.is_about_a_write(command, *exit_code)
                && paths.iter().any(|path| terms.closes(path.as_ref(), command, message.error))
        };
        let last = message::find_all(output).filter(is_refusal).last();
        let Some(last) = last.filter(|_| !only_shows_text(command)) else {
            return (ToolOutcome::Done, None);
        };
        let line = abridge(last.line.trim().to_owned(), 1000);
        if *exit_code != 0 || last.start + last.line.len() == output.len() {
            return (ToolOutcome::Denied { detail: format!("{REFUSED_WRITE}{line}") }, None);
        }
        let detail = format!("a command went on after it could not write: {line}");
        (ToolOutcome::Done, Some(Event::Notice { detail }))
    }

    fn last_message(&self) -> String {
        let line = message::find_all(&self.output).last().map(|message| message.line.trim());
        abridge(line.unwrap_or_default().to_owned(), 300)
    }
}

/// Settles the complaints of one run.
pub(crate) struct Refusals {
    terms: Terms,
    /// A witness repeats what the stream has shown. It may know the exit code, but not the command.
    settled: VecDeque<Settled>,
}

struct Settled {
    message: String,
    command: String,
    denied: bool,
}

impl Refusals {
    pub(crate) fn new(terms: &Terms) -> Self {
        Self { terms: terms.clone(), settled: VecDeque::new() }
    }

    /// Rewrites an event that holds a complaint. Returns whether the event is still to be heard.
    pub(crate) fn settle(
        &mut self,
        event: &mut Event,
        health: &Health,
        notices: &mut Vec<Event>,
    ) -> bool {
        let Event::ToolFinished { id, outcome } = event else { return true };
        let ToolOutcome::Complained(complaint) = outcome else { return true };
        let (call, message) = (health.running(id), complaint.last_message());
        let earlier = self.settled.iter().find(|known| call.is_none() && known.message == message);
        if earlier.is_some_and(|earlier| earlier.denied) {
            return false;
        }
        let command = call.map(|call| &call.subject).or(earlier.map(|earlier| &earlier.command));
        let command = command.cloned().unwrap_or_default();
        let (settled, notice) = complaint.settle(&self.terms, &command);
        notices.extend(notice.filter(|_| earlier.is_none()));
        let denied = settled != ToolOutcome::Done;
        self.settled.truncate(MAX_REMEMBERED);
        self.settled.push_front(Settled { message, command, denied });
        match settled {
            _ if call.is_some() => *outcome = settled,
            ToolOutcome::Denied { detail } => {
                *event = Event::fault(Reason::ToolDenied, format!("a command: {detail}"));
            }
            _ => return false,
        }
        true
    }
}

impl Terms {
    fn closes(&self, path: &Path, command: &str, error: Error) -> bool {
        let (Some(openings), Some(workspace)) = (&self.openings, &self.workspace) else {
            // An older release's record has only what the request asked for.
            let asked = self.launched && (!self.writes || leaves_the_workspace(path));
            return asked || (!self.launched && error == Error::ReadOnly);
        };
        let path = plain(&last_folder(workspace, command).join(path));
        // Where nothing is known, only a mount says "read-only", while any file's mode can deny.
        openings.is_open(&path).map_or(error == Error::ReadOnly, |open| !open)
    }
}

fn only_shows_text(command: &str) -> bool {
    let command = command.replace("2>&1", "").replace("2>/dev/null", "");
    let shows = |part: &str| {
        let mut programs = SHOWERS.iter().chain(&["sed -n"]);
        programs.any(|name| {
            part.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        })
    };
    let mut parts =
        command.split(['|', '&', ';', '\n']).map(str::trim).filter(|part| !part.is_empty());
    !command.is_empty()
        && !command.contains(['>', '`', '('])
        && !command.contains("--output")
        && parts.all(shows)
}

fn leaves_the_workspace(path: &Path) -> bool {
    path.has_root() || path.starts_with("..") || path.starts_with(".git")
}

/// The paths that stand above a chain of causes, as Cargo prints one.
fn paths_above(before: &str) -> Vec<&str> {
    let mut above = before.lines().rev().filter(|line| !line.trim().is_empty());
    if above.next().is_none_or(|line| line.trim() != "Caused by:") {
        return Vec::new();
    }
    above.next().map(message::quoted).unwrap_or_default()
}

/// Where a relative path starts, after each `cd` that the command spells out.
fn last_folder(workspace: &Path, command: &str) -> PathBuf {
    let mut folder = workspace.to_owned();
    for part in command.split(['&', ';', '(', '\n']) {
        if let Some(named) = part.trim().strip_prefix("cd ") {
            folder.push(named.trim().trim_matches(['\'', '"']));
        }
    }
    folder
}

fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

impl ToolOutcome {
    /// Whether the tool ran. A command that was [refused a write](Self::of_output) did.
    pub fn ran(&self) -> bool {
        match self {
            Self::Denied { detail } => detail.starts_with(REFUSED_WRITE),
            other => matches!(other, Self::Done | Self::Complained(_)),
        }
    }

    /// The outcome of a shell command that ran, given only what the command itself printed. Its
    /// exit code is no failure. If it may have been refused a write, the judge settles that.
    pub fn of_output(exit_code: i64, output: &str) -> Self {
        Complaint::find(exit_code, output).map_or(Self::Done, Self::Complained)
    }

    /// As [`of_output`](Self::of_output), settled as if the command could write nowhere.
    pub fn of_command(exit_code: i64, output: &str) -> Self {
        let terms = Terms { launched: true, ..Terms::default() };
        let complaint = Complaint::find(exit_code, output);
        complaint.map_or(Self::Done, |complaint| complaint.settle(&terms, "").0)
    }
}
