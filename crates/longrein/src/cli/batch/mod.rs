//! The commands that make a project ready for many briefs, run them and report on them.

mod init;
mod live;
mod output;
mod report;
mod run;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run the jobs of a plan, or every brief in a folder: exit 0 only if all succeed
    Batch(Box<run::Run>),
    /// Merge the results of a batch's shards, and name any job that is missing
    Report(report::Merge),
    /// Show how this project is set up and tested, as a [project] table; --apply writes it
    Init(init::Init),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Batch(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Init(command) => command.run(),
        }
    }
}

fn tell_merging(job: &str) {
    crate::console::tell(format_args!("merging {job}"));
}

/// The width on a terminal of a column with these names under the heading `JOB`.
fn column_width<'a>(names: impl IntoIterator<Item = &'a String>, most: usize) -> usize {
    names.into_iter().map(|name| ::console::measure_text_width(name)).fold(3, usize::max).min(most)
}
