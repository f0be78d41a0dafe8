//! Codex's own sandbox, which encloses each command and patch but not Codex or its hooks.

use longrein_core::{HostFacts, LaunchPlan, Request, Sandbox};
use toml::Table;

use super::set;

pub(super) fn confine(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    match request.sandbox {
        // Such a boundary is typically a container in which no sandbox can start.
        Sandbox::External if request.external.already_isolated => {
            plan.push(["-s", "danger-full-access"]);
        }
        // Codex cannot set up `workspace-write` in a folder that is read-only, and `read-only`
        // would close what the boundary opens.
        Sandbox::External if !request.writes() => {
            let open = host.writable.iter().map(|path| path.to_string_lossy());
            let open = open.chain(["/tmp".into(), "/var/tmp".into()]);
            let mut filesystem: Table = open.map(|path| (path.into(), "write".into())).collect();
            filesystem.insert(":root".into(), "read".into());
            filesystem.insert(request.workspace.to_string_lossy().into(), "read".into());
            set(plan, "default_permissions", "longrein");
            set(plan, "permissions.longrein.filesystem", filesystem);
            set(plan, "permissions.longrein.network.enabled", true);
        }
        // Codex's sandbox stays on inside, so that no command writes to its settings or session
        // file. It opens what the boundary opens.
        Sandbox::External => {
            plan.push(["-s", "workspace-write"]);
            set(plan, "sandbox_workspace_write.network_access", true);
            // Codex protects `.git` unless it is named. The boundary protects its hooks and config.
            let git = request.workspace.join(".git");
            let is_folder = host.file(&git).is_some_and(|text| !text.starts_with("gitdir:"));
            for folder in host.writable.iter().chain(is_folder.then_some(&git)) {
                plan.push(["--add-dir", &folder.to_string_lossy()]);
            }
        }
        _ => plan.push(["-s", if request.writes() { "workspace-write" } else { "read-only" }]),
    }
}
