//! From a job as written to the requests that it stands for.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use longrein_core::{Brief, Problem, Provider, Registry, Request};
use longrein_dispatch::{Dispatcher, Options, read_project};
use serde_json::{Value, json};

use super::Plan;
use crate::names::digest;

const DEFAULT_RETRIES: u8 = 2;
const DEFAULT_BACKOFF: Duration = Duration::from_secs(10);

/// What a batch runs on.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    /// Starts the workers.
    pub dispatcher: Dispatcher,
    /// The providers that jobs may name.
    pub providers: Registry,
    /// The file with the defaults of a run, in place of the user's `longrein.toml`.
    pub config: Option<PathBuf>,
    /// Has no effect: any program can guard its jobs.
    pub can_guard: bool,
}

impl Context {
    /// A context with the user's own defaults.
    pub fn new(dispatcher: Dispatcher, providers: Registry) -> Self {
        Self { dispatcher, providers, config: None, can_guard: false }
    }
}

/// One way to do a job: its first provider, or a fallback.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) request: Request,
}

pub(crate) struct Resolved {
    /// Never empty.
    pub(crate) routes: Vec<Route>,
    pub(crate) retries: u8,
    pub(crate) backoff: Duration,
    pub(crate) worktree: bool,
    pub(crate) keep_worktree: bool,
    needs: Vec<String>,
}

impl Resolved {
    /// Stands for what the job asks, alike on every machine.
    ///
    /// What only helps a job through is left out (approvals, limits, waivers, fallbacks), so that
    /// loosening it for the jobs that failed does not run the others again.
    pub(crate) fn digest(&self) -> String {
        let Route { provider, request } = &self.routes[0];
        let Request { model, effort, brief, deny, report, checks, rehearse, guard, .. } = request;
        let script = rehearse.as_ref().map(|how| &how.script);
        let who = json!([provider.profile().id, model, effort, script.is_some(), script]);
        let what = json!([brief, report, checks, deny, guard.is_some(), request.writes()]);
        let mut all = vec![who, what, json!(self.worktree)];
        // What later versions added counts only where it is used, so older batches still resume.
        let Request { preset, setup, copy, base, protect, require_changes, project, .. } = request;
        let added =
            json!([preset, setup, copy, base, protect, require_changes, project, self.needs]);
        if added != json!([null, [], [], null, [], false, null, []]) {
            all.push(added);
        }
        // A checkout on another machine may have other line endings.
        digest(json!(all).to_string().replace("\\r\\n", "\\n"))
    }

    /// The provider that follows the one at `route`.
    pub(crate) fn fallback(&self, route: usize) -> Option<&'static str> {
        self.routes.get(route + 1).map(|next| next.provider.profile().id)
    }

    pub(crate) fn fingerprint(&self) -> String {
        digest([self.digest().as_bytes(), self.workspace().as_os_str().as_encoded_bytes()].concat())
    }

    /// Names the repository that its worktrees are made from, and where they start.
    pub(crate) fn origin(&self) -> (PathBuf, Option<String>) {
        (self.workspace(), self.routes[0].request.base.clone())
    }

    fn workspace(&self) -> PathBuf {
        let given = &self.routes[0].request.workspace;
        given.canonicalize().unwrap_or_else(|_| given.clone())
    }
}

impl Plan {
    /// Reads the job's files anew each time, so that briefs are not held in memory.
    ///
    /// With mistakes, the routes that are sound come back too, for the checks that follow.
    pub(crate) fn resolve(
        &self,
        index: usize,
        context: &Context,
        mistakes: &mut Vec<String>,
    ) -> Option<Resolved> {
        let job = self.job(index);
        let backoff = job.backoff.as_deref().map_or(Ok(DEFAULT_BACKOFF), humantime::parse_duration);
        let backoff = backoff.unwrap_or_else(|cause| {
            mistakes.push(format!("`backoff`: {cause}; write one like 500ms, 90s or 5m"));
            DEFAULT_BACKOFF
        });
        let first = job.run.with_defaults(context.dispatcher.places(), context.config.as_deref());
        let first = first.map_err(|problem| mistakes.push(problem.detail)).ok()?;
        let mut brief = job.brief_text.map(Brief::try_from).transpose().unwrap_or_else(|problem| {
            mistakes.push(problem.detail);
            Some(stand_in_brief())
        });
        if brief.is_none() && first.brief.is_none() {
            mistakes.push("give it a `brief` or a `brief-text`".into());
            brief = Some(stand_in_brief());
        }

        let mut all = vec![first.clone()];
        for fallback in job.fallback.into_iter().flatten() {
            if fallback.provider.is_none() || (fallback.model.is_none() && first.rehearse.is_none())
            {
                mistakes.push("a fallback needs its own `provider` and `model`".into());
            } else if fallback.cwd.is_some() || fallback.brief.is_some() || fallback.base.is_some()
            {
                mistakes.push(
                    "a fallback does the same job, so it has no `cwd`, `base` or `brief`".into(),
                );
            } else {
                all.push(fallback.over(first.clone()));
            }
        }
        let mut routes = Vec::new();
        for options in &all {
            match route(options, brief.clone(), context) {
                Ok(mut route) => {
                    mistakes
                        .extend(self.read_project(&mut route.request).err().map(|why| why.detail));
                    if self.settings.cost_ceiling.is_some() {
                        let priced =
                            context.dispatcher.check_prices(&*route.provider, &route.request);
                        mistakes.extend(priced.err().map(|why| why.detail));
                    }
                    routes.push(route);
                }
                Err(found) => mistakes.extend(found.into_iter().map(|problem| problem.detail)),
            }
        }

        let writes = routes.iter().any(|route| route.request.writes());
        let inherits_work = self.entries[index].inherits_work;
        let is_made_ready =
            first.base.is_some() || !first.setup.is_empty() || !first.copy.is_empty();
        let worktree = job.worktree.unwrap_or(writes || inherits_work || is_made_ready);
        if inherits_work && !worktree {
            mistakes.push(
                "with `worktree = false` it cannot start from the work of the jobs that it needs; \
                 leave that out"
                    .into(),
            );
        }
        let in_place = writes && !worktree;
        if in_place && (job.retries > Some(0) || all.len() > 1) {
            mistakes.push(
                "with `worktree = false` a second try would start from the first one's changes; \
                 set `retries = 0` and `fallback = []`"
                    .into(),
            );
        }
        let retries = job.retries.unwrap_or(if in_place { 0 } else { DEFAULT_RETRIES });
        let keep_worktree = job.keep_worktree == Some(true);
        (!routes.is_empty()).then_some(Resolved {
            routes,
            retries,
            backoff,
            worktree,
            keep_worktree,
            needs: self.needs_of(index),
        })
    }

    /// Each `[project]` is read once, so that no job that writes in place changes it for the next.
    fn read_project(&self, request: &mut Request) -> Result<(), Problem> {
        let Some(preset) = request.preset else { return Ok(()) };
        let key = (request.workspace.clone(), preset.name());
        let mut projects = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
        request.project = projects.get(&key).cloned();
        read_project(request)?;
        projects.extend(request.project.clone().map(|project| (key, project)));
        Ok(())
    }
}

fn route(
    options: &Options,
    brief: Option<Brief>,
    context: &Context,
) -> Result<Route, Vec<Problem>> {
    let files = [&options.brief, &options.schema, &options.rehearse];
    if files.into_iter().flatten().any(|at| at == "-" || (at.exists() && !at.is_file())) {
        let detail = "a job reads its brief, schema and script more than once; name regular files";
        return Err(vec![Problem::bad_request(detail)]);
    }
    let provider = options.provider_id().and_then(|id| context.providers.get(id));
    let request = |provider: &Arc<dyn Provider>| options.request_with(&**provider, brief.clone());
    let first = match provider.and_then(|provider| Ok((provider, request(provider)?))) {
        Ok((provider, request)) => return Ok(Route { provider: Arc::clone(provider), request }),
        Err(problem) => problem,
    };
    let mut problems = vec![first];
    if let Some(any) = context.providers.iter().next() {
        problems.extend(each_value_alone(options, brief, &**any));
    }
    Err(problems)
}

/// Making a request stops at the first bad value. This finds the rest.
fn each_value_alone(options: &Options, brief: Option<Brief>, any: &dyn Provider) -> Vec<Problem> {
    let Ok(Value::Object(keys)) = serde_json::to_value(options) else { return Vec::new() };
    let try_alone = |(key, value): (String, Value)| {
        let mut alone = json!({ "model": "stand-in", "rehearse": "built-in" });
        let brief = if key == "brief" { brief.clone() } else { Some(stand_in_brief()) };
        alone[key] = value;
        serde_json::from_value::<Options>(alone).ok()?.request_with(any, brief).err()
    };
    keys.into_iter().filter_map(try_alone).collect()
}

fn stand_in_brief() -> Brief {
    "A stand-in.".parse().expect("any text is a brief")
}
