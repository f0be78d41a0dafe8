//! The tools of a run as an admin policy, the one tier that the user's settings cannot outrank.
//!
//! It denies every tool and then allows a few, whose calls the gate decides: a hook's allow lifts
//! no denial. That also keeps plan mode from the model, which could otherwise approve its own plan.

use std::path::Path;

use longrein_core::{Capability, HostFacts, Probe, Problem, Request, RuleTool, Terms};
use toml::toml;

use crate::profile::PROFILE;

pub(crate) const SHELL: &str = "run_shell_command";
pub(crate) const READING: [&str; 4] = ["read_file", "list_directory", "glob", "grep_search"];
pub(crate) const EDITING: [&str; 2] = ["write_file", "replace"];

/// Lets the reader tell a missing rule from a denial.
pub(crate) const UNAPPROVED: &str = "No rule of this run approves it.";

const SYSTEM_POLICIES: [&str; 2] =
    ["/etc/gemini-cli/policies", "/Library/Application Support/GeminiCli/policies"];

pub(super) fn probes() -> impl Iterator<Item = Probe> {
    SYSTEM_POLICIES.into_iter().map(|folder| Probe::File(folder.into()))
}

/// The built-in tools of a run. Gemini's own prompt orders a first call of `update_topic`.
pub(crate) fn offered(terms: &Terms) -> Vec<&'static str> {
    let has = |what| terms.enable.contains(&what);
    let groups: [(bool, &[&str]); 7] = [
        (true, &READING),
        (true, &[SHELL, "update_topic"]),
        (terms.writes, &EDITING),
        (terms.preset.is_some(), &["write_todos"]),
        (has(Capability::Skills), &["activate_skill"]),
        (has(Capability::Subagents), &["invoke_agent", "complete_task"]),
        (has(Capability::Web), &["web_fetch", "google_web_search"]),
    ];
    groups.into_iter().filter(|(on, _)| *on).flat_map(|(_, names)| names).copied().collect()
}

/// The text of the policy.
pub(super) fn translate(request: &Request) -> Result<String, Problem> {
    let has_servers = request.mcp_config.is_some() || request.as_installed();
    if let Some(rule) =
        request.allow.iter().find(|rule| rule.tool() == RuleTool::Mcp && !has_servers)
    {
        return Err(rule.refusal(PROFILE.id, "your own MCP servers do not load; pass --mcp-config"));
    }
    let offered = offered(&Terms::of(request));
    let rules = vec![
        toml! { toolName = "*" decision = "deny" priority = 900 denyMessage = UNAPPROVED },
        toml! { toolName = "*" mcpName = "*" decision = "allow" priority = 950 },
        toml! {
            toolName = offered
            decision = "allow"
            priority = 950
            allowRedirection = true
            allowCommandSubstitution = true
        },
    ];
    Ok(toml! { rule = rules }.to_string())
}

/// Refuses a launch in which Gemini would pass over the policy.
pub(super) fn require_effect(host: &HostFacts, path: &Path) -> Result<(), Problem> {
    let holds_policy = |folder: &&str| {
        host.file(folder.as_ref())
            .is_some_and(|names| names.lines().any(|it| it.ends_with(".toml")))
    };
    if let Some(folder) = SYSTEM_POLICIES.into_iter().find(holds_policy) {
        return Err(Problem::unsupported(format!(
            "{folder} holds a policy, so Gemini would ignore the run's own; use another machine \
             or provider"
        )));
    }
    if path.to_string_lossy().contains(',') {
        let detail =
            "Gemini splits its policy's path at commas; set LONGREIN_HOME to a folder without";
        return Err(Problem::unsupported(detail));
    }
    Ok(())
}
