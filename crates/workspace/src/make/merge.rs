//! The commit that a job starts from, when that is the merged work of other jobs.

use std::io;

use longrein_core::{Problem, Reason};

use crate::JobRepository;
use crate::disk::listed;
use crate::git::{Git, entries};
use crate::ledger::Ledger;
use crate::work::Checkout;

pub(super) fn start(
    repository: &JobRepository,
    checkout: &Checkout,
    keep_conflicts: bool,
) -> io::Result<Ledger> {
    let mut starts = repository.starts.clone();
    if starts.len() > 1 {
        let newest =
            checkout.git()?.args(["merge-base", "--independent"]).args(&starts).text(&[])?;
        let mut newest: Vec<_> = newest.lines().collect();
        starts.retain(|commit| {
            let position = newest.iter().position(|other| other == commit);
            position.map(|position| newest.swap_remove(position)).is_some()
        });
    }
    let mut starts = starts.into_iter();
    let first = starts.next().unwrap_or_else(|| repository.source.base.clone());
    let mut ledger = Ledger::starting_at(first);
    // The worker's git must see the merges too.
    let git = || -> io::Result<Git> {
        Ok(checkout.git()?.env("GIT_OBJECT_DIRECTORY", checkout.top.join(".git/objects")))
    };
    for next in starts {
        let merge = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
        let merging = git()?.env("GIT_ATTR_SOURCE", &ledger.start).args(merge);
        let ending = merging.ending(&[&ledger.start, &next])?;
        let conflicted = ending.status.code() == Some(1) && !ending.output.is_empty();
        let output = if conflicted { ending.output } else { ending.into_output()? };
        let mut output = entries(&output);
        let tree = output.next().unwrap_or_default().display().to_string();
        if conflicted && !keep_conflicts {
            let detail = format!("the work to be merged conflicts in {}", listed(output));
            return Err(io::Error::other(Problem::new(Reason::Unmerged, detail)));
        }
        if conflicted {
            ledger.conflicts = output.map(Into::into).collect();
            ledger.sides = vec![ledger.start.clone(), next.clone()];
        }
        let subject = git()?.text(&["log", "-1", "--format=%s", &next])?;
        let commit = ["commit-tree", "-p", &ledger.start, "-p", &next, &tree];
        ledger.start = git()?.input(format!("Merge \"{subject}\"\n")).text(&commit)?;
    }
    Ok(ledger)
}
