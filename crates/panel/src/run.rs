//! Runs the members of a decision side by side, and records each answer as a ballot.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use longrein_core::{InvocationId, Reason, Registry, Status, Verdict, one_line};
use longrein_dispatch::{Dispatcher, Options};
use longrein_memory::{Decision, Store};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use crate::error::{Result, invalid};
use crate::member::{Member, refuse_members};
use crate::restart::Restarts;
use crate::{Action, Ending, PanelConfig, Personas, Policy};

const PAUSE: Duration = Duration::from_millis(250);

/// The members of one decision who have not voted, ready to start.
pub struct Panel {
    decision: i64,
    members: Vec<Member>,
    policy: Policy,
    timeout: Duration,
}

/// One start of one member. It never shows the choice, which stays sealed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Who.
    pub member: String,
    /// On which CLI.
    pub provider: String,
    /// Names the run record.
    pub run_id: Option<InvocationId>,
    /// How the run ended. One that succeeded may still have given no ballot.
    pub status: Status,
    /// Why the run did not succeed.
    pub reason: Option<Reason>,
    /// Whether a ballot was recorded.
    pub voted: bool,
    /// Why none was.
    pub detail: Option<String>,
    /// What followed.
    pub next: Action,
    /// Whether the model was a script.
    pub rehearsed: bool,
    /// Ids of the CLI's open risks.
    pub open_risks: Vec<String>,
}

impl Panel {
    /// Builds every member's request, so that a mistake in one starts none.
    ///
    /// `context` is background for the members. `run` holds the workspace and the defaults under
    /// `[run]`, of which only deny rules, the guard, variables and waivers apply.
    pub fn new(
        decision: &Decision,
        context: &str,
        config: &PanelConfig,
        run: &Options,
        personas: &Personas,
        providers: &Registry,
    ) -> Result<Self> {
        refuse_members()?;
        let id = decision.id;
        if decision.closed {
            return invalid(format!(
                "decision {id} is closed; see `longrein panel consensus {id}`"
            ));
        }
        // A misspelt seat would quietly put its member on the usual model.
        config.seats.keys().try_for_each(|name| personas.get(name).map(drop))?;
        let member = |name: &String| {
            Member::new(personas.get(name)?, (decision, context), config, run, providers)
        };
        Ok(Self {
            decision: id,
            members: decision.missing.iter().map(member).collect::<Result<_>>()?,
            policy: config.policy.unwrap_or_default(),
            timeout: config.timeout()?,
        })
    }

    /// Runs the members, showing `observe` each attempt as it ends, and closes the decision.
    ///
    /// It stays open, to be run again, after `interrupt` or if a member could not be started.
    pub async fn run(
        &self,
        dispatcher: &Dispatcher,
        store: &Store,
        observe: impl Fn(&Attempt),
        interrupt: impl Future<Output = ()> + Send,
    ) -> Result<Vec<Attempt>> {
        let (interrupt, start) = (interrupt.shared(), Instant::now());
        let deadline = start + self.timeout;
        let attend = async |member: &Member| {
            let (mut attempts, mut restarts) = (Vec::new(), Restarts::default());
            loop {
                let mut request = member.request.clone();
                request.limits.timeout = Some(PAUSE.max(deadline - Instant::now()));
                let verdict = dispatcher.run_with(member, request, |_| {}, interrupt.clone()).await;
                let mut attempt = self.record(member, &verdict, store);
                let asked = verdict.result().err().and_then(|it| it.retry_after_seconds);
                let pause = asked.map_or(PAUSE, Duration::from_secs);
                let over = verdict.status() == Status::Refused
                    || verdict.reason() == Some(Reason::Interrupted)
                    || !self.awaits(member, store);
                if !over {
                    attempt.next =
                        restarts.after(self.policy, Ending::of(&verdict), start.elapsed());
                }
                // Slow crashes never fill the policy's window, so the deadline ends them.
                if attempt.next == Action::Restart && pause >= deadline - Instant::now() {
                    attempt.next = Action::GiveUp;
                }
                observe(&attempt);
                let again = attempt.next == Action::Restart;
                attempts.push(attempt);
                if !again {
                    return attempts;
                }
                tokio::select! {
                    () = sleep(pause) => {}
                    () = interrupt.clone() => return attempts,
                }
            }
        };
        let attempts = join_all(self.members.iter().map(attend)).await.concat();
        let all_started = attempts.iter().all(|attempt| attempt.status != Status::Refused);
        if all_started && interrupt.peek().is_none() {
            store.close_decision(self.decision)?;
        }
        Ok(attempts)
    }

    fn awaits(&self, member: &Member, store: &Store) -> bool {
        store.decision(self.decision).is_ok_and(|decision| {
            let is_it = |name: &String| name.eq_ignore_ascii_case(&member.name);
            !decision.closed && decision.missing.iter().any(is_it)
        })
    }

    fn record(&self, member: &Member, verdict: &Verdict, store: &Store) -> Attempt {
        let cast =
            verdict.result().map_err(|it| format!("{}: {it}", it.reason)).and_then(|answer| {
                let ballot = member.ballot(answer).ok_or("the answer is not a ballot")?;
                let reason =
                    if verdict.rehearsed { ballot.rehearsed_reason() } else { ballot.reason };
                let vote = store.vote(self.decision, &member.name, &ballot.choice, &reason);
                vote.map_err(|cause| cause.to_string())
            });
        Attempt {
            member: member.name.clone(),
            provider: verdict.provider.clone(),
            run_id: verdict.run_id.clone(),
            status: verdict.status(),
            reason: verdict.reason(),
            voted: cast.is_ok(),
            detail: cast.err().map(|detail| one_line(&detail, 1000)),
            next: Action::Stop,
            rehearsed: verdict.rehearsed,
            open_risks: verdict.open_risks.clone(),
        }
    }
}

impl std::fmt::Display for Attempt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rehearsed = if self.rehearsed { ", rehearsed" } else { "" };
        let blind = self.open_risks.iter().any(|risk| risk == "exit-code-only");
        let judged = if blind { ", judged by exit code only" } else { "" };
        write!(f, "{} ({}{rehearsed}{judged}) ", self.member, self.provider)?;
        match (&self.detail, self.next) {
            (None, _) => write!(f, "voted")?,
            (Some(detail), Action::Restart) => write!(f, "is restarted after {detail}")?,
            (Some(detail), Action::GiveUp) => write!(f, "is given up after {detail}")?,
            (Some(detail), Action::Stop) => write!(f, "cast no ballot: {detail}")?,
        }
        let record = self.run_id.as_ref().filter(|_| !self.voted && self.status != Status::Refused);
        record.map_or(Ok(()), |id| write!(f, " (longrein runs show {id})"))
    }
}
