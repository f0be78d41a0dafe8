//! Gives the worker a `COPILOT_HOME` of its own. In the user's, saved approvals apply to every
//! run, a hook's allow beats a deny rule, and a trusted repository can turn the guard off.

use std::path::PathBuf;

use longrein_core::{
    Access, Capability, HostFacts, LaunchPlan, Mount, Probe, Problem, Request, RuleTool, Staged,
};
use serde_json::{Map, Value, json};

use crate::service::without_comments;
use crate::{DIALECT, FOLDER, FOLDER_VARIABLE};

const CONFIG: &str = "config.json";
const SERVERS: &str = "mcp-config.json";

/// The keys of `config.json` that sign in.
const LOGIN: [&str; 4] = ["loggedInUsers", "lastLoggedInUser", "copilotTokens", "authTokens"];

/// The keys that an ordinary start obeys, and that hold no login.
const STATE: [&str; 4] = ["trustedFolders", "installedPlugins", "hooks", "disableAllHooks"];

const INSTRUCTIONS: [&str; 2] = ["copilot-instructions.md", "instructions"];
const INSTALLED: [&str; 4] =
    ["hooks", "settings.json", "permissions-config.json", "installed-plugins"];

fn users(host: &HostFacts) -> PathBuf {
    DIALECT.users_folder(host)
}

pub(super) fn probes(host: &HostFacts) -> Vec<Probe> {
    [CONFIG, SERVERS, "hooks"].map(|name| Probe::File(users(host).join(name))).into()
}

pub(super) fn stage(
    request: &Request,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    let as_installed = request.as_installed();
    let home = host.rehearsal.as_ref().map_or(&host.scratch, |at| &at.home).join(FOLDER);
    plan.set(FOLDER_VARIABLE, home.display());
    crate::conversation::plan(&home, host, plan);
    plan.witnesses.push(home.join("session-state/*/events.jsonl"));

    let copied = INSTRUCTIONS.iter().chain(INSTALLED.iter().filter(|_| as_installed));
    let copy = |name| Staged::Copy { path: home.join(name), from: users(host).join(name) };
    plan.files.extend(copied.map(copy));

    if request.enable.contains(&Capability::Skills) {
        plan.files.push(copy(&"skills"));
        plan.tool_paths.push(Mount::new(home.join("skills"), Access::ReadOnly));
    }

    let mut config = read(host, CONFIG, plan);
    config.retain(|key, _| match host.rehearsal {
        Some(_) => as_installed && STATE.contains(&key.as_str()),
        None => LOGIN.contains(&key.as_str()),
    });
    let servers = servers(request, host, as_installed, plan)?;
    plan.mcp_servers.extend(servers.keys().cloned());
    let mut files = vec![(CONFIG, config.into()), (SERVERS, json!({"mcpServers": servers}))];

    let hooks = users(host).join("hooks");
    let gate = json!({"version": 1, "hooks": DIALECT.gate_hooks(host.gate_command())});
    files.push(("hooks/longrein-run.json", gate));
    let has_hooks = host.file(&hooks).is_some_and(|names| !names.is_empty());
    if has_hooks && !as_installed && !request.is_guarded() {
        let hooks = hooks.display();
        plan.notes.push(format!("the hooks in {hooks} do not run; --guard adds longrein's"));
    }
    for (name, contents) in files {
        plan.files.push(Staged::File { path: home.join(name), contents: contents.to_string() });
    }
    Ok(())
}

/// The request's MCP servers, with those of the user's that a rule names, or all of them.
fn servers(
    request: &Request,
    host: &HostFacts,
    all: bool,
    plan: &mut LaunchPlan,
) -> Result<Map<String, Value>, Problem> {
    let rules = request.allow.iter().filter(|rule| rule.tool() == RuleTool::Mcp);
    let patterns = rules.map(|rule| rule.pattern().unwrap_or("*"));
    let named =
        patterns.map(|pattern| pattern.split_once("__").map_or(pattern, |(server, _)| server));
    let named: Vec<_> = named.filter(|name| !host.mcp_servers.contains_key(*name)).collect();
    let mut servers = Map::new();
    if (all || !named.is_empty())
        && let Some(Value::Object(known)) = read(host, SERVERS, plan).remove("mcpServers")
    {
        servers = known;
    }
    if let Some(name) = named.iter().find(|name| !all && !servers.contains_key(**name)) {
        return Err(Problem::unsupported(format!(
            "copilot starts only your own MCP servers, and {} has none named {name}; add it with \
             `copilot mcp add`",
            users(host).join(SERVERS).display()
        )));
    }
    servers.retain(|name, _| all || named.contains(&name.as_str()));
    for (name, server) in &host.mcp_servers {
        let mut entry = json!(server);
        entry["tools"] = json!(["*"]);
        servers.insert(name.clone(), entry);
    }
    Ok(servers)
}

/// One of the user's files.
fn read(host: &HostFacts, name: &str, plan: &mut LaunchPlan) -> Map<String, Value> {
    let path = users(host).join(name);
    serde_json::from_str(&without_comments(host.file(&path).unwrap_or("{}"))).unwrap_or_else(
        |cause| {
            let (path, line) = (path.display(), cause.line());
            plan.notes.push(format!("{path} is not valid JSON at line {line}, so it is ignored"));
            Map::new()
        },
    )
}
