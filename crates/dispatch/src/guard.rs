//! Guards one run with nothing installed, and proves afterwards that the guard saw every tool.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use longrein_core::{
    Access, Event, GuardDecision, HostFacts, Mount, Problem, Profile, Reason, Request, Staged,
    ToolCall, ToolKind, ToolOutcome,
};
use longrein_runner::Staging;
use serde::Deserialize;

use crate::Dispatcher;

/// What tells the hook whose home, rules and state these are, whatever the worker's `HOME` is.
const PLACES: [&str; 6] = [
    "HOME",
    "LONGREIN_HOME",
    "LONGREIN_APPROVALS",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
];
const MAX_LOG_BYTES: u64 = 64 << 20;

pub(crate) struct Guard {
    pub(crate) command: String,
    pub(crate) needs: Vec<Mount>,
    /// Holds the log of what the hook saw. It is under `/tmp`, the one place that a hook can
    /// write from inside every CLI's read-only sandbox.
    folder: PathBuf,
    running: BTreeMap<String, ToolCall>,
    ended: Vec<(ToolCall, Needs)>,
}

/// What the log must hold for a call, going by how the call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needs {
    /// It ran, so an allow.
    Consent,
    /// It may have run, so a decision of either kind.
    Sight,
    /// It did nothing, and may have been turned away before any hook was asked.
    Nothing,
}

/// A line of the hook's log.
#[derive(Deserialize)]
struct Seen {
    #[serde(flatten)]
    said: GuardDecision,
    #[serde(default)]
    subject: String,
}

impl Guard {
    pub(crate) fn plan(
        dispatcher: &Dispatcher,
        profile: &Profile,
        request: &Request,
        host: &HostFacts,
    ) -> Result<Option<Self>, Problem> {
        let (Some(program), Some(dialect)) = (&request.guard, profile.hook_dialect) else {
            return Ok(None);
        };
        let user = rustix::process::geteuid().as_raw();
        let folder =
            PathBuf::from(format!("/tmp/longrein-{user}/{}-{:08x}", host.id, fastrand::u32(..)));
        let text = |path: &Path| path.display().to_string();

        let mut words = vec!["/usr/bin/env".to_owned()];
        for name in PLACES {
            let value = dispatcher.env.get(OsStr::new(name)).filter(|value| !value.is_empty());
            let value = value.and_then(|value| std::path::absolute(value).ok());
            words.extend(value.map(|value| format!("{name}={}", value.display())));
        }
        words.push(text(program));
        words.extend(["hook", "--unattended", "--event", "before-tool"].map(String::from));
        words.extend(["--dialect".into(), dialect.into()]);
        words.extend(["--workspace".into(), text(&request.workspace)]);
        words.extend(["--seen".into(), text(&folder.join("seen"))]);
        let mut config = dispatcher.places.config().join(longrein_settings::FILE_NAME);
        if let Some(named) = &dispatcher.guard_config {
            config = std::path::absolute(named).unwrap_or_default();
            words.extend(["--config".into(), text(&config)]);
        }
        let command = shlex::try_join(words.iter().map(String::as_str)).map_err(|cause| {
            Problem::bad_request(format!("cannot quote the guard's command: {cause}"))
        })?;
        // Grok expands `$NAME` even inside the single quotes that hold it, and most CLIs run a call
        // whose hook is killed. An installed hook's line has the same two cures.
        let command = command.replace('$', "$''") + " || exit 2";
        let needs = vec![
            Mount::new(program, Access::ReadOnly),
            Mount::new(config, Access::ReadOnly),
            // The rules that remembered claims carry.
            Mount::new(dispatcher.places.state().join("memory/rules.json"), Access::ReadOnly),
            Mount::new(&folder, Access::Writable),
        ];
        Ok(Some(Self { command, needs, folder, running: BTreeMap::new(), ended: Vec::new() }))
    }

    /// Creates the log; dropping the result removes it.
    pub(crate) fn stage(&self, workspace: &Path) -> Result<Staging, Problem> {
        let shared = self.folder.with_file_name("");
        let _exists_or_is_checked_next = DirBuilder::new().mode(0o700).create(&shared);
        let user = rustix::process::geteuid().as_raw();
        let found = shared.components().as_path().symlink_metadata();
        if !found.is_ok_and(|at| at.is_dir() && at.uid() == user && at.mode() & 0o022 == 0) {
            let detail =
                format!("{} is not a folder of this user's alone; remove it", shared.display());
            return Err(Problem::new(Reason::StagingFailed, detail));
        }
        let log = Staged::File { path: self.folder.join("seen"), contents: String::new() };
        Staging::create(&[log], workspace, &self.folder)
    }

    pub(crate) fn watch(&mut self, event: &Event) {
        match event {
            Event::ToolStarted(call) => drop(self.running.insert(call.id.clone(), call.clone())),
            Event::ToolFinished { id, outcome } => {
                if let Some(call) = self.running.remove(id) {
                    let needs = Needs::of(&call, outcome);
                    self.ended.push((call, needs));
                }
            }
            _ => {}
        }
    }

    /// The guard's decisions, and the problem if a tool ran without its consent.
    pub(crate) fn review(&self) -> (Vec<GuardDecision>, Option<Problem>) {
        let path = self.folder.join("seen");
        let plain =
            path.symlink_metadata().is_ok_and(|at| at.is_file() && at.len() < MAX_LOG_BYTES);
        let log = plain.then(|| fs::read_to_string(path).ok()).flatten().unwrap_or_default();
        let seen: Vec<Seen> =
            log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let problem = unguarded(&self.ended, &seen).map(|ToolCall { name, subject, .. }| {
            let detail = format!(
                "{name} `{subject}` ran without the guard's consent: the CLI did not run the hook, \
                 or ignored it"
            );
            Problem::new(Reason::GuardBypassed, detail)
        });
        (seen.into_iter().map(|line| line.said).collect(), problem)
    }
}

impl Needs {
    fn of(call: &ToolCall, outcome: &ToolOutcome) -> Self {
        // A command can do its work and then time out, or be refused one write among many.
        let has_effects = matches!(call.kind, ToolKind::Shell | ToolKind::Mcp);
        match outcome {
            _ if outcome.ran() => Self::Consent,
            ToolOutcome::Failed { .. } if has_effects && !call.subject.is_empty() => Self::Sight,
            _ => Self::Nothing,
        }
    }

    fn met_by(self, line: &Seen) -> bool {
        self != Self::Consent || line.said.decision == "allow"
    }
}

/// The first call for which the log lacks what it needs.
fn unguarded<'a>(ended: &'a [(ToolCall, Needs)], seen: &[Seen]) -> Option<&'a ToolCall> {
    let by_id: BTreeMap<_, _> =
        seen.iter().filter_map(|line| Some((line.said.tool_use_id.as_ref()?, line))).collect();
    if ended.iter().any(|(call, _)| by_id.contains_key(&call.id)) {
        let lacking = |(call, needs): &&(ToolCall, Needs)| match by_id.get(&call.id) {
            Some(line) => !needs.met_by(line),
            None => *needs != Needs::Nothing,
        };
        return ended.iter().find(lacking).map(|(call, _)| call);
    }

    // The hooks got no ids, or not the stream's. Every call takes the line with its subject, even
    // one that did nothing: its spare allow would otherwise cover for a call that was never seen.
    let mut by_subject = BTreeMap::<&str, Vec<&Seen>>::new();
    seen.iter().for_each(|line| by_subject.entry(&line.subject).or_default().push(line));
    by_subject.values_mut().for_each(|lines| lines.sort_by_key(|at| at.said.decision == "allow"));
    let mut calls: Vec<_> = ended.iter().collect();
    calls.sort_by_key(|(_, needs)| *needs);
    let mut unpaired = Vec::new();
    for (call, needs) in calls {
        let lines = by_subject.get_mut(call.subject.as_str()).filter(|_| !call.subject.is_empty());
        match lines.and_then(Vec::pop) {
            Some(line) if !needs.met_by(line) => return Some(call),
            None if *needs != Needs::Nothing => unpaired.push((call, *needs)),
            _ => {}
        }
    }
    // A subject that was masked, cut or respelt leaves only counting.
    let mut spare: Vec<_> = by_subject.into_values().flatten().collect();
    spare.sort_by_key(|line| line.said.decision == "allow");
    let uncovered = |(_, needs): &(_, Needs)| spare.pop().is_none_or(|line| !needs.met_by(line));
    unpaired.into_iter().find(uncovered).map(|(call, _)| call)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `calls` are `SUBJECT:OUTCOME`, with the subject for an id, and `log` holds
    /// `SUBJECT:DECISION`. Returns the call at fault when the hooks get ids, and when they do not.
    fn check(calls: &str, log: &str) -> [Option<String>; 2] {
        let pairs = |text: &str| -> Vec<(String, String)> {
            let pairs = text.split(' ').filter_map(|pair| pair.split_once(':'));
            pairs.map(|(subject, word)| (subject.into(), word.into())).collect()
        };
        let end = |(subject, outcome): (String, String)| {
            let call = ToolCall::new(&subject, "sh", ToolKind::Shell, &subject);
            let outcome = match outcome.as_str() {
                "done" => ToolOutcome::Done,
                "failed" => ToolOutcome::Failed { detail: "timed out".into() },
                "sandboxed" => ToolOutcome::of_command(1, "Read-only file system"),
                _ => ToolOutcome::Denied { detail: "by a rule".into() },
            };
            let needs = Needs::of(&call, &outcome);
            (call, needs)
        };
        let ended: Vec<_> = pairs(calls).into_iter().map(end).collect();
        [true, false].map(|ids| {
            let line = |(subject, decision): (String, String)| {
                let id = ids.then_some(&subject);
                let line = serde_json::json!({"tool_use_id": id, "subject": subject, "decision": decision});
                serde_json::from_value(line).unwrap()
            };
            let seen: Vec<Seen> = pairs(log).into_iter().map(line).collect();
            unguarded(&ended, &seen).map(|call| call.id.clone())
        })
    }

    #[test]
    fn a_call_that_may_have_run_needs_its_own_line() {
        for (calls, log, at_fault) in [
            ("a:done b:denied c:denied", "a:allow b:deny", None),
            ("a:failed b:failed", "a:allow b:deny", None),
            ("a:done", "masked:allow", None),
            ("a:done", "", Some("a")),
            ("a:done", "a:deny", Some("a")),
            ("a:done", "masked:deny", Some("a")),
            ("a:failed", "", Some("a")),
            ("a:sandboxed", "a:deny", Some("a")),
            ("a:denied b:done", "a:allow", Some("b")),
            ("a:failed b:done", "a:allow b:deny", Some("b")),
        ] {
            let expected = at_fault.map(String::from);
            assert_eq!(check(calls, log), [expected.clone(), expected], "{calls} / {log}");
        }
        assert_eq!(check("a:done a:done", "a:allow")[1].as_deref(), Some("a"));
    }
}
