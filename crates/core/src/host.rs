//! What a provider may know about the machine. It asks with probes and touches nothing itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{InvocationId, McpServer, Platform, Service, Version};

/// A question about the machine, answered in [`HostFacts`] before the plan is built.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Probe {
    /// The text of a file, or the names in a folder, one to a line.
    File(PathBuf),
    /// As `File`, for a repository's file whose text the plan hands to the model. Under the
    /// `external` sandbox, a link to a file that the worker could not open counts as missing.
    Instructions(PathBuf),
    /// Only whether a path exists.
    Exists(PathBuf),
    /// What the vendor's binary prints for these arguments, run in the workspace.
    Command(Vec<String>),
    /// What the vendor's binary sets up at its first start, so that a run with a home of its own
    /// can copy that. It runs once per binary, with no key, and must end by itself.
    FirstStart {
        /// Its arguments.
        args: &'static [&'static str],
        /// Each of these names an empty folder.
        variables: &'static [&'static str],
    },
}

/// What a [`Probe::Command`] printed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProbeOutput {
    /// Whether it exited 0.
    pub succeeded: bool,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

impl ProbeOutput {
    /// The output of one probe.
    pub fn new(succeeded: bool, stdout: String, stderr: String) -> Self {
        Self { succeeded, stdout, stderr }
    }
}

/// The machine, as far as one run is concerned. All paths are absolute.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HostFacts {
    /// Names this run.
    pub id: InvocationId,
    /// The operating system and the processor.
    pub platform: Platform,
    /// The vendor's binary.
    pub binary: PathBuf,
    /// Its version.
    pub version: Option<Version>,
    /// The flags that its help lists.
    pub flags: BTreeSet<String>,
    /// The user's own home folder, also in a rehearsal.
    pub home: PathBuf,
    /// A private folder for this run's files, outside the workspace and removed afterwards.
    pub scratch: PathBuf,
    /// A folder of this provider's that lasts from run to run.
    pub cache: PathBuf,
    /// The caller's variables that pass, with an empty value for each secret. In a rehearsal
    /// the profile's own variables are here to read, but do not reach the worker.
    pub env: BTreeMap<String, String>,
    /// Paths outside the workspace that the `external` sandbox opens for writing: the request's
    /// mounts, and the git folder of a linked worktree. A CLI's own sandbox must allow them too.
    pub writable: Vec<PathBuf>,
    /// The service that the run reaches. Empty in a rehearsal.
    pub service: Service,
    /// What enforces the `external` sandbox, unless the caller is the boundary.
    pub backend: Option<crate::Backend>,
    /// A CLI's own sandbox may be able to start: nothing is known that stops it.
    pub nested_sandbox: bool,
    /// Set under a preset in the `external` sandbox, where a CLI's own sandbox must be off.
    pub machine: Option<MachineFacts>,
    /// Set when the run is a rehearsal.
    pub rehearsal: Option<RehearsalFacts>,
    /// The shell command that the CLI must run before each tool, to ask the run's gate.
    pub guard_command: Option<String>,
    /// The servers that the request's `mcp_config` names.
    pub mcp_servers: BTreeMap<String, McpServer>,
    /// The JSON Schema to hand to a CLI that has structured output, on one line.
    pub schema: Option<String>,
    /// The id of the conversation to continue. Its files are in place before the launch.
    pub resume: Option<String>,
    /// Each probed path that exists, with its text (empty for [`Probe::Exists`]).
    pub files: BTreeMap<PathBuf, String>,
    /// Answers to [`Probe::Command`], by arguments.
    pub outputs: BTreeMap<Vec<String>, ProbeOutput>,
    /// The answer to [`Probe::FirstStart`], if that went well: a folder that holds one for each
    /// variable, under its name. No worker has written there.
    pub first_start: Option<PathBuf>,
}

impl HostFacts {
    /// Facts with nothing probed. The cache is a folder of `scratch` until it is set.
    pub fn new(id: InvocationId, binary: PathBuf, home: PathBuf, scratch: PathBuf) -> Self {
        Self {
            id,
            platform: Platform::default(),
            binary,
            version: None,
            flags: BTreeSet::new(),
            home,
            cache: scratch.join("cache"),
            scratch,
            env: BTreeMap::new(),
            writable: Vec::new(),
            service: Service::default(),
            backend: None,
            nested_sandbox: true,
            machine: None,
            rehearsal: None,
            guard_command: None,
            mcp_servers: BTreeMap::new(),
            schema: None,
            resume: None,
            files: BTreeMap::new(),
            outputs: BTreeMap::new(),
            first_start: None,
        }
    }

    /// The hook of a [`gated`](crate::Profile::gated) CLI. With no gate to ask, it denies all.
    pub fn gate_command(&self) -> &str {
        self.guard_command
            .as_deref()
            .unwrap_or("echo 'longrein: this launch has no gate' >&2; exit 2")
    }

    /// The id of the conversation to continue, or else a UUID of version 8 for a new one, so that
    /// its files can be found before the stream names it.
    pub fn conversation_id(&self) -> String {
        let half = |salt: u8| crate::text::digest(&(salt, &self.id, &self.scratch));
        let hex = format!("{:016x}{:016x}", half(0), half(1));
        let parts = (&hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]);
        let new = || format!("{}-{}-8{}-8{}-{}", parts.0, parts.1, parts.2, parts.3, parts.4);
        self.resume.clone().unwrap_or_else(new)
    }

    /// The text of a probed file, or `None` if it does not exist.
    pub fn file(&self, path: &Path) -> Option<&str> {
        self.files.get(path).map(String::as_str)
    }

    /// The output of a probed command.
    pub fn output(&self, args: &[&str]) -> Option<&ProbeOutput> {
        self.outputs.iter().find_map(|(asked, output)| (asked == args).then_some(output))
    }

    /// The folder that `variable` names, or else `default` in the user's home.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        match self.env.get(variable).filter(|value| !value.is_empty()) {
            Some(value) => value.into(),
            None => self.home.join(default),
        }
    }
}

/// Where a rehearsal plays.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RehearsalFacts {
    /// The scripted model, such as `http://127.0.0.1:4000`, with no path.
    pub url: String,
    /// The worker's `HOME`: an empty folder in the scratch folder, for the plan to fill.
    pub home: PathBuf,
}

impl RehearsalFacts {
    /// A rehearsal against the model at `url`.
    pub fn new(url: String, home: PathBuf) -> Self {
        Self { url, home }
    }
}

/// What a provider must do so that its CLI's commands see a preset's machine.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct MachineFacts {
    /// The CLI's variables that commands must not inherit.
    pub withheld: Vec<String>,
    /// A shell script that removes those, and puts back what a login shell resets.
    pub prelude: PathBuf,
}

impl HostFacts {
    /// Whether a CLI's own sandbox must be off inside longrein's boundary. Nothing then keeps a
    /// command from the CLI's folder, so the worker must get one of its own.
    pub fn boundary_stands_alone(&self) -> bool {
        self.backend.is_some() && (self.machine.is_some() || !self.nested_sandbox)
    }

    /// The CLI's variables that commands must not inherit.
    pub fn withheld(&self) -> impl Iterator<Item = &str> {
        self.machine.iter().flat_map(|machine| &machine.withheld).map(String::as_str)
    }
}
