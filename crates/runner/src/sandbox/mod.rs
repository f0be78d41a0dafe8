//! What a worker sees of the machine, as a bubblewrap command line.

mod setup;
mod view;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use longrein_core::{Access, Exit, External, LaunchPlan, Mount, Problem};

pub(crate) use self::setup::{STATUS_DESCRIPTOR, Setup};
use self::view::View;
use crate::{Environment, Output, Worker};

/// The boundary around a worker. The plan's `restrictions` apply within each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Enclosure {
    /// The machine as it is.
    None,
    /// The `external` sandbox.
    External {
        /// The user's home folder, which is hidden.
        home: PathBuf,
        /// The run's scratch folder, which stays writable.
        scratch: PathBuf,
        /// What the request opens or closes.
        options: External,
    },
}

/// The program and arguments that [`Worker::start`] runs, bubblewrap included. Creates nothing.
pub fn command_line(
    plan: &LaunchPlan,
    env: &Environment,
    enclosure: &Enclosure,
) -> Result<Vec<OsString>, Problem> {
    Launch::new(plan, env, enclosure).map(|launch| launch.argv)
}

/// Starts an empty sandbox, to learn whether bubblewrap is installed and permitted here.
pub async fn check_bubblewrap(env: &Environment) -> Result<(), Problem> {
    let mut plan = LaunchPlan::new(find_bubblewrap(env)?, "/");
    plan.push(["--version"]);
    plan.restrictions.push(Mount::new(&plan.program, Access::ReadOnly));
    let mut worker = Worker::start(&plan, env, &Enclosure::None)?;
    let ending = async {
        loop {
            if let Output::Ended(ending) = worker.next().await {
                return ending;
            }
        }
    };
    match tokio::time::timeout(std::time::Duration::from_secs(30), ending).await {
        Ok(Ok(Exit::Code(0))) => Ok(()),
        Ok(Ok(exit)) => Err(setup::refused(&format!("it ended with {exit:?}"))),
        Ok(Err(problem)) => Err(problem),
        Err(_) => Err(setup::refused("it did not finish in 30 seconds")),
    }
}

/// A command line, and what must happen around it.
pub(crate) struct Launch {
    pub(crate) argv: Vec<OsString>,
    sandboxed: bool,
}

impl Launch {
    pub(crate) fn new(
        plan: &LaunchPlan,
        env: &Environment,
        enclosure: &Enclosure,
    ) -> Result<Self, Problem> {
        if matches!(enclosure, Enclosure::External { options, .. } if !options.already_isolated) {
            return Err(Problem::unsupported("the external sandbox is not built yet"));
        }
        let mut argv = Vec::new();
        let sandboxed = !plan.restrictions.is_empty();
        if sandboxed {
            argv.push(find_bubblewrap(env)?.into());
            let fixed =
                "--json-status-fd 3 --die-with-parent --unshare-pid --dev-bind / / --proc /proc";
            argv.extend(fixed.split(' ').map(OsString::from));
            argv.extend(View::restrict(&plan.restrictions));
            argv.push("--".into());
        }
        argv.push(plan.program.clone().into());
        argv.extend(plan.args.iter().map(OsString::from));
        Ok(Self { argv, sandboxed })
    }

    pub(crate) fn prepare(&self) -> Result<Option<Setup>, Problem> {
        self.sandboxed.then(Setup::new).transpose()
    }
}

fn find_bubblewrap(env: &Environment) -> Result<PathBuf, Problem> {
    which::which_in("bwrap", env.get(OsStr::new("PATH")), Path::new("/"))
        .map_err(|_| setup::missing())
}
