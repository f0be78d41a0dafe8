//! What a worker, its set-up and its checks see: one boundary, and one environment.

mod backend;
mod command;
mod paths;
mod toolchains;
mod worker;

use std::path::{Path, PathBuf};

use longrein_core::{Backend, Mount, Problem, Reason, Request, Sandbox, Staged};
use longrein_runner::{Boundary, Caches, Proven};

pub(crate) use self::backend::BACKENDS;
pub(crate) use self::backend::Proofs;
pub(crate) use self::command::Stint;
pub(crate) use self::paths::{admit_workspace, real};
use crate::Dispatcher;
use crate::environment::{self, Environment};

/// The surroundings of one request's processes.
#[derive(Clone)]
pub(crate) struct Machine {
    request: Request,
    home: PathBuf,
    scratch: PathBuf,
    /// `None` where the caller is the boundary, or nothing needs one.
    proven: Option<Proven>,
    /// A CLI's own bubblewrap can start, as far as is known.
    nests: bool,
    caches: Option<Caches>,
    /// What every command gets.
    env: Environment,
    /// The part of `env` that an ordinary worker would not get.
    added: Environment,
    /// The user's settings of package managers.
    settings: Vec<Mount>,
    files: Vec<Staged>,
    notes: Vec<String>,
}

impl Dispatcher {
    /// Chooses the boundary for `request`, whose paths are real, and sees that it holds. Creates
    /// nothing that lasts.
    pub(crate) async fn machine(
        &self,
        request: &Request,
        scratch: &Path,
        runs_commands: bool,
    ) -> Result<Machine, Problem> {
        let mut notes = Vec::new();
        let proven = self.choose_backend(request, runs_commands, &mut notes).await?;
        let nests = match proven {
            Some(proven) => proven.backend == Backend::Bubblewrap,
            None if request.external.already_isolated => self.check_sandbox().await.is_ok(),
            None => true,
        };
        let mut machine = Machine {
            request: request.clone(),
            home: environment::home(&self.env)?,
            scratch: scratch.to_owned(),
            proven,
            nests,
            caches: None,
            env: environment::general(&self.env, &request.env),
            added: Environment::new(),
            settings: Vec::new(),
            files: Vec::new(),
            notes,
        };
        if request.preset.is_some() || !request.setup.is_empty() {
            machine.equip(&self.env);
        } else if !request.writes() {
            machine.env.entry("CARGO_TARGET_DIR".into()).or_insert(scratch.join("target").into());
        }
        Ok(machine)
    }
}

impl Machine {
    pub(crate) fn backend(&self) -> Option<Backend> {
        self.proven.map(|proven| proven.backend)
    }

    /// Whether longrein's boundary is around the worker too, and not only around the commands.
    fn encloses_worker(&self) -> bool {
        self.request.sandbox == Sandbox::External && self.proven.is_some()
    }

    fn boundary(&self) -> Option<Boundary> {
        let (home, scratch) = (self.home.clone(), self.scratch.clone());
        let mut boundary = Boundary::new(home, scratch, self.request.external.clone());
        boundary.backend = self.backend()?;
        boundary.own_repository.clone_from(&self.request.own_repository);
        boundary.caches.clone_from(&self.caches);
        Some(boundary)
    }

    /// Creates the caches, once the scratch folder is there.
    pub(crate) fn create(&self) -> Result<(), Problem> {
        let Some(caches) = &self.caches else { return Ok(()) };
        caches.create(&self.request.workspace).map_err(|cause| {
            let detail =
                format!("cannot create build caches in {}: {cause}", self.scratch.display());
            Problem::new(Reason::StagingFailed, detail)
        })
    }
}
