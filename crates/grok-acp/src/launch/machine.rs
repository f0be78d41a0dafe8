//! Grok where longrein's boundary is the only one.

use std::path::PathBuf;

use longrein_core::{HostFacts, LaunchPlan, Request, Staged};
use toml::{Table, Value};

use super::settings::{PLUGINS, REHEARSED};
use super::survey::Survey;
use crate::profile::PROFILE;
use crate::{FOLDER_VARIABLE, LOGIN_FILE};

/// What else a start of Grok reads in its home, and never writes.
const READ: [&str; 4] = ["managed_config.toml", "requirements.toml", "rules", "skills"];

/// Lifts Grok's own limit on a command, and keeps its variables from commands.
pub(super) fn configure(
    request: &Request,
    host: &HostFacts,
    config: &mut Table,
    plan: &mut LaunchPlan,
) {
    let Some(machine) = &host.machine else { return };
    // Grok puts a login shell's folders before the caller's on `PATH`, whatever it is told.
    plan.set("BASH_ENV", machine.prelude.display());
    let longest = PROFILE.deadlines.with(&request.limits).total.as_secs_f64();
    let exclude: Vec<_> = host.withheld().chain([FOLDER_VARIABLE, "GROK_AUTH_PATH"]).collect();
    let policy = toml::toml! { exclude = exclude ignore_default_excludes = true };
    config.insert("shell_environment_policy".into(), policy.into());
    if let Value::Table(tools) = config.entry("toolset").or_insert(Table::new().into()) {
        let bash = toml::toml! { timeout_secs = longest login_shell_capture = false };
        tools.insert("bash".into(), bash.into());
    }
}

/// Stages a `GROK_HOME` of the run's own, and returns it. Only the login stays in the user's.
pub(super) fn own_home(
    survey: &Survey,
    config: &Table,
    trusts: bool,
    plan: &mut LaunchPlan,
) -> PathBuf {
    let (users, own) = (&survey.grok_home, survey.host.scratch.join("grok"));
    plan.files.push(Staged::File { path: own.join("config.toml"), contents: config.to_string() });
    let trust = trusts.then_some(&"trusted_folders.toml");
    let copied = REHEARSED.iter().chain(&PLUGINS).chain(&READ).chain(trust);
    plan.files
        .extend(copied.map(|name| Staged::Copy { path: own.join(name), from: users.join(name) }));
    let login = users.join(LOGIN_FILE);
    plan.set("GROK_AUTH_PATH", login.display());
    plan.keep_login(&login, &["config.toml", "hooks", "agents", "AGENTS.md", "plugins", "rules"]);
    own
}
