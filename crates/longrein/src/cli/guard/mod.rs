//! The guard commands.

mod audit;
mod check;
mod hooks;
mod verify;

use std::env;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Answer an agent CLI's hook: a payload on standard input, the reply on standard output
    #[command(override_help = hook_help())]
    Hook,
    /// Say whether the guard would allow a shell command, and which rule objects
    Check(check::Check),
    /// Install, verify or remove the guard's hooks, and see what each CLI supports
    #[command(subcommand)]
    Hooks(hooks::Hooks),
    /// Show the calls that the guard denied, asked about or logged
    Audit(audit::Audit),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Hook => Ok(longrein_guard::serve_hook(std::iter::empty())),
            Self::Check(check) => check.run(),
            Self::Hooks(hooks) => hooks.run(),
            Self::Audit(audit) => audit.run(),
        }
    }
}

/// Answers `longrein hook` before the full command line is built; `None` for any other command.
pub(crate) fn answer_hook() -> Option<ExitCode> {
    let mut arguments = env::args_os().skip(1).peekable();
    arguments.next_if(|command| command == "hook")?;
    let help = arguments.peek().is_some_and(|flag| flag == "--help" || flag == "-h");
    #[cfg(feature = "memory")]
    let serve = || longrein_guard::serve_hook_with(arguments, &crate::panel::AutomaticPanels);
    #[cfg(not(feature = "memory"))]
    let serve = || longrein_guard::serve_hook(arguments);
    (!help).then(serve)
}

fn hook_help() -> String {
    format!(
        "Answer an agent CLI's hook: a payload on standard input, the reply on standard output\n\n\
         Usage: longrein hook [OPTIONS]\n\n{}\n",
        longrein_guard::HOOK_USAGE
    )
}
