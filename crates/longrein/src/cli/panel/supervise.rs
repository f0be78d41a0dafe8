//! `longrein supervise`.

use std::path::{PathBuf, absolute};
use std::time::Duration;

use anyhow::Context;
use longrein_onboard::Runners;
use longrein_panel::{Action, Ending, Launch, PanelConfig, Policy, supervise};
use longrein_settings::Places;

use super::decisions::here;
use crate::console::show;
use crate::providers::providers;

#[derive(clap::Args)]
pub(crate) struct Supervise {
    /// The member
    name: String,
    /// Its CLI
    #[arg(long, value_name = "ID")]
    provider: String,
    /// How it ended: crash or normal
    #[arg(long, value_name = "HOW")]
    exit: Ending,
    /// When, on a clock that every call shares, such as `date +%s`
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    at: Duration,
    /// permanent, transient or temporary [default: transient]
    #[arg(long, value_name = "P")]
    policy: Option<Policy>,
    /// The member's folder, for the launch line
    #[arg(long, value_name = "DIR", default_value = ".")]
    home: PathBuf,
    /// The script that starts it, for the launch line [default: NAME.sh in its folder]
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Take [panel] from this file instead of your longrein.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl Supervise {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let places = Places::from_env()?;
        let config = PanelConfig::load(&places, self.config.as_deref(), &here()?)?;
        let (runners, id) = (Runners::load(&places)?, self.provider.to_lowercase());
        let home = absolute(&self.home)?;
        let resume = match runners.resume(&id, home.to_str().context("--home is not UTF-8")?) {
            Some(resume) => resume,
            None => providers()?.get(&id).map(|_| Vec::new())?,
        };
        let script = absolute(self.script.unwrap_or(home.join(format!("{}.sh", self.name))))?;
        let mut launch = Launch::new(&self.name, &id, &home, &script);
        launch.resume = &resume;
        // First, so that a mistake in the template uses up no restart.
        let line = launch.line(&config.launch)?;
        let policy = self.policy.or(config.policy).unwrap_or_default();
        Ok(match supervise(&places, (&id, &self.name), policy, self.exit, self.at)? {
            Action::Restart => show(format_args!("{}\n{line}", Action::Restart)),
            other => show(other),
        }?)
    }
}
