//! The turns that a run has taken, and the one verdict that they come to.

use std::time::{Duration, Instant};

use longrein_core::{
    Brief, Exit, Judge, Limits, Problem, Profile, Provider, Reason, Request, Terms, Usage, Verdict,
};

use super::briefing;
use super::proof::Proof;
use crate::record::Ending;
use crate::secrets::Secrets;
use crate::supervise::{Turn, interrupted};
use crate::turns::{Numbering, add_turn, is_judged_anew, total};

#[derive(Default)]
pub(super) struct Rounds {
    /// Each turn, with what its proof found in `ending.afterwards`.
    turns: Vec<Turn>,
    started: Option<Instant>,
    turn_started: Option<Instant>,
    /// How long the workers took, without the checks between them.
    worked: Duration,
    /// Why the last repair was the last.
    note: Option<&'static str>,
}

impl Rounds {
    pub(super) fn len(&self) -> usize {
        self.turns.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    fn usage(&self) -> Usage {
        total(self.turns.iter().map(|turn| turn.verdict.usage))
    }

    /// Starts the clock of the next turn.
    pub(super) fn begin(&mut self) -> Numbering {
        self.started.get_or_insert_with(Instant::now);
        self.turn_started = Some(Instant::now());
        Numbering::after(self.verdict().as_ref())
    }

    pub(super) fn worker_ended(&mut self) {
        self.worked += self.turn_started.map_or(Duration::ZERO, |started| started.elapsed());
    }

    /// The turn that began has no worker.
    pub(super) fn forget_turn(&mut self) {
        self.turn_started = None;
    }

    /// Ends a turn whose future was dropped, if its worker had started.
    pub(super) fn abandon(&mut self, provider: &dyn Provider) {
        let judge = self.turn_started.take().map(|_| Judge::new(provider, &Terms::default()));
        let Some(Ok(mut judge)) = judge else { return };
        let exit = Exit::Signal(rustix::process::Signal::KILL.as_raw());
        judge.stop(interrupted());
        let stops = vec![(0, interrupted())];
        let ending =
            Ending { exit, stops, afterwards: Vec::new(), truncated: false, metered: None };
        self.turns.push(Turn { verdict: judge.finish(exit, &mut |_| {}), ending });
    }

    /// Adds a turn, and returns the brief that would repair it.
    pub(super) fn push(
        &mut self,
        mut turn: Turn,
        proof: Proof,
        was_repair: bool,
        secrets: &Secrets,
    ) -> Option<Brief> {
        let Proof { changed_files, moved, checks, red, problems: found } = proof;
        turn.verdict.changed_files = changed_files;
        turn.verdict.checks = checks;
        turn.ending.afterwards.extend(found);

        let problem =
            problems(&turn).next().filter(|_| problems(&turn).all(briefing::is_repairable));
        let before = self.turns.last().and_then(|last| problems(last).next());
        let got_nowhere = was_repair
            && moved == Some(false)
            && match (before, problem) {
                // A check's output holds times, so it is never the same twice.
                (Some(before), Some(now)) if now.reason == Reason::CheckFailed => {
                    before.detail.lines().next() == now.detail.lines().next()
                }
                (before, now) => before == now,
            };
        self.note = (got_nowhere && problem.is_some())
            .then_some("the last repair changed nothing, so no other was tried");
        let brief = problem.filter(|_| !got_nowhere).and_then(|problem| match &red {
            Some(red) => Some(briefing::failed_check(red)),
            None if problem.reason == Reason::CheckFailed => None,
            None => Some(briefing::failed_form(problem, secrets)),
        });
        self.turn_started = None;
        self.turns.push(turn);
        brief?.try_into().ok()
    }

    /// Fails the run after its last turn. With no turn, the problem comes back.
    pub(super) fn fail(&mut self, problem: Problem) -> Result<(), Problem> {
        let Some(last) = self.turns.last_mut() else { return Err(problem) };
        last.ending.afterwards.push(problem);
        Ok(())
    }

    /// Whether something has failed the run that no later turn can make good.
    pub(super) fn failed_for_good(&self) -> bool {
        self.turns.iter().flat_map(problems).any(|problem| !is_judged_anew(problem.reason))
    }

    /// What the earlier turns have left of the run's limits.
    pub(super) fn limits_left(
        &self,
        request: &Request,
        profile: &Profile,
    ) -> Result<Limits, Problem> {
        let (mut limits, used) = (request.limits, self.usage());
        let spent = |reason, flag| {
            Problem::new(reason, format!("nothing is left of {flag} for another turn; raise it"))
        };
        if let Some(cap) = &mut limits.max_tokens {
            let left = cap.checked_sub(used.tokens()).filter(|left| *left > 0);
            *cap = left.ok_or_else(|| spent(Reason::BudgetSpent, "--max-tokens"))?;
        }
        if let Some(cap) = &mut limits.max_cost {
            let left = (f64::from(*cap) - used.cost_usd.unwrap_or(0.0)).try_into();
            *cap = left.map_err(|_| spent(Reason::BudgetSpent, "--max-cost"))?;
        }
        if let Some(cap) = &mut limits.max_tool_calls {
            *cap = cap.saturating_sub(self.turns.iter().map(|turn| turn.verdict.tool_calls).sum());
        }
        let time = profile.deadlines.with(&limits).total.saturating_sub(self.worked);
        let time = Some(Duration::from_secs(time.as_secs())).filter(|time| !time.is_zero());
        if !self.is_empty() {
            limits.timeout = Some(time.ok_or_else(|| spent(Reason::Timeout, "--timeout"))?);
        }
        Ok(limits)
    }

    pub(super) fn endings(&self) -> Vec<Ending> {
        self.turns.iter().map(|turn| turn.ending.clone()).collect()
    }

    pub(super) fn verdict(&self) -> Option<Verdict> {
        let mut verdict = self.turns.iter().fold(None, |so_far, turn| {
            Some(add_turn(so_far, turn.verdict.clone(), &turn.ending.afterwards))
        })?;
        verdict.duration_ms = self.started?.elapsed().as_millis().try_into().ok();
        verdict.notes.extend(self.note.map(str::to_owned));
        Some(verdict)
    }
}

fn problems(turn: &Turn) -> impl Iterator<Item = &Problem> {
    let verdict = &turn.verdict;
    verdict.result().err().into_iter().chain(&verdict.other_problems).chain(&turn.ending.afterwards)
}
