//! The folders of one person in one project: where rules are read and hooks are written.

use std::path::{Path, PathBuf};
use std::{env, io};

use longrein_hooks::{Dialect, Location, Root};
use longrein_settings::{NoHome, Places, repository_root};

/// The largest file of a CLI's that is read.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The folders cannot be worked out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SiteError {
    /// There is no home folder.
    #[error(transparent)]
    NoHome(#[from] NoHome),
    /// There is a `LONGREIN_HOME`, but the rules need the person's own home too.
    #[error("cannot find the home folder; set HOME")]
    NoUserHome,
    /// The current folder is gone or unreadable.
    #[error("cannot find the current folder: {0}")]
    NoFolder(#[from] io::Error),
}

/// Where the guard works. Every path is absolute, and naming one creates nothing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Site {
    /// The person's home folder.
    pub home: PathBuf,
    /// The folder in which the agent or the person is.
    pub cwd: PathBuf,
    /// The root of the repository around it, or the folder itself outside one.
    pub workspace: PathBuf,
    /// longrein's own folders.
    pub places: Places,
    /// The environment, for `PATH` and the variables that move a CLI's folder.
    pub variables: Vec<(String, String)>,
    /// The workspace is a repository made for one job, so the worker may discard what is in it.
    pub own_repository: bool,
}

impl Site {
    /// A site with an empty environment.
    pub fn new(home: impl Into<PathBuf>, cwd: impl Into<PathBuf>, places: Places) -> Self {
        let cwd = cwd.into();
        let workspace = repository_root(&cwd).unwrap_or(&cwd).to_owned();
        Self {
            home: home.into(),
            cwd,
            workspace,
            places,
            variables: Vec::new(),
            own_repository: false,
        }
    }

    /// This process's home and environment, in `folder` (`.` for the current one).
    pub fn from_env(folder: &Path) -> Result<Self, SiteError> {
        let places = Places::from_env()?;
        let home = std::path::absolute(env::home_dir().ok_or(SiteError::NoUserHome)?)?;
        let mut site = Self::new(home, std::path::absolute(folder)?, places);
        site.variables = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        site.own_repository =
            site.variable("LONGREIN_OWN_REPOSITORY").is_some_and(|top| site.workspace == *top);
        Ok(site)
    }

    /// Where one of a CLI's files is.
    pub fn locate(&self, dialect: Dialect, (root, path): Location) -> PathBuf {
        let moved = || {
            let (name, below) = dialect.folder_variable()?;
            Some(self.cwd.join(self.variable(name)?).join(below))
        };
        let root = match root {
            Root::Cli => moved().unwrap_or_else(|| self.home.join(dialect.folder())),
            Root::Home => self.home.clone(),
            Root::Repo => self.workspace.clone(),
            Root::Plugin => self.places.state().join("grok-plugin"),
        };
        root.join(path).components().collect()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        let found = self.variables.iter().find(|(key, value)| key == name && !value.is_empty());
        found.map(|(_, value)| value.as_str())
    }

    /// The executable that a shell here would start for `program`.
    pub(crate) fn find_program(&self, program: impl AsRef<Path>) -> Option<PathBuf> {
        which::which_in(program.as_ref(), self.variable("PATH"), &self.cwd).ok()
    }
}

/// The text of a CLI's file; `None` only if there is no such file.
pub(crate) fn read_text(path: &Path) -> io::Result<Option<String>> {
    longrein_settings::read_text(path, MAX_FILE_BYTES)
}
