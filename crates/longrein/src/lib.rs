//! Runs coding-agent CLIs as unattended workers and guards them with hooks.
//!
//! This crate gathers the parts under one name. Each provider is a cargo feature, so a program
//! builds only the ones that it uses:
//!
//! ```toml
//! longrein = { version = "0.1", default-features = false, features = ["grok"] }
//! ```
//!
//! ```no_run
//! use longrein::{Request, Sandbox};
//!
//! # async fn fix() -> Result<(), longrein::Problem> {
//! let mut request = Request::new("grok-4.6".parse()?, "Fix the failing test".parse()?, ".");
//! request.sandbox = Sandbox::WorkspaceWrite;
//! request.allow.push("Bash(cargo *)".parse()?);
//! request.checks.push("cargo test".into());
//!
//! let providers = longrein::providers();
//! let verdict = longrein::run(providers.get("grok")?.as_ref(), request).await;
//! match verdict.result() {
//!     Ok(answer) => println!("{answer}"),
//!     Err(problem) => eprintln!("{}: {problem}", problem.reason),
//! }
//! # Ok(()) }
//! ```

#[cfg(feature = "guard")]
mod verify;

pub use longrein_core as core;
pub use longrein_core::{Problem, Provider, Reason, Registry, Request, Sandbox, Status, Verdict};
pub use longrein_dispatch as dispatch;
pub use longrein_dispatch::{Dispatcher, run};
#[cfg(feature = "memory")]
pub use longrein_memory as memory;
#[cfg(feature = "guard")]
pub use verify::verify_hooks;
#[cfg(feature = "guard")]
pub use {longrein_guard as guard, longrein_hooks as hooks, longrein_policy as policy};

/// Every provider of this build. Register your own on top.
pub fn providers() -> Registry {
    #[allow(unused_mut, reason = "a build may have no provider")]
    let mut registry = Registry::default();
    #[cfg(feature = "grok")]
    registry.register(longrein_grok_acp::Grok);
    #[cfg(feature = "warp")]
    registry.register(longrein_warp_oz::Warp::default());
    #[cfg(feature = "claude-code")]
    registry.register(longrein_claude_code::ClaudeCode);
    #[cfg(feature = "copilot")]
    registry.register(longrein_copilot::Copilot);
    #[cfg(feature = "codex")]
    registry.register(longrein_codex::Codex);
    #[cfg(feature = "gemini")]
    registry.register(longrein_gemini::Gemini);
    #[cfg(feature = "opencode")]
    registry.register(longrein_opencode::OpenCode);
    registry
}
