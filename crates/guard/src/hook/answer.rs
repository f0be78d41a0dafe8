//! An answer that is ready to give, and giving it: to the CLI, the audit log and a guarded run.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::SystemTime;

use longrein_hooks::{Event, EventKind, Operation, Reply};
use longrein_policy::Action;
use longrein_settings::Places;
use serde::{Deserialize, Serialize};

use super::options::Options;
use crate::Ruling;
use crate::audit::{self, Record, clip, conceal};
use crate::rules::{GUARD_FAILED, UNREADABLE_CALL};

/// The exit code that blocks on every CLI: a tool call, but also a prompt or a stop.
const BLOCK: u8 = 2;
/// The exit code that is shown as a warning and blocks nothing but a tool call on Copilot CLI.
const WARN: u8 = 1;

/// One line of the file named by `longrein hook --seen`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SeenCall {
    /// The version of this format.
    pub version: u32,
    /// The CLI's name for the tool; empty if the payload could not be read.
    pub tool: String,
    /// The CLI's id for the call. Copilot CLI and Gemini CLI send none.
    pub tool_use_id: Option<String>,
    /// `allow`, `ask` or `deny`: what the CLI was told.
    pub decision: String,
    /// The rule behind an ask or a deny.
    pub rule: Option<String>,
    /// The command, or the paths, masked as in the audit log.
    #[serde(default)]
    pub subject: String,
    /// The install that started the hook, such as `grok/user`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) enum Answer {
    /// A reply in the sender's dialect, with the ruling behind it if a tool is about to run.
    Reply { event: Arc<Event>, reply: Reply, ruling: Option<Ruling> },
    /// No reply is possible, so the exit code speaks. `event` is `None` when it is unknown.
    Failure { event: Option<EventKind>, problem: String },
}

impl Answer {
    pub(super) fn ruled(event: &Arc<Event>, mut ruling: Ruling) -> Self {
        let (rule, reason) = (ruling.rule.as_deref(), ruling.reason.as_deref());
        let reason = format!("longrein ({}): {}", rule.unwrap_or(""), clip(reason.unwrap_or("")));
        let reply = event.downgrade(match ruling.decision {
            Action::Allow => Reply::Allow,
            Action::Ask => Reply::Ask(reason),
            Action::Deny => Reply::Deny(reason),
        });
        if let Reply::Deny(_) = reply {
            ruling.decision = Action::Deny;
        }
        Self::Reply { event: event.clone(), reply, ruling: Some(ruling) }
    }

    /// The answer to give about a call if its check never ends.
    pub(super) fn undecided(event: &Arc<Event>, why: &str) -> Self {
        let reason = format!("The guard could not check this call: {why}.");
        Self::ruled(event, Ruling::ask(GUARD_FAILED, reason))
    }

    /// Tells the CLI, and returns the exit code.
    pub(super) fn give(&self) -> u8 {
        let (event, problem) = match self {
            Self::Failure { event, problem } => (*event, problem.clone()),
            Self::Reply { event, reply, .. } => {
                let Some(line) = event.render(reply.clone()) else { return 0 };
                match io::stdout().write_all((line + "\n").as_bytes()) {
                    Ok(()) => return 0,
                    Err(cause) => (Some(event.kind), format!("cannot write the reply: {cause}")),
                }
            }
        };
        // Codex and Gemini CLI ignore an exit 2 that comes without a message.
        let _ = writeln!(io::stderr(), "longrein hook: {problem}");
        if before_a_tool(event) { BLOCK } else { WARN }
    }

    /// Writes down a decision on a call. The CLI has its answer by now, whatever happens here.
    pub(super) fn record(&self, options: &Options) {
        let unreadable;
        let (event, ruling) = match self {
            Self::Reply { event, ruling: Some(ruling), .. } => (Some(&**event), ruling),
            Self::Failure { event, problem } if before_a_tool(*event) => {
                let ask = Ruling::ask(UNREADABLE_CALL, problem.clone());
                unreadable = Ruling { decision: Action::Deny, ..ask };
                (None, &unreadable)
            }
            _ => return,
        };
        let tool = event.and_then(|event| event.tool.as_ref());
        let name = tool.map_or("", |tool| clip(&tool.name));
        let masked = || conceal(&tool.map(|tool| subject(&tool.operations)).unwrap_or_default());
        if let Some(path) = &options.seen {
            let install = options.hints.dialect.zip(options.scope);
            let call = SeenCall {
                version: 1,
                tool: name.to_owned(),
                tool_use_id: tool.and_then(|tool| tool.use_id.as_deref()).map(|id| clip(id).into()),
                decision: ruling.decision.to_string(),
                rule: ruling.rule.clone(),
                subject: masked(),
                install: install.map(|(dialect, scope)| format!("{}/{}", dialect.id(), scope.id())),
            };
            warn(path.display(), audit::append_line(path, &call).map(drop));
        }
        if ruling.decision == Action::Allow && ruling.logged.is_empty() {
            return;
        }
        let cwd = event.and_then(|event| event.cwd.as_deref());
        let record = Record {
            version: audit::VERSION,
            time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            decision: ruling.decision.to_string(),
            rule: ruling.rule.clone(),
            reason: ruling.reason.as_deref().map(conceal),
            logged: ruling.logged.clone(),
            provider: event.map(|event| event.dialect.id().to_owned()),
            tool: name.to_owned(),
            subject: masked(),
            cwd: cwd.map(|cwd| clip(&cwd.to_string_lossy()).to_owned()),
            conversation: event.and_then(|it| it.conversation.as_deref()).map(|id| clip(id).into()),
            run_id: options.run_id.as_deref().map(|id| clip(id).into()),
        };
        if let Ok(places) = Places::from_env() {
            warn("the audit log", audit::append(&places, &record));
        }
    }
}

/// An event that nothing names may be the one before a tool, so it is treated as that.
fn before_a_tool(event: Option<EventKind>) -> bool {
    event.is_none_or(|event| event == EventKind::BeforeTool)
}

fn warn(file: impl std::fmt::Display, written: io::Result<()>) {
    if let Err(cause) = written {
        let _ = writeln!(io::stderr(), "longrein hook: cannot write to {file}: {cause}");
    }
}

pub(super) fn subject(operations: &[Operation]) -> String {
    let describe = |operation: &Operation| match operation {
        Operation::Shell { command, .. } => Some(command.clone()),
        Operation::Argv { argv, .. } => Some(argv.join(" ")),
        Operation::Read { path }
        | Operation::Write { path, .. }
        | Operation::Edit { path, .. }
        | Operation::Delete { path } => Some(path.display().to_string()),
        Operation::Patch { text } => {
            let headers = text.lines().filter(|line| line.starts_with("*** "));
            let files = headers.filter_map(|line| Some(line.split_once(": ")?.1));
            Some(files.collect::<Vec<_>>().join(", "))
        }
        _ => None,
    };
    operations.iter().filter_map(describe).collect::<Vec<_>>().join(", ")
}
