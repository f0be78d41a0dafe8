//! Shuts out every settings file, and carries over what widens nothing: how the user signs in,
//! deny rules, and the user's MCP servers that a rule names.
//!
//! The login stays in the real configuration folder, so that a refreshed one is not lost.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use longrein_core::{
    Access, HostFacts, LaunchPlan, Mount, Probe, Problem, Request, RuleTool, Staged,
};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value, json};

use super::instructions;
use super::rules::{Permissions, literal};
use crate::service::{HELPERS, is_carried};
use crate::{DIALECT, FOLDER, FOLDER_VARIABLE};

/// What an ordinary start loads from the configuration folder, besides the settings.
const INSTALLED: [&str; 5] = ["CLAUDE.md", "rules", "hooks", "plugins", "skills"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Restrictions {
    permissions: Rules,
    hooks: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rules {
    deny: Vec<String>,
}

/// The parts of `.claude.json` that hold no login.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct State {
    mcp_servers: Map<String, Value>,
    projects: Map<String, Value>,
}

/// The run's own settings file.
pub(super) fn staged(host: &HostFacts) -> PathBuf {
    host.scratch.join("settings.json")
}

pub(super) fn config_folder(host: &HostFacts) -> PathBuf {
    DIALECT.users_folder(host)
}

fn users_file(host: &HostFacts) -> PathBuf {
    config_folder(host).join("settings.json")
}

pub(super) fn state_file(host: &HostFacts) -> PathBuf {
    host.folder(FOLDER_VARIABLE, "").join(".claude.json")
}

/// Each settings file, with the folder that a path like `/src` in it starts from.
fn files(request: &Request, host: &HostFacts) -> Vec<(PathBuf, PathBuf)> {
    let names = [".claude/settings.json", ".claude/settings.local.json"];
    let projects = instructions::folders(request, host)
        .flat_map(|folder| names.map(|name| (folder.join(name), folder.to_owned())));
    projects.chain([(users_file(host), config_folder(host))]).collect()
}

fn mcp_patterns(request: &Request) -> impl Iterator<Item = Option<&str>> {
    request.allow.iter().filter(|rule| rule.tool() == RuleTool::Mcp).map(|rule| rule.pattern())
}

pub(super) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut paths: Vec<_> = files(request, host).into_iter().map(|(path, _)| path).collect();
    if request.as_installed() || mcp_patterns(request).next().is_some() {
        paths.extend([state_file(host), request.workspace.join(".mcp.json")]);
    }
    paths.into_iter().map(Probe::File).collect()
}

/// Starts the run's settings, and adds the flags that go with them.
pub(super) fn confine(
    request: &Request,
    host: &HostFacts,
    permissions: &mut Permissions,
    plan: &mut LaunchPlan,
) -> Result<Value, Problem> {
    let mut settings = json!({});
    let state: State = read(host, &state_file(host), plan);
    if let Some(stage) = host.rehearsal.as_ref().filter(|_| request.as_installed()) {
        copy_installed(request, host, &stage.home, state, plan);
        start_servers(host, Map::new(), plan);
        return Ok(settings);
    }
    plan.push(["--setting-sources", "", "--strict-mcp-config"]);
    load_named_servers(request, host, state, plan)?;

    for (path, root) in files(request, host) {
        let Restrictions { permissions: rules, hooks } = read(host, &path, plan);
        let anchored = format!("(/{}/", literal(&root));
        permissions.deny.extend(rules.deny.into_iter().map(|rule| match rule.split_once("(/") {
            Some((tool @ ("Read" | "Edit" | "Write"), rest)) if !rest.starts_with('/') => {
                format!("{tool}{anchored}{rest}")
            }
            _ => rule,
        }));
        if !hooks.is_empty() && !request.is_guarded() {
            let path = path.display();
            plan.notes.push(format!("the hooks in {path} do not run; --guard adds longrein's"));
        }
    }
    if host.rehearsal.is_none() {
        let users: Value = read(host, &users_file(host), plan);
        for key in HELPERS.into_iter().filter(|key| users[key].is_string()) {
            settings[key] = users[key].clone();
        }
        if users["modelOverrides"]
            .as_object()
            .is_some_and(|names| names.values().all(Value::is_string))
        {
            settings["modelOverrides"] = users["modelOverrides"].clone();
        }
        for (name, value) in users["env"].as_object().into_iter().flatten() {
            if is_carried(name) || name.to_ascii_uppercase().ends_with("_PROXY") {
                // A value of another type would void the whole file, and the guard with it.
                settings["env"][name] = value.as_str().map_or(value.to_string(), Into::into).into();
            }
        }
        if host.boundary_stands_alone() {
            super::sandbox::own_folder(host, plan);
        } else {
            let own = [config_folder(host), state_file(host)];
            plan.needs.extend(own.map(|path| Mount::new(path, Access::Writable)));
        }
    }
    super::sandbox::withhold(host, &settings["env"], plan);
    Ok(settings)
}

/// A file that cannot be read counts as empty, as it does for Claude Code, but the result says so.
fn read<T: DeserializeOwned + Default>(host: &HostFacts, path: &Path, plan: &mut LaunchPlan) -> T {
    let text = host.file(path).unwrap_or_default().trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return T::default();
    }
    serde_json::from_str(text).unwrap_or_else(|cause| {
        let (path, line) = (path.display(), cause.line());
        let note = format!("{path} is not valid settings JSON at line {line}, so it is ignored");
        if !plan.notes.contains(&note) {
            plan.notes.push(note);
        }
        T::default()
    })
}

impl State {
    /// The user's servers, with those that they added for this workspace.
    fn servers(&self, workspace: &Path) -> Map<String, Value> {
        let project = workspace.ancestors().find_map(|at| self.projects.get(at.to_str()?));
        let local = project.and_then(|project| project["mcpServers"].as_object());
        self.mcp_servers.clone().into_iter().chain(local.cloned().unwrap_or_default()).collect()
    }
}

fn load_named_servers(
    request: &Request,
    host: &HostFacts,
    state: State,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    let (known, mut named) = (state.servers(&request.users_workspace()), Map::new());
    for pattern in mcp_patterns(request) {
        let server = pattern.and_then(|pattern| pattern.split_once("__")).map(|(server, _)| server);
        if server.or(pattern).is_some_and(|name| host.mcp_servers.contains_key(name)) {
            continue;
        }
        let Some((name, server)) = server.and_then(|name| known.get_key_value(name)) else {
            return Err(Problem::unsupported(format!(
                "claude-code starts only your own MCP servers, and Mcp({}) names none in {}; \
                 write Mcp(SERVER__TOOL), and add the server with `claude mcp add`",
                pattern.unwrap_or("*"),
                state_file(host).display()
            )));
        };
        named.insert(name.clone(), server.clone());
    }
    start_servers(host, named, plan);
    Ok(())
}

/// Starts the `named` servers of the user's, and those of the request.
fn start_servers(host: &HostFacts, mut named: Map<String, Value>, plan: &mut LaunchPlan) {
    named.extend(host.mcp_servers.iter().map(|(name, server)| (name.clone(), json!(server))));
    if !named.is_empty() {
        plan.mcp_servers.extend(named.keys().cloned());
        let path = host.scratch.join("mcp.json");
        plan.push(["--mcp-config", &path.to_string_lossy()]);
        plan.files.push(Staged::File { path, contents: json!({"mcpServers": named}).to_string() });
    }
}

/// Fills a rehearsal's home with the user's configuration, less anything that signs in.
fn copy_installed(
    request: &Request,
    host: &HostFacts,
    home: &Path,
    state: State,
    plan: &mut LaunchPlan,
) {
    let mut users: Map<String, Value> = read(host, &users_file(host), plan);
    users.retain(|key, _| !HELPERS.contains(&key.as_str()));
    if let Some(Value::Object(env)) = users.get_mut("env") {
        env.retain(|name, _| !is_carried(name));
    }
    let project: State = read(host, &request.workspace.join(".mcp.json"), plan);
    let mut servers = state.servers(&request.users_workspace());
    servers.extend(project.mcp_servers);
    plan.mcp_servers.extend(servers.into_iter().map(|(name, _)| name));

    let state = json!({"mcpServers": state.mcp_servers, "projects": state.projects});
    for (name, contents) in [(".claude/settings.json", users.into()), (".claude.json", state)] {
        plan.files.push(Staged::File { path: home.join(name), contents: contents.to_string() });
    }
    let (from, to) = (config_folder(host), home.join(FOLDER));
    let copy = |name| Staged::Copy { path: to.join(name), from: from.join(name) };
    plan.files.extend(INSTALLED.map(copy));
}
