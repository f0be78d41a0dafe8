//! Qualification: a smoke run writes evidence, and only a person's approval of live evidence
//! qualifies a version.

mod approval;
mod evidence;

pub use approval::Approval;
pub use evidence::{Evidence, SmokeCheck, smoke_request};
