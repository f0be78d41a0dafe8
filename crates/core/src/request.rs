//! What a caller asks of a worker. The same request means the same thing for every provider.

use std::path::PathBuf;
use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{
    Brief, Capability, InvocationId, Limits, ModelId, OwnRepository, Preset, Problem, Rule,
    RuleTool, Tolerance, Transport, VariableName,
};

/// One job for one worker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// The model.
    pub model: ModelId,
    /// What to do.
    pub brief: Brief,
    /// Where to do it. Providers see it as an absolute UTF-8 path with no links.
    pub workspace: PathBuf,
    /// One of the profile's efforts; `None` leaves it to the model.
    pub effort: Option<String>,
    /// The vendor's binary; `None` looks for the profile's on `PATH`.
    pub bin: Option<PathBuf>,
    /// What the worker may change.
    pub sandbox: Sandbox,
    /// The details of [`Sandbox::External`].
    pub external: External,
    /// Tool calls to approve.
    pub allow: Vec<Rule>,
    /// Tool calls to stop, whatever approves them.
    pub deny: Vec<Rule>,
    /// Variables to pass besides the allow-list.
    pub env: Vec<VariableName>,
    /// Any path here means [`guarded`](Self::guarded). No program is started for it.
    pub guard: Option<PathBuf>,
    /// Deadlines and the cap on tool calls.
    pub limits: Limits,
    /// Checks that the caller gives up.
    pub waivers: Waivers,
    /// The form that the answer must have.
    pub report: Report,
    /// Shell commands that must pass in the workspace after the worker.
    pub checks: Vec<String>,
    /// Run against a scripted model in place of the vendor's service.
    pub rehearse: Option<Rehearse>,
    /// Names the run; `None` gets a fresh id.
    pub id: Option<InvocationId>,
    /// The kind of work. Set it with [`with_preset`](Self::with_preset), which sets the rest.
    #[serde(default)]
    pub preset: Option<Preset>,
    /// How to drive the CLI; `None` is headless, or under a preset what that CLI needs.
    #[serde(default)]
    pub transport: Option<Transport>,
    /// Put every tool call before the guard's rules.
    #[serde(default)]
    pub guarded: bool,
    /// What the worker has besides its file and shell tools.
    #[serde(default)]
    pub enable: Vec<Capability>,
    /// A JSON file with an `mcpServers` object, whose tools are approved.
    #[serde(default)]
    pub mcp_config: Option<PathBuf>,
    /// Shell commands that make the workspace ready, before the worker.
    #[serde(default)]
    pub setup: Vec<String>,
    /// Globs of ignored files to bring into a job's own repository.
    #[serde(default)]
    pub copy: Vec<String>,
    /// Where a job's own repository starts; `None` is the workspace's `HEAD`.
    #[serde(default)]
    pub base: Option<String>,
    /// Set by whoever made the workspace, when that lies in a job's own repository.
    #[serde(default)]
    pub own_repository: Option<OwnRepository>,
    /// Globs of paths that must end as they began.
    #[serde(default)]
    pub protect: Vec<String>,
    /// The worker must change something.
    #[serde(default)]
    pub require_changes: bool,
    /// Run the checks first, and start no worker if all pass.
    #[serde(default)]
    pub expect_red: bool,
    /// How often a failed check, report or schema goes back to the worker.
    #[serde(default)]
    pub repair: u32,
    /// The run whose conversation and workspace this one continues.
    #[serde(default)]
    pub continues: Option<InvocationId>,
    /// What the repository says of itself. Under a preset, `None` has it read before the worker.
    #[serde(default)]
    pub project: Option<crate::Project>,
    /// Leave out the checks of the [`project`](Self::project).
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_project_checks: bool,
    /// The model's prices, for a CLI that reports no cost; `None` takes the user's.
    #[serde(default)]
    pub prices: Option<crate::Prices>,
    /// The name of the batch's job that this run is an attempt at.
    #[serde(default)]
    pub job: Option<String>,
}

impl Request {
    /// A read-only request with no rules and the default limits.
    pub fn new(model: ModelId, brief: Brief, workspace: impl Into<PathBuf>) -> Self {
        Self {
            model,
            brief,
            workspace: workspace.into(),
            effort: None,
            bin: None,
            sandbox: Sandbox::ReadOnly,
            external: External::default(),
            allow: Vec::new(),
            deny: Vec::new(),
            env: Vec::new(),
            guard: None,
            limits: Limits::default(),
            waivers: Waivers::default(),
            report: Report::Text,
            checks: Vec::new(),
            rehearse: None,
            id: None,
            preset: None,
            transport: None,
            guarded: false,
            enable: Vec::new(),
            mcp_config: None,
            setup: Vec::new(),
            copy: Vec::new(),
            base: None,
            own_repository: None,
            protect: Vec::new(),
            require_changes: false,
            expect_red: false,
            repair: 0,
            continues: None,
            project: None,
            no_project_checks: false,
            prices: None,
            job: None,
        }
    }

    /// Whether the worker may change the workspace, and so has the edit tools.
    pub fn writes(&self) -> bool {
        match self.sandbox {
            Sandbox::ReadOnly => false,
            Sandbox::WorkspaceWrite => true,
            Sandbox::External => !self.external.read_only_workspace,
        }
    }

    /// Whether the guard's rules apply.
    pub fn is_guarded(&self) -> bool {
        self.guarded || self.guard.is_some()
    }

    /// Whether a rule or a preset approves any command.
    pub fn runs_commands(&self) -> bool {
        self.preset.is_some() || self.allow.iter().any(|rule| rule.tool() == RuleTool::Bash)
    }

    /// Whether the worker is asked for a `STATUS` line. A report or a schema leaves no room for one.
    pub fn asks_status(&self) -> bool {
        self.preset.is_some() && self.report == Report::Text
    }

    /// Whether this is a rehearsal with [`Rehearse::installed_config`].
    pub fn as_installed(&self) -> bool {
        self.rehearse.as_ref().is_some_and(|how| how.installed_config)
    }
}

/// What a worker may change.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Sandbox {
    /// Nothing in the workspace.
    #[default]
    ReadOnly,
    /// The workspace.
    WorkspaceWrite,
    /// The workspace, inside a boundary that longrein or the caller puts around the CLI.
    External,
}

impl Sandbox {
    /// Every mode.
    pub const ALL: &[Self] = &[Self::ReadOnly, Self::WorkspaceWrite, Self::External];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::WorkspaceWrite => "workspace-write",
            Self::External => "external",
        }
    }
}

impl fmt::Display for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Sandbox {
    type Err = Problem;
    fn from_str(text: &str) -> Result<Self, Problem> {
        Self::ALL.iter().copied().find(|mode| mode.name() == text).ok_or_else(|| {
            Problem::bad_request(format!(
                "{text:?} is no sandbox; use read-only, workspace-write or external"
            ))
        })
    }
}

/// The boundary of the `external` sandbox.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct External {
    /// The workspace cannot be written.
    pub read_only_workspace: bool,
    /// More paths that the worker may read.
    pub mount_ro: Vec<PathBuf>,
    /// More paths that the worker may write.
    pub mount_rw: Vec<PathBuf>,
    /// The caller is the boundary, so longrein adds none.
    pub already_isolated: bool,
    /// What enforces it, and confines the checks in any mode. With `None`, a preset and the checks
    /// take the best that works, and the plain `external` sandbox takes the system's first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub boundary: Option<crate::Backend>,
}

/// Checks that a caller can give up, each by name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Waivers {
    /// Run a version that nobody has approved.
    pub unqualified: bool,
    /// A failed or denied tool is listed, and does not fail the run.
    pub tool_failures: bool,
    /// Accept a last response with no token counts.
    pub missing_usage: bool,
    /// A call that failed without being denied is listed, and does not fail the run.
    pub slips: bool,
    /// A denied call is listed, and does not fail the run.
    pub denials: bool,
    /// As `denials`, in a run that has checks, since those then decide.
    pub checked_denials: bool,
}

impl Waivers {
    /// Waives one kind of call that went wrong.
    pub fn tolerate(&mut self, kind: Tolerance) {
        match kind {
            Tolerance::Slips => self.slips = true,
            Tolerance::Denials => self.denials = true,
        }
    }

    /// Whether that kind is waived, by name or with all tool failures.
    pub fn tolerates(&self, kind: Tolerance) -> bool {
        self.tool_failures
            || match kind {
                Tolerance::Slips => self.slips,
                Tolerance::Denials => self.denials,
            }
    }
}

/// The form that an answer must have.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Report {
    /// Any text.
    #[default]
    Text,
    /// The report of [`Claims`](crate::Claims), checked against the disk.
    Claims,
    /// JSON that fits this JSON Schema, given as text.
    Schema(String),
}

/// How to rehearse.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rehearse {
    /// The text of the script; `None` plays the built-in one.
    pub script: Option<String>,
    /// Load the user's and the repository's configuration as an ordinary start of the CLI
    /// would, instead of shutting it out. This is how installed hooks are put to the test.
    pub installed_config: bool,
}

impl Rehearse {
    /// Plays the script with this text.
    pub fn script(text: impl Into<String>) -> Self {
        Self { script: Some(text.into()), ..Self::default() }
    }
}

impl Request {
    /// The workspace as the user knows it: for a job's own repository, that folder of their checkout.
    pub fn users_workspace(&self) -> PathBuf {
        let in_origin = |own: &OwnRepository| {
            Some(
                own.origin.join(self.workspace.strip_prefix(&own.top).ok()?).components().collect(),
            )
        };
        self.own_repository.as_ref().and_then(in_origin).unwrap_or_else(|| self.workspace.clone())
    }
}
