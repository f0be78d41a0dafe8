//! Which of a run's problems is its reason, and which waiver would have let it pass.

use crate::{Preset, Problem, Reason, Terms, Waivers};

pub(super) fn is_about_one_call(problem: &Problem) -> bool {
    matches!(problem.reason, Reason::ToolFailed | Reason::ToolDenied)
}

/// The problems with the run's reason first. What kept the run from finishing outranks a call that
/// went wrong on the way, and a denial outranks a slip.
///
/// `latched` is in the order of the stream. `unaffirmed` is what the ending lacks, which is news
/// only if no latched problem explains it.
pub(super) fn rank(
    latched: Vec<Problem>,
    unaffirmed: Option<Problem>,
    ended: bool,
) -> Vec<Problem> {
    let mut problems = latched;
    if problems.iter().all(is_about_one_call) {
        problems.extend(unaffirmed);
    }
    let position = |reason| problems.iter().position(|problem| problem.reason == reason);
    let denied = position(Reason::ToolDenied)
        .is_some_and(|denial| position(Reason::Cancelled).is_none_or(|end| denial < end));
    problems.sort_by_key(|problem| match problem.reason {
        Reason::ToolDenied => 1,
        // Some CLIs end the turn at a denial, which is then the cause.
        Reason::Cancelled | Reason::EmptyAnswer if denied && ended => 2,
        Reason::ToolFailed => 3,
        _ => 0,
    });
    problems
}

/// The preset for this kind of run, unless it has one already or longrein did not launch it.
pub(super) fn fitting_preset(terms: &Terms) -> Option<Preset> {
    let preset = if terms.writes { Preset::Code } else { Preset::Review };
    (terms.launched && terms.preset.is_none()).then_some(preset)
}

/// Names the waiver in the first problem, if nothing but single calls failed the run.
pub(super) fn advise(problems: &mut [Problem], waivers: Waivers, preset: Option<Preset>) {
    if !problems.iter().all(is_about_one_call) {
        return;
    }
    let flags = match (&*problems, preset) {
        ([], _) => return,
        ([only], None) if only.reason == Reason::ToolFailed => "--tolerate slips".into(),
        ([only], Some(preset)) if only.reason == Reason::ToolFailed => {
            format!("--tolerate slips or --preset {preset}")
        }
        ([_], _) if waivers.checked_denials => "--tolerate denials or a --check that passes".into(),
        ([_], _) => "--tolerate denials".into(),
        _ => "--tolerate-tool-failures".to_owned(),
    };
    problems[0].detail.push_str(&format!(" ({flags} accepts such a run)"));
}
