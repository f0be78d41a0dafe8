//! What is known about one CLI, and how it is known.

use std::fmt;

use serde::Serialize;

use crate::{
    Capability, Deadlines, FindService, MAX_BRIEF_BYTES, ModelId, Problem, Rehearsing, Sandbox,
    Transport,
};

/// One CLI as data. Start from [`Profile::new`] in a `static` and set the fields.
///
/// A profile never says that it is qualified: only an approval on the user's machine does.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The id given to `--provider`.
    pub id: &'static str,
    /// The product's name.
    pub name: &'static str,
    /// Names of the binary, in the order to look for them.
    pub binaries: &'static [&'static str],
    /// How a user installs it.
    pub install: &'static str,
    /// How a user signs in.
    pub login: &'static str,
    /// The release that the suites install, if a registry has one.
    pub package: Option<Package>,
    /// The versions that the claims come from.
    pub versions: &'static [&'static str],
    /// Arguments that print the version.
    pub version_args: &'static [&'static str],
    /// Arguments that print the help which lists [`flags`](Self::flags).
    pub help_args: &'static [&'static str],
    /// Every flag that a plan may hold, each found in that help.
    pub flags: &'static [&'static str],
    /// Those of the flags that only a subcommand's help lists.
    pub subcommand_flags: &'static [&'static str],
    /// Flags and values that a plan may never hold.
    pub forbidden: &'static [&'static str],
    /// The sandbox modes on offer.
    pub sandboxes: &'static [Sandbox],
    /// The efforts on offer.
    pub efforts: &'static [&'static str],
    /// Output formats that can be judged. A run asks for the first.
    pub formats: &'static [&'static str],
    /// Variables that pass to the worker, such as the CLI's own home.
    pub variables: &'static [&'static str],
    /// Variables that hold credentials. They pass, except to a rehearsal, and are masked.
    pub keys: &'static [&'static str],
    /// Which service and login the caller's settings choose, if that is known.
    #[serde(skip)]
    pub service: Option<FindService>,
    /// Some plans offer no model but `auto`, so it may be asked for.
    pub auto_model: bool,
    /// Empty files and folders that the CLI's sandbox creates in the workspace, and leaves when it
    /// is killed. One that starts with `.git/` lies in the repository's git folders.
    #[serde(skip)]
    pub plants: &'static [&'static str],
    /// The largest brief that reaches the model whole.
    pub max_brief_bytes: usize,
    /// The hook dialect, if a plan can give the CLI a guard for one run.
    pub hook_dialect: Option<&'static str>,
    /// The plan leaves the request's rules to the gate, whose hook it gives the CLI in every run.
    /// Otherwise it translates them, and the hook is there only when it has something to deny.
    pub gated: bool,
    /// A search tool that the plan makes leave out the files which may not be read.
    #[serde(skip)]
    pub filtered_search: Option<&'static str>,
    /// What `--enable` can add.
    pub enables: &'static [Capability],
    /// A plan can start the servers of [`HostFacts::mcp_servers`](crate::HostFacts::mcp_servers).
    pub takes_mcp_config: bool,
    /// The CLI takes a JSON Schema, and its reader emits the value.
    pub structured_output: bool,
    /// A plan names the conversation's files, and can continue it.
    pub continues: bool,
    /// The CLI counts tokens while it runs, so a cap on them or on their cost can act.
    pub counts_tokens: bool,
    /// The CLI works out its cost while it runs, so a cap on that needs no prices.
    pub reports_cost: bool,
    /// The stream has no terminal marker, so a report of claims is the affirmation.
    pub needs_claims: bool,
    /// The CLI's word that it has finished proves nothing, so a run needs a check or a report.
    pub needs_proof: bool,
    /// The output format is unobserved, so no output is an answer before an approval.
    pub needs_approval: bool,
    /// Default deadlines.
    #[serde(skip)]
    pub deadlines: Deadlines,
    /// How to point the CLI at a scripted model, if it can be.
    #[serde(skip)]
    pub rehearsing: Option<Rehearsing>,
    /// What the code assumes about the CLI.
    pub claims: &'static [Claim],
    /// What the CLI makes impossible to guarantee.
    pub risks: &'static [Risk],
}

impl Profile {
    /// A profile that offers and claims nothing yet.
    pub const fn new(id: &'static str, name: &'static str) -> Self {
        Self {
            id,
            name,
            binaries: &[],
            install: "",
            login: "",
            package: None,
            versions: &[],
            version_args: &["--version"],
            help_args: &["--help"],
            flags: &[],
            subcommand_flags: &[],
            forbidden: &[],
            sandboxes: &[],
            efforts: &[],
            formats: &[],
            variables: &[],
            keys: &[],
            service: None,
            auto_model: false,
            plants: &[],
            max_brief_bytes: MAX_BRIEF_BYTES,
            hook_dialect: None,
            gated: false,
            filtered_search: None,
            enables: &[],
            takes_mcp_config: false,
            structured_output: false,
            continues: false,
            counts_tokens: true,
            reports_cost: false,
            needs_claims: false,
            needs_proof: false,
            needs_approval: false,
            deadlines: Deadlines::DEFAULT,
            rehearsing: None,
            claims: &[],
            risks: &[],
        }
    }

    /// Whether the CLI can be driven that way. The format `acp` is that transport's, and every
    /// other format is headless.
    pub fn has_transport(&self, transport: Transport) -> bool {
        let is_acp = |format: &&str| *format == Transport::Acp.name();
        match transport {
            Transport::Acp => self.formats.iter().any(is_acp),
            Transport::Headless => !self.formats.iter().all(is_acp),
        }
    }

    /// The model `name`, which is [`auto`](ModelId::auto) only where the profile allows that.
    pub fn model(&self, name: &str) -> Result<ModelId, Problem> {
        if self.auto_model && name.eq_ignore_ascii_case(ModelId::auto().as_str()) {
            return Ok(ModelId::auto());
        }
        name.parse()
    }
}

/// A pinned npm release of a CLI.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Package {
    /// The package's name.
    pub name: &'static str,
    /// The pinned version.
    pub version: &'static str,
    /// The program, below `node_modules` after an install that runs no scripts. `{os}` and
    /// `{arch}` stand for Node's names of the platform. One ending in `.br` is compressed.
    pub program: &'static str,
}

impl Package {
    /// A package from npm.
    pub const fn npm(name: &'static str, version: &'static str, program: &'static str) -> Self {
        Self { name, version, program }
    }
}

/// How a claim is known, from the weakest evidence to the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Grade {
    /// The binary's `--help`.
    Help,
    /// The vendor's documentation or source.
    Docs,
    /// The real binary, run against the scripted model.
    Rehearsed,
    /// The real binary, run against the vendor's service.
    Live,
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One thing that the code assumes about a CLI.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Claim {
    /// How it is known.
    pub grade: Grade,
    /// The command, page or version that shows it.
    pub source: &'static str,
    /// When it was seen, as `YYYY-MM-DD`.
    pub date: &'static str,
    /// The assumption.
    pub text: &'static str,
}

impl Claim {
    /// A claim with its evidence.
    pub const fn new(
        grade: Grade,
        source: &'static str,
        date: &'static str,
        text: &'static str,
    ) -> Self {
        Self { grade, source, date, text }
    }
}

/// Something that longrein cannot guarantee with this CLI. Every result names it by id.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Risk {
    /// A short name in kebab-case.
    pub id: &'static str,
    /// What can go wrong, and what a user can do about it.
    pub text: &'static str,
}

impl Risk {
    /// An open risk.
    pub const fn new(id: &'static str, text: &'static str) -> Self {
        Self { id, text }
    }
}
