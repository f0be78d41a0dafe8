//! Confines a run that has a shell. Copilot's own sandbox is experimental, and where it cannot
//! start, commands fail while the run succeeds. So longrein write-protects the machine instead.

use std::path::PathBuf;

use longrein_core::{Access, HostFacts, LaunchPlan, Mount, Probe, Request, Sandbox};

use crate::profile::PROFILE;

const COMPILE_CACHE: &str = "NODE_COMPILE_CACHE";

/// Exists once this version has unpacked itself into the cache.
fn unpacked(host: &HostFacts) -> Option<PathBuf> {
    let arch = if host.platform.arch == "aarch64" { "arm64" } else { "x64" };
    let version = host.version.as_ref()?;
    Some(host.cache.join(format!("pkg/linux-{arch}/{version}/.extraction-complete")))
}

pub(super) fn probe(host: &HostFacts) -> Option<Probe> {
    unpacked(host).map(Probe::Exists)
}

pub(super) fn confine(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    // It unpacks over 200 MB, so runs share one copy, which none may change once it is there.
    plan.set("COPILOT_PKG_CACHE_HOME", host.cache.display());
    let is_unpacked = unpacked(host).is_some_and(|mark| host.file(&mark).is_some());
    let access = |writable| if writable { Access::Writable } else { Access::ReadOnly };
    let cache = Mount::new(&host.cache, access(!is_unpacked));
    plan.needs.push(cache.clone());
    if host.machine.is_some() {
        // It would put a login shell's folders before the caller's on `PATH`.
        plan.set("COPILOT_DISABLE_LOGIN_SHELL_ENV", 1);
    }
    let mut withheld: Vec<_> = host.withheld().collect();
    if withheld.is_empty() {
        let for_commands = |key: &str| request.env.iter().any(|name| name.as_str() == key);
        withheld.extend(PROFILE.keys.iter().filter(|key| !for_commands(key)));
    }
    if !host.env.contains_key(COMPILE_CACHE) {
        // Node would keep this in a boundary's empty `/tmp`, and compile Copilot at every start.
        plan.set(COMPILE_CACHE, host.cache.join("compiled").display());
        withheld.push(COMPILE_CACHE);
    }
    if !withheld.is_empty() {
        plan.push([format!("--secret-env-vars={}", withheld.join(","))]);
    }
    if !request.runs_commands() || request.sandbox == Sandbox::External {
        return;
    }
    plan.restrictions.extend([
        Mount::new("/", Access::ReadOnly),
        Mount::new("/tmp", Access::Writable),
        Mount::new("/var/tmp", Access::Writable),
        Mount::new(&request.workspace, access(request.writes())),
        Mount::new(&host.scratch, Access::Writable),
        cache,
    ]);
}
