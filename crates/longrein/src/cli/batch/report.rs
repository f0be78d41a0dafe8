//! `longrein report`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use longrein_batch::{Context, Integrator, Report};
use longrein_dispatch::{Dispatcher, Places};

use super::output::Output;
use crate::providers::providers;
use crate::runtime::{Signals, block_on};

#[derive(clap::Args)]
pub(crate) struct Merge {
    /// The state of each shard, a folder that holds them, or a plan that ran with no --state
    #[arg(required = true, value_name = "STATE")]
    states: Vec<PathBuf>,
    /// Merge the green branches onto this new branch, with the checks after each
    #[arg(long, value_name = "BRANCH")]
    integrate: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Merge {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let report = match Places::from_env() {
            Ok(places) => Report::find(&places, &self.states)?,
            Err(_) => Report::read(&self.states)?,
        };
        let (mut merged, mut signalled) = (None, None);
        if let Some(branch) = &self.integrate {
            self.output.files.check()?;
            merged = Some(block_on(async {
                let context = Context::new(Dispatcher::from_env()?, providers()?);
                let integrator =
                    Integrator::of_report(context, &report, ".".as_ref(), branch).await?;
                let mut signals = Signals::listen()?;
                let interrupt = async { signalled = Some(signals.next().await) };
                anyhow::Ok(integrator.run(&report, super::tell_merging, interrupt).await)
            })??);
        }
        let succeeded = self.output.deliver(&report, &HashSet::new(), merged.as_ref())?;
        Ok(ExitCode::from(signalled.unwrap_or(u8::from(!succeeded))))
    }
}
