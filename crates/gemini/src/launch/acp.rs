//! Gemini over ACP. Headless, it refuses to edit a build file whatever the policy says; here it
//! asks. It also runs no hook around a tool call, so the policy makes it ask about every one.

use longrein_acp::Opening;
use longrein_core::{Capability, HostFacts, LaunchPlan, Problem, Request, Staged};
use toml::toml;

use super::{EDITING, READING, SHELL, UNAPPROVED};
use crate::{FOLDER, FOLDER_VARIABLE};

pub(super) fn open(
    request: &Request,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    if request.as_installed() {
        return Err(Problem::unsupported(
            "Gemini runs no installed hook over ACP; leave out --transport",
        ));
    }
    if has_users_tool_hooks(plan) {
        let loss =
            "Gemini runs no BeforeTool hook over ACP, so those in your settings do not apply";
        if request.transport.is_none() {
            return Err(Problem::unsupported(format!(
                "{loss}; pass --transport acp to run without them, or --transport headless, where \
                 it edits no build file"
            )));
        }
        plan.notes.push(loss.into());
    }
    plan.push(["--acp"]);
    // The stream shows no exit code, and no call of a tool that is not on offer.
    let home = plan.env.get(FOLDER_VARIABLE).map(std::path::Path::new);
    plan.witnesses.extend(home.map(|home| home.join(FOLDER).join("tmp/*/chats/session-*.jsonl")));
    Opening::new(request, host).add_to(plan);
    Ok(())
}

/// Whether the run's settings hold such a hook, besides longrein's, whose work the gate does.
fn has_users_tool_hooks(plan: &LaunchPlan) -> bool {
    let settings = plan.files.iter().find_map(|file| match file {
        Staged::File { path, contents } if path.ends_with("settings.json") => contents.parse().ok(),
        _ => None,
    });
    let settings: serde_json::Value = settings.unwrap_or_default();
    let groups = settings["hooks"]["BeforeTool"].as_array().into_iter().flatten();
    let mut hooks = groups.filter_map(|group| group["hooks"].as_array()).flatten();
    hooks.any(|hook| hook["command"].as_str().is_some_and(|command| !command.contains("longrein")))
}

pub(super) fn policy(request: &Request) -> String {
    let mut asked = [READING.as_slice(), &EDITING].concat();
    for capability in &request.enable {
        asked.extend(match capability {
            Capability::Skills => ["activate_skill"].as_slice(),
            Capability::Web => &["web_fetch", "google_web_search"],
            _ => &[],
        });
    }
    let mut rules = vec![
        toml! { toolName = "*" decision = "deny" priority = 900 denyMessage = UNAPPROVED },
        toml! { toolName = asked decision = "ask_user" priority = 950 },
        toml! { toolName = "*" mcpName = "*" decision = "ask_user" priority = 950 },
        toml! { toolName = "update_topic" decision = "allow" priority = 950 },
        // Under a rule with no pattern, Gemini runs `ls`, `cat` and their like unasked.
        toml! { toolName = SHELL argsPattern = "." decision = "ask_user" priority = 950 },
    ];
    if request.preset.is_some() {
        rules.push(toml! { toolName = "write_todos" decision = "allow" priority = 950 });
    }
    toml! { rule = rules }.to_string()
}
