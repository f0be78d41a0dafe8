//! Hands the repository's instruction files to the model. Shutting out its settings drops them
//! too, and Claude Code then reads a `CLAUDE.md` only from the folders that it is given.

use std::path::Path;

use longrein_core::{HostFacts, LaunchPlan, Probe, Request, Staged};

const OWN: &str = "CLAUDE.md";
const SHARED: &str = "AGENTS.md";

pub(super) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let roots = request.workspace.ancestors().map(|folder| Probe::Exists(folder.join(".git")));
    let files = folders(request, host).flat_map(|at| [OWN, SHARED].map(|name| at.join(name)));
    roots.chain(files.map(Probe::File)).collect()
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
    let mut copied = Vec::new();
    for folder in folders(request, host) {
        let [own, shared] = [OWN, SHARED].map(|name| host.file(&folder.join(name)));
        let loads = folder == request.workspace;
        let imported = loads && own.is_some_and(|text| text.contains(&format!("@{SHARED}")));
        let shared = shared.filter(|_| !imported && shared != own);
        for (name, text) in [(SHARED, shared), (OWN, own.filter(|_| !loads))] {
            let path = folder.join(name);
            copied.extend(text.map(|text| format!("From {}:\n\n{text}\n", path.display())));
        }
    }
    if !copied.is_empty() {
        copied.reverse();
        let folder = host.scratch.join("instructions");
        plan.push([folder.to_string_lossy()]);
        plan.files.push(Staged::File { path: folder.join(OWN), contents: copied.join("\n") });
    }
}
