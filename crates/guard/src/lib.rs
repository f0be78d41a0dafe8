//! The guard around an agent's tools: answering a hook from end to end, and putting that hook
//! into a CLI's configuration.
//!
//! Most CLIs run a call whose hook crashes, is slow or answers oddly. So from its first
//! instruction the hook holds an answer that is safe to give, and gives it if anything goes wrong.

pub mod audit;
mod doctor;
mod hook;
mod install;
mod mask;
mod rules;
mod site;

pub use doctor::{Finding, FindingKind, findings};
pub use hook::{HOOK_USAGE, SeenCall, serve_hook};
pub use install::{InstallError, Plan};
pub use mask::printable;
pub use rules::{Ruling, check_command, check_examples};
pub use site::{Site, SiteError};
