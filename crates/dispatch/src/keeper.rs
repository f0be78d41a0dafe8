//! The moments of a run at which the owner of its workspace steps in.

use std::path::PathBuf;
use std::pin::Pin;

use longrein_core::{Problem, Verdict};

/// What a [`Keeper`] returns. A problem refuses a run whose worker has not started, and fails any
/// other.
pub type Kept<'a, T> = Pin<Box<dyn Future<Output = Result<T, Problem>> + Send + 'a>>;

/// Looks after the workspace of one run. No process of the run is alive during a call.
///
/// `staged` are the files that longrein has put into the workspace for the CLI.
pub trait Keeper: Send + Sync {
    /// Whether an earlier run has set this workspace up, so that the set-up is skipped.
    fn is_set_up(&self) -> bool;

    /// Before each turn of the worker. The first call follows the set-up and `expect_red`.
    fn before_turn<'a>(&'a self, staged: &'a [PathBuf]) -> Kept<'a, ()>;

    /// After a turn that nothing has failed, also when there is no check. `true` means that the
    /// set-up must run again before the checks.
    fn before_checks<'a>(&'a self, staged: &'a [PathBuf]) -> Kept<'a, bool>;

    /// After the set-up has run again, and passed.
    fn after_set_up(&self) -> Kept<'_, ()>;

    /// How what the checks see differs from what the worker left, which may be why one fails.
    fn hidden_from_checks(&self) -> Vec<String>;

    /// After the checks, however they ended. `true` means that they passed but changed the work,
    /// and must run again.
    fn after_checks(&self, passed: bool) -> Kept<'_, bool>;

    /// Adds notes to the verdict, before it is recorded.
    fn describe(&self, verdict: &mut Verdict);
}
