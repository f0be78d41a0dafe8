//! The runner, tested with real processes, reads and writes.

mod backends;
mod git;
mod sandbox;
mod site;
mod staging;
mod streams;
mod tree;
