//! What a run takes from the repository: its instructions, and none of its code.

use std::path::{Path, PathBuf};

use longrein_core::{HostFacts, Probe, Problem, Request};
use longrein_hooks::is_guard_plugin;

const INSTRUCTIONS: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const PLUGIN_FOLDERS: [&str; 2] = [".opencode/plugin", ".opencode/plugins"];
const SETTINGS: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];

/// The folders from the workspace up to its repository's root; outside one, up to the home folder.
pub(crate) fn folders<'a>(request: &'a Request, host: &HostFacts) -> Vec<&'a Path> {
    let all: Vec<_> = request.workspace.ancestors().filter(|at| *at != host.home).collect();
    let root = all.iter().position(|folder| host.file(&folder.join(".git")).is_some());
    all.into_iter().take(root.map_or(usize::MAX, |root| root + 1)).collect()
}

pub(crate) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut probes = Vec::new();
    for folder in request.workspace.ancestors() {
        probes.push(Probe::Exists(folder.join(".git")));
        probes.extend(INSTRUCTIONS.map(|name| Probe::Instructions(folder.join(name))));
        let listed = PLUGIN_FOLDERS.iter().chain(&SETTINGS).map(|name| folder.join(name));
        probes.extend(listed.chain(plugins(folder, host)).map(Probe::File));
    }
    probes
}

pub(crate) fn instructions(request: &Request, host: &HostFacts) -> String {
    let found = folders(request, host).into_iter().rev().filter_map(|folder| {
        INSTRUCTIONS.map(|name| folder.join(name)).into_iter().find_map(|path| {
            Some(format!("Instructions from {}:\n\n{}\n", path.display(), host.file(&path)?))
        })
    });
    found.collect()
}

/// No setting keeps OpenCode from importing a repository's plugins, whose code no gate sees.
pub(crate) fn refuse_plugins(request: &Request, host: &HostFacts) -> Result<(), Problem> {
    let text = |path: &PathBuf| host.file(path).unwrap_or_default();
    // A key can be spelt with escapes.
    let names_one =
        |path: &PathBuf| text(path).contains("\"plugin") || text(path).contains("\\u00");
    for folder in folders(request, host) {
        let own = plugins(folder, host).into_iter().filter(|path| !is_guard_plugin(text(path)));
        let named = SETTINGS.map(|name| folder.join(name)).into_iter().filter(names_one);
        if let Some(path) = own.chain(named).next() {
            return Err(Problem::unsupported(format!(
                "OpenCode would run the plugin code of {} outside the gate; take it out of this \
                 checkout, or use another provider",
                path.display()
            )));
        }
    }
    Ok(())
}

fn plugins(folder: &Path, host: &HostFacts) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in PLUGIN_FOLDERS.map(|name| folder.join(name)) {
        let names = host.file(&folder).unwrap_or_default().lines();
        let scripts = names.filter(|name| name.ends_with(".js") || name.ends_with(".ts"));
        found.extend(scripts.map(|name| folder.join(name)));
    }
    found
}
