//! What a running batch tells its caller.

use std::time::Duration;

use longrein_core::Problem;

/// What a running batch tells its caller. `job` is always a job's name.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Progress {
    /// The job succeeded in an earlier process, and does not run again.
    Kept { job: String },
    /// The job succeeded in an earlier process but has changed since, or needs one that runs
    /// again. So it runs again.
    Changed { job: String },
    /// An attempt starts.
    #[non_exhaustive]
    Started { job: String, provider: &'static str },
    /// What the worker is doing, on one printable line.
    #[non_exhaustive]
    Working { job: String, doing: String },
    /// An attempt failed, and the next is due on `provider` after `wait`.
    #[non_exhaustive]
    Retrying { job: String, problem: Problem, provider: &'static str, wait: Duration },
    /// The job's last attempt has ended. [`Report::job`](crate::Report::job) has its result.
    Finished { job: String },
}
