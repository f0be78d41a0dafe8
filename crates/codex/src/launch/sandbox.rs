//! Codex's own sandbox, which encloses each command and patch but not Codex or its hooks.

use std::path::PathBuf;

use longrein_core::{HostFacts, LaunchPlan, Probe, Problem, Request, Sandbox};
use toml::Table;

use super::set;
use crate::FOLDER;

pub(super) fn probes(request: &Request) -> impl Iterator<Item = Probe> {
    let git = (request.sandbox == Sandbox::External).then(|| request.workspace.join(".git"));
    let parents = request.external.mount_rw.iter().map(|path| Probe::Exists(path.join("..")));
    parents.chain(git.map(Probe::File))
}

pub(super) fn confine(
    request: &Request,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    // A login shell would reset `PATH`, and so would the snapshot that Codex takes of one.
    set(plan, "allow_login_shell", false);
    plan.push(["--disable", "shell_snapshot"]);
    if let Some(machine) = &host.machine {
        let prelude = machine.prelude.display().to_string();
        let variables = toml::toml! { BASH_ENV = prelude LONGREIN_JOB_CONTROL = "1" };
        set(plan, "shell_environment_policy.set", variables);
    }
    if host.boundary_stands_alone() {
        plan.push(["-s", "danger-full-access"]);
        return Ok(());
    }
    if !request.external.already_isolated {
        let git = (request.sandbox != Sandbox::External).then_some(".git");
        let closed = [FOLDER, ".agents", ".aws"].into_iter().chain(git);
        plan.closed.extend(closed.map(|name| request.workspace.join(name)));
    }
    // Only a folder has a `..`.
    let is_file = |path: &&PathBuf| host.file(&path.join("..")).is_none();
    if let Some(file) = request.external.mount_rw.iter().find(is_file) {
        return Err(Problem::unsupported(format!(
            "Codex's sandbox cannot open a single file; give --mount-rw the folder of {}",
            file.display()
        )));
    }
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
            for folder in host.writable.iter().chain(&git_folder(request, host)) {
                plan.push(["--add-dir", &folder.to_string_lossy()]);
            }
        }
        _ => plan.push(["-s", if request.writes() { "workspace-write" } else { "read-only" }]),
    }
    Ok(())
}

/// The workspace's git folder, which Codex protects unless it is named. The boundary protects the
/// hooks and the config in it.
fn git_folder(request: &Request, host: &HostFacts) -> Option<PathBuf> {
    let own = request.workspace.join(".git");
    let linked = host.file(&own)?.strip_prefix("gitdir:");
    Some(linked.map_or(own, |path| request.workspace.join(path.trim())))
}
