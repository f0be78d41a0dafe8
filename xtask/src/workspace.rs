//! Where things are in this workspace, and how a chore talks to the user and to other programs.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use longrein_core::Provider;

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

/// The provider with this id, or all of them.
pub(crate) fn providers(id: Option<&str>) -> Result<Vec<Arc<dyn Provider>>> {
    let registry = longrein::providers();
    Ok(match id {
        Some(id) => vec![registry.get(id)?.clone()],
        None => registry.iter().cloned().collect(),
    })
}

pub(crate) fn fixtures(id: &str) -> PathBuf {
    root().join("fixtures").join(id)
}

/// A provider's own scenarios.
pub(crate) fn scenarios(id: &str) -> Result<PathBuf> {
    Ok(crate_folder(id)?.join("scenarios.toml"))
}

/// A provider's crate is named by its id, or by that and a suffix.
pub(crate) fn crate_folder(id: &str) -> Result<PathBuf> {
    let crates = root().join("crates");
    let names = fs::read_dir(&crates)?.flatten().filter_map(|at| at.file_name().into_string().ok());
    let name = names.filter(|name| name == id || name.starts_with(&format!("{id}-"))).min();
    Ok(crates.join(name.with_context(|| format!("no crate for {id}"))?))
}

pub(crate) fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// Runs a command that must succeed.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// Prints a line. A reader that has gone, as `head` does, changes no result.
pub(crate) fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}
