//! Gives the worker a `GEMINI_CLI_HOME` of its own: the only place from which Gemini takes the
//! run's hooks, and one that holds no saved trust, policy or extension of the user's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use longrein_core::{
    Access, Capability, HostFacts, LaunchPlan, Mount, Probe, Problem, Request, Staged,
};
use serde_json::Value;

use super::settings;
use crate::{DIALECT, FOLDER, FOLDER_VARIABLE, LOGIN_FILE};

const LOGIN: [&str; 4] =
    [LOGIN_FILE, "google_accounts.json", "gemini-credentials.json", "installation_id"];

/// What an ordinary start also reads, besides settings.
const INSTALLED: [&str; 4] =
    ["trustedFolders.json", "trusted_hooks.json", "policies", "extensions"];

fn users_folder(host: &HostFacts) -> PathBuf {
    DIALECT.users_folder(host)
}

fn project_settings(request: &Request) -> PathBuf {
    request.workspace.join(FOLDER).join("settings.json")
}

pub(super) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let users = users_folder(host);
    let mut files =
        vec![users.join("settings.json"), users.join("policies"), project_settings(request)];
    if request.as_installed() {
        files.push(users.join("trustedFolders.json"));
    }
    files.into_iter().map(Probe::File).collect()
}

pub(super) fn stage(
    request: &Request,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    let users = users_folder(host);
    let home = host.rehearsal.as_ref().map_or(host.scratch.join("home"), |at| at.home.clone());
    let own = home.join(FOLDER);
    plan.set(FOLDER_VARIABLE, home.display());

    let users_settings = settings::read(host, &users.join("settings.json"))?;
    let mut settings = settings::for_run(request, host, &users_settings, plan)?;
    // A repository's settings stay unread, and they are where it names `AGENTS.md`.
    if let Ok(project) = settings::read(host, &project_settings(request))
        && !request.as_installed()
        && instruction_files(&project).next().is_some()
    {
        settings["context"]["fileName"] = instruction_files(&project).collect();
    }
    plan.files
        .push(Staged::File { path: own.join("settings.json"), contents: settings.to_string() });

    let mut copied: BTreeSet<_> = instruction_files(&settings).chain(["GEMINI.md"]).collect();
    if request.as_installed() {
        copied.extend(INSTALLED);
        plan.mcp_servers.extend(mcp_servers(request, host, &users_settings));
    } else if host.file(&users.join("policies")).is_some_and(|names| !names.is_empty()) {
        let users = users.display();
        plan.notes.push(format!("{users}/policies does not apply; use --deny to forbid a tool"));
    }
    let copy = |name| Staged::Copy { path: own.join(name), from: users.join(name) };
    plan.files.extend(copied.into_iter().map(copy));
    if request.enable.contains(&Capability::Skills) {
        // Gemini skips an untrusted repository's skills, so they are shown as the user's.
        let shared = home.join(".agents/skills");
        plan.files.push(copy("skills"));
        plan.files.extend([".agents/skills", ".gemini/skills"].map(|name| Staged::Mirror {
            path: shared.clone(),
            of: request.workspace.join(name),
            except: Vec::new(),
        }));
        plan.tool_paths
            .extend([own.join("skills"), shared].map(|path| Mount::new(path, Access::ReadOnly)));
    }
    // A long output goes to a file, which the model is told to read.
    plan.tool_paths.push(Mount::new(own.join("tmp"), Access::ReadOnly));

    if host.rehearsal.is_none() {
        for (path, target) in LOGIN.iter().map(|name| (own.join(name), users.join(name))) {
            plan.needs.push(Mount::new(&target, Access::ReadOnly));
            plan.files.push(Staged::Link { path, target });
        }
    }
    Ok(())
}

fn instruction_files(settings: &Value) -> impl Iterator<Item = &str> {
    let named = &settings["context"]["fileName"];
    let names = named.as_array().into_iter().flatten().chain([named]).filter_map(Value::as_str);
    names.filter(|name| !name.contains('/') && name.ends_with(".md"))
}

/// The servers of the user's settings and of a trusted workspace's.
fn mcp_servers(request: &Request, host: &HostFacts, users: &Value) -> Vec<String> {
    let trust = settings::read(host, &users_folder(host).join("trustedFolders.json"));
    let trust = trust.unwrap_or_default();
    // The rule with the longest path decides.
    let rules = trust.as_object().into_iter().flatten().filter(|(path, level)| {
        let folder = Path::new(path).ancestors().nth(usize::from(*level == "TRUST_PARENT"));
        folder.is_some_and(|folder| request.workspace.starts_with(folder))
    });
    let rule = rules.max_by_key(|(path, _)| path.len());
    let trusted = users["security"]["folderTrust"]["enabled"] == false
        || rule.is_some_and(|(_, level)| level != "DO_NOT_TRUST");
    let project = settings::read(host, &project_settings(request)).ok().filter(|_| trusted);
    let servers = project.iter().chain([users]).filter_map(|it| it["mcpServers"].as_object());
    let names: BTreeSet<_> = servers.flat_map(|servers| servers.keys().cloned()).collect();
    names.into_iter().collect()
}
