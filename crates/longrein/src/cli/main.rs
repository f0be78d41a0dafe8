//! The `longrein` program. Each handler parses, calls a library and prints.

mod batch;
mod ci_log;
mod console;
mod dispatch;
#[cfg(feature = "guard")]
mod guard;
mod inherited;
#[cfg(feature = "memory")]
mod memory;
mod notify;
#[cfg(feature = "memory")]
mod panel;
mod providers;
mod reference;
mod report_files;
mod runtime;
mod schema;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Run coding-agent CLIs as unattended workers, and guard them with hooks.
#[derive(Parser)]
#[command(name = "longrein", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Dispatch(dispatch::Command),
    #[command(flatten)]
    Batch(batch::Command),
    #[cfg(feature = "guard")]
    #[command(flatten)]
    Guard(guard::Command),
    #[cfg(feature = "memory")]
    #[command(flatten)]
    Memory(memory::Command),
    #[cfg(feature = "memory")]
    #[command(flatten)]
    Panel(panel::Command),
    #[command(flatten)]
    Reference(reference::Command),
}

fn main() -> ExitCode {
    #[cfg(feature = "guard")]
    if let Some(code) = guard::answer_hook() {
        return code;
    }
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        dispatch::print_usage_error_as_result(&error);
        error.exit()
    });
    let done = match cli.command {
        Command::Dispatch(command) => command.run(),
        Command::Batch(command) => command.run(),
        #[cfg(feature = "guard")]
        Command::Guard(command) => command.run(),
        #[cfg(feature = "memory")]
        Command::Memory(command) => command.run(),
        #[cfg(feature = "memory")]
        Command::Panel(command) => command.run(),
        Command::Reference(command) => command.run(),
    };
    done.unwrap_or_else(|error| {
        console::tell(console::explained(&error));
        ExitCode::from(2)
    })
}
