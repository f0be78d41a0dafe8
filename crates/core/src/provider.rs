//! The contract between longrein and the crate that knows one CLI.

use std::sync::Arc;

use crate::{Driver, HostFacts, LaunchPlan, Probe, Problem, Profile, Reader, Request, Terms};

/// Everything about running one CLI, as data and pure functions.
pub trait Provider: Send + Sync {
    /// What is known about the CLI.
    fn profile(&self) -> &Profile;

    /// What [`plan`](Self::plan) needs to know beyond the version and the help.
    ///
    /// Asked again with the answers in `host`, until it names nothing new.
    fn probes(&self, _request: &Request, _host: &HostFacts) -> Vec<Probe> {
        Vec::new()
    }

    /// How to launch the request, or why it cannot be honoured. Nothing is ever dropped.
    ///
    /// The caller has checked the sandbox, effort, brief size, guard and rehearsal against the
    /// profile, and has added any instructions about the report to the brief.
    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem>;

    /// A reader for one run's output, in the format that `terms` names.
    fn reader(&self, terms: &Terms) -> Box<dyn Reader>;

    /// A driver in place of the reader, if `terms` names a format that goes both ways.
    ///
    /// It is to say the plan's [`messages`](LaunchPlan::messages). A replay has none.
    fn driver(&self, _terms: &Terms, _messages: &[String]) -> Option<Box<dyn Driver>> {
        None
    }

    /// A meter for one turn, if the stream says nothing of tokens until its end.
    fn meter(&self) -> Option<Box<dyn crate::Meter>> {
        None
    }
}

/// The providers that a program knows, by id.
#[derive(Clone, Default)]
pub struct Registry(Vec<Arc<dyn Provider>>);

impl Registry {
    /// Adds a provider, in place of any with the same id.
    pub fn register(&mut self, provider: impl Provider + 'static) {
        self.0.retain(|known| known.profile().id != provider.profile().id);
        self.0.push(Arc::new(provider));
    }

    /// The provider with this id, or a refusal that lists the known ones.
    pub fn get(&self, id: &str) -> Result<&Arc<dyn Provider>, Problem> {
        self.iter().find(|known| known.profile().id.eq_ignore_ascii_case(id)).ok_or_else(|| {
            let ids: Vec<_> = self.iter().map(|known| known.profile().id).collect();
            Problem::bad_request(format!("no provider {id:?}; this build has: {}", ids.join(", ")))
        })
    }

    /// Every provider, in the order of registration.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Provider>> {
        self.0.iter()
    }
}
