//! OpenCode as a longrein worker, over ACP: its profile, its launch plan and its side of the protocol.
#![cfg_attr(not(test), deny(clippy::disallowed_macros, clippy::disallowed_methods))]

mod launch;
mod profile;
mod rehearsal;
mod repository;
mod stream;

pub use longrein_core as core;
use longrein_core::{
    Driver, HostFacts, LaunchPlan, Probe, Problem, Profile, Provider, Reader, Request, Terms,
};

/// The provider `opencode`.
#[derive(Debug, Clone, Copy, Default)]
pub struct OpenCode;

impl Provider for OpenCode {
    fn profile(&self) -> &Profile {
        &profile::PROFILE
    }

    fn probes(&self, request: &Request, host: &HostFacts) -> Vec<Probe> {
        launch::probes(request, host)
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        launch::plan(request, host)
    }

    fn reader(&self, _terms: &Terms) -> Box<dyn Reader> {
        longrein_acp::driver(stream::Acp::default(), &[])
    }

    fn driver(&self, _terms: &Terms, messages: &[String]) -> Option<Box<dyn Driver>> {
        Some(longrein_acp::driver(stream::Acp::default(), messages))
    }
}
