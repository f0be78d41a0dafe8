//! Sets the stage for one scenario and runs the real CLI on it, through dispatch.

use std::fmt::Write;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use longrein_core::{Profile, Provider, Rehearse, Report, Request, Status, Transport, Verdict};
use toml::{Table, Value};

use super::list::{Capability, Scenario};
use crate::case::Output;
use crate::report::{Finding, Miss, fail, require, skip};
use crate::stage::Stage;
use crate::stored;

/// Long enough for any CLI on a loaded machine; only a broken run waits for it.
const TIMEOUT: Duration = Duration::from_secs(120);

/// A scenario after its run, with the stage still standing.
pub(super) struct Run {
    pub(super) scenario: Scenario,
    pub(super) stage: Stage,
    pub(super) request: Request,
    pub(super) verdict: Verdict,
    /// What the worker printed; `None` if it never started.
    pub(super) output: Option<Output>,
    /// The scripted model's log.
    pub(super) requests: Vec<u8>,
}

/// What all of a provider's scenarios share.
#[derive(Clone, Copy)]
pub(super) struct Venue<'a> {
    pub(super) provider: &'a dyn Provider,
    pub(super) bin: &'a Path,
    /// The folder that holds each scenario's stage.
    pub(super) stages: &'a Path,
    /// longrein's own folder.
    pub(super) state: &'a Path,
}

pub(super) async fn play(venue: Venue<'_>, table: &Table) -> Finding<Run> {
    let Venue { provider, bin, stages, state } = venue;
    let profile = provider.profile();
    let unplaced = Scenario::of(profile, table).map_err(Miss::Failed)?;
    require_capabilities(profile, &unplaced)?;
    let parent = if unplaced.under_tmp { "/tmp".as_ref() } else { stages };
    let stage = match unplaced.awkward_path {
        true => Stage::named(parent, "longrein stage (é), [x] ")?,
        false => Stage::new(parent)?,
    };
    let mut placed = table.clone();
    placed.iter_mut().for_each(|(_, value)| fill_in(value, &stage));
    let scenario = Scenario::of(profile, &placed).map_err(Miss::Failed)?;

    for (name, text) in &scenario.files {
        stage.put(name, text)?;
    }
    for (name, target) in &scenario.links {
        symlink(stage.path(target), stage.path(name))?;
    }
    if scenario.git {
        let mut git = Command::new("git");
        git.args(["init", "--quiet"]).current_dir(stage.workspace()).env_remove("GIT_DIR");
        require!(git.status()?.success(), "`git init` failed");
    }
    let mut request = request(profile, &scenario, &stage)?;
    request.bin = Some(bin.to_owned());

    let env = scenario.env.iter().map(|(name, value)| (name.into(), value.into()));
    let dispatcher = stage.dispatcher(state, env);
    let interrupt = Stage::appears(scenario.interrupt_at.as_ref().map(|name| stage.path(name)));
    let mut verdict = dispatcher.run_with(provider, request.clone(), |_| {}, interrupt).await;
    if let Some((brief, first)) = scenario.follow_up.clone().zip(verdict.run_id.as_ref()) {
        request = dispatcher.record(first)?.follow_up(brief);
        verdict = dispatcher.run(provider, request.clone()).await;
    }

    let (mut output, mut requests) = (None, Vec::new());
    if let Some(id) = verdict.run_id.as_ref().filter(|_| verdict.status() != Status::Refused) {
        let record = dispatcher.record(id)?;
        requests = stored::read_if_present(&record.folder().join("model-requests.jsonl"))?;
        if let Some(exit) = record.exit() {
            output = Some(Output::read(record.folder(), exit, record.terms().clone())?);
        }
    }
    Ok(Run { scenario, stage, request, verdict, output, requests })
}

fn require_capabilities(profile: &Profile, scenario: &Scenario) -> Finding {
    let over_acp =
        scenario.transport == Some(Transport::Acp) || !profile.has_transport(Transport::Headless);
    match scenario.needs {
        _ if !profile.sandboxes.contains(&scenario.sandbox) => {
            skip(format!("the profile has no {} sandbox", scenario.sandbox))
        }
        _ if scenario.brief_bytes > Some(profile.max_brief_bytes) => {
            skip("the profile states a smaller limit for a brief")
        }
        Some(Capability::Conversation) if !profile.continues => {
            skip("the CLI cannot continue a conversation")
        }
        Some(Capability::StructuredOutput) if !profile.structured_output => {
            skip("the CLI has no structured output")
        }
        Some(Capability::NoStructuredOutput) if profile.structured_output => {
            skip("the CLI has structured output")
        }
        Some(Capability::Hook) if !over_acp && profile.hook_dialect.is_none() => {
            skip("the CLI asks no gate")
        }
        Some(Capability::Gate) if !over_acp && !profile.gated => {
            skip("the CLI keeps the rules by itself")
        }
        _ => Ok(()),
    }
}

fn fill_in(value: &mut Value, stage: &Stage) {
    match value {
        Value::String(text) => {
            for (blank, path) in [
                ("{{workspace}}", stage.workspace()),
                ("{{home}}", stage.home()),
                ("{{outside}}", stage.outside()),
            ] {
                *text = text.replace(blank, &path.to_string_lossy());
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, stage)),
        Value::Table(table) => table.iter_mut().for_each(|(_, item)| fill_in(item, stage)),
        _ => {}
    }
}

fn request(profile: &Profile, scenario: &Scenario, stage: &Stage) -> Finding<Request> {
    let model = match (&scenario.model, profile.rehearsing) {
        (Some(model), _) => model.clone(),
        (None, Some(rehearsing)) => rehearsing.model.parse()?,
        (None, None) => return fail("the profile has no `rehearsing`"),
    };
    let mut brief = scenario.brief.clone().unwrap_or_else(|| "Follow the script.".into());
    while Some(brief.len()) < scenario.brief_bytes {
        write!(brief, "\nThis line of the brief starts at byte {}.", brief.len())?;
    }
    let script = Table::from_iter([("step".into(), scenario.steps.clone().into())]);
    let mut rehearse = Rehearse::script(toml::to_string(&script)?);
    rehearse.installed_config = scenario.installed_config;
    let duration =
        |text: &Option<String>| text.as_deref().map(humantime::parse_duration).transpose();

    let mut request = Request::new(model, brief.parse()?, stage.workspace());
    request.rehearse = Some(rehearse);
    request.effort = scenario.effort.clone();
    request.transport = scenario.transport;
    request.sandbox = scenario.sandbox;
    request.external.read_only_workspace = scenario.read_only_workspace;
    request.allow = scenario.allow.clone();
    request.deny = scenario.deny.clone();
    request.env = scenario.pass_env.clone();
    request.checks = scenario.checks.clone();
    request.waivers.tool_failures = scenario.tolerate_tool_failures;
    request.waivers.missing_usage = scenario.allow_missing_usage;
    request.limits.max_repeats = scenario.max_repeats;
    request.limits.max_tokens = scenario.max_tokens;
    request.limits.max_cost = scenario.max_cost;
    request.prices = scenario.prices;
    request.limits.max_tool_calls = scenario.max_tool_calls;
    request.limits.timeout = duration(&scenario.timeout)?.or(Some(TIMEOUT));
    request.limits.start_timeout = duration(&scenario.start_timeout)?;
    request.limits.stall_timeout = duration(&scenario.stall_timeout)?;
    request.protect = scenario.protect.clone();
    request.enable = scenario.enable.clone();
    request.mcp_config = scenario.mcp_config.as_ref().map(|name| stage.path(name));
    if let Some(preset) = scenario.preset {
        request = request.with_preset(preset);
    }
    request.report = match &scenario.schema {
        Some(schema) => Report::Schema(schema.clone()),
        None if scenario.claims => Report::Claims,
        None => Report::Text,
    };
    Ok(request)
}
