//! From a request to Gemini's command line.

mod acp;
mod brief;
mod drain;
mod home;
pub(crate) mod rules;
mod sandbox;
mod settings;

use longrein_core::{Capability, HostFacts, LaunchPlan, Probe, Problem, Request, Staged};

use crate::FOLDER_VARIABLE;

pub(crate) use rules::{EDITING, READING, SHELL, UNAPPROVED};

/// Names for which Gemini picks a model by itself.
const ALIASES: [&str; 3] = ["pro", "flash", "flash-lite"];

pub(crate) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut probes = home::probes(request, host);
    probes.extend(rules::probes());
    probes.extend(sandbox::probes(request));
    probes.extend(brief::probes(request));
    probes
}

pub(crate) fn plan(request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
    let model = request.model.as_str();
    if model.starts_with("auto-") || ALIASES.contains(&model) {
        let detail =
            format!("{model} lets Gemini pick the model; name one, such as gemini-2.5-pro");
        return Err(Problem::bad_request(detail));
    }
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    let over_acp = longrein_acp::is_chosen(request);
    plan.push(["-m", model]);
    if !over_acp {
        plan.stdin = Some(brief::as_plain_text(request, host, &mut plan.notes));
        plan.push(["-o", "stream-json"]);
        plan.push(host.resume.iter().flat_map(|id| ["--resume", id]));
    }
    plan.push(["--approval-mode", "default", "--skip-trust"]);
    if !request.as_installed() {
        let servers: Vec<_> = host.mcp_servers.keys().map(String::as_str).collect();
        let servers = if servers.is_empty() { "none".into() } else { servers.join(",") };
        plan.push(["--allowed-mcp-server-names", &servers, "-e", "none"]);
    }
    if over_acp && request.enable.contains(&Capability::Subagents) {
        return Err(Problem::unsupported(
            "over ACP, Gemini does not ask about a subagent's calls; pass --transport headless, or \
             leave out --enable subagents",
        ));
    }
    // One process in place of two, so that TERM reaches the one that runs the commands.
    plan.set("GEMINI_CLI_NO_RELAUNCH", true);
    drain::wait_for_the_pipe(host, &mut plan);

    let path = host.scratch.join("policy.toml");
    rules::require_effect(host, &path)?;
    let contents = if over_acp { acp::policy(request) } else { rules::translate(request)? };
    plan.push(["--admin-policy", &path.to_string_lossy()]);
    plan.files.push(Staged::File { path, contents });

    home::stage(request, host, &mut plan)?;
    plan.conversation =
        plan.env.get(FOLDER_VARIABLE).map(|home| crate::conversation::files(home.as_ref()));
    sandbox::confine(request, host, &mut plan)?;
    if over_acp {
        acp::open(request, host, &mut plan)?;
    }
    Ok(plan)
}
