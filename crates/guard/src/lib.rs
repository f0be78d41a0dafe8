//! The guard around an agent's tools: answering a hook from end to end, and putting that hook
//! into a CLI's configuration.
//!
//! Most CLIs run a call whose hook crashes, is slow or answers oddly. So from its first
//! instruction the hook holds an answer that is safe to give, and gives it if anything goes wrong.
//!
//! With the `memory` feature the hook also delivers remembered claims, applies the rules that they
//! carry and tracks work.

pub mod audit;
mod doctor;
mod hook;
mod install;
mod mask;
#[cfg(feature = "memory")]
mod pack;
#[cfg_attr(feature = "memory", allow(unreachable_pub, reason = "`pack` wraps `check_command`"))]
mod rules;
mod site;

pub use doctor::{Finding, FindingKind, Observed, Trial, Verification, findings};
pub use hook::{HOOK_USAGE, SeenCall, serve_hook};
#[cfg(feature = "memory")]
pub use hook::{Moment, Participant, serve_hook_with};
pub use install::{Edits, InstallError, Plan, Strip};
#[cfg(feature = "memory")]
pub use pack::check_command;
#[cfg(not(feature = "memory"))]
pub use rules::check_command;
pub use rules::{Ruling, check_examples};
pub use site::{Site, SiteError};
