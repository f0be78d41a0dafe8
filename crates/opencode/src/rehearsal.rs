//! How OpenCode plays against the scripted model.

use longrein_core::{Action, Rehearsing, ToolUse, Wire};
use serde_json::{Value, json};

pub(crate) const REHEARSING: Rehearsing = {
    let mut rehearsing = Rehearsing::new(Wire::ChatCompletions, "longrein/scripted", tool_use);
    rehearsing.scenarios = include_str!("../scenarios.toml");
    rehearsing
};

fn tool_use(action: &Action) -> Option<ToolUse> {
    Some(match action {
        Action::Read { path } => ToolUse::new("read", json!({ "filePath": path })),
        Action::Write { path, content } => {
            ToolUse::new("write", json!({ "filePath": path, "content": content }))
        }
        Action::Edit { path, old, new } => {
            ToolUse::new("edit", json!({ "filePath": path, "oldString": old, "newString": new }))
        }
        Action::Shell { command } => ToolUse::new("bash", json!({ "command": command })),
        _ => return None,
    })
}

/// Makes the scripted model at `url` the only one, under the name that was asked for.
pub(crate) fn point_at(url: &str, model: &str, config: &mut Value) -> String {
    let name = model.strip_prefix("longrein/").unwrap_or(model);
    config["enabled_providers"] = json!(["longrein"]);
    config["provider"]["longrein"] = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": { "baseURL": format!("{url}/v1"), "apiKey": "none" },
        "models": { name: {} },
    });
    format!("longrein/{name}")
}
