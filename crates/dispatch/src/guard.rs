//! Guards one run with nothing installed, and proves afterwards that the guard saw every tool.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use longrein_core::{
    Access, Event, GuardDecision, HostFacts, Mount, Problem, Profile, Reason, Request, Staged,
    ToolOutcome,
};
use longrein_runner::Staging;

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
    /// Names of the tools that are running, by id.
    running: BTreeMap<String, String>,
    /// Id and name of each tool that ran.
    ran: Vec<(String, String)>,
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
        let needs = vec![
            Mount::new(program, Access::ReadOnly),
            Mount::new(config, Access::ReadOnly),
            Mount::new(&folder, Access::Writable),
        ];
        Ok(Some(Self { command, needs, folder, running: BTreeMap::new(), ran: Vec::new() }))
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
            Event::ToolStarted(call) => {
                drop(self.running.insert(call.id.clone(), call.name.clone()))
            }
            // A call that failed may have been rejected before any hook was asked.
            Event::ToolFinished { id, outcome } => {
                let name = self.running.remove(id).filter(|_| *outcome == ToolOutcome::Done);
                self.ran.extend(name.map(|name| (id.clone(), name)));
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
        let decisions: Vec<GuardDecision> =
            log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let problem = unguarded(&self.ran, &decisions).map(|name| {
            let detail = format!(
                "{name} ran without the guard's consent: the CLI did not run the hook, or ignored it"
            );
            Problem::new(Reason::GuardBypassed, detail)
        });
        (decisions, problem)
    }
}

/// Pairs each tool that ran with an allow: by id where the CLI gives its hooks the ids of its
/// stream, and otherwise by number.
fn unguarded<'a>(ran: &'a [(String, String)], decisions: &[GuardDecision]) -> Option<&'a str> {
    let by_id: BTreeMap<_, _> =
        decisions.iter().filter_map(|at| Some((at.tool_use_id.as_ref()?, &at.decision))).collect();
    if ran.iter().any(|(id, _)| by_id.contains_key(id)) {
        let mut without =
            ran.iter().filter(|(id, _)| by_id.get(id).is_none_or(|at| *at != "allow"));
        return without.next().map(|(_, name)| name.as_str());
    }
    let allows = decisions.iter().filter(|seen| seen.decision == "allow").count();
    ran.get(allows).map(|(_, name)| name.as_str())
}
