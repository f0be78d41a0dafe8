//! The question put to a policy: a tool call, free of any vendor's names, and where it happens.

use std::path::PathBuf;

/// What an agent is about to do. Relative paths start at [`Context::cwd`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolCall {
    /// Run text in a shell.
    Shell {
        /// The script.
        command: String,
        /// The folder that the call names for itself, if any.
        cwd: Option<PathBuf>,
    },
    /// Run a program without a shell.
    Argv {
        /// The program and its arguments.
        argv: Vec<String>,
        /// The folder that the call names for itself, if any.
        cwd: Option<PathBuf>,
    },
    /// Read a file, or search its contents.
    Read {
        /// The file.
        path: PathBuf,
    },
    /// Create or replace a file.
    Write {
        /// The file.
        path: PathBuf,
        /// All of its new text.
        content: String,
    },
    /// Replace text within a file.
    Edit {
        /// The file.
        path: PathBuf,
        /// The text that goes.
        old: String,
        /// The text that takes its place.
        new: String,
    },
    /// Remove a file, or a folder with all that it holds.
    Delete {
        /// The file or folder.
        path: PathBuf,
    },
    /// Apply a patch: `*** Begin Patch` text or a unified diff.
    Patch {
        /// The patch.
        text: String,
    },
    /// A tool of unknown kind. Its name tells whether it only reads.
    Other {
        /// The tool's name.
        name: String,
        /// The strings of its input that may be paths.
        paths: Vec<String>,
    },
}

impl ToolCall {
    /// A shell command run in the context's own folder.
    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell { command: command.into(), cwd: None }
    }
}

/// The folders that give a call its meaning. Every path is absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Context {
    /// The user's home folder.
    pub home: PathBuf,
    /// The root of the repository or project that the agent works on.
    pub workspace: PathBuf,
    /// The agent's current folder.
    pub cwd: PathBuf,
    /// Folders whose contents may be deleted. Starts as the usual ones; add `$TMPDIR`.
    pub temp: Vec<PathBuf>,
    /// The guard's own files and folders: configuration, approvals, state, binary.
    ///
    /// Any `longrein.toml`, the default folders and each CLI's hook files are protected anyway.
    pub protected: Vec<PathBuf>,
    /// The environment that a shell command starts with, as far as it is known.
    pub variables: Vec<(String, String)>,
    /// The workspace is a repository made for one job, so `git-discard-work` passes inside it.
    pub own_repository: bool,
}

impl Context {
    /// An agent at the root of `workspace`.
    pub fn new(home: impl Into<PathBuf>, workspace: impl Into<PathBuf>) -> Self {
        let workspace = workspace.into();
        let temp = ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/var/folders"];
        Self {
            home: home.into(),
            cwd: workspace.clone(),
            workspace,
            temp: temp.map(PathBuf::from).into(),
            protected: Vec::new(),
            variables: Vec::new(),
            own_repository: false,
        }
    }
}
