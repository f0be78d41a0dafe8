//! A policy's answer.

use std::fmt;

use serde::Serialize;

/// What happens to a call, from the mildest to the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// No rule objects.
    #[default]
    Allow,
    /// A person must agree first.
    Ask,
    /// The call must not run.
    Deny,
}

impl fmt::Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// A rule that matched a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The rule's id.
    pub rule: String,
    /// What was found and what to do instead, written for the model.
    pub reason: String,
}

/// The outcome for one call. The default is a plain allow.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The strictest action of any rule that matched.
    pub action: Action,
    /// The rule behind an ask or a deny; `None` for an allow.
    pub cause: Option<Match>,
    /// Matches of rules that are set to log only, one per rule.
    pub logged: Vec<Match>,
    /// The only objection is that the command is not valid shell.
    pub not_shell: bool,
}
