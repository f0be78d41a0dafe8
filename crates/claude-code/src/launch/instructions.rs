//! Hands the user's and the repository's instruction files to the model. Shutting out the settings
//! drops them too, and Claude Code then reads a `CLAUDE.md` only from the folders it is given.

use std::path::Path;

use longrein_core::{HostFacts, LaunchPlan, Probe, Request, Staged};

use super::settings::config_folder;

const OWN: &str = "CLAUDE.md";
const NESTED: &str = ".claude/CLAUDE.md";
const SHARED: &str = "AGENTS.md";

/// A folder's files, with the one that has the last word first.
const FILES: [&str; 4] = ["CLAUDE.local.md", SHARED, NESTED, OWN];

pub(super) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let roots = request.workspace.ancestors().map(|folder| Probe::Exists(folder.join(".git")));
    let files = folders(request, host).flat_map(|at| FILES.map(|name| at.join(name)));
    let users = Probe::File(config_folder(host).join(OWN));
    roots.chain(files.map(Probe::Instructions)).chain([users]).collect()
}

/// The workspace and the folders above it, up to the top of its repository.
pub(super) fn folders<'a>(
    request: &'a Request,
    host: &HostFacts,
) -> impl Iterator<Item = &'a Path> + use<'a> {
    let above = request.workspace.ancestors();
    let depth = above.clone().position(|folder| host.file(&folder.join(".git")).is_some());
    above.take(depth.unwrap_or(0) + 1)
}

pub(super) fn pass(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    plan.set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", 1);
    plan.push(["--add-dir", &request.workspace.to_string_lossy()]);

    // Giving it a folder above the workspace would open that folder to the tools.
    let mut paths = Vec::new();
    for folder in folders(request, host) {
        let [own, shared] = [OWN, SHARED].map(|name| host.file(&folder.join(name)));
        let loads = folder == request.workspace;
        let imported = loads && own.is_some_and(|text| text.contains(&format!("@{SHARED}")));
        let is_left_out = |name: &&str| match *name {
            OWN | NESTED => !loads,
            SHARED => !imported && shared != own,
            _ => true,
        };
        paths.extend(FILES.into_iter().filter(is_left_out).map(|name| folder.join(name)));
    }
    paths.push(config_folder(host).join(OWN));
    let quote = |path: &Path| Some(format!("From {}:\n\n{}\n", path.display(), host.file(path)?));
    let copied: Vec<_> = paths.iter().rev().filter_map(|path| quote(path)).collect();
    if !copied.is_empty() {
        let folder = host.scratch.join("instructions");
        plan.push([folder.to_string_lossy()]);
        plan.files.push(Staged::File { path: folder.join(OWN), contents: copied.join("\n") });
    }
}
