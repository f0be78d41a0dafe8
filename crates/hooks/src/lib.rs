//! The hook dialects of coding-agent CLIs: what each sends, which reply it obeys, and how its
//! configuration names a hook.
//!
//! No two CLIs accept the same deny, and they run each other's hook files, so every dialect is
//! always built and a payload's own values say who sent it. This crate does no I/O.
//!
//! ```
//! use longrein_hooks::{Dialect, Event, Hints, Reply};
//!
//! let payload = br#"{"hook_event_name":"BeforeTool","tool_input":{"command":"ls"}}"#;
//! let event = Event::read(payload, Hints::default())?;
//! assert_eq!(event.dialect, Dialect::Gemini);
//! // Gemini CLI hangs on an ask, so it is sent a deny.
//! assert!(event.render(Reply::Ask("Not now.".into())).unwrap().contains("deny"));
//! # Ok::<(), longrein_hooks::PayloadError>(())
//! ```
#![cfg_attr(not(test), deny(clippy::disallowed_macros, clippy::disallowed_methods))]

mod command;
mod config;
mod detect;
mod dialect;
mod dialects;
mod event;
mod fields;
mod gate;
mod matrix;
mod payload;
mod reply;
mod spec;
mod tool;
mod vendor;

pub use command::HookCommand;
pub use config::{ConfigError, Entry};
pub use dialect::{Dialect, Location, Root, Scope, Switch, UnknownName};
pub use event::{Event, EventKind, Tool, ToolResult};
pub use matrix::{Grade, MatrixRow, TestStatus, Tier, matrix};
pub use payload::{Hints, PayloadError};
pub use reply::Reply;
pub use tool::Operation;

// For longrein's other crates, and no part of the stable interface.
#[doc(hidden)]
pub use {
    dialects::opencode::is_guard_plugin,
    vendor::{Extensions, Vendor},
};
