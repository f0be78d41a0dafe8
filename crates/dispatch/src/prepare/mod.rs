//! From a request to everything that a launch needs. Any problem here is a refusal.

mod admit;
mod facts;
mod first_start;
mod ground_rules;
mod mcp_config;
mod outcome;
mod rehearse;

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use longrein_core::{
    Confinement, HostFacts, LaunchPlan, Problem, Provider, RehearsalFacts, Report, Request, Terms,
    Verdict, Version,
};
use longrein_rehearsal::Model;
use longrein_runner::{Enclosure, Launch};
use serde::Serialize;

pub(crate) use self::admit::Admission;
pub(crate) use self::facts::Remembered;
use crate::environment::{self, Environment};
use crate::form::Form;
use crate::fresh_id;
use crate::gate::RunGate;
use crate::machine::Machine;
use crate::secrets::Secrets;
use crate::{Dispatcher, service};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Run,
    /// The run that produces evidence, so it cannot wait for an approval.
    Smoke,
    /// Nothing will start.
    Preview,
}

pub(crate) struct Prepared {
    /// As the caller gave it, with real paths.
    pub(crate) request: Request,
    pub(crate) host: HostFacts,
    pub(crate) plan: LaunchPlan,
    pub(crate) env: Environment,
    pub(crate) machine: Machine,
    pub(crate) enclosure: Enclosure,
    pub(crate) argv: Vec<String>,
    pub(crate) terms: Terms,
    pub(crate) form: Arc<Form>,
    /// What the CLI's own sandbox may leave in the workspace.
    pub(crate) plants: &'static [&'static str],
    pub(crate) gate: RunGate,
}

/// What is known about a run so far, for its verdict whichever way it ends.
#[derive(Default)]
pub(crate) struct Known {
    pub(crate) version: Option<Version>,
    pub(crate) qualified: bool,
    /// A rehearsal's scripted model, which plays through all turns.
    pub(crate) model: Option<Model>,
    /// How far an earlier run has played that script.
    pub(crate) played: Vec<u64>,
    /// Follows the next brief.
    pub(crate) aside: &'static str,
    /// The conversation that the next launch continues.
    pub(crate) resumed: Option<longrein_core::Resumed>,
}

impl Known {
    pub(crate) fn progress(&self) -> Option<longrein_rehearsal::Progress> {
        self.model.as_ref().map(Model::progress)
    }

    pub(crate) fn unplayed_steps(&self) -> Option<String> {
        let left = self.model.as_ref().map(Model::steps_left).filter(|left| *left > 0)?;
        Some(format!("steps of the script that were not played: {left}"))
    }
}

/// What a run would start. Nothing in it is secret.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// The provider's plan.
    pub plan: LaunchPlan,
    /// The whole command line, bubblewrap included.
    pub argv: Vec<String>,
    /// The names of the worker's variables.
    pub variables: Vec<String>,
    /// The version of the vendor's binary.
    pub provider_version: Option<Version>,
    /// Whether a person approved live evidence for that version.
    pub qualified: bool,
    /// What a preset and the other options came to, by the name of each flag. Empty with no preset.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<&'static str, serde_json::Value>,
}

impl Dispatcher {
    /// Plans a request as a run would, with the same refusals but for a missing approval.
    /// It asks the CLI about itself, starts no worker and leaves no record.
    pub async fn preview(
        &self,
        provider: &dyn Provider,
        request: Request,
    ) -> Result<Preview, Problem> {
        let secrets = self.secrets(provider, &request);
        let mut known =
            Known { resumed: self.would_resume(provider, &request)?, ..Known::default() };
        let prepared = self
            .prepare(provider, request, Purpose::Preview, &secrets, &mut known, || Ok(None))
            .await?;
        let options = outcome::of_preset(&prepared, &secrets);
        let Prepared { plan, argv, env, .. } = prepared;
        let variables = env.keys().map(|name| name.display().to_string()).collect();
        let Known { version: provider_version, qualified, .. } = known;
        Ok(Preview { plan, argv, variables, provider_version, qualified, options })
    }

    /// `model_log` opens the file for the requests that a scripted model receives.
    pub(crate) async fn prepare(
        &self,
        provider: &dyn Provider,
        mut request: Request,
        purpose: Purpose,
        secrets: &Secrets,
        known: &mut Known,
        model_log: impl FnOnce() -> Result<Option<File>, Problem>,
    ) -> Result<Prepared, Problem> {
        let profile = provider.profile();
        crate::read_project(&mut request)?;
        self.price(provider, &mut request)?;
        let mut notes = admit::admit(profile, &mut request)?;
        if profile.needs_claims && purpose != Purpose::Smoke {
            request.report = Report::Claims;
        }
        if purpose != Purpose::Smoke {
            admit::require_proof(profile, &request)?;
        }
        let form = Arc::new(Form::new(&request.report)?);
        let home = environment::home(&self.env)?;

        let cli = self.installation(provider, request.bin.as_deref()).await?;
        known.version = cli.version.clone();
        let waived = request.waivers.unqualified || request.rehearse.is_some();
        match self.admission(profile, cli.version.as_ref()) {
            Ok(Admission::Approved) => known.qualified = true,
            Ok(Admission::Carried { note }) => notes.push(note),
            Err(problem) if purpose == Purpose::Run && !waived => return Err(problem),
            Err(_) => {}
        }

        let id = request.id.get_or_insert_with(fresh_id).clone();
        let scratch = self.places.state().join("scratch").join(id.as_str());
        let mut host = HostFacts::new(id, cli.binary.clone(), home.clone(), scratch);
        host.version = cli.version.clone();
        host.resume = known.resumed.as_ref().map(|resumed| resumed.id.clone());
        host.flags = cli.flags.clone();
        host.cache = self.places.cache().join("providers").join(profile.id);
        let runs_commands = !request.checks.is_empty() || !request.setup.is_empty();
        let machine = self.machine(&request, &host.scratch, runs_commands).await?;
        let mut env = environment::for_provider(&self.env, &request.env, profile);
        host.service = self.service(profile, &request)?;
        service::pass_variables(&host.service, &self.env, &mut env);
        for (name, value) in &env {
            let (name, value) = (name.display().to_string(), value.display().to_string());
            let secret = profile.keys.contains(&name.as_str()) || secrets.occur_in(&value);
            host.env.insert(name, if secret { String::new() } else { value });
        }
        let unset = request.env.iter().filter(|name| !host.env.contains_key(name.as_str()));
        notes.extend(unset.map(|name| format!("--env {name}: the variable is not set")));

        // Claims go by instruction, not by the CLI's structured output: some CLIs hold every
        // response to the schema, and a worker must be free to use its tools first.
        host.schema = form.schema().filter(|_| profile.structured_output);
        let hook = self.hook(profile, &request, &host)?;
        host.guard_command = hook.as_ref().map(|hook| hook.command().to_owned());
        if let Some(path) = &request.mcp_config {
            host.mcp_servers = mcp_config::read(path, &env)?;
        }
        if let Some(how) = &request.rehearse {
            let url = match &mut known.model {
                Some(model) => model.url(),
                none => {
                    let model = rehearse::start_model(profile, &request, how, model_log()?)?;
                    model.go_on_from(&known.played);
                    none.insert(model).url()
                }
            };
            host.rehearsal = Some(RehearsalFacts::new(url, host.scratch.join("home")));
            host.env.retain(|name, _| !profile.keys.contains(&name.as_str()));
            env.retain(|name, _| !profile.keys.iter().any(|key| name == key));
        }

        machine.inform(&mut host, &env, profile);
        let mut asked = request.clone();
        let rules = ground_rules::ground_rules(&request, secrets);
        asked.brief =
            form.instruct(&format!("{}{}{rules}", request.brief, known.aside), profile)?;
        facts::answer_probes(self, provider, &asked, &env, &mut host).await?;
        let mut plan = provider.plan(&asked, &host)?;
        admit::vet(profile, &cli, &plan)?;
        service::open_files(&host, profile, &request, &env, &mut plan)?;
        plan.notes.extend(notes);

        if let Some(stage) = &host.rehearsal {
            env = environment::for_rehearsal(&self.env, &request.env, profile, stage.home.clone());
            plan.files.splice(0..0, rehearse::home(&stage.home, &home));
        }
        let enclosure = machine.seat(&mut plan, &host, &mut env);
        plan.set("LONGREIN_RUN_ID", &host.id);
        env.extend(plan.env.iter().map(|(name, value)| (name.into(), value.into())));
        let gate = self.run_gate(profile, &request, &host, hook, &mut plan)?;

        // Only what exists can be mounted.
        let mut mounts = plan.needs.iter().chain(&plan.restrictions);
        if purpose != Purpose::Preview && mounts.any(|mount| mount.path == host.cache) {
            std::fs::create_dir_all(&host.cache).map_err(|cause| {
                let detail = format!("cannot create {}: {cause}", host.cache.display());
                Problem::new(longrein_core::Reason::StagingFailed, detail)
            })?;
        }

        let launch = Launch::new(&plan, &env, &enclosure)?;
        let argv = launch.argv.iter().map(|arg| arg.display().to_string()).collect::<Vec<_>>();
        if argv.iter().any(|arg| secrets.is_given_away_by(arg)) {
            return Err(Problem::bad_request(
                "a rule, path or schema holds the value of a secret variable, and a command line \
                 is visible to every user of the machine; take it out",
            ));
        }

        let mut terms = Terms::of(&request);
        terms.format = plan.format.clone();
        terms.openings = Some(machine.openings(&plan, &launch));
        terms.workspace = Some(request.workspace.clone());
        terms.structured = host.schema.is_some();
        terms.gated = profile.gated;
        terms.resumed.clone_from(&known.resumed);
        terms.approved = known.qualified;
        terms.smoke = purpose == Purpose::Smoke;
        Ok(Prepared {
            request,
            host,
            plan,
            env,
            machine,
            enclosure,
            argv,
            terms,
            form,
            plants: profile.plants,
            gate,
        })
    }
}

impl Prepared {
    /// Adds what the plan knows to a verdict.
    pub(crate) fn describe(&self, verdict: &mut Verdict) {
        verdict.confinement = Some(match self.enclosure {
            Enclosure::Boundary(_) => Confinement::External,
            _ if self.request.external.already_isolated => Confinement::AlreadyIsolated,
            Enclosure::None if self.plan.restrictions.is_empty() => Confinement::Provider,
            _ => Confinement::Restricted,
        });
        verdict.boundary = self.machine.backend().map(|backend| backend.name().to_owned());
        verdict.open_risks.extend(self.plan.risks.iter().map(|&id| id.to_owned()));
        verdict.run_id = Some(self.host.id.clone());
        verdict.mcp_servers = self.plan.mcp_servers.clone();
        verdict.notes.splice(0..0, self.plan.notes.iter().cloned());
    }
}
