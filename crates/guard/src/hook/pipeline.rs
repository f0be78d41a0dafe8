//! The steps from a payload to its answer. Before each, the answer that is safe if that step
//! never returns is left standing.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use longrein_hooks::{Dialect, Event, EventKind, Hints, Reply};
use longrein_settings::read_bounded;

use super::answer::Answer;
use super::options::Options;
use super::{Standing, Stateful, survive};
use crate::{Ruling, Site, SiteError, rules};

const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

/// What answers the event before a tool, and what answers the others.
pub(super) struct Steps<'a> {
    pub judge: &'a dyn Fn(&Options, &Event) -> Result<Ruling, SiteError>,
    pub stateful: Stateful<'a>,
}

/// Returns also when a step panics.
pub(super) fn run(options: &Options, input: impl Read, standing: &Standing, steps: Steps<'_>) {
    survive(|| answer(options, input, standing, steps));
}

fn answer(options: &Options, input: impl Read, standing: &Standing, steps: Steps<'_>) {
    let Steps { judge, stateful } = steps;
    let fail = |event, problem| standing.set(Answer::Failure { event, problem });
    let mut event = match (read(input, options.hints), options.mistake.clone()) {
        (Ok(event), None) => event,
        (Ok(event), Some(mistake)) => return fail(Some(event.kind), mistake),
        (Err(problem), mistake) => return fail(options.hints.event, mistake.unwrap_or(problem)),
    };
    event.can_ask &= !options.unattended;
    let event = Arc::new(event);
    if event.kind == EventKind::BeforeTool {
        standing.set(Answer::undecided(&event, "it failed or ran out of time"));
        standing.set(match judge(options, &event) {
            Ok(ruling) => Answer::ruled(&event, ruling),
            Err(error) => Answer::undecided(&event, &error.to_string()),
        });
    } else {
        standing.set(Answer::Reply { event: event.clone(), reply: Reply::Allow, ruling: None });
        let reply = stateful(options, &event);
        standing.set(Answer::Reply { event, reply, ruling: None });
    }
}

fn read(input: impl Read, hints: Hints) -> Result<Event, String> {
    let payload = read_bounded(input, MAX_PAYLOAD_BYTES)
        .map_err(|cause| format!("cannot read the payload on standard input: {cause}"))?;
    Event::read(&payload, hints).map_err(|error| error.to_string())
}

pub(super) fn judge(options: &Options, event: &Event) -> Result<Ruling, SiteError> {
    let (name, operations) =
        event.tool.as_ref().map_or(("", &[][..]), |tool| (&tool.name, &tool.operations));
    let own_files = options.config.iter().chain(&options.seen).cloned();
    let site = site(options, event)?;
    Ok(rules::rule_at(&site, options.config.as_deref(), own_files, name, operations))
}

/// The workspace is not taken from the call's own folder where anything better is known: the
/// model picks that folder, and would take the workspace's boundary along with it.
pub(super) fn site(options: &Options, event: &Event) -> Result<Site, SiteError> {
    let project = options.workspace.clone().or_else(|| event.workspace.clone()).or_else(|| {
        match event.dialect {
            // Codex starts its hooks in the conversation's folder, and sets no variable.
            Dialect::Codex => Some(".".into()),
            _ => std::env::var_os("CLAUDE_PROJECT_DIR")
                .filter(|it| !it.is_empty())
                .map(PathBuf::from),
        }
    });
    let mut site =
        Site::from_env(project.as_deref().or(event.cwd.as_deref()).unwrap_or(Path::new(".")))?;
    if let Some(cwd) = event.cwd.as_ref().filter(|_| project.is_some()) {
        site.cwd = site.cwd.join(cwd);
    }
    Ok(site)
}
