//! The boundary, as far as providers and the judge need to know it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Access, HostFacts, LaunchPlan, Mount, Request, Risk};

impl LaunchPlan {
    /// For a CLI with no sandbox of its own that serves: leaves writable only `/tmp`, the scratch
    /// folder and, if the request writes, the workspace.
    pub fn confine_writes(&mut self, request: &Request, host: &HostFacts) {
        let workspace = if request.writes() { Access::Writable } else { Access::ReadOnly };
        self.restrictions.extend([
            Mount::new("/", Access::ReadOnly),
            Mount::new("/tmp", Access::Writable),
            Mount::new(&request.workspace, workspace),
            Mount::new(&host.scratch, Access::Writable),
        ]);
    }

    /// Lets the CLI renew the login in `file`, if there is one, and keeps commands from creating
    /// `settings` beside it.
    pub fn keep_login(&mut self, file: &Path, settings: &[&str]) {
        self.needs.push(Mount::new(file, Access::Renewable));
        let beside = settings.iter().map(|name| file.with_file_name(name));
        self.needs.extend(beside.map(|path| Mount::new(path, Access::Protected)));
    }
}

/// Where a worker can write. The deepest path that holds a file decides about it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Openings(BTreeMap<String, bool>);

impl Openings {
    /// Says whether `path`, and what lies below it, can be written.
    pub fn set(&mut self, path: &Path, open: bool) {
        self.0.insert(path.to_string_lossy().into_owned(), open);
    }

    /// Whether a write to `path` goes through, if anything is known about it.
    pub fn is_open(&self, path: &Path) -> Option<bool> {
        path.ancestors().find_map(|above| self.0.get(above.to_str()?).copied())
    }
}

impl Risk {
    /// Under every preset.
    pub const LOGIN_READABLE: Self = Self::new(
        "login-readable",
        "A command does not inherit the CLI's key, but runs as the same user: it can read the \
         CLI's login file and, through `/proc`, its variables.",
    );
    /// Where the CLI's own folder must be writable, and its settings cannot be closed.
    pub const SETTINGS_WRITABLE: Self = Self::new(
        "settings-writable",
        "A command can change your settings of the CLI: under `--already-isolated`, or beside a \
         stored login, if the boundary is Landlock or a settings file there is a link.",
    );
    /// Where `/tmp` cannot be replaced.
    pub const SHARED_TMP: Self = Self::new(
        "shared-tmp",
        "Landlock and Seatbelt: `/tmp` and `/var/tmp` are the machine's own, and a command can read \
         and change what you keep there.",
    );
    /// Where sockets cannot be hidden.
    pub const DAEMON_SOCKETS: Self = Self::new(
        "daemon-sockets",
        "Landlock and Seatbelt: a command can connect to a daemon's socket, such as Docker's or an \
         SSH agent's, and have it act outside the boundary.",
    );
    /// Where protected paths in a writable workspace cannot be closed.
    pub const GIT_FILES_COMPARED: Self = Self::new(
        "git-files-compared",
        "Landlock: git's hooks and config can be written during the run. A change is undone \
         afterwards and fails the run, unless longrein itself is killed.",
    );
    /// Where changes to a file's metadata cannot be stopped.
    pub const FILE_MODES_OPEN: Self = Self::new(
        "file-modes-open",
        "Landlock: a command can change the mode and times of any file of yours, and before Linux \
         6.2 can empty it.",
    );

    /// The risks that come with a boundary or a preset, and not with a CLI.
    pub const OF_BOUNDARIES: &[Self] = &[
        Self::LOGIN_READABLE,
        Self::SETTINGS_WRITABLE,
        Self::SHARED_TMP,
        Self::DAEMON_SOCKETS,
        Self::GIT_FILES_COMPARED,
        Self::FILE_MODES_OPEN,
    ];
}
