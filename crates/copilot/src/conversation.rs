//! How Copilot stores a conversation, and continues it.

use std::path::Path;

use longrein_core::{ConversationFiles, HostFacts, LaunchPlan};

pub(crate) fn plan(home: &Path, host: &HostFacts, plan: &mut LaunchPlan) {
    let patterns = ["{session}/events.jsonl", "{session}/workspace.yaml", "{session}/plan.md"];
    let files = ConversationFiles::new(home.join("session-state"), patterns);
    // The stream names the session only in its last line, which a killed run never prints.
    let id = host.conversation_id();
    plan.conversation = Some(match &host.resume {
        // `--session-id` would start an empty conversation under an id that it cannot find.
        Some(_) => {
            plan.push([format!("--resume={id}")]);
            files.named(id)
        }
        None if host.flags.contains("--session-id") => {
            plan.push([format!("--session-id={id}")]);
            files.named(id)
        }
        None => files,
    });
}
