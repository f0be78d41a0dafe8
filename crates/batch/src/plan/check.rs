//! Checks a whole plan, as far as can be done without starting a worker.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use longrein_core::{Problem, Reason};
use longrein_dispatch::Dispatcher;
use longrein_workspace::Origin;

use super::{Context, Plan, Route};
use crate::Error;
use crate::state::Listed;
use crate::worktree::{blocking, without_worktree_options};

/// The repository of each workspace and base that needs worktrees, as it was before any worker ran.
pub(crate) type Origins = HashMap<(PathBuf, Option<String>), Arc<Origin>>;

/// A plan with no mistake.
pub(crate) struct Checked {
    pub(crate) plan: Plan,
    /// Every job, in the plan's order.
    pub(crate) jobs: Vec<Listed>,
    pub(crate) origins: Origins,
}

impl Plan {
    /// Finds every mistake that would refuse a job. It starts no worker.
    pub async fn check(self, context: &Context) -> Result<Vec<String>, Error> {
        Ok(self.checked(context).await?.jobs.into_iter().map(|job| job.name).collect())
    }

    pub(crate) async fn checked(mut self, context: &Context) -> Result<Checked, Error> {
        let mut mistakes = std::mem::take(&mut self.mistakes);
        for unknown in self.settings.limits.keys().filter_map(|id| context.providers.get(id).err())
        {
            mistakes.add("limits", unknown);
        }
        // Nothing runs while a plan is checked, so a CLI's answers hold for all its jobs.
        let dispatcher = context.dispatcher.clone().remembering_probes();
        let mut jobs = vec![None; self.entries.len()];
        let mut has_work = vec![false; self.entries.len()];
        let (mut origins, mut unusable) = (HashMap::new(), HashMap::new());
        // The jobs of a cycle come last, for the sake of their other mistakes.
        let mut seen = HashSet::new();
        let mut order = self.graph.order();
        order.extend(0..jobs.len());
        for index in order.into_iter().filter(|index| seen.insert(*index)) {
            let inherits_work = self.graph.needs(index).iter().any(|need| has_work[*need]);
            self.entries[index].inherits_work = inherits_work;
            let (name, mut found) = (self.name_of(index), Vec::new());
            if let Some(job) = self.resolve(index, context, &mut found) {
                for route in &job.routes {
                    // A CLI that hangs when it is asked about itself is asked only once.
                    let cli = (route.provider.profile().id, route.request.bin.clone());
                    if let Some(known) = unusable.get(&cli) {
                        found.push(String::clone(known));
                    } else if let Err(problem) = admit(route, job.worktree, &dispatcher).await {
                        if problem.reason == Reason::BinaryUnusable {
                            unusable.insert(cli, problem.detail.clone());
                        }
                        found.push(problem.detail);
                    }
                }
                let key = job.origin();
                if job.worktree && key.0.is_dir() {
                    if !origins.contains_key(&key) {
                        let (workspace, base) = key.clone();
                        let read = blocking(move || Origin::around(&workspace, base.as_deref()));
                        origins.insert(key.clone(), read.await.map(Arc::new));
                    }
                    found.extend(origins[&key].as_ref().err().map(|problem| match key.1 {
                        Some(_) => problem.detail.clone(),
                        None => format!("{problem}, or set `worktree = false` to write in place"),
                    }));
                }
                has_work[index] = job.worktree;
                let leader = Some(self.graph.leader(index)).filter(|leader| *leader != index);
                jobs[index] = Some(Listed {
                    name: name.to_owned(),
                    digest: job.digest(),
                    fingerprint: job.fingerprint(),
                    leader: leader.map(|leader| self.name_of(leader).to_owned()),
                });
            }
            for mistake in found {
                mistakes.add(&format!("job {name}"), mistake);
            }
        }
        let origins = origins.into_iter().filter_map(|(key, read)| Some((key, read.ok()?)));
        let jobs = jobs.into_iter().flatten().collect();
        mistakes.or(Checked { plan: self, jobs, origins: origins.collect() })
    }
}

async fn admit(route: &Route, worktree: bool, dispatcher: &Dispatcher) -> Result<(), Problem> {
    let Route { provider, request } = route;
    let planned =
        if worktree { without_worktree_options(request.clone()) } else { request.clone() };
    let preview = dispatcher.preview(&**provider, planned).await?;
    if preview.qualified || request.waivers.unqualified || request.rehearse.is_some() {
        return Ok(());
    }
    dispatcher.require_approval(provider.profile(), preview.provider_version.as_ref())
}
