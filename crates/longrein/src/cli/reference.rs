//! The commands that describe the program itself, for shells, `man` and editors.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_mangen::Man;

use crate::Cli;
use crate::console::show;
use crate::schema::Shape;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, with every command, in roff
    Man,
    /// Print the JSON Schema of a file that you write, or of the result
    Schema { of: Shape },
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut Cli::command(), "longrein", &mut text);
            }
            Self::Schema { of } => serde_json::to_writer_pretty(&mut text, &of.schema())?,
            Self::Man => {
                let mut program = Cli::command().disable_help_subcommand(true);
                program.build();
                let page = Man::new(program.clone());
                page.render_title(&mut text)?;
                page.render_name_section(&mut text)?;
                page.render_synopsis_section(&mut text)?;
                describe_commands(&program, &mut text)?;
            }
        }
        show(String::from_utf8_lossy(&text).trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One section for each command, so that the manual is a single file.
fn describe_commands(parent: &clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (part, mut sections) = (Man::new(command.clone()), Vec::new());
        part.render_description_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        writeln!(page, ".SH \"{}\"", command.get_bin_name().unwrap_or_default().to_uppercase())?;
        for line in String::from_utf8_lossy(&sections).lines().filter(|at| !at.starts_with(".SH")) {
            writeln!(page, "{line}")?;
        }
        describe_commands(command, page)?;
    }
    Ok(())
}
