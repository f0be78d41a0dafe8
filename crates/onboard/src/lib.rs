//! Wiring longrein into a coding-agent CLI in one step, and taking it out again.
//!
//! An [`Onboarding`] plans the hooks, the MCP entry, the agents, a skill and the status line before
//! it writes anything. [`Runners`] is the user's file that moves those places, and that adds CLIs
//! with no provider crate.

mod acp;
mod document;
mod entries;
mod harness;
mod layout;
mod owned;
mod plan;
mod runners;
mod table;

pub use owned::Agent;
pub use plan::Onboarding;
pub use runners::Runners;

/// An onboarding that cannot go ahead.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request cannot be met as written.
    #[error("{0}")]
    Invalid(String),
    /// A file cannot be read, understood or written.
    #[error(transparent)]
    Install(#[from] longrein_guard::InstallError),
}
