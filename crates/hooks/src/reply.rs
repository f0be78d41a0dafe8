//! What a hook can answer, and what becomes of an answer that its sender would not obey.

use serde_json::Value;

use crate::{Event, EventKind};

/// An answer to an [`Event`].
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Reply {
    /// No objection. It prints nothing, because an explicit allow would skip some CLIs' own checks.
    #[default]
    Allow,
    /// Have a person agree to the call first, for this reason.
    Ask(String),
    /// Stop the call, for this reason.
    Deny(String),
    /// Run the call with other arguments.
    Rewrite {
        /// All of the arguments, under the CLI's own keys.
        input: Value,
        /// Why the call must not run as it is, for a sender that cannot rewrite it.
        reason: String,
    },
    /// Tell the model something.
    Context(String),
    /// Keep the agent working, with this instruction.
    BlockStop(String),
}

impl Event {
    /// The nearest reply that this event's sender obeys: never one that lets a doubted call run,
    /// and never one that blocks at another event.
    pub fn downgrade(&self, reply: Reply) -> Reply {
        let stopping = matches!(self.kind, EventKind::Stop | EventKind::SubagentStop);
        match reply {
            Reply::Context(_) if self.passes_context() => reply,
            Reply::BlockStop(_) if stopping && !self.shutdown => reply,
            Reply::Allow | Reply::Context(_) | Reply::BlockStop(_) => Reply::Allow,
            _ if self.kind != EventKind::BeforeTool => Reply::Allow,
            Reply::Ask(reason) if !self.can_ask => Reply::Deny(format!(
                "{reason} This needs a person's approval, and none can be asked here."
            )),
            Reply::Rewrite { reason, .. } if self.early_build => {
                self.downgrade(Reply::Deny(reason))
            }
            // Codex ignores a deny that gives no reason.
            Reply::Deny(reason) if reason.trim().is_empty() => Reply::Deny("Denied.".into()),
            _ => reply,
        }
    }

    /// The line to print on standard output for `reply`, downgraded; `None` to print nothing.
    pub fn render(&self, reply: Reply) -> Option<String> {
        (self.dialect.spec().reply)(self, &self.downgrade(reply)).map(|output| output.to_string())
    }
}
