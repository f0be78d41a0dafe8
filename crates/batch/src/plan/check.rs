//! Checks a whole plan, as far as can be done without starting a worker.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use longrein_core::{Problem, Reason};

use super::{Context, Plan, Route};
use crate::Error;
use crate::state::Listed;
use crate::worktree::Repository;

/// A plan with no mistake.
pub(crate) struct Checked {
    pub(crate) plan: Plan,
    /// Every job, in the plan's order.
    pub(crate) jobs: Vec<Listed>,
    /// The repository of each workspace that needs worktrees, as it was before any worker ran.
    pub(crate) repositories: HashMap<PathBuf, Arc<Repository>>,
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
        let mut jobs = Vec::with_capacity(self.entries.len());
        let (mut repositories, mut unusable) = (HashMap::new(), HashMap::new());
        for index in 0..self.entries.len() {
            let (name, mut found) = (self.name_of(index), Vec::new());
            if let Some(job) = self.resolve(index, context, &mut found) {
                for route in &job.routes {
                    // A CLI that hangs when it is asked about itself is asked only once.
                    let cli = (route.provider.profile().id, route.request.bin.clone());
                    if let Some(known) = unusable.get(&cli) {
                        found.push(String::clone(known));
                    } else if let Err(problem) = admit(route, context).await {
                        if problem.reason == Reason::BinaryUnusable {
                            unusable.insert(cli, problem.detail.clone());
                        }
                        found.push(problem.detail);
                    }
                }
                let workspace = job.workspace();
                if job.worktree && workspace.is_dir() {
                    if !repositories.contains_key(&workspace) {
                        let repository = Repository::around(&workspace).await.map(Arc::new);
                        repositories.insert(workspace.clone(), repository);
                    }
                    found.extend(repositories[&workspace].as_ref().err().map(|problem| {
                        format!("{problem}, or set `worktree = false` to write in place")
                    }));
                }
                let (digest, fingerprint) = (job.digest(), job.fingerprint());
                jobs.push(Listed { name: name.to_owned(), digest, fingerprint });
            }
            found.into_iter().for_each(|mistake| mistakes.add(&format!("job {name}"), mistake));
        }
        let repositories =
            repositories.into_iter().filter_map(|(at, found)| Some((at, found.ok()?))).collect();
        mistakes.or(Checked { plan: self, jobs, repositories })
    }
}

async fn admit(Route { provider, request }: &Route, context: &Context) -> Result<(), Problem> {
    let preview = context.dispatcher.preview(&**provider, request.clone()).await?;
    if preview.qualified || request.waivers.unqualified || request.rehearse.is_some() {
        return Ok(());
    }
    context.dispatcher.require_approval(provider.profile(), preview.provider_version.as_ref())
}
