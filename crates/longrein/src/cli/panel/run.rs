//! `longrein panel run`.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use longrein_core::{MAX_BRIEF_BYTES, Status};
use longrein_dispatch::{Dispatcher, Options};
use longrein_panel::{Panel, PanelConfig, Personas, Policy, Seat, Sitting};
use longrein_settings::Places;

use super::decisions::{count, here, store};
use crate::console::tell;
use crate::providers::providers;
use crate::runtime::{Signals, block_on};

#[derive(clap::Args)]
pub(crate) struct Run {
    /// The decision
    id: i64,
    /// The CLI that runs the members
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    /// Their model
    #[arg(long)]
    model: Option<String>,
    /// How hard they think [default: low]
    #[arg(long, value_name = "E")]
    effort: Option<String>,
    /// That CLI's binary [default: found on PATH]
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// Run one member on another CLI or model; repeatable
    #[arg(long = "seat", value_name = "PERSONA=ID[:MODEL]", value_parser = seat)]
    seats: Vec<(String, Seat)>,
    /// A file of background for the members
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// The most tool calls for one member [default: 8]
    #[arg(long, value_name = "N")]
    max_tool_calls: Option<u64>,
    /// How long the panel may take, restarts included [default: 10m]
    #[arg(long, value_name = "D")]
    timeout: Option<String>,
    /// permanent, transient or temporary [default: transient]
    #[arg(long, value_name = "P")]
    policy: Option<Policy>,
    /// List these calls instead of failing a member: slips or denials; repeatable
    #[arg(long, value_name = "KIND")]
    tolerate: Vec<String>,
    /// Run a version that nobody has approved
    #[arg(long)]
    allow_unqualified: bool,
    /// Run the members against this script instead of a model; their ballots count
    #[arg(long, value_name = "SCRIPT")]
    rehearse: Option<PathBuf>,
    /// Take [panel] and [run] from this file instead of your longrein.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Standard input is the hook's lock on the decision, and holds the prompt
    #[arg(long, hide = true)]
    from_hook: bool,
}

fn seat(text: &str) -> anyhow::Result<(String, Seat)> {
    let (name, rest) = text.split_once('=').context("write it like skeptic=codex:MODEL")?;
    let (provider, model) = rest.split_once(':').map_or((rest, None), |(id, it)| (id, Some(it)));
    let mut seat = Seat::default();
    (seat.provider, seat.model) = (Some(provider.into()), model.map(Into::into));
    Ok((name.to_lowercase(), seat))
}

impl Run {
    pub(super) fn run(self, places: &Places) -> anyhow::Result<ExitCode> {
        let id = self.id;
        let (_sitting, context) = match self.from_hook {
            true => Sitting::inherit().context("cannot take over from the hook")?,
            false => {
                let busy = || format!("its members are running; see `panel consensus {id} --wait`");
                store(places)?.decision(id)?;
                (Sitting::begin(places, id)?.with_context(busy)?, self.context()?)
            }
        };
        let store = store(places)?;
        let mut dispatcher = Dispatcher::from_env()?;
        if let Some(config) = &self.config {
            dispatcher = dispatcher.with_guard_config(config.clone());
        }
        let mut defaults = Options::default();
        defaults.cwd = Some(here()?);
        defaults.tolerate.clone_from(&self.tolerate);
        let defaults = defaults.with_defaults(places, self.config.as_deref())?;
        let (config, personas) = (self.config(places)?, Personas::load(places)?);
        let decision = store.decision(id)?;
        let panel = Panel::new(&decision, &context, &config, &defaults, &personas, &providers()?)?;

        let mut signalled = None;
        let attempts = block_on(async {
            let mut signals = Signals::listen()?;
            let interrupt = async { signalled = Some(signals.next().await) };
            anyhow::Ok(panel.run(&dispatcher, &store, |attempt| tell(attempt), interrupt).await?)
        })??;
        let code = count(&store, id, None, &attempts, self.json)?;
        let refused = attempts.iter().all(|attempt| attempt.status == Status::Refused);
        Ok(signalled.or(refused.then_some(2)).map_or(code, ExitCode::from))
    }

    fn config(&self, places: &Places) -> anyhow::Result<PanelConfig> {
        let mut config = PanelConfig::load(places, self.config.as_deref(), &here()?)?;
        if let Some(provider) = &self.provider {
            config.switch_provider(provider.clone());
        }
        config.model = self.model.clone().or(config.model);
        config.effort = self.effort.clone().or(config.effort);
        config.bin = self.bin.clone().or(config.bin);
        config.seats.extend(self.seats.iter().cloned());
        config.max_tool_calls = self.max_tool_calls.or(config.max_tool_calls);
        config.timeout = self.timeout.clone().or(config.timeout);
        config.policy = self.policy.or(config.policy);
        config.allow_unqualified =
            self.allow_unqualified.then_some(true).or(config.allow_unqualified);
        config.rehearse = self.rehearse.clone().or(config.rehearse);
        Ok(config)
    }

    fn context(&self) -> anyhow::Result<String> {
        let mut text = String::new();
        if let Some(path) = &self.context {
            let limit = MAX_BRIEF_BYTES as u64;
            let read =
                std::fs::File::open(path).and_then(|it| it.take(limit).read_to_string(&mut text));
            read.with_context(|| format!("--context {}", path.display()))?;
            ensure!(
                text.len() < MAX_BRIEF_BYTES,
                "--context: the limit is 4 MiB; shorten the file"
            );
        }
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }
}
