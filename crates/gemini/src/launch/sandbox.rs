//! Gemini's file tools stay in the workspace, but a command can write anywhere. Its own sandbox
//! needs a container or leaves files behind, so longrein's takes its place.

use std::path::{Component, PathBuf};

use longrein_core::{
    Access, HostFacts, LaunchPlan, Mount, Probe, Problem, Request, Rule, RuleTool, Sandbox,
};

use super::rules::refusal;

/// The rules that deny edits to a path, each with that path if its pattern is just one.
fn protected(request: &Request) -> impl Iterator<Item = (&Rule, Option<PathBuf>)> {
    let edits =
        request.deny.iter().filter(|rule| rule.tool() == RuleTool::Edit && request.writes());
    edits.filter_map(|rule| {
        let name = rule.pattern()?.trim_end_matches("/**");
        let path = request.workspace.join(name);
        let plain = !name.contains(['*', '?', '[', '{', '~'])
            && path.components().all(|part| part != Component::ParentDir);
        Some((rule, plain.then_some(path)))
    })
}

pub(super) fn probes(request: &Request) -> impl Iterator<Item = Probe> {
    let parents = mounts(request).map(|path| path.join(".."));
    protected(request).filter_map(|(_, path)| path).chain(parents).map(Probe::Exists)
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
    if request.runs_commands() && request.sandbox != Sandbox::External {
        let workspace = if request.writes() { Access::Writable } else { Access::ReadOnly };
        plan.restrictions.extend([
            Mount::new("/", Access::ReadOnly),
            Mount::new("/tmp", Access::Writable),
            Mount::new(&request.workspace, workspace),
            Mount::new(&host.scratch, Access::Writable),
        ]);
    }
    for (rule, path) in protected(request) {
        let Some(path) = path.filter(|path| host.file(path).is_some()) else {
            return Err(refusal(rule, "name a file that exists, or such a folder as `src/**`"));
        };
        plan.restrictions.push(Mount::new(path, Access::ReadOnly));
    }
    Ok(())
}
