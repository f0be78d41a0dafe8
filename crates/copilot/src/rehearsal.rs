//! How Copilot plays against the scripted model.

use longrein_core::{Action, LaunchPlan, Rehearsing, ToolUse, Wire};
use serde_json::json;

pub(crate) const REHEARSING: Rehearsing = {
    let mut rehearsing = Rehearsing::new(Wire::ChatCompletions, "scripted", tool_use);
    rehearsing.scenarios = include_str!("../scenarios.toml");
    rehearsing.also_responses = true;
    rehearsing
};

fn tool_use(action: &Action) -> Option<ToolUse> {
    Some(match action {
        Action::Read { path } => ToolUse::new("view", json!({ "path": path })),
        Action::Write { path, content } => {
            ToolUse::new("create", json!({ "path": path, "file_text": content }))
        }
        Action::Edit { path, old, new } => {
            ToolUse::new("edit", json!({ "path": path, "old_str": old, "new_str": new }))
        }
        Action::Shell { command } => {
            ToolUse::new("bash", json!({ "command": command, "description": "Scripted step" }))
        }
        _ => return None,
    })
}

/// Points Copilot at the scripted model at `url`, and nowhere else.
pub(crate) fn point_at(url: &str, model: &str, plan: &mut LaunchPlan) {
    plan.set("COPILOT_OFFLINE", true);
    plan.set("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1"));
    if REHEARSING.for_model(model).wire == Wire::Responses {
        plan.set("COPILOT_PROVIDER_WIRE_API", "responses");
    }
    // Room for the largest brief.
    plan.set("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", 4_000_000);
}
