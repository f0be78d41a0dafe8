//! Sums up how another release of a CLI differs from the one that the profile describes.

use std::collections::BTreeSet;

use longrein_conformance::{Faults, Outcome, Played, Tally};
use longrein_core::{Profile, Reason, Status, Version};

pub(crate) fn lines(
    profile: &Profile,
    version: &Version,
    tally: &Tally,
    played: &[Played],
    recorded: Option<&Faults>,
) -> Vec<String> {
    let row = |outcome, check: &str| tally.with(outcome).find(|row| row.check == check);
    let flags = [Outcome::Failed, Outcome::Passed].map(|it| row(it, "smoke/flags-in-help"));
    let flags = match flags {
        [Some(failed), _] => failed.detail.clone(),
        [_, Some(_)] => "flags gone from the help: none".into(),
        _ => "flags gone from the help: not checked".into(),
    };
    let kinds: BTreeSet<_> = played.iter().flat_map(|it| it.verdict.drift.clone()).collect();
    let kinds = if kinds.is_empty() { "none".into() } else { Vec::from_iter(kinds).join(", ") };

    let word = |status: Status, reason: Option<Reason>| match reason {
        Some(reason) => format!("{status} ({reason})"),
        None => status.to_string(),
    };
    let faults = recorded.map_or(&[][..], |recorded| &recorded.faults);
    let changed: Vec<_> = played
        .iter()
        .filter_map(|Played { name, verdict, .. }| {
            let now = word(verdict.status(), verdict.reason());
            let before = faults.iter().find(|fault| fault.scenario == *name);
            match before.map(|fault| word(fault.status, fault.reason)) {
                Some(before) => (before != now).then(|| format!("    {name}: {before} -> {now}")),
                None => row(Outcome::Failed, &format!("scenario/{name}"))
                    .map(|_| format!("    {name}: now {now}, and fails its scenario")),
            }
        })
        .collect();

    let pinned = profile.package.map_or("the profile", |package| package.version);
    let mut lines = vec![
        format!("Drift of {} {version} from {pinned}:", profile.id),
        format!("  {flags}"),
        format!("  new event types: {kinds}"),
        format!("  changed verdicts: {} of {} scenarios", changed.len(), played.len()),
    ];
    lines.extend(changed);
    lines
}
