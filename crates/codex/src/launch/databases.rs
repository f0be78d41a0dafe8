//! Codex's SQLite files. Making them is about a third of its first start, so a new home gets a
//! copy of empty ones. Runs share none, as they hold queued messages and memories.

use longrein_core::{HostFacts, LaunchPlan, Probe, Staged};

use super::{set, settings};
use crate::FOLDER_VARIABLE;

pub(super) const VARIABLE: &str = "CODEX_SQLITE_HOME";

pub(super) fn probe(host: &HostFacts) -> Option<Probe> {
    // Codex indexes a conversation that is to be continued while it makes the files.
    let helps = settings::own_home(host).is_some()
        && host.resume.is_none()
        && !host.env.contains_key(VARIABLE);
    helps.then_some(Probe::FirstStart {
        args: &["app-server", "--disable", "plugins"],
        variables: &[FOLDER_VARIABLE, VARIABLE],
    })
}

pub(super) fn provide(host: &HostFacts, plan: &mut LaunchPlan) {
    if let Some(first_start) = &host.first_start {
        let path = host.scratch.join("databases");
        set(plan, "sqlite_home", path.display().to_string());
        plan.files.push(Staged::Copy { path, from: first_start.join(VARIABLE) });
    }
}
