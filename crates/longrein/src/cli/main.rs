//! The `longrein` program. Each handler parses, calls a library and prints.

#[cfg(feature = "guard")]
mod guard;
#[cfg(feature = "memory")]
mod memory;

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
    #[cfg(feature = "guard")]
    #[command(flatten)]
    Guard(guard::Command),
    #[cfg(feature = "memory")]
    #[command(flatten)]
    Memory(memory::Command),
}

fn main() -> ExitCode {
    #[cfg(feature = "guard")]
    if let Some(code) = guard::answer_hook() {
        return code;
    }
    let done = match Cli::parse().command {
        #[cfg(feature = "guard")]
        Command::Guard(command) => command.run(),
        #[cfg(feature = "memory")]
        Command::Memory(command) => command.run(),
    };
    done.unwrap_or_else(|error| {
        eprintln!("longrein: {error:#}");
        ExitCode::from(2)
    })
}
