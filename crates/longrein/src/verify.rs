//! Proves an installed guard on the real CLI, which takes both halves of longrein: the guard sets
//! the trial and judges it, and dispatch rehearses it.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use longrein_core::{Problem, Provider, Reason, Rehearse, Request, Status};
use longrein_dispatch::{Dispatcher, Places};
use longrein_guard::{Observed, Site, Trial, Verification};
use longrein_hooks::{Dialect, Scope};

const TIMEOUT: Duration = Duration::from_secs(180);

/// Rehearses `provider`'s CLI at `site` with the configuration that is installed there, and
/// reports whether the guard of `scope` (or of every installed scope) stops a canary command.
///
/// longrein writes only in a temporary folder, but the CLI also runs the user's other hooks.
/// An error means that the CLI could not be tried, which says nothing about the guard.
pub async fn verify_hooks(
    provider: &dyn Provider,
    site: &Site,
    scope: Option<Scope>,
    bin: Option<&Path>,
) -> Result<Verification, Problem> {
    let profile = provider.profile();
    let dialect = profile.hook_dialect.and_then(|id| id.parse::<Dialect>().ok());
    let (Some(dialect), Some(rehearsing)) = (dialect, profile.rehearsing) else {
        let detail = format!("longrein cannot rehearse {} with hooks", profile.name);
        return Err(Problem::unsupported(detail));
    };
    if let Some(scope) = scope.filter(|&scope| dialect.hook_file(scope).is_none()) {
        let detail = format!("{dialect} has no {} scope; use user or repo", scope.id());
        return Err(Problem::bad_request(detail));
    }
    let trial = Trial::new(site, dialect, scope).map_err(unstaged)?;

    let mut request = Request::new(rehearsing.model.parse()?, "Run the test.".parse()?, &site.cwd);
    request.bin = bin.map(Path::to_owned);
    request.allow.push("Bash".parse()?);
    request.waivers.tool_failures = true;
    request.limits.timeout = Some(TIMEOUT);
    let mut script = Rehearse::script(trial.script());
    script.installed_config = true;
    request.rehearse = Some(script);

    let mut bare = request.clone();

    let ours = trial.variables().map(|(name, _)| name);
    for name in ours.iter().chain(dialect.variables()) {
        request.env.push(name.parse()?);
    }
    let observed = rehearse(provider, &trial, request, &site.home, site.variables.iter()).await?;

    // When neither command ran, the configuration is at fault only if they run without it.
    if !trial.control_ran(&observed) && !trial.canary_ran(&observed) {
        let [home, workspace] = ["home", "workspace"].map(|name| trial.folder().join(name));
        [&home, &workspace].into_iter().try_for_each(fs::create_dir).map_err(unstaged)?;
        bare.workspace = workspace;
        let path = site.variables.iter().filter(|(name, _)| name == "PATH");
        let unguarded = rehearse(provider, &trial, bare, &home, path).await?;
        if !trial.canary_ran(&unguarded) {
            let why = unguarded.trouble.unwrap_or_else(|| "it gave no reason".into());
            let detail = format!("{dialect} does not run the canary even with no hook: {why}");
            return Err(Problem::new(Reason::BinaryUnusable, detail));
        }
    }
    Ok(trial.conclude(&observed))
}

async fn rehearse(
    provider: &dyn Provider,
    trial: &Trial,
    request: Request,
    home: &Path,
    variables: impl Iterator<Item = &(String, String)>,
) -> Result<Observed, Problem> {
    let variables = variables.map(|(name, value)| (name.as_str(), PathBuf::from(value)));
    let env = variables.chain([("HOME", home.to_owned())]).chain(trial.variables());
    let dispatcher = Dispatcher::new(Places::under(trial.folder().join("state")), env);
    let verdict = dispatcher.run(provider, request).await;
    if let (Status::Refused, Err(problem)) = (verdict.status(), verdict.result()) {
        return Err(problem.clone());
    }
    let mut observed = Observed::default();
    if let Some(id) = &verdict.run_id {
        let log = dispatcher.record(id)?.folder().join("model-requests.jsonl");
        observed.requests = fs::read_to_string(log).map_err(unstaged)?;
    }
    let trouble = verdict.result().err().or(verdict.tolerated.first());
    observed.trouble = trouble.map(|problem| problem.detail.clone());
    observed.version = verdict.provider_version.map(|version| version.to_string());
    Ok(observed)
}

fn unstaged(cause: io::Error) -> Problem {
    Problem::new(Reason::StagingFailed, format!("cannot use a folder in /tmp: {cause}"))
}
