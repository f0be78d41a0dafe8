//! What a worker sees of the machine. One description, a [`View`], goes to one of three back ends.

pub(crate) mod bubblewrap;
mod caches;
mod external;
mod git;
#[cfg(target_os = "linux")]
mod landlock;
mod placeholder;
mod seatbelt;
pub(crate) mod setup;
mod stand_in;
mod tools;
mod view;
#[cfg(target_os = "linux")]
mod watched;

use std::ffi::{OsStr, OsString};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use longrein_core::{Backend, Exit, External, LaunchPlan, Openings, OwnRepository, Problem};

pub use self::caches::Caches;
pub use self::git::{GitHabits, outside_git_folder};
pub(crate) use self::setup::STATUS_DESCRIPTOR;
use self::setup::Setup;
use self::view::View;
use crate::Environment;

/// The boundary around a worker. The plan's `restrictions` apply within each.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Enclosure {
    /// The machine as it is.
    None,
    /// The `external` sandbox, as [`Boundary::new`] makes it.
    External {
        /// The user's home folder, which is hidden.
        home: PathBuf,
        /// The run's scratch folder, which stays writable.
        scratch: PathBuf,
        /// What the request opens or closes.
        options: External,
    },
    /// The `external` sandbox, in full.
    Boundary(Box<Boundary>),
    /// The machine as it is, less what the boundary's own repository hides. Needs bubblewrap.
    Apart(Box<Boundary>),
}

/// What the `external` sandbox is made from.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Boundary {
    /// The user's home folder, which is hidden.
    pub home: PathBuf,
    /// The run's scratch folder, which stays writable.
    pub scratch: PathBuf,
    /// What the request opens or closes.
    pub options: External,
    /// What enforces it. [`prove`](crate::prove) it first.
    pub backend: Backend,
    /// Set when the workspace is a job's own repository.
    pub own_repository: Option<OwnRepository>,
    /// Set for a preset's machine, which also shows whole toolchains and lets every workspace commit.
    pub caches: Option<Caches>,
    /// The home folder can be read.
    pub shows_home: bool,
    /// The process sets a workspace up, so the hooks and config of a job's own repository are open.
    pub sets_up: bool,
}

impl Boundary {
    /// A boundary of bubblewrap.
    pub fn new(home: PathBuf, scratch: PathBuf, options: External) -> Self {
        Self {
            home,
            scratch,
            options,
            backend: Backend::Bubblewrap,
            own_repository: None,
            caches: None,
            shows_home: false,
            sets_up: false,
        }
    }
}

/// The program and arguments that [`Worker::start`](crate::Worker::start) runs, bubblewrap
/// included. Creates nothing.
pub fn command_line(
    plan: &LaunchPlan,
    env: &Environment,
    enclosure: &Enclosure,
) -> Result<Vec<OsString>, Problem> {
    Launch::new(plan, env, enclosure).map(|launch| launch.argv)
}

/// A command line, and what must happen around it.
#[derive(Debug)]
pub struct Launch {
    /// The program and its arguments, after those of a back end that has a program.
    pub argv: Vec<OsString>,
    view: Option<View>,
    boundary: Option<Boundary>,
}

/// What is in force around one process, until it has ended.
pub(crate) enum Walls {
    None,
    Bubblewrap(Setup),
    #[cfg(target_os = "linux")]
    Landlock(std::os::fd::OwnedFd, watched::Watched),
}

impl Launch {
    /// Works out a start of `plan`. Creates nothing.
    pub fn new(
        plan: &LaunchPlan,
        env: &Environment,
        enclosure: &Enclosure,
    ) -> Result<Self, Problem> {
        let boundary = match enclosure {
            Enclosure::None | Enclosure::Apart(_) => None,
            Enclosure::External { home, scratch, options } => {
                Some(Boundary::new(home.clone(), scratch.clone(), options.clone()))
            }
            Enclosure::Boundary(boundary) => Some(Boundary::clone(boundary)),
        };
        let boundary = boundary.filter(|boundary| !boundary.options.already_isolated);
        let mut view = match &boundary {
            Some(boundary) => Some(external::view(plan, env, boundary)?),
            None if plan.restrictions.is_empty() && !matches!(enclosure, Enclosure::Apart(_)) => {
                None
            }
            None => Some(View::of_machine(&real_workspace(plan)?)),
        };
        let mut argv = Vec::new();
        if let Some(view) = &mut view {
            for mount in &plan.restrictions {
                view.restrict(mount)?;
            }
            if let Enclosure::Apart(boundary) = enclosure {
                external::set_apart(view, plan, env, boundary);
            }
            argv = match boundary.as_ref().map_or(Backend::Bubblewrap, |known| known.backend) {
                Backend::Bubblewrap => bubblewrap::command(view, env, &plan.cwd)?,
                Backend::Seatbelt => seatbelt::command(view)?,
                Backend::Landlock if cfg!(target_os = "linux") => {
                    view.refuse_stand_ins(Backend::Landlock).map(|()| Vec::new())?
                }
                other => return Err(setup::unavailable(format!("this system has no {other}"))),
            };
        }
        argv.push(plan.program.clone().into());
        argv.extend(plan.args.iter().map(OsString::from));
        Ok(Self { argv, view, boundary })
    }

    /// Where the process can write, if longrein confines its writes.
    pub fn openings(&self) -> Option<Openings> {
        let view = self.view.as_ref().filter(|view| view.is_confined())?;
        Some(view.openings(self.backend() == Backend::Bubblewrap))
    }

    fn backend(&self) -> Backend {
        self.boundary.as_ref().map_or(Backend::Bubblewrap, |boundary| boundary.backend)
    }

    /// Creates what the boundary needs on the disk, and points `env` at it.
    pub(crate) fn raise(&self, env: &mut Environment) -> Result<Walls, Problem> {
        let Some(view) = &self.view else { return Ok(Walls::None) };
        if let Some(boundary) = &self.boundary {
            stand_in::furnish(view, boundary, env).map_err(|error| {
                let scratch = boundary.scratch.display();
                setup::unavailable(format!("cannot make a home folder in {scratch}: {error}"))
            })?;
        }
        match self.backend() {
            Backend::Bubblewrap => Setup::new(view.reservations()).map(Walls::Bubblewrap),
            #[cfg(target_os = "linux")]
            Backend::Landlock => {
                let (ruleset, open) = landlock::ruleset(view)?;
                Ok(Walls::Landlock(ruleset, watched::Watched::new(open)?))
            }
            _ => Ok(Walls::None),
        }
    }
}

impl Walls {
    /// Where bubblewrap is to report.
    pub(crate) fn status_end(&self) -> Option<RawFd> {
        match self {
            Self::Bubblewrap(setup) => Some(setup.status_end()),
            _ => None,
        }
    }

    /// The Landlock rules that the process is to take on.
    pub(crate) fn ruleset(&self) -> Option<RawFd> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(ruleset, _) => Some(std::os::fd::AsRawFd::as_raw_fd(ruleset)),
            _ => None,
        }
    }

    /// Takes note of bytes from standard error.
    pub(crate) fn hear(&mut self, bytes: &[u8]) {
        if let Self::Bubblewrap(setup) = self {
            setup.hear(bytes);
        }
    }

    /// The worker's own ending, once its whole tree is gone.
    pub(crate) fn lower(self, ending: Result<Exit, Problem>) -> Result<Exit, Problem> {
        match self {
            Self::None => ending,
            Self::Bubblewrap(setup) => setup.interpret(ending?),
            #[cfg(target_os = "linux")]
            Self::Landlock(_, mut watched) => watched.undo().and(ending),
        }
    }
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
    real.ok_or_else(|| missing_workspace(&plan.cwd))
}

fn is_root() -> bool {
    rustix::process::getuid().is_root()
}

pub(crate) fn missing_workspace(cwd: &Path) -> Problem {
    let cwd = cwd.display();
    Problem::bad_request(format!("the workspace {cwd} is not a folder; name one with --cwd"))
}
