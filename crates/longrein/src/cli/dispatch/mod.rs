//! The commands that run workers, judge their output and qualify their CLIs.

mod doctor;
mod judge;
mod profiles;
mod progress;
mod prune;
mod qualify;
mod result;
mod run;
mod runs;
mod scenarios;
mod steer;

use std::process::ExitCode;

pub(crate) use result::{ResultLine, print_usage_error_as_result};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a CLI on a brief and give a verdict: exit 0 succeeded, 1 failed, 2 refused
    Run(Box<run::Run>),
    /// Give the verdict on output that was captured earlier
    Judge(judge::Judge),
    /// List the recorded runs, or show one
    Runs(runs::Runs),
    /// Show what is known about each CLI, and how it is known
    Profiles(profiles::Profiles),
    /// Check this machine: the CLIs, their approvals, the sandbox and the hooks
    Doctor(doctor::Doctor),
    /// Run a smoke test against the vendor's service and store the evidence
    Qualify(qualify::Qualify),
    /// Record that a person has read the live evidence and vouches for it
    Approve(qualify::Approve),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(command) => command.run(),
            Self::Judge(command) => Ok(command.run()),
            Self::Runs(command) => command.run(),
            Self::Profiles(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Qualify(command) => command.run(),
            Self::Approve(command) => command.run(),
        }
    }
}
