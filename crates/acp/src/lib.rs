//! Drives a coding agent over version 1 of the Agent Client Protocol (ACP). It does no I/O.
//!
//! A provider's plan gets an [`Opening`], and its `driver` is [`driver`] with an [`Agent`] that
//! says where this agent departs from the protocol.
//!
//! ```text
//! initialize ─▶ new, resume or load ─▶ mode, model ─▶ prompt ─▶ end of input
//!                                                       │ ▲
//!                                     each tool call ─▶ gate
//! ```
//!
//! Agents answer `end_turn` after a cut stream, a token limit and even an HTTP error. So an
//! [`Agent`] holds that answer to a witness, or the run needs other evidence.
#![cfg_attr(not(test), deny(clippy::disallowed_macros, clippy::disallowed_methods))]

mod agent;
mod call;
mod calls;
mod client;
mod conventions;
mod handshake;
mod message;
mod opening;
mod turn;

pub use agent::{Agent, problem_of};
pub use call::Call;
pub use client::stopped_short;
pub use conventions::{Conventions, Kind, Rejection};
pub use longrein_core as core;
use longrein_core::{Driver, Request, Terms, Transport};
pub use opening::Opening;
pub use turn::Turn;

/// The format of a transcript, for a profile's `formats`.
pub const FORMAT: &str = "acp";

/// Whether `request` goes over ACP, for a CLI that needs it under a preset.
pub fn is_chosen(request: &Request) -> bool {
    request.transport.map_or(request.preset.is_some(), |chosen| chosen == Transport::Acp)
}

/// Whether `terms` are those of a transcript.
pub fn is_format(terms: &Terms) -> bool {
    terms.format.as_deref() == Some(FORMAT)
}

/// A driver that says what an [`Opening`] put in a plan's `messages`. With none, it replays.
pub fn driver(agent: impl Agent + 'static, messages: &[String]) -> Box<dyn Driver> {
    Box::new(client::Client::new(Box::new(agent), messages))
}
