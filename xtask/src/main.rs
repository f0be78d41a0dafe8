//! The chores of the workspace, run as `cargo xtask`.

mod bench;
mod cluster;
mod demo;
mod dist;
mod downstream;
mod drift;
mod enclosure;
mod faults_page;
#[cfg(test)]
mod generated;
mod hooks;
mod qualify;
mod scaffold;
mod semver;
mod trial;
mod vendor;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use longrein_core::Transport;

/// Chores of the longrein workspace.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Chore {
    /// Show a rehearsed run of the real Grok, installing what is missing
    Demo,
    /// Install every CLI, run all tests, then run `qualify --quick`
    Test,
    /// Run the fixture, contract, smoke, scenario and hook suites, and print one table
    Qualify(qualify::Options),
    /// Have real projects fixed on the real CLIs, by a scripted model
    Trial(trial::Options),
    /// Measure speed and memory against the targets in docs/performance.md
    Bench(bench::Options),
    /// Run the Slurm recipe of docs/batch.md on a Slurm of one node, with a shard killed
    Cluster(cluster::Options),
    /// Play the scenarios and rewrite the recorded fixtures and docs/faults.md
    Record {
        /// A provider's id [default: all]
        provider: Option<String>,
        /// Rewrite only the fixtures of the scenarios whose name holds this text
        #[arg(long, value_name = "NAME")]
        only: Option<String>,
    },
    /// Install the pinned CLIs into .vendor, or $LONGREIN_VENDOR_DIR
    Install {
        /// A provider's id [default: all]
        provider: Option<String>,
    },
    /// Check that each provider and each part of the program builds alone
    Features,
    /// Check that a new crate compiles with the library and freshly resolved versions
    Downstream,
    /// Check that no crate breaks the API of the last release
    Semver,
    /// Build the archive, its checksum and the Python wheel into target/dist
    Dist(dist::Options),
    /// Install the program with `cargo install`, and rehearse a run outside the checkout
    TryInstall {
        origin: downstream::Origin,
        /// Build without optimisation, which is quicker
        #[arg(long)]
        debug: bool,
    },
    /// Create and register the crate of a new provider
    NewProvider {
        /// Its id, in kebab-case
        name: String,
        /// The CLI is driven over the Agent Client Protocol
        #[arg(long)]
        acp: bool,
    },
}

fn main() -> ExitCode {
    // The checks of the hook matrix install this program as the guard.
    if std::env::args_os().nth(1).is_some_and(|word| word == "hook") {
        return longrein::guard::serve_hook(std::env::args_os().skip(2));
    }
    match run(Chore::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(cause) => {
            eprintln!("error: {cause:#}");
            ExitCode::FAILURE
        }
    }
}

/// Whether the chore's checks held.
fn run(chore: Chore) -> Result<bool> {
    match chore {
        Chore::Demo => demo::show()?,
        Chore::Test => return test(),
        Chore::Qualify(options) => return qualify::qualify(&options),
        Chore::Trial(options) => return trial::trial(&options),
        Chore::Bench(options) => return bench::bench(&options),
        Chore::Cluster(options) => return cluster::prove(&options),
        Chore::Record { provider, only } => {
            return qualify::record(provider.as_deref(), only.as_deref());
        }
        Chore::Install { provider } => {
            for program in vendor::install_all(provider.as_deref())? {
                workspace::say(program.display());
            }
        }
        Chore::Features => downstream::features()?,
        Chore::Downstream => downstream::fresh()?,
        Chore::Semver => return semver::check(),
        Chore::Dist(options) => dist::dist(&options)?,
        Chore::TryInstall { origin, debug } => downstream::try_install(origin, debug)?,
        Chore::NewProvider { name, acp } => {
            let transport = if acp { Transport::Acp } else { Transport::Headless };
            scaffold::create(workspace::root(), &name, transport)?;
        }
    }
    Ok(true)
}

fn test() -> Result<bool> {
    vendor::install_all(None)?;
    // The tests that need a real CLI are ignored unless asked for, and find it by this variable.
    let tests = workspace::cargo()
        .args(["test", "--workspace", "--no-fail-fast", "--", "--include-ignored"])
        .env(vendor::FOLDER_VARIABLE, vendor::folder()?)
        .status()?;
    // Through cargo, since building the tests may have replaced this program's file.
    let suites = workspace::cargo().args(["xtask", "qualify", "--quick"]).status()?;
    if !tests.success() {
        eprintln!("error: `cargo test` failed; see above the table");
    }
    Ok(tests.success() && suites.success())
}
