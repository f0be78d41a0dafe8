//! What a worker sees of the machine, as a bubblewrap command line.

mod external;
mod git;
mod placeholder;
mod setup;
mod tools;
mod view;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use longrein_core::{Access, Exit, External, LaunchPlan, Mount, Problem};

pub use self::git::outside_git_folder;
pub(crate) use self::setup::{STATUS_DESCRIPTOR, Setup};
use self::view::View;
use crate::{Environment, Output, Worker};

/// The boundary around a worker. The plan's `restrictions` apply within each.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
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
    /// Present when the command is bubblewrap.
    view: Option<View>,
}

impl Launch {
    pub(crate) fn new(
        plan: &LaunchPlan,
        env: &Environment,
        enclosure: &Enclosure,
    ) -> Result<Self, Problem> {
        let (view, confined) = match enclosure {
            Enclosure::External { home, scratch, options } if !options.already_isolated => {
                (Some(external::view(plan, env, home, scratch, options)?), true)
            }
            _ if plan.restrictions.is_empty() => (None, false),
            _ => (Some(View::of_machine(&real_workspace(plan)?)), false),
        };
        let mut launch = Self { argv: Vec::new(), view };
        if let Some(view) = &mut launch.view {
            plan.restrictions.iter().try_for_each(|mount| view.restrict(mount))?;
            // A plan that makes `/` read-only relies on its mounts as the external sandbox does.
            let confined = confined || !view.is_writable("/".as_ref());
            launch.argv = bubblewrap(&find_bubblewrap(env)?, view, &plan.cwd, confined);
        }
        launch.argv.push(plan.program.clone().into());
        launch.argv.extend(plan.args.iter().map(OsString::from));
        Ok(launch)
    }

    pub(crate) fn prepare(&self) -> Result<Option<Setup>, Problem> {
        self.view.as_ref().map(|view| Setup::new(view.reservations())).transpose()
    }
}

/// The command line up to the program. There is no `--new-session`: the worker has a session of
/// its own already, and another would cut it off from its terminal and from TERM.
fn bubblewrap(program: &Path, view: &View, cwd: &Path, confined: bool) -> Vec<OsString> {
    let words = |text: &str| text.split(' ').map(OsString::from).collect::<Vec<_>>();
    let mut argv = vec![program.into()];
    argv.extend(words("--die-with-parent --unshare-pid"));
    if confined {
        argv.extend(words("--unshare-ipc"));
    }
    if is_root() && !may_mount() {
        // Bubblewrap adds this by itself for everyone but root. The capabilities count only inside.
        argv.extend(words("--unshare-user --cap-add ALL"));
    }
    argv.extend(view.arguments());
    if confined && is_root() {
        // Root keeps its capabilities, or a CLI could not start its own bubblewrap. A second user
        // namespace locks the mounts of the first, so that root cannot undo them.
        argv.extend(words("--ro-bind /proc/sys /proc/sys --"));
        argv.push(program.into());
        argv.extend(words("--unshare-user --dev-bind / /"));
    }
    argv.extend(words(&format!("--json-status-fd {STATUS_DESCRIPTOR} --chdir")));
    argv.extend([cwd.into(), "--".into()]);
    argv
}

/// Free of links, so that the same path works inside the sandbox.
fn find_bubblewrap(env: &Environment) -> Result<PathBuf, Problem> {
    let found = on_path("bwrap".as_ref(), env).and_then(|found| found.canonicalize().ok());
    found.ok_or_else(setup::missing)
}

/// Relative entries of `PATH` are passed over: they would name a worker's own files.
fn path_folders(env: &Environment) -> impl Iterator<Item = PathBuf> {
    let folders = env.get(OsStr::new("PATH")).into_iter().flat_map(std::env::split_paths);
    folders.filter(|folder| folder.is_absolute())
}

fn on_path(name: &OsStr, env: &Environment) -> Option<PathBuf> {
    path_folders(env).map(|folder| folder.join(name)).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// The absolute path that a variable holds.
fn variable<'a>(env: &'a Environment, name: &str) -> Option<&'a Path> {
    env.get(OsStr::new(name)).map(Path::new).filter(|path| path.is_absolute())
}

fn real_workspace(plan: &LaunchPlan) -> Result<PathBuf, Problem> {
    let real = plan.cwd.canonicalize().ok().filter(|real| real.is_dir());
    real.ok_or_else(|| crate::process::missing_workspace(&plan.cwd))
}

fn is_root() -> bool {
    rustix::process::getuid().is_root()
}

/// Whether this process has `CAP_SYS_ADMIN`, which root in a container lacks.
fn may_mount() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let effective = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    effective.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok()).unwrap_or(0) >> 21 & 1 == 1
}
