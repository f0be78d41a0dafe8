//! Carries out a launch plan: the process tree, the staged files and the sandbox.
//!
//! - [`Staging`] creates a plan's files and removes them, on the next run if this one is killed.
//! - [`Worker`] runs the plan's program and leaves none of its descendants alive.
//! - [`Enclosure`] says what the worker sees of the machine.
//!
//! The calling process sends no signal, installs no signal handler and waits only for children
//! that it started here, so any number of runs can share it. No vendor is named in this crate.

mod process;
mod proof;
mod sandbox;
mod staging;
mod witness;

pub use process::{Output, Worker};
pub use proof::{Proven, RecentProofs, check_bubblewrap, prove};
pub use sandbox::{Boundary, Caches, Enclosure, GitHabits, Launch};
pub use sandbox::{command_line, outside_git_folder};
pub use staging::Staging;
pub use witness::witness_files;

/// How long a `Drop` holds its thread up, before it leaves the rest to another. Killing a tree or
/// removing a folder takes a few milliseconds, unless a process is stuck or the folder is large.
const MOMENT: std::time::Duration = std::time::Duration::from_millis(250);

/// The whole environment of a worker.
type Environment = std::collections::BTreeMap<std::ffi::OsString, std::ffi::OsString>;
