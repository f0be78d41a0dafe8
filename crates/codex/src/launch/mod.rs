//! From a request to Codex's command line.

mod databases;
mod hooks;
mod sandbox;
mod servers;
mod settings;

use longrein_core::{
    Access, Capability, HostFacts, LaunchPlan, Mount, Probe, Problem, Request, Staged,
};
use serde::Deserialize;
use toml::Value;

use settings::Settings;

/// Features that add tools, reach past the sandbox, outlive the run or retry for ever.
const DISABLED: [&str; 11] = [
    "plugins",
    "apps",
    "goals",
    "browser_use",
    "computer_use",
    "image_generation",
    "skill_mcp_dependency_install",
    "daemon_auto_start",
    "daemon_updates",
    "unbounded_connection_retries",
    // What the model types into a terminal passes no hook.
    "unified_exec_tty",
];

const CATALOG: [&str; 3] = ["debug", "models", "--bundled"];

pub(crate) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut probes = settings::probes(request, host);
    probes.extend(sandbox::probes(request));
    probes.extend(databases::probe(host));
    if request.effort.is_some() {
        probes.push(Probe::Command(CATALOG.map(String::from).into()));
    }
    probes
}

pub(crate) fn plan(request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    plan.stdin = Some(request.brief.as_str().to_owned());
    plan.push(["exec", "--json", "-m", request.model.as_str()]);
    plan.push(["-C", &request.workspace.to_string_lossy(), "--skip-git-repo-check"]);
    sandbox::confine(request, host, &mut plan)?;
    set(&mut plan, "approval_policy", "never");
    set(&mut plan, "web_search", "disabled");
    set(&mut plan, "agents.enabled", request.enable.contains(&Capability::Subagents));
    set(&mut plan, "check_for_update_on_startup", false);
    plan.push(DISABLED.into_iter().flat_map(|feature| ["--disable", feature]));
    if let Some(effort) = &request.effort {
        require_effort(request.model.as_str(), effort, host)?;
        set(&mut plan, "model_reasoning_effort", effort.as_str());
    }
    if let Some(schema) = &host.schema {
        let path = host.scratch.join("schema.json");
        plan.push(["--output-schema", &path.to_string_lossy()]);
        plan.files.push(Staged::File { path, contents: schema.clone() });
    }

    let settings = Settings::read(request, host)?;
    settings.confine(&mut plan)?;
    databases::provide(host, &mut plan);
    // Codex always lists its skills, and the model reads one with `cat`.
    let above = request.workspace.ancestors().chain([host.home.as_path()]);
    let skills =
        above.map(|folder| folder.join(".agents/skills")).chain([settings.home.join("skills")]);
    plan.tool_paths.extend(skills.map(|folder| Mount::new(folder, Access::ReadOnly)));
    servers::start(request, host, &mut plan)?;
    hooks::install(request, host, &settings, &mut plan)?;
    plan.witnesses.push(settings.home.join("sessions/*/*/*/rollout-*-{session}.jsonl"));
    crate::conversation::plan(&settings.home, host, &mut plan);
    plan.push(["-"]);
    Ok(plan)
}

/// Sets a key of Codex's configuration for this run.
fn set(plan: &mut LaunchPlan, key: &str, value: impl Into<Value>) {
    plan.push(["-c".into(), format!("{key}={}", value.into())]);
}

/// Refuses an effort that Codex's own catalog does not list for the model.
fn require_effort(model: &str, effort: &str, host: &HostFacts) -> Result<(), Problem> {
    #[derive(Deserialize)]
    struct Catalog {
        models: Vec<Model>,
    }
    #[derive(Deserialize)]
    struct Model {
        slug: String,
        supported_reasoning_levels: Vec<Level>,
    }
    #[derive(Deserialize)]
    struct Level {
        effort: String,
    }
    let catalog = host.output(&CATALOG).and_then(|at| serde_json::from_str(&at.stdout).ok());
    let known =
        catalog.and_then(|Catalog { models }| models.into_iter().find(|it| it.slug == model));
    // For any other model Codex sends the effort on, and the service decides.
    let Some(known) = known else { return Ok(()) };
    let mut offered: Vec<_> =
        known.supported_reasoning_levels.iter().map(|it| &*it.effort).collect();
    offered.retain(|level| crate::profile::PROFILE.efforts.contains(level));
    if offered.contains(&effort) {
        return Ok(());
    }
    Err(Problem::unsupported(format!("{model} has no effort {effort}; use {}", offered.join(", "))))
}
