//! Grok Build as a longrein worker: its profile, its launch plan and readers for its output.
//!
//! The crate does no I/O, so a recorded stream can be judged with nothing else:
//!
//! ```
//! use longrein_grok_acp::Grok;
//! use longrein_grok_acp::core::{Exit, Judge, Source, Terms};
//!
//! let stream = r#"{"type":"text","data":"Hello"}
//! {"type":"usage","usage":{"input_tokens":9,"output_tokens":1}}
//! {"type":"end","stopReason":"end_turn"}"#;
//!
//! let mut judge = Judge::new(&Grok, &Terms::default())?;
//! judge.feed(Source::Stdout, stream.as_bytes(), &mut |_event| {});
//! let verdict = judge.finish(Exit::Code(0), &mut |_event| {});
//! assert_eq!(verdict.answer(), Some("Hello"));
//! # Ok::<(), longrein_grok_acp::core::Problem>(())
//! ```
#![cfg_attr(not(test), deny(clippy::disallowed_macros, clippy::disallowed_methods))]

mod launch;
mod profile;
mod rehearsal;
mod service;
mod stream;

pub use longrein_core as core;
use longrein_core::{
    Driver, HostFacts, LaunchPlan, Probe, Problem, Profile, Provider, Reader, Request, Terms,
};
use longrein_hooks::Dialect;

// The guard protects these files, so their names stand in the hook dialect.
const DIALECT: Dialect = Dialect::Grok;
const FOLDER: &str = DIALECT.folder();
const FOLDER_VARIABLE: &str = DIALECT.folder_variable().unwrap().0;
const LOGIN_FILE: &str = DIALECT.vendor().logins[0].1;

/// The provider `grok`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Grok;

impl Provider for Grok {
    fn profile(&self) -> &Profile {
        &profile::PROFILE
    }

    fn probes(&self, request: &Request, host: &HostFacts) -> Vec<Probe> {
        launch::probes(request, host)
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        launch::plan(request, host)
    }

    fn reader(&self, terms: &Terms) -> Box<dyn Reader> {
        match terms.format.as_deref() {
            Some("json") => Box::new(stream::Document::new(terms)),
            _ => Box::new(stream::Streaming::new(terms)),
        }
    }

    fn driver(&self, terms: &Terms, messages: &[String]) -> Option<Box<dyn Driver>> {
        longrein_acp::is_format(terms)
            .then(|| longrein_acp::driver(stream::Acp::new(terms), messages))
    }
}
