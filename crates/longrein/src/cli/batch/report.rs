//! `longrein report`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;

use longrein_batch::{Report, Shard, default_state};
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
        let places = Places::from_env().ok();
        let mut folders = Vec::new();
        for given in self.states {
            let own = places.as_ref().map(|places| default_state(places, &given, Shard::WHOLE));
            // The default states of a plan's shards have names that start alike.
            let of_plan = own.iter().flat_map(|own| {
                let siblings = own.with_file_name("").read_dir().into_iter().flatten().flatten();
                let start = own.as_os_str().as_encoded_bytes();
                let paths = siblings.map(|entry| entry.path());
                paths.filter(move |path| path.as_os_str().as_encoded_bytes().starts_with(start))
            });
            let of_plan: Vec<_> = of_plan.collect();
            if of_plan.is_empty() && given.is_file() {
                anyhow::bail!(
                    "{}: no results of this plan; name its --state folder",
                    given.display()
                );
            }
            folders.extend(if of_plan.is_empty() { vec![given] } else { of_plan });
        }
        let succeeded = self.output.deliver(&Report::read(&folders)?, &HashSet::new())?;
        Ok(ExitCode::from(u8::from(!succeeded)))
    }
}
