//! A request from plain text, with one place where its mistakes come out.

use std::path::PathBuf;
use std::time::Duration;

use crate::{
    Capability, Dollars, Preset, Problem, Rehearse, Request, Sandbox, Tolerance, Transport,
};

type Setter = Box<dyn FnOnce(&mut Request) -> Result<(), Problem> + Send + Sync>;

/// Builds a [`Request`]. Each method is named for the flag of `longrein run` that it stands for,
/// and overrides the preset wherever it is called.
///
/// ```
/// use longrein_core::{Preset, Request};
///
/// let request = Request::builder("sonnet", "Fix the failing test.")
///     .repair(1)
///     .preset(Preset::Code)
///     .check("cargo test")
///     .build()?;
/// assert!(request.writes() && request.repair == 1);
/// assert!(Request::builder("sonnet", "Fix it.").deny("git push").build().is_err());
/// # Ok::<_, longrein_core::Problem>(())
/// ```
#[must_use]
pub struct RequestBuilder {
    model: String,
    brief: String,
    preset: Option<Preset>,
    setters: Vec<Setter>,
}

impl Request {
    /// Starts a request for the current folder.
    pub fn builder(model: impl Into<String>, brief: impl Into<String>) -> RequestBuilder {
        RequestBuilder {
            model: model.into(),
            brief: brief.into(),
            preset: None,
            setters: Vec::new(),
        }
    }
}

impl RequestBuilder {
    /// The request, or its first mistake.
    pub fn build(self) -> Result<Request, Problem> {
        let mut request = Request::new(self.model.parse()?, self.brief.try_into()?, ".");
        if let Some(preset) = self.preset {
            request = request.with_preset(preset);
        }
        for set in self.setters {
            set(&mut request)?;
        }
        Ok(request)
    }

    /// Sets any field that has no method here.
    pub fn with(self, set: impl FnOnce(&mut Request) + Send + Sync + 'static) -> Self {
        self.try_with(|request| {
            set(request);
            Ok(())
        })
    }

    fn try_with(
        mut self,
        set: impl FnOnce(&mut Request) -> Result<(), Problem> + Send + Sync + 'static,
    ) -> Self {
        self.setters.push(Box::new(set));
        self
    }

    /// The kind of work.
    pub fn preset(self, preset: Preset) -> Self {
        Self { preset: Some(preset), ..self }
    }

    /// The workspace.
    pub fn cwd(self, folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        self.with(|request| request.workspace = folder)
    }

    /// The vendor's binary, in place of the one on `PATH`.
    pub fn bin(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.with(|request| request.bin = Some(path))
    }

    /// How hard the model thinks.
    pub fn effort(self, effort: impl Into<String>) -> Self {
        let effort = effort.into();
        self.with(|request| request.effort = Some(effort))
    }

    /// What the worker may change.
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        self.with(move |request| {
            request.sandbox = sandbox;
            request.external.read_only_workspace &= sandbox == Sandbox::External;
        })
    }

    /// How to drive the CLI.
    pub fn transport(self, transport: Transport) -> Self {
        self.with(move |request| request.transport = Some(transport))
    }

    /// Approves the calls that a rule such as `Bash(git *)` covers.
    pub fn allow(self, rule: impl Into<String>) -> Self {
        let rule = rule.into();
        self.try_with(move |request| rule.parse().map(|rule| request.allow.push(rule)))
    }

    /// Stops the calls that a rule covers, whatever approves them.
    pub fn deny(self, rule: impl Into<String>) -> Self {
        let rule = rule.into();
        self.try_with(move |request| rule.parse().map(|rule| request.deny.push(rule)))
    }

    /// Passes the variable of this name to the worker.
    pub fn env(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.try_with(move |request| name.parse().map(|name| request.env.push(name)))
    }

    /// Adds a command that makes the workspace ready.
    pub fn setup(self, command: impl Into<String>) -> Self {
        let command = command.into();
        self.with(|request| request.setup.push(command))
    }

    /// Adds a command that must pass after the worker.
    pub fn check(self, command: impl Into<String>) -> Self {
        let command = command.into();
        self.with(|request| request.checks.push(command))
    }

    /// Adds a glob of paths that must end as they began.
    pub fn protect(self, glob: impl Into<String>) -> Self {
        let glob = glob.into();
        self.with(|request| request.protect.push(glob))
    }

    /// How often a failed check goes back to the worker.
    pub fn repair(self, times: u32) -> Self {
        self.with(move |request| request.repair = times)
    }

    /// Lists this kind of call instead of failing the run.
    pub fn tolerate(self, kind: Tolerance) -> Self {
        self.with(move |request| request.waivers.tolerate(kind))
    }

    /// Gives the worker something that it has only on request.
    pub fn enable(self, capability: Capability) -> Self {
        self.with(move |request| request.enable.push(capability))
    }

    /// How long the whole run may take.
    pub fn timeout(self, limit: Duration) -> Self {
        self.with(move |request| request.limits.timeout = Some(limit))
    }

    /// How many tokens the run may use.
    pub fn max_tokens(self, tokens: u64) -> Self {
        self.with(move |request| request.limits.max_tokens = Some(tokens))
    }

    /// How many US dollars the run may cost.
    pub fn max_cost(self, dollars: f64) -> Self {
        self.try_with(move |request| {
            Dollars::try_from(dollars).map(|cap| request.limits.max_cost = Some(cap))
        })
    }

    /// Runs a version of the CLI that nobody has approved.
    pub fn allow_unqualified(self) -> Self {
        self.with(|request| request.waivers.unqualified = true)
    }

    /// Runs the real CLI against a model that plays this script, given as TOML text.
    pub fn rehearse(self, script: impl Into<String>) -> Self {
        let script = Some(script.into());
        self.with(|request| request.rehearse = Some(Rehearse { script, ..Rehearse::default() }))
    }
}

impl std::fmt::Debug for RequestBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut shown = f.debug_struct("RequestBuilder");
        shown.field("model", &self.model).field("preset", &self.preset).finish_non_exhaustive()
    }
}
