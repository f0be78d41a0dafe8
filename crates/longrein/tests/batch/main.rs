//! Batches, worktrees, reports and pruning, through the program and with a fake worker.
#![cfg(all(feature = "cli", feature = "grok"))]

mod commits;
mod merging;
mod plans;
mod pruning;
mod queueing;
mod readiness;
mod real_claude;
mod reports;
mod resuming;
mod site;
mod steering;
mod terminal;
mod worktrees;
