//! Qualification: a smoke run writes evidence, and only a person's approval of live evidence
//! qualifies a version.

mod approval;
mod coding;
mod evidence;
mod updates;

pub use approval::Approval;
pub use coding::Coding;
pub use evidence::{Evidence, SmokeCheck, smoke_request};
