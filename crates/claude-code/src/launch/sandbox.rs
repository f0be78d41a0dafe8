//! Confines approved commands with Claude Code's own sandbox, which rules alone do not.
//!
//! A run that approves no command goes without, and so needs neither bubblewrap nor socat.

use std::path::PathBuf;

use longrein_core::{Access, HostFacts, LaunchPlan, Mount, Probe, Request, Staged};
use serde_json::{Value, json};

use super::settings;

/// While a command runs, the sandbox holds each of these that is missing with a device file, on
/// which `git add -A` fails.
const PLACEHOLDERS: &str = ".bash_profile .bashrc .gitconfig .gitmodules .idea .mcp.json .profile \
    .ripgreprc .vscode .zprofile .zshrc .claude/agents .claude/commands .claude/hooks \
    .claude/launch.json .claude/loop.md .claude/output-styles .claude/routines .claude/rules \
    .claude/scheduled_tasks.json .claude/settings.json .claude/settings.local.json .claude/skills \
    .claude/workflows";

fn is_needed(request: &Request) -> bool {
    !request.external.already_isolated && request.runs_commands()
}

pub(super) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    if !is_needed(request) {
        return Vec::new();
    }
    let held = PLACEHOLDERS.split(' ').map(|name| Probe::Exists(request.workspace.join(name)));
    let git = git_configs(host).into_iter().chain([users_ignore_file(host)]);
    held.chain(git.map(Probe::File)).collect()
}

/// The `sandbox` of the run's settings.
pub(super) fn confine(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) -> Option<Value> {
    if !is_needed(request) {
        return None;
    }
    let mut writable = vec![PathBuf::from("/tmp")];
    writable.extend(host.writable.iter().cloned());
    let mut frozen = vec![settings::staged(host)];
    if request.writes() {
        // Claude Code would leave this folder behind. One made for a staged file is removed.
        let path = request.workspace.join(".claude/.cc-writes").join(host.id.as_str());
        plan.files.push(Staged::File { path, contents: String::new() });
    } else {
        frozen.push(request.workspace.clone());
        if cfg!(target_os = "linux") {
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
    let lines = configs.iter().filter_map(|path| host.file(path)).flat_map(str::lines);
    let named = lines
        .filter_map(|line| line.split_once('='))
        .rfind(|(key, _)| key.trim().eq_ignore_ascii_case("excludesfile"))
        .and_then(|(_, value)| value.split(['#', ';']).next())
        .map_or("~/.config/git/ignore", |value| value.trim().trim_matches('"'));
    host.home.join(named.strip_prefix("~/").unwrap_or(named))
}
