//! Memory and tracked work at every event but the one before a tool.
//!
//! An allow already stands when this runs, so whatever fails here is reported and blocks nothing.

use std::error::Error;
use std::io::{self, Write};

use longrein_hooks::{Event, EventKind, Operation, Reply, Tool};
use longrein_memory::{Conversation, Settings, Stop, ToolResult};
use longrein_settings::ConfigFile;

use super::answer::subject;
use super::options::Options;
use super::participant::{Moment, Participant};
use super::{pipeline, survive};

/// Opens the reason for a blocked stop. Some CLIs feed that back as a prompt, which is no new turn.
const HELD: &str = "longrein holds this stop once.";

/// What the tools that people run print when they fail.
const SIGNS_OF_FAILURE: [&str; 10] = [
    "error:",
    "error[",
    "fatal:",
    "failed",
    "not found",
    "no such file",
    "permission denied",
    "connection refused",
    "traceback (",
    "panicked at",
];

/// These print other people's errors all day, and put their own name before their own.
const VIEWERS: [&str; 7] = ["cat", "grep", "head", "nl", "rg", "sed", "tail"];

/// The reply to `event`, once the conversation has been told of it.
pub(super) fn reply(
    options: &Options,
    event: &Event,
    participant: Option<&dyn Participant>,
) -> Reply {
    reported(follow(options, event, participant)).flatten().unwrap_or_default()
}

fn follow(
    options: &Options,
    event: &Event,
    participant: Option<&dyn Participant>,
) -> Result<Option<Reply>, Box<dyn Error>> {
    let idle = matches!(event.kind, EventKind::Start | EventKind::Other) || event.shutdown;
    let Some(session) = event.conversation.as_deref().filter(|_| !idle) else { return Ok(None) };
    let site = pipeline::site(options, event)?;
    let user_file = match &options.config {
        Some(path) => Some(ConfigFile::read(path)?),
        None => ConfigFile::of_user(&site.places)?,
    };
    let repository_file = ConfigFile::of_repository(&site.workspace)?;
    let (user_file, repository_file) = (user_file.as_ref(), repository_file.as_ref());
    let mut settings = Settings::resolve(user_file, repository_file)?;
    // A subagent has a context of its own, and its parent answers for the work.
    settings.track_work &= event.subagent.is_none();
    let participant = participant.filter(|_| event.subagent.is_none());
    let own_id = event.subagent.as_ref().map(|subagent| format!("subagent {subagent}"));
    let id = own_id.as_deref().unwrap_or(session);
    let at = Moment { event, site: &site, user_file, repository_file, id, settings };

    match (event.kind, &event.tool) {
        (EventKind::Prompt, _) => prompted(&at, participant),
        (EventKind::Stop, _) => return Ok(stopping(&at, participant)),
        (_, Some(tool)) => _ = in_conversation(&at, |talk| tool_finished(talk, tool)),
        (EventKind::Compaction, _) => _ = in_conversation(&at, Conversation::compacted),
        (EventKind::End, _) => _ = in_conversation(&at, Conversation::ended),
        (EventKind::SubagentStop, _) if own_id.is_some() => {
            in_conversation(&at, Conversation::ended);
        }
        _ => {}
    }
    let context = event.passes_context().then(|| in_conversation(&at, Conversation::take_context));
    Ok(context.flatten().flatten().map(Reply::Context))
}

fn prompted(at: &Moment<'_>, participant: Option<&dyn Participant>) {
    let prompt = at.event.prompt.as_deref().unwrap_or_default();
    if !prompt.contains(HELD) {
        in_conversation(at, |talk| talk.prompted(prompt));
        if let Some(participant) = participant {
            survive(|| _ = reported(participant.prompted(at, prompt)));
        }
    }
}

/// Everyone's reasons go into one block, because there is no second.
fn stopping(at: &Moment<'_>, participant: Option<&dyn Participant>) -> Option<Reply> {
    if at.event.stop_hook_active {
        return None;
    }
    let mut reasons = Vec::new();
    reasons.extend(in_conversation(at, |talk| talk.stopping(Stop::TurnEnded)).flatten());
    if let Some(participant) = participant {
        survive(|| reasons.extend(reported(participant.stopping(at)).flatten()));
    }
    (!reasons.is_empty()).then(|| Reply::BlockStop(format!("{HELD} {}", reasons.join("\n"))))
}

fn tool_finished(talk: &Conversation, tool: &Tool) -> Result<(), longrein_memory::Error> {
    let (output, failed) = tool.result.as_ref().map_or(("", None), |it| (&it.text, it.failed));
    let command = |it: &Operation| matches!(it, Operation::Shell { .. } | Operation::Argv { .. });
    let input = if tool.operations.is_empty() { &tool.name } else { &subject(&tool.operations) };
    let guess = || tool.operations.iter().any(command) && seems_to_have_failed(input, output);
    talk.tool_finished(ToolResult::new(input, output, failed.unwrap_or_else(guess)))
}

/// The best that can be told of a command whose CLI does not pass its exit code on.
fn seems_to_have_failed(command: &str, output: &str) -> bool {
    if let Some(viewer) = command.split_whitespace().next().filter(|it| VIEWERS.contains(it)) {
        return output.starts_with(&format!("{viewer}: "));
    }
    let end = output[output.ceil_char_boundary(output.len().saturating_sub(600))..].to_lowercase();
    let end = end.replace(" 0 failed", "");
    SIGNS_OF_FAILURE.iter().any(|sign| end.contains(sign))
}

fn in_conversation<T>(
    at: &Moment<'_>,
    step: impl FnOnce(&Conversation) -> Result<T, longrein_memory::Error>,
) -> Option<T> {
    reported(step(&at.conversation()?))
}

fn reported<T>(outcome: Result<T, impl std::fmt::Display>) -> Option<T> {
    outcome.map_err(|problem| writeln!(io::stderr(), "longrein hook: {problem}")).ok()
}
