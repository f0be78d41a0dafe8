//! Runs a chore where a CLI reaches nothing but loopback and no process outlives the chore.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::workspace;

/// Set inside the enclosure, to its private folder or to nothing.
const INSIDE: &str = "LONGREIN_XTASK_ENCLOSED";

pub(crate) fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

/// Runs this same command in the enclosure and returns whether it succeeded. `None` means that
/// the caller should do the work itself.
pub(crate) fn run_again_inside() -> Result<Option<bool>> {
    if is_inside() {
        return Ok(None);
    }
    if !cfg!(target_os = "linux") {
        eprintln!("warning: this system has no bubblewrap, so the CLIs can reach the network");
        return Ok(None);
    }
    // A user's workspace is seldom in a temporary folder, and sandboxes treat those apart. A mount
    // over an empty system folder gives an ordinary place that only the enclosure sees.
    let is_empty = |folder: &&str| fs::read_dir(folder).is_ok_and(|mut it| it.next().is_none());
    let private = ["/srv", "/opt"].into_iter().find(is_empty);
    let enclosure = || {
        let mut bwrap = longrein_testing::enclosure();
        bwrap.args(private.iter().flat_map(|folder| ["--tmpfs", folder]));
        bwrap.env(INSIDE, private.unwrap_or_default());
        bwrap
    };
    workspace::run(enclosure().arg("true")).context(
        "the suites need namespaces; run Docker with --privileged, and on Ubuntu run \
         `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    )?;
    Ok(Some(enclosure().arg(env::current_exe()?).args(env::args_os().skip(1)).status()?.success()))
}

/// A command that runs `program` within the same bounds.
pub(crate) fn around(program: &Path) -> Command {
    let mut bwrap = longrein_testing::enclosure();
    bwrap.arg(program);
    bwrap
}

/// A folder that vanishes with the enclosure and is neither temporary nor in a home.
pub(crate) fn private_folder() -> Option<OsString> {
    env::var_os(INSIDE).filter(|folder| !folder.is_empty())
}
