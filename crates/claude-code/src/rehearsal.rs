//! How Claude Code plays against the scripted model.

use longrein_core::{Action, Rehearsing, ToolUse, Wire};
use serde_json::json;

pub(crate) const REHEARSING: Rehearsing = {
    let mut rehearsing = Rehearsing::new(Wire::Messages, "claude-sonnet-4-5", tool_use);
    rehearsing.scenarios = include_str!("../scenarios.toml");
    rehearsing
};

fn tool_use(action: &Action) -> Option<ToolUse> {
    Some(match action {
        Action::Read { path } => ToolUse::new("Read", json!({ "file_path": path })),
        Action::Write { path, content } => {
            ToolUse::new("Write", json!({ "file_path": path, "content": content }))
        }
        Action::Edit { path, old, new } => {
            ToolUse::new("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
        }
        Action::Shell { command } => ToolUse::new("Bash", json!({ "command": command })),
        _ => return None,
    })
}

/// The variables that point Claude Code at the scripted model at `url`, and nowhere else.
pub(crate) fn variables(url: &str) -> [(&'static str, &str); 4] {
    [
        ("ANTHROPIC_BASE_URL", url),
        ("ANTHROPIC_API_KEY", "not-a-key"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "2"),
    ]
}
