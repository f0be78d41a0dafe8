//! Remembered claims, work items and ballots for coding agents.
//!
//! A [`Store`] is one SQLite file that holds the user's pack of claims, a pack for each
//! repository, work items and decisions. A [`Conversation`] decides what a model is told and
//! when, whichever CLI it runs in. [`pack_rules`] gives the guard the rules that claims carry.
//!
//! ```
//! use longrein_memory::{Conversation, NewClaim, Settings, Store};
//! # let scratch = tempfile::tempdir()?;
//! # let (places, folder) = (longrein_settings::Places::under(scratch.path()), scratch.path());
//!
//! let claim = NewClaim::new("The staging database listens on port 5433.", "runbook");
//! Store::open(&places, folder)?.add(claim)?;
//!
//! let talk = Conversation::join(&places, folder, "session-1", Settings::default()).unwrap();
//! talk.prompted("Connect to the staging database")?;
//! assert!(talk.take_context()?.unwrap().contains("5433"));
//! assert_eq!(talk.take_context()?, None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod claim;
mod config;
mod conversation;
mod date;
mod decision;
mod error;
mod line;
#[cfg(feature = "mcp")]
mod mcp;
mod search;
mod store;
mod words;
mod work;

pub use claim::{Claim, Filter, Imported, NewClaim, RuleRemoval, Scope, pack_rules};
pub use config::{MemoryConfig, Settings, WorkConfig, own_name};
pub use conversation::{Conversation, Stop, ToolResult, status_line};
pub use date::Date;
pub use decision::{Ballot, Decision, NewDecision, Outcome, Tally};
pub use error::Error;
pub use longrein_policy::{Level, RuleConfig};
#[cfg(feature = "mcp")]
pub use mcp::serve_mcp;
pub use store::Store;
pub use work::{Receipt, WorkItem, WorkNote};
