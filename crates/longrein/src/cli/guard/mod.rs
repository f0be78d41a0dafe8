//! The guard commands.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}

/// Answers `longrein hook` before the full command line is built; `None` for any other command.
pub(crate) fn answer_hook() -> Option<ExitCode> {
    None
}
