//! The tools of a run. Copilot gets no permission, so it denies what the gate does not approve.

use longrein_core::{Access, Capability, HostFacts, LaunchPlan, Mount, Request, Terms};

/// Some models get `grep` under the name `rg`.
pub(crate) const READ_TOOLS: [&str; 4] = ["view", "glob", "grep", "rg"];
pub(crate) const EDIT_TOOLS: [&str; 3] = ["create", "edit", "apply_patch"];
const SHELL_TOOLS: [&str; 4] = ["bash", "read_bash", "stop_bash", "list_bash"];

/// The built-in tools of a run. Copilot keeps its to-do list in the session's own database.
pub(crate) fn offered(terms: &Terms) -> Vec<&'static str> {
    let has = |what| terms.enable.contains(&what);
    let groups: [(bool, &[&str]); 7] = [
        (true, &READ_TOOLS[..3]),
        (terms.writes, &EDIT_TOOLS),
        (true, &SHELL_TOOLS),
        (terms.preset.is_some(), &["sql"]),
        (has(Capability::Skills), &["skill"]),
        (has(Capability::Subagents), &["task", "read_agent", "list_agents", "write_agent"]),
        (has(Capability::Web), &["web_fetch"]),
    ];
    groups.into_iter().filter(|(on, _)| *on).flat_map(|(_, names)| names).copied().collect()
}

/// Offers them, with those of the MCP servers that `plan` already names.
pub(super) fn offer(request: &Request, host: &HostFacts, plan: &mut LaunchPlan) {
    let mut tools: Vec<&str> = offered(&Terms::of(request));
    tools.extend(plan.mcp_servers.iter().map(String::as_str));
    plan.push([format!("--available-tools={}", tools.join(","))]);
    // A long output goes to a file, which the model is told to read.
    let outputs = host.folder("TMPDIR", "/tmp").join("*copilot-tool-output*");
    plan.tool_paths.push(Mount::new(outputs, Access::ReadOnly));
}
