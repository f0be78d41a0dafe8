//! From a request to Copilot's command line.

mod home;
mod sandbox;
mod tools;

use longrein_core::{HostFacts, LaunchPlan, Probe, Problem, Request};

pub(crate) use self::tools::{EDIT_TOOLS, READ_TOOLS, offered};
use crate::profile::PROFILE;
use crate::rehearsal;

pub(crate) fn probes(host: &HostFacts) -> Vec<Probe> {
    let mut probes = home::probes(host);
    probes.extend(sandbox::probe(host));
    probes
}

pub(crate) fn plan(request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    plan.stdin = Some(request.brief.to_string());
    plan.push(["--model", request.model.as_str()]);
    if let Some(effort) = &request.effort {
        plan.push(["--reasoning-effort", effort]);
    }
    plan.push(["--output-format", "json", "--no-ask-user", "--no-auto-update"]);
    plan.push(["--no-remote-export", "--disable-builtin-mcps"]);
    // Copilot is silent while it waits for a background command. Giving up before the silence
    // counts as a stall lets it say so.
    let stall = PROFILE.deadlines.with(&request.limits).stall.as_secs();
    plan.set("COPILOT_TASK_WAIT_TIMEOUT_SECONDS", stall.saturating_sub(20).max(1));

    home::stage(request, host, &mut plan)?;
    tools::offer(request, host, &mut plan);
    sandbox::confine(request, host, &mut plan);
    if let Some(stage) = &host.rehearsal {
        rehearsal::point_at(&stage.url, request.model.as_str(), &mut plan);
        if request.enable.contains(&longrein_core::Capability::Web) {
            // Offline, Copilot has no web tool.
            plan.env.remove("COPILOT_OFFLINE");
        }
    }
    Ok(plan)
}
