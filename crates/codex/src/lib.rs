//! Codex as a longrein worker: its profile, its launch plan and a reader for its output.
#![cfg_attr(not(test), deny(clippy::disallowed_macros, clippy::disallowed_methods))]

mod conversation;
mod launch;
mod profile;
mod rehearsal;
mod service;
mod stream;

pub use longrein_core as core;
use longrein_core::{
    HostFacts, LaunchPlan, Probe, Problem, Profile, Provider, Reader, Request, Terms,
};
use longrein_hooks::Dialect;

// The guard protects these files, so their names stand in the hook dialect.
const DIALECT: Dialect = Dialect::Codex;
const FOLDER: &str = DIALECT.folder();
const FOLDER_VARIABLE: &str = DIALECT.folder_variable().unwrap().0;
const LOGIN_FILE: &str = DIALECT.vendor().logins[0].1;

/// The provider `codex`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Codex;

impl Provider for Codex {
    fn profile(&self) -> &Profile {
        &profile::PROFILE
    }

    fn probes(&self, request: &Request, host: &HostFacts) -> Vec<Probe> {
        launch::probes(request, host)
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        launch::plan(request, host)
    }

    fn meter(&self) -> Option<Box<dyn longrein_core::Meter>> {
        Some(Box::new(conversation::Rollout::default()))
    }

    fn reader(&self, terms: &Terms) -> Box<dyn Reader> {
        Box::new(stream::Stream::new(terms))
    }
}
