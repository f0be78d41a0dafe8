//! Runs a short command to its end, bounded in time and memory like a worker.

use std::time::Duration;

use longrein_core::{Exit, LaunchPlan, Problem, Source};
use longrein_runner::{Enclosure, Output, Worker};

use crate::environment::Environment;

/// How much of the end of each stream is kept, at least.
const KEPT_BYTES: usize = 4 << 20;

pub(crate) struct Captured {
    /// `None` if the time ran out.
    pub(crate) exit: Option<Exit>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

pub(crate) async fn capture(
    plan: &LaunchPlan,
    env: &Environment,
    enclosure: &Enclosure,
    limit: Duration,
) -> Result<Captured, Problem> {
    let mut worker = Worker::start(plan, env, enclosure)?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let to_the_end = async {
        loop {
            tokio::task::coop::consume_budget().await;
            match worker.next().await {
                Output::Ended(exit) => return exit,
                Output::Bytes(source, bytes) => {
                    let kept = if source == Source::Stdout { &mut stdout } else { &mut stderr };
                    kept.extend_from_slice(bytes);
                    if kept.len() > 2 * KEPT_BYTES {
                        kept.drain(..KEPT_BYTES);
                    }
                }
            }
        }
    };
    let exit = tokio::time::timeout(limit, to_the_end).await.ok().transpose()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Captured { exit, stdout: text(&stdout), stderr: text(&stderr) })
}
