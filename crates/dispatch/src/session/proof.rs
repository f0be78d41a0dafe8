//! Whether the work is done: what the disk and the user's checks say once a turn has ended.

use longrein_core::{CheckResult, Problem};

use super::run::{Run, blocking};
use crate::after::{Snapshot, run_checks};
use crate::prepare::Prepared;
use crate::supervise::{Turn, interrupted};

/// The workspace as the worker first finds it.
pub(super) struct Baseline {
    files: Option<Snapshot>,
}

/// What was found after one turn.
#[derive(Default)]
pub(super) struct Proof {
    pub(super) changed_files: Option<Vec<String>>,
    pub(super) checks: Vec<CheckResult>,
    pub(super) problems: Vec<Problem>,
}

impl Run<'_> {
    /// The steps before the worker. An error is a refusal.
    pub(super) async fn baseline(&mut self, prepared: &Prepared) -> Result<Baseline, Problem> {
        Ok(Baseline { files: self.snapshot(prepared).await })
    }

    async fn snapshot(&mut self, prepared: &Prepared) -> Option<Snapshot> {
        let workspace = prepared.request.workspace.clone();
        let writes = prepared.request.writes();
        longrein_settings::repository_root(&workspace)?;
        let places = &self.dispatcher.places;
        let mut own = vec![places.state().to_owned(), places.cache().to_owned()];
        own.extend(prepared.plan.files.iter().map(|file| file.path().to_owned()));
        blocking(move || Snapshot::take(workspace, own, writes)).await
    }

    /// The steps after a turn. Checks run only on work that nothing else has failed.
    pub(super) async fn prove(
        &mut self,
        prepared: &Prepared,
        baseline: Baseline,
        turn: &Turn,
    ) -> Proof {
        let mut proof = Proof::default();
        if let Some(files) = baseline.files {
            proof.changed_files = blocking(move || files.changes()).await;
        }
        let Some(answer) = turn.verdict.answer().filter(|_| turn.ending.afterwards.is_empty())
        else {
            return proof;
        };
        proof.problems.extend(prepared.form.check(answer, &prepared.request.workspace).err());
        if proof.problems.is_empty() {
            let limit = self.provider.profile().deadlines.with(&prepared.request.limits).check;
            let checking = run_checks(prepared, self.secrets, limit, &mut proof.checks);
            let problem = tokio::select! {
                biased;
                checked = checking => checked.err(),
                () = &mut self.interrupt => Some(interrupted()),
            };
            proof.problems.extend(problem);
        }
        proof
    }
}
