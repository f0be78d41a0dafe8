//! Grok over ACP. There it shows every call to the client first, so no rule is translated, and it
//! runs the redirections and substitutions that nothing approves in a headless launch.

use longrein_acp::Opening;
use longrein_core::{Access, Capability, HostFacts, LaunchPlan, Mount, Problem, Request, Sandbox};
use serde_json::json;

use super::survey::Survey;
use super::{TOOLS, brief, close_temporary_workspace, settings};

/// Grok lets a call through when its hook times out.
const HOOK_SECONDS: u32 = 600;

pub(super) fn plan(
    request: &Request,
    host: &HostFacts,
    mut plan: LaunchPlan,
) -> Result<LaunchPlan, Problem> {
    let boundary_suffices =
        request.sandbox == Sandbox::External && (host.machine.is_some() || !host.nested_sandbox);
    let mut facts = host.clone();
    facts.guard_command = None;
    if boundary_suffices {
        facts.writable.clear();
    }
    let (grok_home, sandbox) =
        settings::confine(request, &Survey::new(request, &facts), &mut plan)?;
    if boundary_suffices {
        plan.set("GROK_SANDBOX", "off");
    } else {
        plan.push(["--sandbox", &sandbox]);
        close_temporary_workspace(request, host, &grok_home, &mut plan);
    }
    plan.push(["--permission-mode", "default", "agent", "--no-leader"]);
    plan.push(["-m", request.model.as_str()]);
    if let Some(effort) = &request.effort {
        plan.push(["--reasoning-effort", effort]);
    }
    plan.push(["stdio"]);
    if !request.enable.contains(&Capability::Subagents) {
        plan.set("GROK_SUBAGENTS", 0);
    }
    // Grok sends the model to these for the whole of a long output, and for a skill's text.
    let mut own = vec![grok_home.join("sessions/*/*/terminal/**")];
    if request.enable.contains(&Capability::Skills) {
        own.extend([&grok_home, &host.home.join(".claude")].map(|home| home.join("skills/**")));
    }
    plan.tool_paths.extend(own.into_iter().map(|glob| Mount::new(glob, Access::ReadOnly)));
    plan.conversation = Some(super::conversation(&grok_home));
    plan.witnesses.push(grok_home.join("sessions/*/{session}/chat_history.jsonl"));

    let mut opening = Opening::new(request, host);
    // `grok agent` takes its default in place of a model that it does not know.
    opening.model = Some(request.model.to_string());
    opening.prompt = brief::as_plain_text(request, host, &mut plan.notes);
    opening.prompt_meta.insert("verbatim".into(), true.into());
    if let Some(schema) = &host.schema {
        let schema = serde_json::from_str(schema)
            .map_err(|cause| Problem::bad_request(format!("the schema is not JSON: {cause}")))?;
        opening.prompt_meta.insert("outputSchema".into(), schema);
    }
    if request.enable.contains(&Capability::Web) {
        plan.set("GROK_WEB_FETCH", 1);
    }
    let hook = json!({ "hookCallbackIds": ["longrein"], "timeout": HOOK_SECONDS });
    opening.session_meta.insert("x.ai/hooks".into(), json!({ "PreToolUse": [hook] }));
    opening.session_meta.insert("agentProfile".into(), agent_profile(request));
    opening.add_to(&mut plan);
    Ok(plan)
}

/// `grok agent` passes over the flags that choose tools.
fn agent_profile(request: &Request) -> serde_json::Value {
    let mut tools: Vec<_> = TOOLS.split(',').collect();
    let mut disallowed = vec![];
    if request.preset.is_some() {
        tools.push("todo_write");
    }
    if request.enable.contains(&Capability::Web) {
        tools.extend(["web_search", "web_fetch"]);
    }
    // Without these, Grok refuses any command with a `&` in it.
    if request.enable.contains(&Capability::Subagents) || request.preset.is_some() {
        tools.extend(["task", "get_task_output", "kill_task"]);
    } else {
        disallowed.push("Agent");
    }
    json!({
        "name": "longrein",
        "description": "An unattended worker",
        "tools": tools,
        "disallowedTools": disallowed,
    })
}
