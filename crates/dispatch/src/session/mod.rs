//! A run as a conversation: it is opened, takes one turn or more, and is closed with a verdict.
//!
//! ```text
//! open: stage ─▶ set-up ─▶ baseline      turn: worker ─▶ proof      close: verdict
//!                                                ▲          │
//!                                                └─ repair ─┘
//! ```

mod briefing;
mod follow_up;
mod proof;
mod rounds;
mod run;
mod stage;

use longrein_core::{Brief, Event, InvocationId, Problem, Provider, Request, Verdict};

use self::proof::Baseline;
use self::rounds::Rounds;
use self::run::Run;
use self::stage::Stage;
use crate::blocking::blocking;
use crate::conversation::{Follower, Saved};
use crate::fresh_id;
use crate::prepare::Purpose;
use crate::record::{Closing, RecordFolder, TurnOpening};
use crate::supervise::{Observer, interrupted, take_turn};
use crate::{Dispatcher, stored};

/// One run, a turn at a time. [`Dispatcher::run`] is a session that takes each
/// [`next_brief`](Self::next_brief).
///
/// ```no_run
/// # use longrein_dispatch::{Dispatcher, core::Request};
/// # async fn example(request: Request) -> Result<(), Box<dyn std::error::Error>> {
/// let dispatcher = Dispatcher::from_env()?;
/// let never = std::future::pending();
/// let mut session = dispatcher.open(&longrein_grok_acp::Grok, request, never).await?;
/// while let Some(brief) = session.next_brief() {
///     session.turn(brief, |_event| {}).await;
/// }
/// session.turn("Now add it to the changelog.".parse()?, |_event| {}).await;
/// println!("{}", session.close().await.status());
/// # Ok(())
/// # }
/// ```
///
/// Each turn is a new process of the CLI, in the same conversation, and is followed by the checks.
/// The limits span all turns. A session that is dropped leaves a record with no result.
pub struct Session<'a> {
    run: Run<'a>,
    /// As it was admitted, with the first brief.
    request: Request,
    /// Of the current turn; after it, until the next one or the end.
    stage: Option<Stage>,
    baseline: Baseline,
    conversation: Option<Saved>,
    /// Every brief so far, for a CLI that must be told them again.
    briefs: Vec<String>,
    rounds: Rounds,
    /// The brief of a repair that is due.
    repair: Option<Brief>,
    repairs_left: u32,
    /// Why no worker ever started.
    refusal: Option<Problem>,
    /// A turn has begun and not ended, so its future was dropped.
    in_turn: bool,
    /// Last, so that its lock outlasts the staged files.
    record: RecordFolder,
}

impl Dispatcher {
    /// Gets a run ready for its first turn. An error is a refusal. Once `interrupt` completes, what
    /// the session is doing ends and the run fails as `interrupted`.
    pub async fn open<'a>(
        &'a self,
        provider: &'a dyn Provider,
        mut request: Request,
        interrupt: impl Future<Output = ()> + Send + 'a,
    ) -> Result<Session<'a>, Problem> {
        let interrupt = self.or_cancelled(request.id.get_or_insert_with(fresh_id), interrupt);
        let run = Run::new(self, provider, &request, Purpose::Run, interrupt);
        Box::pin(Session::open(run, request)).await.map_err(|(problem, _verdict)| problem)
    }
}

/// A session with its proof and its repairs.
pub(crate) async fn run<'a>(
    dispatcher: &'a Dispatcher,
    provider: &'a dyn Provider,
    mut request: Request,
    purpose: Purpose,
    observe: Observer<'_>,
    interrupt: impl Future<Output = ()> + Send + 'a,
) -> Verdict {
    let interrupt = dispatcher.or_cancelled(request.id.get_or_insert_with(fresh_id), interrupt);
    let run = Run::new(dispatcher, provider, &request, purpose, interrupt);
    let mut session = match Box::pin(Session::open(run, request)).await {
        Ok(session) => session,
        Err((_problem, verdict)) => return *verdict,
    };
    while let Some(brief) = session.next_brief() {
        session.advance(brief, observe).await;
    }
    Box::pin(session.close()).await
}

impl<'a> Session<'a> {
    async fn open(mut run: Run<'a>, mut request: Request) -> Result<Self, (Problem, Box<Verdict>)> {
        let id = request.id.get_or_insert_with(fresh_id).clone();
        let (record, stage, baseline) = match Box::pin(run.get_ready(&id, request.clone())).await {
            Ok(ready) => ready,
            Err(problem) => {
                let verdict = run.refused(problem.clone(), &request);
                run.dispatcher.learn_from(verdict.reason());
                return Err((run.secrets.masked(problem), verdict.into()));
            }
        };
        let (conversation, briefs) = run.take_history();
        Ok(Self {
            request: stage.prepared.request.clone(),
            repairs_left: request.repair,
            stage: Some(stage),
            rounds: Rounds::default(),
            repair: None,
            refusal: None,
            in_turn: false,
            run,
            baseline,
            conversation,
            briefs,
            record,
        })
    }

    /// Names the run and its record.
    pub fn id(&self) -> &InvocationId {
        self.record.id()
    }

    /// What [`Dispatcher::run`] would say next: first the request's brief, then each repair.
    pub fn next_brief(&self) -> Option<Brief> {
        if self.has_ended() {
            return None;
        }
        if self.rounds.is_empty() { Some(self.request.brief.clone()) } else { self.repair.clone() }
    }

    /// Gives the worker `brief`, proves its work, and returns the verdict so far. `observe` is shown
    /// each event, and must not block.
    ///
    /// A turn can make good what the proof found: a failed check or report, no change, a blocked
    /// worker. After any other failure no worker starts, and the verdict stays.
    pub async fn turn(&mut self, brief: Brief, mut observe: impl FnMut(&Event) + Send) -> Verdict {
        self.advance(brief, &mut observe).await;
        self.verdict()
    }

    /// Removes the run's files, and records its verdict.
    pub async fn close(mut self) -> Verdict {
        self.notice_dropped_turn();
        if let Some(stage) = self.stage.take()
            && let Err(problem) = stage.clear().await
        {
            self.fail(problem);
        }
        let verdict = self.verdict();
        self.run.dispatcher.learn_from(verdict.reason());
        let mut verdict = self.run.with_remedy(verdict, &self.request).await;
        let mut earlier = self.rounds.endings();
        let Some(ending) = earlier.pop() else { return verdict };
        if let Some(keeper) = &self.run.dispatcher.keeper {
            keeper.describe(&mut verdict);
        } else if let Some(changed) =
            verdict.changed_files.clone().filter(|files| !files.is_empty())
        {
            let recorded =
                self.baseline.record_diff(changed, self.record.path(), &self.run.secrets);
            verdict.notes.extend(recorded.await.err().map(|problem| problem.detail));
        }
        self.record.close(Closing { version: stored::VERSION, ending, earlier, verdict })
    }

    fn has_ended(&self) -> bool {
        self.refusal.is_some() || self.rounds.failed_for_good()
    }

    fn fail(&mut self, problem: Problem) {
        if let Err(problem) = self.rounds.fail(problem) {
            self.refusal.get_or_insert(problem);
        }
    }

    fn notice_dropped_turn(&mut self) {
        if std::mem::take(&mut self.in_turn) {
            self.rounds.abandon(self.run.provider);
            self.fail(interrupted());
        }
    }

    async fn advance(&mut self, brief: Brief, observe: Observer<'_>) {
        self.notice_dropped_turn();
        if self.has_ended() {
            return;
        }
        self.in_turn = true;
        // Each large step is boxed: unoptimised, their futures would overflow a thread's stack.
        let played = Box::pin(self.play(brief, observe)).await;
        self.in_turn = false;
        if let Err(problem) = played {
            self.rounds.forget_turn();
            if self.rounds.is_empty() {
                self.record.discard();
            }
            self.fail(problem);
        }
    }

    /// An error means that no worker started for this turn.
    async fn play(&mut self, brief: Brief, observe: Observer<'_>) -> Result<(), Problem> {
        let is_repair = self.repair.take().is_some_and(|repair| repair == brief);
        self.repairs_left -= u32::from(is_repair);
        Box::pin(self.restage(&brief)).await?;
        self.briefs.push(brief.to_string());
        let Self { run, stage: Some(stage), record, rounds, baseline, .. } = self else {
            unreachable!("a turn is staged before it is played")
        };
        let prepared = &mut stage.prepared;
        let start = run.start_of_turn(prepared, baseline, rounds.is_empty()).await?;
        let mut follower = {
            let (plan, folder) = (prepared.plan.clone(), record.path().to_owned());
            let (saved, secrets) = (self.conversation.clone(), run.secrets.clone());
            let (meter, script) = (run.provider.meter(), run.known.progress());
            blocking(move || Follower::new(&plan, saved, &folder, secrets, meter, script)).await?
        };
        let mut output = if rounds.is_empty() {
            record.open(run.opening(prepared, &self.request))?
        } else {
            let (argv, terms) = (prepared.argv.clone(), prepared.terms.clone());
            let opening = TurnOpening { version: stored::VERSION, brief, argv, terms };
            record.open_turn(rounds.len() + 1, opening)?
        };

        let numbering = rounds.begin();
        if let Some(start) = &numbering.start {
            observe(start);
        }
        let mut observe = |event: &Event| numbering.show(event, observe);
        let (provider, secrets, interrupt) = (run.provider, &run.secrets, run.interrupt.as_mut());
        let mut turn = Box::pin(take_turn(
            provider,
            prepared,
            &mut output,
            &mut follower,
            secrets,
            &mut observe,
            interrupt,
        ))
        .await?;
        rounds.worker_ended();
        run.known.aside = "";
        match follower.finish(turn.verdict.usage).await {
            Ok(saved) => self.conversation = saved,
            Err(cause) => {
                self.conversation = None;
                turn.verdict.notes.push(format!("the conversation could not be kept: {cause}"));
            }
        }
        prepared.describe(&mut turn.verdict);

        let proof = Box::pin(run.prove(prepared, baseline, start, &turn, record.path())).await;
        let repair = rounds.push(turn, proof, is_repair, &run.secrets);
        self.repair = repair.filter(|_| self.repairs_left > 0);
        Ok(())
    }

    /// Plans the launch for `brief`, unless it is the one that `open` planned.
    async fn restage(&mut self, brief: &Brief) -> Result<(), Problem> {
        let is_afresh = self.conversation.is_none() && !self.briefs.is_empty();
        if self.rounds.is_empty() && *brief == self.request.brief && !is_afresh {
            return Ok(());
        }
        let mut request = self.request.clone();
        request.limits = self.rounds.limits_left(&request, self.run.provider.profile())?;
        request.brief = brief.clone();
        if self.rounds.is_empty() {
            self.request.brief = brief.clone();
        }
        if is_afresh {
            let diff = self.baseline.diff(&self.run.secrets).await;
            request.brief = briefing::afresh(&self.briefs, &diff, brief.as_str()).try_into()?;
        }
        self.run.resume(self.conversation.as_ref(), &request);
        self.stage =
            Some(Box::pin(self.run.stage(request, &self.record, self.stage.take())).await?);
        Ok(())
    }

    fn verdict(&self) -> Verdict {
        let Some(mut verdict) = self.rounds.verdict() else {
            let unused = || Problem::bad_request("the session was closed before its first turn");
            return self.run.refused(self.refusal.clone().unwrap_or_else(unused), &self.request);
        };
        verdict.run_id = Some(self.id().clone());
        verdict.continues.clone_from(&self.request.continues);
        verdict.notes.extend(self.baseline.notes(&self.request, &verdict));
        verdict.notes.extend(self.run.known.unplayed_steps());
        self.run.identified(verdict, &self.request)
    }
}

impl std::fmt::Debug for Session<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").field("id", self.id()).finish_non_exhaustive()
    }
}
