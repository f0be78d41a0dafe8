//! Gemini's file tools stay in the workspace, but a command can write anywhere. Its own sandbox
//! needs a container or leaves files behind, so longrein's takes its place.

use std::path::{Component, PathBuf};

use longrein_core::{
    Access, HostFacts, LaunchPlan, Mount, Probe, Problem, Request, RuleTool, Sandbox,
};

/// The paths that a deny rule names one by one. The gate stops an edit; a mount stops a script too.
fn protected(request: &Request) -> impl Iterator<Item = PathBuf> {
    let edits = request.deny.iter().filter(|rule| rule.tool() == RuleTool::Edit);
    edits.filter(|_| request.writes() && request.runs_commands()).filter_map(|rule| {
        let name = rule.pattern()?.trim_end_matches("/**");
        let path = request.workspace.join(name);
        let plain = !name.contains(['*', '?', '[', '{', '~'])
            && path.components().all(|part| part != Component::ParentDir);
        plain.then_some(path)
    })
}

pub(super) fn probes(request: &Request) -> impl Iterator<Item = Probe> {
    let parents = mounts(request).map(|path| path.join(".."));
    protected(request).chain(parents).map(Probe::Exists)
}

pub(super) fn mounts(request: &Request) -> impl Iterator<Item = &PathBuf> {
    request.external.mount_ro.iter().chain(&request.external.mount_rw)
}

/// The mounts that are folders, which alone have a `..`. Gemini crashes on being given a file.
pub(super) fn mounted_folders<'a>(request: &'a Request, host: &HostFacts) -> Vec<&'a PathBuf> {
    mounts(request).filter(|path| host.file(&path.join("..")).is_some()).collect()
}

pub(super) fn confine(
    request: &Request,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    if let Some(machine) = &host.machine {
        // Gemini runs each command with `bash -c`, which reads this file first.
        plan.set("BASH_ENV", machine.prelude.display());
        plan.set("LONGREIN_JOB_CONTROL", 1);
    }
    if request.runs_commands() && request.sandbox != Sandbox::External {
        plan.confine_writes(request, host);
    }
    let existing = protected(request).filter(|path| host.file(path).is_some());
    plan.restrictions.extend(existing.map(|path| Mount::new(path, Access::ReadOnly)));
    Ok(())
}
