//! Many briefs at once: a checked plan, a queue with retries, a repository of its own for each
//! job that writes, the merge of their branches, and reports.
//!
//! ```no_run
//! use longrein_batch::{Batch, Context, Plan, Report, Shard, Start};
//!
//! # async fn night(providers: longrein_core::Registry) -> Result<(), Box<dyn std::error::Error>> {
//! let context = Context::new(longrein_dispatch::Dispatcher::from_env()?, providers);
//! let plan = Plan::read("plan.toml".as_ref())?;
//! let batch = Batch::open(context, plan, Shard::WHOLE, None, Start::Resume).await?;
//! let state = batch.state().to_owned();
//! batch.run(|_| {}, std::future::pending()).await?;
//!
//! let report = Report::read(&[state])?;
//! report.write_junit(&mut std::fs::File::create("junit.xml")?)?;
//! assert!(report.summary().all_succeeded());
//! # Ok(()) }
//! ```
//!
//! A job's results live on disk from the moment that they exist, and reports read them from there
//! one at a time, so memory does not grow with the results.

mod attempt;
mod batch;
mod error;
mod integrate;
mod names;
mod needs;
mod plan;
mod progress;
mod prune;
mod queue;
mod record;
mod report;
mod spending;
mod state;
mod worktree;

pub use batch::Batch;
pub use error::{Error, Mistakes};
pub use integrate::{Integration, Integrator, LeftOut};
pub use names::Shard;
pub use plan::{Context, Job, Plan, PlanFile, Settings};
pub use progress::Progress;
pub use prune::{prune_states, prune_worktrees};
pub use record::{Attempt, Step};
pub use report::{JobReport, JobState, JobStatus, Report, Summary, telling_line};
pub use state::Start;
pub use worktree::{Work, diff_of, preview_in_worktree, run_in_worktree, work_of};
