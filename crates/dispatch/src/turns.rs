//! How several turns add up to one verdict and one stream of events, live or replayed.

use longrein_core::{Event, Problem, Reason, Round, Usage, Verdict};

/// The run's verdict after one more turn, given that on its output and what was found afterwards.
/// The last turn decides, and the counts and lists cover all.
pub(crate) fn add_turn(
    so_far: Option<Verdict>,
    mut verdict: Verdict,
    afterwards: &[Problem],
) -> Verdict {
    for problem in afterwards {
        let cuts_a_repair = matches!(problem.reason, Reason::Interrupted | Reason::BudgetSpent);
        if cuts_a_repair && verdict.reason().is_some_and(is_judged_anew) {
            verdict.overrule(problem.clone());
        } else {
            verdict.fail(problem.clone());
        }
    }
    verdict.rounds = vec![Round::of(&verdict)];
    if let Some(earlier) = so_far {
        absorb(&mut verdict, earlier);
    }
    verdict
}

fn absorb(verdict: &mut Verdict, earlier: Verdict) {
    fn prepend<T: PartialEq>(list: &mut Vec<T>, earlier: Vec<T>) {
        list.retain(|entry| !earlier.contains(entry));
        list.splice(0..0, earlier);
    }
    let lasting = earlier.result().err().into_iter().chain(&earlier.other_problems);
    for problem in lasting.filter(|problem| !is_judged_anew(problem.reason)) {
        if verdict.reason() != Some(problem.reason) {
            verdict.fail(problem.clone());
        }
    }
    verdict.usage += earlier.usage;
    verdict.tool_calls += earlier.tool_calls;
    verdict.session_id = verdict.session_id.take().or(earlier.session_id);
    verdict.rounds.splice(0..0, earlier.rounds);
    verdict.tolerated.splice(0..0, earlier.tolerated);
    verdict.tolerated.truncate(100);
    prepend(&mut verdict.answered_by, earlier.answered_by);
    prepend(&mut verdict.drift, earlier.drift);
    prepend(&mut verdict.notes, earlier.notes);
    prepend(&mut verdict.open_risks, earlier.open_risks);
    if let Some(decisions) = earlier.guard {
        verdict.guard.get_or_insert_default().splice(0..0, decisions);
    }
}

/// Whether each turn's proof asks this again, so that an earlier turn's failure of it is past.
pub(crate) fn is_judged_anew(reason: Reason) -> bool {
    use Reason::{Blocked, CheckFailed, ClaimsInvalid, NoChanges, SchemaMismatch, Unmerged};
    matches!(reason, CheckFailed | ClaimsInvalid | SchemaMismatch | NoChanges | Blocked | Unmerged)
}

pub(crate) fn total(usages: impl Iterator<Item = Usage>) -> Usage {
    let mut total = Usage::default();
    for usage in usages {
        total += usage;
    }
    total
}

/// Makes one turn's events those of the whole run.
pub(crate) struct Numbering {
    /// Announces a turn that is not the first.
    pub(crate) start: Option<Event>,
    earlier: Usage,
}

impl Numbering {
    /// For the turn that follows those of this verdict.
    pub(crate) fn after(earlier: Option<&Verdict>) -> Self {
        let start = earlier.map(|earlier| Event::Round {
            number: earlier.rounds.len() as u64 + 1,
            after: earlier.reason(),
        });
        Self { start, earlier: earlier.map(|earlier| earlier.usage).unwrap_or_default() }
    }

    pub(crate) fn show(&self, event: &Event, observe: &mut dyn FnMut(&Event)) {
        match event {
            Event::Usage(usage) => {
                observe(&Event::Usage(total([self.earlier, *usage].into_iter())))
            }
            other => observe(other),
        }
    }
}
