//! `longrein report`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use longrein_batch::Report;
use longrein_dispatch::Places;

use super::output::Output;

#[derive(clap::Args)]
pub(crate) struct Merge {
    /// The state of each shard, a folder that holds them, or a plan that ran with no --state
    #[arg(required = true, value_name = "STATE")]
    states: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Merge {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let report = match Places::from_env() {
            Ok(places) => Report::find(&places, &self.states)?,
            Err(_) => Report::read(&self.states)?,
        };
        let succeeded = self.output.deliver(&report, &HashSet::new())?;
        Ok(ExitCode::from(u8::from(!succeeded)))
    }
}
