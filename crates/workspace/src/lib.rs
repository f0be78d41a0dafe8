//! A job's own git repository: made ready, and its work brought back as one branch.
//!
//! ```text
//! Origin ─▶ JobRepository::create ─▶ Workspace: before_turn ─▶ before_checks ─▶ after_checks ─▶ commit
//! ```
//!
//! | folder | holds | written by |
//! |---|---|---|
//! | the user's `.git` | the objects that every job borrows | this crate: a branch and its objects |
//! | `worktrees/RUN` | the job's files and its own `.git` | the worker |
//! | `ledgers/RUN` | a second git folder for those files, and what is known of them | this crate |
//!
//! Git takes programs to run from its configuration, and this code is outside every sandbox. So
//! whatever reads the job's files runs in the second git folder, which no worker can write.
//!
//! Every function blocks.

mod disk;
mod git;
mod hold;
mod ledger;
mod life;
mod make;
mod origin;
mod repository;
mod survey;
mod work;

pub use disk::remove_tree;
pub use life::KeptRepositories;
pub use make::Recipe;
pub use origin::{BRANCHES, Origin};
pub use repository::JobRepository;
pub use survey::Proposal;
pub use work::{Committed, Diff, Message, Workspace};
