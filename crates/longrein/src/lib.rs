//! Runs coding-agent CLIs as unattended workers and guards them with hooks.
//!
//! This crate gathers the parts under one name. Each provider is a cargo feature, so a program
//! builds only the ones that it uses: `default-features = false, features = ["grok"]`.
//!
//! ```no_run
//! # #[cfg(feature = "grok")]
//! # async fn fix() -> Result<(), longrein::Problem> {
//! use longrein::{Grok, Preset, Request};
//!
//! let request = Request::builder("grok-4.6", "Fix the failing test.")
//!     .preset(Preset::Code)
//!     .check("cargo test")
//!     .build()?;
//! let answer = longrein::run(&Grok, request).await.into_result()?;
//! # Ok(()) }
//! ```
//!
//! [`start`] gives a [`Handle`] with the run's events, [`Dispatcher::open`] a [`Session`] that
//! takes follow-ups, and [`Dispatcher::with_gate`] puts each tool call before your own [`Gate`].

#[cfg(feature = "guard")]
mod verify;

use std::sync::Arc;

#[cfg(feature = "batch")]
pub use longrein_batch as batch;
pub use longrein_core as core;
pub use longrein_core::{
    Capability, Event, Gate, GateCall, GateDecision, Operation, Preset, Problem, Provider, Reason,
    Registry, Request, RequestBuilder, Sandbox, Status, Tolerance, Transport, Verdict,
};
pub use longrein_dispatch as dispatch;
pub use longrein_dispatch::{Dispatcher, Handle, Session, run};
#[cfg(feature = "memory")]
pub use longrein_memory as memory;
#[cfg(feature = "guard")]
pub use verify::verify_hooks;
#[cfg(feature = "guard")]
pub use {longrein_guard as guard, longrein_hooks as hooks, longrein_policy as policy};

/// Starts a run with this process's environment and folders. Call it inside a Tokio runtime.
pub fn start(provider: impl Provider + 'static, request: Request) -> Result<Handle, Problem> {
    Ok(Dispatcher::from_env()?.start(Arc::new(provider), request))
}

macro_rules! providers {
    ($($feature:literal => $package:ident::$type:ident $(::$new:ident())?,)*) => {
        $(#[cfg(feature = $feature)] pub use $package::$type;)*

        /// Every provider of this build. Register your own on top.
        pub fn providers() -> Registry {
            #[allow(unused_mut, reason = "a build may have no provider")]
            let mut registry = Registry::default();
            $(#[cfg(feature = $feature)] registry.register($type $(::$new())?);)*
            registry
        }
    };
}

providers! {
    "grok" => longrein_grok_acp::Grok,
    "warp" => longrein_warp_oz::Warp::default(),
    "claude-code" => longrein_claude_code::ClaudeCode,
    "copilot" => longrein_copilot::Copilot,
    "codex" => longrein_codex::Codex,
    "gemini" => longrein_gemini::Gemini,
    "opencode" => longrein_opencode::OpenCode,
}
