//! A scripted model on loopback for trying real agent CLIs.
//!
//! A [`Script`] lists model responses in words that belong to no vendor. A [`Model`] plays it in
//! the API that one CLI speaks, so the CLI's real tools, rules and hooks run with no account.
//!
//! ```
//! use longrein_core::{Rehearsing, Wire};
//! use longrein_rehearsal::{Model, Script};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), longrein_core::Problem> {
//! let script: Script = "[[step]]\nfail = 429\n\n[[step]]\nsay = 'Done.'".parse()?;
//! let rehearsing = Rehearsing::new(Wire::Messages, "scripted", |_| None);
//! let model = Model::start(script, &rehearsing, "/srv/repo".as_ref(), None)?;
//! assert!(model.url().starts_with("http://127.0.0.1:"));
//! assert_eq!(model.steps_left(), 2);
//! # Ok(()) }
//! ```

mod http;
mod model;
mod play;
mod reply;
mod script;
mod wire;

pub use model::{Model, Progress};
pub use script::Script;
