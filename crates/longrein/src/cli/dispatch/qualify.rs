//! `longrein qualify` and `longrein approve`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use longrein_core::{Event, Problem, Provider, Rehearse, Sandbox};
use longrein_dispatch::{Dispatcher, Evidence, Options, smoke_request};

use super::progress;
use super::scenarios;
use crate::console::{quoted, show, show_json, table, tell};
use crate::providers::providers;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub(crate) struct Qualify {
    /// The provider
    id: String,
    /// The model, by name
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    /// How hard the model thinks (default: as the CLI decides)
    #[arg(long, value_name = "E")]
    effort: Option<String>,
    /// `code` also has the model read, edit and run a command under that preset
    #[arg(long, value_name = "NAME", value_parser = ["code"])]
    preset: Option<String>,
    /// The vendor's binary (default: found on PATH)
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// Pass this variable to the worker; repeatable
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// The caller is the external boundary, as a CI container is
    #[arg(long)]
    already_isolated: bool,
    /// Accept an endpoint that reports no token counts
    #[arg(long)]
    allow_missing_usage: bool,
    /// Use the scripted model. Such evidence cannot be approved. On an update that an approval
    /// accepts, this also plays the scenarios, which admit it
    #[arg(long)]
    rehearse: bool,
    /// Play the scenarios whether or not an approval waits for them
    #[arg(long, requires = "rehearse")]
    scenarios: bool,
    /// Take the model and the binary from this file instead of your longrein.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the evidence as JSON, and ask nothing
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct Approve {
    /// The provider
    id: String,
    /// Who has read the evidence
    #[arg(long, value_name = "NAME")]
    reviewer: String,
    /// Approve this binary's version (default: that of the newest live evidence)
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// Also admit later releases of this major version, each once `qualify --rehearse` passes
    #[arg(long)]
    accept_updates: bool,
}

impl Qualify {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (dispatcher, providers) = (Dispatcher::from_env()?, providers()?);
        let provider = providers.get(&self.id)?.as_ref();
        let request = self.request(&dispatcher, provider)?;
        let bin = request.bin.clone();
        let evidence = if self.preset.is_some() {
            block_on(dispatcher.smoke_coding(provider, request))??
        } else {
            block_on(dispatcher.smoke(provider, request))??
        };
        if self.json {
            show_json(&evidence)?;
        } else {
            show(describe(&dispatcher, &evidence))?;
        }
        let is_update =
            dispatcher.extended_approval(&evidence.provider, &evidence.provider_version).is_some();
        if self.rehearse && (self.scenarios || is_update) {
            let passed =
                block_on(scenarios::play(&dispatcher, provider, bin.as_deref(), &evidence))??;
            return Ok(ExitCode::from(u8::from(!passed)));
        }
        if self.json {
            return Ok(ExitCode::from(u8::from(!evidence.passed())));
        }
        let id = &evidence.provider;
        if !evidence.passed() {
            tell("a check failed, so this evidence cannot be approved");
            return Ok(ExitCode::FAILURE);
        }
        if !evidence.live {
            tell("a rehearsal cannot be approved; run this again without --rehearse");
        } else if let Some(reviewer) = ask_for_reviewer(&evidence)? {
            approve(&dispatcher, provider, &evidence, &reviewer, false)?;
        } else {
            tell(format_args!(
                "nothing is approved yet; once you have read this, run `longrein approve {id} \
                 --reviewer NAME`"
            ));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn request(
        &self,
        dispatcher: &Dispatcher,
        provider: &dyn Provider,
    ) -> Result<longrein::Request, Problem> {
        let profile = provider.profile();
        let mut options = Options::default();
        options.provider = Some(profile.id.into());
        options.model.clone_from(&self.model);
        options.bin.clone_from(&self.bin);
        options.env.clone_from(&self.env);
        let options = options.with_defaults(dispatcher.places(), self.config.as_deref())?;
        let scripted = profile.rehearsing.filter(|_| self.rehearse).map(|how| how.model);
        let model = options.model.as_deref().or(scripted);
        let model = model.ok_or(Problem::bad_request("no model; pass --model MODEL"))?;

        let mut request = smoke_request(provider, profile.model(model)?);
        request.effort.clone_from(&self.effort);
        request.bin = options.bin;
        request.env = options.env.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
        request.waivers.missing_usage = self.allow_missing_usage;
        request.rehearse = self.rehearse.then(Rehearse::default);
        if self.already_isolated && self.preset.is_some() {
            request.sandbox = Sandbox::External;
        }
        request.external.already_isolated =
            self.already_isolated && request.sandbox == Sandbox::External;
        Ok(request)
    }
}

impl Approve {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (dispatcher, providers) = (Dispatcher::from_env()?, providers()?);
        let provider = providers.get(&self.id)?.as_ref();
        let version = match &self.bin {
            Some(bin) => block_on(dispatcher.installation(provider, Some(bin)))??.version,
            None => None,
        };
        let evidence = dispatcher.live_evidence(provider, version.as_ref())?;
        show(describe(&dispatcher, &evidence))?;
        approve(&dispatcher, provider, &evidence, &self.reviewer, self.accept_updates)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn approve(
    dispatcher: &Dispatcher,
    provider: &dyn Provider,
    evidence: &Evidence,
    reviewer: &str,
    accept_updates: bool,
) -> anyhow::Result<()> {
    if accept_updates {
        Dispatcher::can_accept_updates(provider.profile())?;
    }
    let mut approval = dispatcher.approve(provider, evidence, reviewer)?;
    if accept_updates {
        approval = dispatcher.accept_updates(provider.profile(), approval)?;
    }
    let updates = if accept_updates { " and its updates" } else { "" };
    let (id, version) = (&approval.provider, &approval.provider_version);
    let path = dispatcher.approval_path(id, version);
    Ok(show(format_args!(
        "\n{} approved {id} {version}{updates}: {}",
        approval.reviewer,
        path.display()
    ))?)
}

fn ask_for_reviewer(evidence: &Evidence) -> io::Result<Option<String>> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Ok(None);
    }
    let ask = |question: &str| {
        write!(io::stdout(), "{question} ").and_then(|()| io::stdout().flush())?;
        io::stdin().lines().next().unwrap_or(Ok(String::new())).map(|line| line.trim().to_owned())
    };
    let answer =
        ask(&format!("\nApprove {} {}? [y/N]", evidence.provider, evidence.provider_version))?;
    match ["y", "yes"].contains(&answer.to_lowercase().as_str()) {
        true => ask("Your name:").map(Some),
        false => Ok(None),
    }
}

fn describe(dispatcher: &Dispatcher, evidence: &Evidence) -> String {
    let kind = if evidence.live { "live" } else { "rehearsed" };
    let facts = [
        ("evidence", format!("{} {}, {kind}", evidence.provider, evidence.provider_version)),
        ("recorded", evidence.recorded_at.clone()),
        ("command", quoted(&evidence.command)),
        ("ran in", evidence.workspace.display().to_string()),
        ("stored in", dispatcher.evidence_path(evidence).display().to_string()),
    ];
    let events = evidence
        .events
        .iter()
        .filter(|event| !matches!(event, Event::Notice { .. }))
        .filter_map(|event| serde_json::to_string(event).ok());
    let checks = evidence.checks.iter().map(|check| {
        [
            if check.passed { "pass" } else { "FAIL" }.into(),
            check.name.clone(),
            check.detail.clone(),
        ]
    });
    let mut coding = Vec::new();
    if let Some(run) = &evidence.coding {
        coding.extend(run.events.iter().filter_map(progress::describe));
        coding.extend(run.verdict.answer().map(String::from));
        coding.extend(super::result::ending(&run.verdict));
    }
    let sections = [
        ("Standard output", evidence.stdout.clone()),
        ("Standard error", evidence.stderr.clone()),
        ("What the reader made of it", events.collect::<Vec<_>>().join("\n")),
        ("Answer", evidence.verdict.answer().unwrap_or_default().to_owned()),
        ("Notes", evidence.verdict.notes.join("\n")),
        ("Under the preset `code`", coding.join("\n")),
        ("Checks", table(&checks.collect::<Vec<_>>())),
    ];
    let mut text = table(&facts.map(|(label, text)| [label.into(), text]));
    for (title, body) in sections.iter().filter(|(_, body)| !body.trim().is_empty()) {
        text += &format!("\n\n{title}");
        text.extend(body.lines().flat_map(|line| ["\n  ", line]));
    }
    text
}
