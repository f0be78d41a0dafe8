//! A run from its request to its verdict, as steps that each return their part.
//!
//! ```text
//! stage ─▶ baseline ─▶ turn ─▶ proof ─▶ verdict
//! ```

mod proof;
mod run;
mod stage;

pub(crate) use run::{blocking, run};
