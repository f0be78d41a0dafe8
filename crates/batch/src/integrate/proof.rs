//! The checks of every job that has been merged, each with its own job's set-up and boundary.

use std::path::PathBuf;

use longrein_core::{Confinement, Problem, Reason, Request, Sandbox, Verdict};
use longrein_workspace::Recipe;

use super::Candidate;
use crate::Context;
use crate::worktree::{Worktree, recipe_for};

const SHOWN_OUTPUT_BYTES: usize = 4 << 10;

/// Jobs that differ only in their checks share one entry, and so one set-up.
#[derive(Clone, Default)]
pub(super) struct Proofs(Vec<Proof>);

#[derive(Clone)]
struct Proof {
    provider: String,
    prefix: PathBuf,
    request: Request,
}

/// As much of a request as its set-up and checks need. It is stored with the job's result, so
/// that a merge on another machine needs no plan.
pub(crate) fn terms_of(request: &Request, mask: impl Fn(&str) -> String) -> Request {
    let mut terms = bare(request.model.clone());
    let by_project = request.project.iter().flat_map(|project| &project.setup);
    for command in by_project.chain(&request.setup).map(|command| mask(command)) {
        if !terms.setup.contains(&command) {
            terms.setup.push(command);
        }
    }
    terms.checks = request.checks.iter().map(|command| mask(command)).collect();
    terms.copy = recipe_for(request).copy;
    terms.preset = request.preset;
    terms.sandbox = request.sandbox;
    terms.external = request.external.clone();
    terms.env.clone_from(&request.env);
    terms.limits.check_timeout = request.limits.check_timeout;
    terms.repair = request.repair;
    terms
}

/// Version 0.1.0 stored no terms, but its results name their checks.
pub(super) fn terms_of_version_1(verdict: &Verdict) -> Option<Request> {
    let mut terms = bare(verdict.model.clone()?);
    terms.checks = verdict.checks.iter().map(|check| check.command.clone()).collect();
    terms.external.already_isolated = verdict.confinement == Some(Confinement::AlreadyIsolated);
    terms.sandbox = match verdict.confinement {
        Some(Confinement::External | Confinement::AlreadyIsolated) => Sandbox::External,
        _ => Sandbox::WorkspaceWrite,
    };
    Some(terms)
}

fn bare(model: longrein_core::ModelId) -> Request {
    Request::new(model, "Prove the merge.".parse().expect("any text is a brief"), ".")
}

impl Proofs {
    /// These, and that of one more job.
    pub(super) fn with(&self, job: &Candidate) -> Result<Self, Problem> {
        let new = &job.request;
        if new.setup.iter().chain(&new.checks).any(|command| command.contains("[masked]")) {
            return Err(Problem::bad_request(
                "a check or set-up command held a secret, which results do not keep; pass it with \
                 --env, and name the variable in the command",
            ));
        }
        let prefix: PathBuf = job.repository.prefix().components().collect();
        let mut proofs = self.clone();
        let alike = proofs.0.iter_mut().find(|Proof { prefix: other, request: old, .. }| {
            (other, &old.setup, &old.copy, old.preset)
                == (&prefix, &new.setup, &new.copy, new.preset)
                && (old.sandbox, &old.external, &old.env, old.limits)
                    == (new.sandbox, &new.external, &new.env, new.limits)
        });
        match alike {
            Some(Proof { request, .. }) => add_new(&mut request.checks, &new.checks),
            None => proofs.0.push(Proof {
                provider: job.provider.clone(),
                prefix,
                request: new.clone(),
            }),
        }
        Ok(proofs)
    }

    /// Adds to a request in the folder `prefix` the checks that run there, with their set-up.
    pub(super) fn add_to(&self, request: &mut Request, prefix: &std::path::Path) {
        for proof in self.0.iter().filter(|proof| proof.prefix == prefix) {
            add_new(&mut request.setup, &proof.request.setup);
            add_new(&mut request.checks, &proof.request.checks);
        }
    }

    pub(super) fn recipe(&self) -> Recipe {
        let mut all = Recipe::default();
        for recipe in self.0.iter().map(|proof| recipe_for(&proof.request)) {
            add_new(&mut all.copy, &recipe.copy);
            all.worktree_include |= recipe.worktree_include;
        }
        all
    }

    pub(super) async fn run(&self, context: &Context, worktree: &Worktree) -> Result<(), Problem> {
        for proof in self.0.iter().filter(|proof| !proof.request.checks.is_empty()) {
            let provider = context.providers.get(&proof.provider)?;
            let mut request = proof.request.clone();
            request.workspace = worktree.repository.path().join(&proof.prefix);
            request.own_repository = Some(worktree.read(|workspace| workspace.boundary().clone()));
            let set_up = request.setup.len();
            let results = context.dispatcher.run_commands(&**provider, request).await?;
            let Some((position, red)) = results.iter().enumerate().find(|(_, ran)| !ran.passed)
            else {
                continue;
            };
            let (reason, what) = if position < set_up {
                (Reason::SetupFailed, "set-up command")
            } else {
                (Reason::CheckFailed, "check")
            };
            let how = red.exit_code.map(|code| format!("exited with code {code}"));
            let how = how.unwrap_or_else(|| "was ended, or took too long".into());
            let from =
                red.output.ceil_char_boundary(red.output.len().saturating_sub(SHOWN_OUTPUT_BYTES));
            let (command, end) = (&red.command, red.output[from..].trim());
            let detail = format!("after the merge, the {what} `{command}` {how}\n{end}");
            return Err(Problem::new(reason, detail.trim_end()));
        }
        Ok(())
    }
}

fn add_new(list: &mut Vec<String>, more: &[String]) {
    for entry in more {
        if !list.contains(entry) {
            list.push(entry.clone());
        }
    }
}
