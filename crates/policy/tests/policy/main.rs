//! The policy as a caller sees it. Commands are only ever handed over as text; none is run.

mod clis;
mod commands;
mod config;
mod docs;
mod packs;
mod properties;
mod request;
mod tools;

use longrein_policy::{Context, Decision, Policy, ToolCall};

/// The limits that the docs state.
const MAX_COMMAND_BYTES: usize = 2 << 20;
const MAX_NESTING: usize = 48;

/// Folders that do not exist, so that nothing on the machine affects a result.
fn context() -> Context {
    Context::new("/home/no-such-user", "/home/no-such-user/project")
}

/// `allow`, or the action and the rule, such as `deny protect-guard`.
fn outcome(decision: &Decision) -> String {
    match &decision.cause {
        Some(cause) => format!("{} {}", decision.action, cause.rule),
        None => decision.action.to_string(),
    }
}

fn decide(command: &str) -> String {
    outcome(&Policy::default().decide(&ToolCall::shell(command), &context()))
}
