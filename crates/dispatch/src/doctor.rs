//! Whether this machine is ready to run workers, found without starting one.

use std::path::Path;
use std::{fmt, fs};

use longrein_core::{Provider, Reason, Registry};
use serde::Serialize;

use crate::machine::BACKENDS;
use crate::prepare::Admission;
use crate::{Dispatcher, Options, smoke_request, stored};

/// How one thing stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Health {
    /// It works.
    Ok,
    /// It is not installed, which is fine if it is not wanted.
    Absent,
    /// It works, with something to know or do.
    Notice,
    /// It will make runs fail.
    Problem,
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One line of an examination.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// How it stands.
    pub status: Health,
    /// What was examined: a provider's id, or a part of longrein.
    pub subject: String,
    /// What was found, with the fix if it needs one.
    pub detail: String,
}

impl Finding {
    /// A finding about `subject`.
    pub fn new(status: Health, subject: &str, detail: impl ToString) -> Self {
        Self { status, subject: subject.into(), detail: detail.to_string() }
    }

    fn of(subject: &str, outcome: Result<String, impl ToString>) -> Self {
        match outcome {
            Ok(detail) => Self::new(Health::Ok, subject, detail),
            Err(problem) => Self::new(Health::Problem, subject, problem),
        }
    }
}

impl Dispatcher {
    /// Examines longrein's folders, its configuration, the sandbox, and what a run of each
    /// provider in `workspace` would meet.
    pub async fn examine(&self, providers: &Registry, workspace: &Path) -> Vec<Finding> {
        let state = self.places.state();
        // First, since trying the sandbox sweeps up as a run does.
        let left = longrein_runner::Staging::leftovers(&state.join("scratch"));
        let trial = state.join(format!("doctor-{}", std::process::id()));
        let writable = stored::write(&trial, &"trial").map(|()| drop(fs::remove_file(&trial)));
        let here = Options { cwd: Some(workspace.into()), ..Options::default() };
        let defaults = here.clone().with_defaults(&self.places, None);
        let config = self.places.config().join(longrein_settings::FILE_NAME);
        let has = if config.exists() { "" } else { " (none yet)" };
        let mut findings = vec![
            Finding::of("state", writable.map(|()| state.display().to_string())),
            Finding::of("config", defaults.as_ref().map(|_| format!("{}{has}", config.display()))),
            self.examine_boundary().await,
        ];
        if let Some(first) = left.iter().find(|path| path.ends_with("config.lock")).or(left.first())
        {
            let (count, first) = (left.len(), first.display());
            let detail = format!(
                "the sandbox of a killed run left {count} empty files and folders, such as {first}; \
                 any run, `longrein runs prune` and this check remove them"
            );
            findings.push(Finding::new(Health::Notice, "leftovers", detail));
        }
        for provider in providers.iter() {
            let provider = provider.as_ref();
            let own = Options { provider: Some(provider.profile().id.into()), ..here.clone() };
            let own = own.with_defaults(&self.places, None).unwrap_or_default();
            // What names no provider is meant for one of them, and nothing says which.
            let is_named = defaults.as_ref().is_ok_and(|defaults| defaults.provider.is_some());
            let own = if is_named { own } else { Options::default() };
            findings.extend(self.examine_provider(provider, &own, workspace).await);
        }
        findings
    }

    async fn examine_provider(
        &self,
        provider: &dyn Provider,
        options: &Options,
        workspace: &Path,
    ) -> Vec<Finding> {
        let profile = provider.profile();
        let bin = options.bin.as_deref();
        let finding = |status, detail: String| Finding::new(status, profile.id, detail);
        let cli = match self.installation(provider, bin).await {
            Ok(cli) => cli,
            Err(problem) if problem.reason == Reason::BinaryMissing && bin.is_none() => {
                return vec![finding(Health::Absent, problem.detail)];
            }
            Err(problem) => return vec![finding(Health::Problem, problem.detail)],
        };
        let version = cli.version.as_ref().map_or("no version", |version| version.as_str());
        let mut findings =
            vec![finding(Health::Ok, format!("{version} at {}", cli.binary.display()))];
        if !profile.versions.contains(&version) {
            let detail = format!("the profile's evidence is from {}", profile.versions.join(", "));
            findings.push(finding(Health::Notice, detail));
        }
        findings.push(match self.admission(profile, cli.version.as_ref()) {
            Ok(Admission::Approved) => finding(Health::Ok, format!("{version} is approved")),
            Ok(Admission::Carried { note }) => finding(Health::Ok, note),
            Err(problem) => finding(Health::Notice, problem.detail),
        });

        let model = options.model.as_deref().and_then(|name| profile.model(name).ok());
        let model = model.unwrap_or_else(|| "any-model".parse().expect("a plain name"));
        let mut request = smoke_request(provider, model);
        request.workspace = workspace.into();
        request.bin = Some(cli.binary);
        if let Some(Ok(service)) = profile.service.map(|_| self.service(profile, &request)) {
            findings.push(match service.login {
                Some(_) => finding(Health::Ok, format!("uses {service}")),
                None => finding(
                    Health::Notice,
                    format!("uses {service}; {}", self.sign_in_remedy(profile, &request)),
                ),
            });
            if service.keyring && cfg!(target_os = "linux") {
                let detail = "its login is in the keyring, which the external sandbox hides";
                findings.push(finding(Health::Notice, detail.into()));
            }
        }
        match self.preview(provider, request).await {
            Ok(preview) => {
                let servers = preview.plan.mcp_servers.join(", ");
                findings.push(match servers.is_empty() {
                    true => finding(Health::Ok, "no MCP server is known to load".into()),
                    false => {
                        finding(Health::Notice, format!("MCP servers that will load: {servers}"))
                    }
                });
                findings.extend(
                    preview.plan.notes.into_iter().map(|note| finding(Health::Notice, note)),
                );
            }
            Err(problem) => findings.push(finding(Health::Problem, problem.detail)),
        }
        findings
    }

    /// Which back end a preset would take here.
    async fn examine_boundary(&self) -> Finding {
        self.forget_proofs();
        let (status, detail) = match self.prove(BACKENDS[0]).await {
            Ok(best) => (Health::Ok, format!("{} works", best.backend)),
            Err(lack) => match self.first_proven(BACKENDS).await {
                Ok(other) => {
                    let (backend, lack) = (other.backend, lack.detail);
                    (Health::Notice, format!("presets and checks use {backend}, since {lack}"))
                }
                Err(problem) => (Health::Problem, problem.to_string()),
            },
        };
        Finding::new(status, "sandbox", detail)
    }
}
