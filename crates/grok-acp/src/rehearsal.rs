//! How Grok plays against the scripted model.

use longrein_core::{Action, Rehearsing, ToolUse, Wire};
use serde_json::json;
use toml::{Table, Value};

pub(crate) const REHEARSING: Rehearsing = {
    let mut rehearsing = Rehearsing::new(Wire::ChatCompletions, "scripted", tool_use);
    rehearsing.is_errand = is_errand;
    rehearsing.scenarios = include_str!("../scenarios.toml");
    rehearsing.also_responses = true;
    rehearsing
};

/// The parts of a user's `config.toml` that shape a run. The rest names services and logins.
const CARRIED: [&str; 10] = [
    "hooks",
    "permission",
    "mcp_servers",
    "plugins",
    "compat",
    "claude_compat",
    "folder_trust",
    "shell_environment_policy",
    "skills",
    "toolset",
];

fn tool_use(action: &Action) -> Option<ToolUse> {
    Some(match action {
        Action::Read { path } => ToolUse::new("read_file", json!({ "target_file": path })),
        Action::Write { path, content } => {
            ToolUse::new("write", json!({ "file_path": path, "content": content }))
        }
        Action::Edit { path, old, new } => ToolUse::new(
            "search_replace",
            json!({ "file_path": path, "old_string": old, "new_string": new }),
        ),
        Action::Shell { command } => ToolUse::new(
            "run_terminal_command",
            json!({ "command": command, "description": "Scripted step" }),
        ),
        _ => return None,
    })
}

/// Grok also asks for a session title and, after a turn, for a line for its dashboard and
/// sometimes a better title.
fn is_errand(body: &str) -> bool {
    body.contains(r#""name":"session_title""#)
        || body.contains(r#""content":"<system-reminder>Write an ultra-short dashboard line"#)
        || body.contains(r#""content":"<system-reminder>Generate a session title"#)
}

/// Turns the user's configuration into one that knows only the scripted model at `url`.
pub(crate) fn point_at(url: &str, model: &str, config: &mut Table) {
    config.retain(|key, _| CARRIED.contains(&key));
    let base_url = format!("{url}/v1");
    let speaks_responses = REHEARSING.for_model(model).wire == Wire::Responses;
    let api_backend = if speaks_responses { "responses" } else { "chat_completions" };
    let scripted = toml::toml! {
        api_backend = api_backend
        model = model
        base_url = base_url
        api_key = "none"
        // Room for the largest brief, so that Grok asks the script for no summary.
        context_window = 4_000_000
        max_retries = 2
    };
    config.insert("model".into(), Table::from_iter([(model.into(), Value::from(scripted))]).into());
    config.extend(toml::toml! {
        [features]
        telemetry = false
        feedback = false
        remote_fetch = false
        [models]
        default = model
    });
}
