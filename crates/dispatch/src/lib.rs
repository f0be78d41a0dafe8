//! Runs a coding-agent CLI as a worker and returns a verdict. This is the one way to start one.
//!
//! ```no_run
//! use longrein_dispatch::core::Request;
//! use longrein_grok_acp::Grok;
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let request = Request::new("grok-4.6".parse()?, "Summarise README.md".parse()?, ".");
//!     let verdict = longrein_dispatch::run(&Grok, request).await;
//!     println!("{}", verdict.result().map_err(Clone::clone)?);
//!     Ok(())
//! }
//! ```
//!
//! Any number of runs can share a process. Dropping a run's future kills its worker and every
//! descendant. The runtime needs I/O and time enabled.

mod after;
mod blocking;
mod capture;
mod conversation;
mod doctor;
mod environment;
mod form;
mod gate;
mod handle;
mod installation;
mod keeper;
mod machine;
mod notify;
mod options;
mod prepare;
mod prices;
mod project;
mod qualify;
mod record;
mod recorded;
mod run_id;
mod secrets;
mod service;
mod session;
mod steer;
mod stored;
mod supervise;
mod turns;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

pub use longrein_core as core;
use longrein_core::{Event, Problem, Provider, Request, Verdict};
pub use longrein_settings::Places;

pub use doctor::{Finding, Health};
use environment::Environment;
pub use handle::Handle;
pub use installation::Installation;
pub use keeper::{Keeper, Kept};
pub use notify::Notice;
pub use options::Options;
pub use prepare::Preview;
pub use project::read_project;
pub use qualify::{Approval, Coding, Evidence, SmokeCheck, smoke_request};
pub use record::{Pruned, Record, RecordedTurn, Retention};
pub use recorded::{Recorded, judge};
pub use run_id::fresh_id;
pub use session::Session;

/// Runs one request with this process's environment and folders.
pub async fn run(provider: &dyn Provider, request: Request) -> Verdict {
    match Dispatcher::from_env() {
        Ok(dispatcher) => dispatcher.run(provider, request).await,
        Err(problem) => Verdict::refused(provider.profile().id, problem),
    }
}

/// Starts workers on behalf of one caller: a set of folders and an environment.
#[derive(Clone)]
pub struct Dispatcher {
    places: Places,
    env: Environment,
    guard_config: Option<PathBuf>,
    keeper: Option<Arc<dyn Keeper>>,
    proofs: machine::Proofs,
    remembered: Option<prepare::Remembered>,
    gate: Option<std::sync::Arc<dyn core::Gate>>,
}

impl Dispatcher {
    /// A dispatcher with this process's environment and folders.
    pub fn from_env() -> Result<Self, Problem> {
        let places = Places::from_env().map_err(Problem::of_input)?;
        Ok(Self::new(places, std::env::vars_os()))
    }

    /// A dispatcher that takes `env` for the caller's environment, `HOME` and `PATH` included.
    /// Workers get only the part of it that the allow-list and the request name.
    pub fn new(
        places: Places,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self {
            places,
            env,
            guard_config: None,
            gate: None,
            keeper: None,
            remembered: None,
            proofs: Default::default(),
        }
    }

    /// Runs take the guard's rules and the prices from this file, in place of the user's `longrein.toml`.
    pub fn with_guard_config(self, path: PathBuf) -> Self {
        Self { guard_config: Some(path), ..self }
    }

    /// Puts every tool call before `gate` too, once the request's rules and the guard allow it.
    ///
    /// To leave all commands to it, allow `Bash`. A provider that cannot ask is refused.
    #[must_use]
    pub fn with_gate(self, gate: impl core::Gate + 'static) -> Self {
        Self { gate: Some(std::sync::Arc::new(gate)), ..self }
    }

    /// Runs have their workspace looked after by `keeper`.
    pub fn with_keeper(self, keeper: Arc<dyn Keeper>) -> Self {
        Self { keeper: Some(keeper), ..self }
    }

    /// The folders that hold records, evidence and approvals.
    pub fn places(&self) -> &Places {
        &self.places
    }

    /// Runs one request to its verdict.
    pub async fn run(&self, provider: &dyn Provider, request: Request) -> Verdict {
        self.run_with(provider, request, |_| {}, std::future::pending()).await
    }

    /// Like [`run`](Self::run), showing `observe` each event. Once `interrupt` completes, the
    /// worker is ended and the run fails as `interrupted`.
    ///
    /// `observe` must not block: deadlines wait while it does.
    pub async fn run_with(
        &self,
        provider: &dyn Provider,
        request: Request,
        mut observe: impl FnMut(&Event) + Send,
        interrupt: impl Future<Output = ()> + Send,
    ) -> Verdict {
        let purpose = prepare::Purpose::Run;
        Box::pin(session::run(self, provider, request, purpose, &mut observe, interrupt)).await
    }

    /// `text` without the secrets that a worker given this request could have learnt.
    pub fn mask(&self, provider: &dyn Provider, request: &Request, text: &str) -> String {
        self.secrets(provider, request).mask(text)
    }

    /// Whether bubblewrap is installed and permitted here; the error has the remedy.
    pub async fn check_sandbox(&self) -> Result<(), Problem> {
        longrein_runner::check_bubblewrap(&self.env).await
    }
}

// As in the first release. A caller's gate or keeper is only ever shared, never changed from here.
impl std::panic::UnwindSafe for Dispatcher {}
impl std::panic::RefUnwindSafe for Dispatcher {}

// Written out, because the environment holds secrets.
impl std::fmt::Debug for Dispatcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dispatcher").field("places", &self.places).finish_non_exhaustive()
    }
}
