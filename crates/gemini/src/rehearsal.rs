//! How Gemini CLI plays against the scripted model.

use longrein_core::{Action, LaunchPlan, Rehearsing, ToolUse, Wire};
use serde_json::{Value, json};

pub(crate) const REHEARSING: Rehearsing = {
    let mut rehearsing = Rehearsing::new(Wire::GenerateContent, "gemini-2.5-pro", tool_use);
    rehearsing.scenarios = include_str!("../scenarios.toml");
    rehearsing
};

fn tool_use(action: &Action) -> Option<ToolUse> {
    Some(match action {
        Action::Read { path } => ToolUse::new("read_file", json!({ "file_path": path })),
        Action::Write { path, content } => {
            ToolUse::new("write_file", json!({ "file_path": path, "content": content }))
        }
        Action::Edit { path, old, new } => ToolUse::new(
            "replace",
            json!({
                "file_path": path,
                "instruction": "Scripted step",
                "old_string": old,
                "new_string": new,
            }),
        ),
        Action::Shell { command } => {
            ToolUse::new("run_shell_command", json!({ "command": command }))
        }
        _ => return None,
    })
}

/// Points the worker at the scripted model, and returns the settings that this takes.
pub(crate) fn point_at(url: &str, plan: &mut LaunchPlan) -> Value {
    plan.set("GOOGLE_GEMINI_BASE_URL", url);
    plan.set("GEMINI_API_KEY", "scripted");
    json!({
        "security": { "auth": { "selectedType": "gemini-api-key", "enforcedType": "gemini-api-key" } },
        "general": { "maxAttempts": 2 },
        "privacy": { "usageStatisticsEnabled": false },
        "telemetry": { "enabled": false },
        // Each of these would ask the script for something that is no step.
        "tools": { "disableLLMCorrection": true },
        "model": { "skipNextSpeakerCheck": true },
    })
}
