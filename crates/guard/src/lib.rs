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
mod gate;
mod hook;
mod install;
mod ledger;
mod mask;
mod rules;
mod site;

pub use doctor::{Finding, FindingKind, Verification, findings};
pub use gate::Guard;
pub use hook::serve_hook;
pub use install::{InstallError, InstallLock, Plan};
pub use rules::{Ruling, check_command, check_examples};
pub use site::{Site, SiteError};

// For longrein's other crates, and no part of the stable interface.
#[cfg(feature = "memory")]
#[doc(hidden)]
pub use hook::{Moment, Participant, serve_hook_with};
#[doc(hidden)]
pub use {
    doctor::{Observed, Trial},
    hook::HOOK_USAGE,
    install::{Edits, Strip},
};
