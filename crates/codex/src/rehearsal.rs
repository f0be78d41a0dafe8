//! How Codex plays against the scripted model.

use longrein_core::{Action, Rehearsing, ToolUse, Wire};
use serde_json::json;
use toml::Table;

/// The model's name picks the tools. This one calls them directly; newer ones go through `exec`.
pub(crate) const REHEARSING: Rehearsing = {
    let mut rehearsing = Rehearsing::new(Wire::Responses, "gpt-5.5", tool_use);
    rehearsing.scenarios = include_str!("../scenarios.toml");
    rehearsing
};

fn tool_use(action: &Action) -> Option<ToolUse> {
    let shell = |command: &str| ToolUse::new("exec_command", json!({ "cmd": command }));
    let patch = |body: String| {
        ToolUse::new("apply_patch", format!("*** Begin Patch\n{body}*** End Patch\n").into())
    };
    let marked = |mark: &str, text: &str| -> String {
        text.lines().flat_map(|line| [mark, line, "\n"]).collect()
    };
    Some(match action {
        Action::Read { path } => shell(&format!("cat {}", shlex::try_quote(path.to_str()?).ok()?)),
        Action::Write { path, content } => {
            patch(format!("*** Add File: {}\n{}", path.display(), marked("+", content)))
        }
        Action::Edit { path, old, new } => {
            let (path, old, new) = (path.display(), marked("-", old), marked("+", new));
            patch(format!("*** Update File: {path}\n@@\n{old}{new}"))
        }
        Action::Shell { command } => shell(command),
        _ => return None,
    })
}

/// The settings that leave Codex only the scripted model at `url` to talk to.
pub(crate) fn service(url: &str) -> Table {
    let base_url = format!("{url}/v1");
    toml::toml! {
        model_provider = "scripted"
        [model_providers.scripted]
        name = "scripted"
        base_url = base_url
        wire_api = "responses"
        request_max_retries = 0
        stream_max_retries = 1
        [analytics]
        enabled = false
    }
}
