//! Confines approved commands with Claude Code's own sandbox, which rules alone do not.
//!
//! A run that approves no command goes without, and so needs neither bubblewrap nor socat. So does
//! a run under a preset, or one where bubblewrap cannot start: longrein's boundary is around those.

use std::path::PathBuf;

use longrein_core::{
    Access, HostFacts, LaunchPlan, Mount, Probe, Request, Staged, git_config_values,
};
use serde_json::{Value, json};

use super::settings;
use crate::{FOLDER, FOLDER_VARIABLE, LOGIN_FILE};

/// While a command runs, the sandbox holds each of these that is missing with a device file, on
/// which `git add -A` fails.
const PLACEHOLDERS: &str = ".bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile \
    .ripgreprc .vscode .zprofile .zshrc .claude/agents .claude/commands .claude/hooks \
    .claude/launch.json .claude/loop.md .claude/output-styles .claude/routines .claude/rules \
    .claude/scheduled_tasks.json .claude/settings.json .claude/settings.local.json .claude/skills \
    .claude/workflows";

/// What a start of Claude Code runs or obeys in its folder.
const SETTINGS: [&str; 7] =
    ["settings.json", "CLAUDE.md", "rules", "agents", "commands", "skills", "plugins"];

fn is_needed(request: &Request, host: &HostFacts) -> bool {
    !request.external.already_isolated && !host.boundary_stands_alone() && request.runs_commands()
}

pub(super) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    if !is_needed(request, host) {
        return Vec::new();
    }
    let held = PLACEHOLDERS.split(' ').map(|name| Probe::Exists(request.workspace.join(name)));
    let git = git_configs(host).into_iter().chain([users_ignore_file(host)]);
    held.chain(git.map(Probe::File)).collect()
}

/// The `sandbox` of the run's settings.
pub(super) fn confine(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) -> Option<Value> {
    if !is_needed(request, host) {
        plan.needs.push(Mount::new(settings::staged(host), Access::ReadOnly));
        return None;
    }
    let held = PLACEHOLDERS.split(' ').chain([".git/config", ".git/hooks"]);
    plan.closed.extend(held.map(|name| request.workspace.join(name)));
    let mut writable = vec![PathBuf::from("/tmp")];
    writable.extend(host.writable.iter().cloned());
    let mut frozen = vec![settings::staged(host)];
    if request.writes() {
        // Claude Code would leave this folder behind. One made for a staged file is removed.
        let path = request.workspace.join(FOLDER).join(".cc-writes").join(host.id.as_str());
        plan.files.push(Staged::File { path, contents: String::new() });
    } else {
        frozen.push(request.workspace.clone());
        if host.platform.os == longrein_core::Os::Linux {
            plan.restrictions.push(Mount::new(&request.workspace, Access::ReadOnly));
            let own = [settings::config_folder(host), host.scratch.clone()];
            let inside = own.into_iter().filter(|path| path.starts_with(&request.workspace));
            plan.restrictions.extend(inside.map(|path| Mount::new(path, Access::Writable)));
        }
    }
    hide_placeholders_from_git(request, host, plan);
    Some(json!({
        "enabled": true,
        "failIfUnavailable": true,
        "allowUnsandboxedCommands": false,
        "autoAllowBashIfSandboxed": false,
        // Without this it mounts a /proc of its own, which no container or outer sandbox permits.
        "enableWeakerNestedSandbox": true,
        "filesystem": {"allowWrite": writable, "denyWrite": frozen},
        // A request says what may be written, and nothing about the network.
        "network": {"allowedDomains": ["*"], "allowLocalBinding": true},
    }))
}

/// Gives the worker a configuration folder of its own. Only the login stays in the user's, where
/// Claude Code renews it under a lock that it shares with the user's other sessions.
pub(super) fn own_folder(host: &HostFacts, plan: &mut LaunchPlan) {
    let (users, own) = (settings::config_folder(host), host.scratch.join("claude"));
    plan.set(FOLDER_VARIABLE, own.display());
    // Empty for the usual folder, which names the login in a keychain differently.
    let moved = host.env.get(FOLDER_VARIABLE).map_or("", String::as_str);
    plan.set("CLAUDE_SECURESTORAGE_CONFIG_DIR", moved);
    plan.files
        .push(Staged::Copy { path: own.join(".claude.json"), from: settings::state_file(host) });
    plan.keep_login(&users.join(LOGIN_FILE), &SETTINGS);
}

/// Has each command drop the machine's withheld variables, and `carried`, those that the run's
/// settings give Claude Code.
pub(super) fn withhold(host: &HostFacts, carried: &Value, plan: &mut LaunchPlan) {
    let Some(machine) = &host.machine else { return };
    // Claude Code reads this file, and puts its text before each command.
    let prelude = machine.prelude.to_string_lossy().replace('\'', r"'\''");
    let mut contents =
        format!(". '{prelude}'\nunset CLAUDE_CONFIG_DIR CLAUDE_SECURESTORAGE_CONFIG_DIR\n");
    let is_name = |name: &&String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    for name in carried.as_object().into_iter().flat_map(|names| names.keys()).filter(is_name) {
        if !name.to_ascii_uppercase().ends_with("_PROXY") && name != "NODE_EXTRA_CA_CERTS" {
            contents += &format!("unset {name}\n");
        }
    }
    let path = host.scratch.join("before-each-command.sh");
    plan.set("CLAUDE_ENV_FILE", path.display());
    plan.files.push(Staged::File { path, contents });
}

/// Git takes one global ignore file, so the run's starts with the user's.
fn hide_placeholders_from_git(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    let mut contents = host.file(&users_ignore_file(host)).unwrap_or_default().to_owned();
    for name in PLACEHOLDERS.split(' ') {
        if host.file(&request.workspace.join(name)).is_none() {
            contents.extend(["\n**/", name]);
        }
    }
    let path = host.scratch.join("gitignore");
    let passed = host.env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse::<u32>().ok());
    let index = u64::from(passed.unwrap_or(0));
    plan.set("GIT_CONFIG_COUNT", index + 1);
    plan.set(&format!("GIT_CONFIG_KEY_{index}"), "core.excludesFile");
    plan.set(&format!("GIT_CONFIG_VALUE_{index}"), path.display());
    plan.files.push(Staged::File { path, contents });
}

fn git_configs(host: &HostFacts) -> [PathBuf; 2] {
    [".config/git/config", ".gitconfig"].map(|name| host.home.join(name))
}

fn users_ignore_file(host: &HostFacts) -> PathBuf {
    let configs = git_configs(host);
    let texts = configs.iter().filter_map(|path| host.file(path));
    let named = texts.flat_map(|text| git_config_values(text, "core", "excludesfile")).last();
    let named = named.as_deref().unwrap_or("~/.config/git/ignore");
    host.home.join(named.strip_prefix("~/").unwrap_or(named))
}
