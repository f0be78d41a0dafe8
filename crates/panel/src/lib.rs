//! Independent votes from several workers.
//!
//! Decisions and ballots live in the memory store. This crate says who the members are
//! ([`Personas`]), runs them as read-only workers ([`Panel`]), restarts the ones that crash
//! ([`Policy`]), and opens a panel when a prompt calls for one ([`automatic`]).

pub mod automatic;
mod brief;
mod config;
mod error;
mod member;
mod persona;
mod question;
mod restart;
mod run;
mod sitting;
mod supervise;

pub use brief::subagent_brief;
pub use config::{PanelConfig, Seat};
pub use error::Error;
pub use member::refuse_members;
pub use persona::{Persona, Personas};
pub use restart::{Action, Ending, Policy};
pub use run::{Attempt, Panel};
pub use sitting::Sitting;
pub use supervise::{Launch, supervise};
