//! The panel and onboarding commands.

mod automatic;
mod decisions;
mod onboard;
mod run;
mod supervise;

use std::process::ExitCode;

pub(crate) use automatic::AutomaticPanels;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put a decision to independent votes
    #[command(subcommand)]
    Panel(decisions::Command),
    /// Write each persona as a CLI's agent
    Agents(onboard::Agents),
    /// Say whether a member that has ended should be restarted; starts nothing
    Supervise(supervise::Supervise),
    /// Add the hooks, MCP server, agents, skill and status line to a CLI
    Onboard(onboard::Onboard),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Panel(command) => return command.run(),
            Self::Agents(agents) => agents.run()?,
            Self::Supervise(supervise) => supervise.run()?,
            Self::Onboard(onboard) => onboard.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
