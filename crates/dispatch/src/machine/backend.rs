//! Which back end enforces a request's boundary.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use longrein_core::{Backend, Problem, Reason, Request, Sandbox};
use longrein_runner::{Proven, RecentProofs};

use crate::{Dispatcher, fresh_id};

/// The back ends that have proved themselves to one dispatcher and its clones.
#[derive(Clone, Default)]
pub(crate) struct Proofs(Arc<Mutex<HashMap<Backend, Proven>>>);

/// This system's back ends, the tightest first.
pub(crate) const BACKENDS: &[Backend] = if cfg!(target_os = "macos") {
    &[Backend::Seatbelt]
} else {
    &[Backend::Bubblewrap, Backend::Landlock]
};

impl Dispatcher {
    pub(super) async fn choose_backend(
        &self,
        request: &Request,
        runs_commands: bool,
        notes: &mut Vec<String>,
    ) -> Result<Option<Proven>, Problem> {
        let external = request.sandbox == Sandbox::External;
        let has_origin = request.own_repository.as_ref().is_some_and(|own| !own.hidden.is_empty());
        let mut proven = None;
        if !request.external.already_isolated && (external || runs_commands) {
            let candidates = match &request.external.boundary {
                Some(named) => std::slice::from_ref(named),
                // The released flag promises what only the first gives.
                None if external && request.preset.is_none() => &BACKENDS[..1],
                None => BACKENDS,
            };
            proven = Some(self.first_proven(candidates).await?);
        } else if !request.external.already_isolated && has_origin {
            proven = self.first_proven(&BACKENDS[..1]).await.ok();
        }
        let hides = proven.is_some_and(|proven| external || proven.backend == Backend::Bubblewrap);
        if has_origin && !hides {
            let note = "the worker can reach your checkout: only the job's branches are its own";
            notes.push(note.into());
        }
        Ok(proven)
    }

    /// The error is the first candidate's, which says how to get the best one.
    pub(crate) async fn first_proven(&self, candidates: &[Backend]) -> Result<Proven, Problem> {
        let mut refusal: Option<Problem> = None;
        for &backend in candidates {
            match (self.prove(backend).await, &mut refusal) {
                (Ok(proven), _) => return Ok(proven),
                (Err(problem), None) => refusal = Some(problem),
                (Err(Problem { detail, .. }), Some(first)) => {
                    first.detail += &format!(". Nor can {backend} take its place: {detail}");
                }
            }
        }
        Err(refusal.unwrap_or_else(|| Problem::unsupported("this system has no boundary")))
    }

    pub(crate) async fn prove(&self, backend: Backend) -> Result<Proven, Problem> {
        let known = || self.proofs.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&proven) = known().get(&backend) {
            return Ok(proven);
        }
        let folder = self.places.state().join("scratch").join(fresh_id().as_str());
        let proven = self.recent_proofs().prove(backend, &self.env, &folder).await?;
        known().insert(backend, proven);
        Ok(proven)
    }

    /// After a sandbox has failed, the next run tries each back end anew, and may take another.
    pub(crate) fn learn_from(&self, reason: Option<Reason>) {
        if reason == Some(Reason::SandboxUnavailable) {
            self.forget_proofs();
        }
    }

    pub(crate) fn forget_proofs(&self) {
        self.proofs.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
        self.recent_proofs().forget();
    }

    fn recent_proofs(&self) -> RecentProofs {
        RecentProofs::new(self.places.cache().join("boundaries"))
    }
}
