//! What is checked once the worker has ended: its report, the disk and the user's own tests.

mod artifacts;
mod changes;
mod checks;
mod form;

pub(crate) use changes::Snapshot;
pub(crate) use checks::run_checks;
pub(crate) use form::Form;
