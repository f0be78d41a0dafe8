//! One turn: a fresh process of the CLI, from its start to the verdict on its output.

mod watch;

use std::pin::Pin;

use longrein_core::{Event, Exit, Judge, Problem, Provider, Reason, Verdict};
use longrein_runner::Worker;

use self::watch::Watch;
use crate::conversation::Follower;
use crate::prepare::Prepared;
use crate::record::{Ending, RecordWriter};
use crate::secrets::Secrets;

pub(crate) type Observer<'a> = &'a mut (dyn FnMut(&Event) + Send);
pub(crate) type Interrupt<'a> = Pin<&'a mut (dyn Future<Output = ()> + Send + 'a)>;

/// What one process of the CLI came to.
pub(crate) struct Turn {
    /// On the output alone: `ending.afterwards` is not in it.
    pub(crate) verdict: Verdict,
    pub(crate) ending: Ending,
}

/// Starts the worker and follows it to its end. An error means that it never ran.
pub(crate) async fn take_turn(
    provider: &dyn Provider,
    run: &mut Prepared,
    record: &mut RecordWriter,
    follower: &mut Follower,
    secrets: &Secrets,
    observe: Observer<'_>,
    interrupt: Interrupt<'_>,
) -> Result<Turn, Problem> {
    let judge = Judge::driving(provider, &run.terms, &run.plan)?;
    let _listener = run.gate.listen(&run.plan)?;
    let worker = Worker::start(&run.plan, &run.env, &run.enclosure)?;
    let grace = provider.profile().deadlines.grace;
    let mut watch = Watch::new(judge, record, secrets, &run.gate, observe);
    let exit = match watch.follow(worker, follower, grace, interrupt).await {
        Ok(exit) => exit,
        Err(problem)
            if matches!(problem.reason, Reason::SandboxUnavailable | Reason::BinaryUnusable) =>
        {
            return Err(problem);
        }
        Err(problem) => {
            watch.stop(problem);
            Exit::Signal(rustix::process::Signal::KILL.as_raw())
        }
    };
    let metered = watch.read_meter(follower).await;
    watch.read_witnesses(&run.plan.witnesses, &mut follower.earlier_lines);
    let (mut verdict, stops) = watch.conclude(exit);
    verdict.guard = run.gate.decisions();
    let afterwards = Vec::new();
    Ok(Turn {
        verdict,
        ending: Ending { exit, stops, afterwards, truncated: record.truncated(), metered },
    })
}

pub(crate) fn interrupted() -> Problem {
    Problem::new(Reason::Interrupted, "the run was interrupted")
}
