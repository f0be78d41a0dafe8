//! From a request to Claude Code's command line.

mod instructions;
mod rules;
mod sandbox;
mod settings;
pub(crate) mod tools;

use longrein_core::{HostFacts, LaunchPlan, Probe, Problem, Request, Staged};
use serde_json::json;

use crate::profile::PROFILE;
use crate::{DIALECT, rehearsal};

pub(crate) const PERMISSION_MODE: &str = "dontAsk";

/// Claude Code hands a structured answer to this tool.
pub(crate) const ANSWER_TOOL: &str = "StructuredOutput";

pub(crate) fn probes(request: &Request, host: &HostFacts) -> Vec<Probe> {
    let mut probes = settings::probes(request, host);
    probes.extend(instructions::probes(request, host));
    probes.extend(sandbox::probes(request, host));
    probes
}

pub(crate) fn plan(request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
    let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
    plan.stdin = Some(message(request.brief.as_str()));
    plan.push(["--print", "--input-format", "stream-json", "--output-format", "stream-json"]);
    plan.push(["--verbose", "--model", request.model.as_str()]);
    if let Some(effort) = &request.effort {
        plan.push(["--effort", effort]);
    }
    plan.push(["--permission-mode", PERMISSION_MODE]);
    if host.flags.contains("--permission-prompts") {
        plan.push(["--permission-prompts", "none"]);
    }
    if host.flags.contains("--include-partial-messages") {
        // Without the pieces, a long response looks like a stall.
        plan.push(["--include-partial-messages"]);
    }
    if let Some(schema) = &host.schema {
        plan.push(["--json-schema", schema]);
    }
    plan.set("DISABLE_AUTOUPDATER", 1);
    // A background task would start another turn after the result.
    plan.set("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", 1);
    // The run's deadline bounds a command, so that a slow build is not a failed tool.
    let longest = PROFILE.deadlines.with(&request.limits).total.as_millis().min(i32::MAX as u128);
    plan.set("BASH_DEFAULT_TIMEOUT_MS", longest);
    plan.set("BASH_MAX_TIMEOUT_MS", longest);

    let mut permissions = rules::translate(request, host)?;
    let mut settings = settings::confine(request, host, &mut permissions, &mut plan)?;
    if !request.as_installed() {
        instructions::pass(request, host, &mut plan);
    }
    settings["permissions"] = json!(permissions);
    if let Some(sandbox) = sandbox::confine(request, host, &mut plan) {
        settings["sandbox"] = sandbox;
    }
    tools::offer(request, host, &mut settings, &mut plan);
    settings["hooks"] = DIALECT.gate_hooks(host.gate_command());
    // A structured answer arrives as a call, and is none.
    settings["hooks"]["PreToolUse"][0]["matcher"] = format!("^(?!{ANSWER_TOOL}$).*").into();
    if request.is_guarded() || !request.as_installed() {
        settings["disableAllHooks"] = false.into();
    }
    if let Some(stage) = &host.rehearsal {
        // Also as settings, since a repository's `env` would outrank the environment.
        for (name, value) in rehearsal::variables(&stage.url) {
            plan.set(name, value);
            settings["env"][name] = value.into();
        }
    }
    let path = settings::staged(host);
    plan.push(["--settings", &path.to_string_lossy()]);
    plan.files.push(Staged::File { path, contents: settings.to_string() });
    crate::conversation::plan(request, host, &mut plan);
    Ok(plan)
}

/// The brief as a message that Claude Code passes on untouched. For a version that does not know
/// the mark, a line break still keeps a leading `/` from being a command.
fn message(brief: &str) -> String {
    let content = format!("{}{brief}", if brief.starts_with('/') { "\n" } else { "" });
    let message = json!({"role": "user", "content": content});
    format!("{}\n", json!({"type": "user", "message": message, "client_composed": true}))
}
