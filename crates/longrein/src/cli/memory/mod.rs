//! The memory commands.

mod claims;
mod work;

use std::env;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use longrein_memory::{Error, Store, own_name};
use longrein_settings::Places;

const MAX_STATUS_PAYLOAD: u64 = 1 << 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Keep short facts that reach the model when they matter
    #[command(subcommand)]
    Memory(claims::Command),
    /// Track what each conversation is working on
    #[command(subcommand)]
    Work(work::Command),
    /// Print a CLI's status line: who this is, the open work item and the claims due
    Statusline,
    /// Serve memory, work items and ballots as MCP tools on standard input and output
    Mcp,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let here = Here::find()?;
        match self {
            Self::Memory(command) => command.run(&here)?,
            Self::Work(command) => command.run(&here)?,
            Self::Statusline => status_line(&here)?,
            Self::Mcp => longrein_memory::serve_mcp(&here.places, &here.folder, &own_name())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Where the command runs, which decides the packs that it sees.
struct Here {
    places: Places,
    folder: PathBuf,
}

impl Here {
    fn find() -> anyhow::Result<Self> {
        let folder = env::current_dir().context("cannot find the current folder")?;
        Ok(Self { places: Places::from_env()?, folder })
    }

    fn store(&self) -> Result<Store, Error> {
        Store::open(&self.places, &self.folder)
    }

    /// A store turns on the hook's memory, so only adding something creates one.
    fn existing_store(&self) -> anyhow::Result<Store> {
        Store::open_existing(&self.places, &self.folder)?
            .context("nothing is stored yet; start with `memory add` or `work open`")
    }

    fn read<T: Default>(&self, read: impl FnOnce(Store) -> Result<T, Error>) -> Result<T, Error> {
        Store::open_existing(&self.places, &self.folder)?.map_or(Ok(T::default()), read)
    }
}

fn status_line(here: &Here) -> anyhow::Result<()> {
    let mut payload = String::new();
    if !io::stdin().is_terminal() {
        let mut input = io::stdin().take(MAX_STATUS_PAYLOAD);
        input.read_to_string(&mut payload).context("cannot read the status payload")?;
    }
    print([longrein_memory::status_line(&here.places, &here.folder, &payload, &own_name())?])
}

fn print(lines: impl IntoIterator<Item = impl Display>) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match lines.into_iter().try_for_each(|line| writeln!(out, "{line}")).and_then(|()| out.flush())
    {
        // The reader has seen all that it wants.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints `lines`, or says on standard error that there are none.
fn print_or(none: &str, lines: Vec<String>) -> anyhow::Result<()> {
    if lines.is_empty() {
        let _ = writeln!(io::stderr(), "{none}");
    }
    print(lines)
}
