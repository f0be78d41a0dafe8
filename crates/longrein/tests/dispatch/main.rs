//! The dispatch commands as a user runs them: on a fake `grok`, and on the real one.
#![cfg(all(feature = "cli", feature = "grok"))]

mod afterwards;
mod compatibility;
mod config;
mod guides;
mod library;
mod processes;
mod proof;
mod qualification;
mod real_grok;
mod real_sessions;
mod records;
mod reference;
mod refusals;
mod secrets;
mod site;
mod witnesses;
