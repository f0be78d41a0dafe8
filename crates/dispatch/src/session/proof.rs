//! Whether the work is done: what the disk and the user's checks say once a turn has ended.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use longrein_core::{CheckResult, Preset, Problem, Reason, Request, Status, Verdict, one_line};

use super::run::Run;
use crate::Keeper;
use crate::after::{
    Changes, Commands, Depth, Protected, Red, Snapshot, bears_on_checks, is_cache, listed,
};
use crate::blocking::blocking;
use crate::prepare::Prepared;
use crate::project::joined;
use crate::secrets::Secrets;
use crate::supervise::{Turn, interrupted};

/// How often checks that change the work run again, before the work counts as never settling.
const MAX_CHECK_PASSES: usize = 4;

const MAX_BRIEFED_DIFF_BYTES: usize = 32 << 10;
const MAX_RECORDED_DIFF_BYTES: usize = 16 << 20;

/// The workspace as the worker first finds it.
pub(super) struct Baseline {
    files: Option<Arc<Snapshot>>,
    in_repository: bool,
    protected: Option<Arc<Protected>>,
    /// What changed during the turns, as against during the checks between them.
    touched: BTreeSet<String>,
    notes: Vec<String>,
}

/// What was found after one turn.
#[derive(Default)]
pub(super) struct Proof {
    pub(super) changed_files: Option<Vec<String>>,
    /// Whether this turn changed a file, if that can be told.
    pub(super) moved: Option<bool>,
    pub(super) checks: Vec<CheckResult>,
    pub(super) red: Option<Red>,
    pub(super) problems: Vec<Problem>,
}

impl Run<'_> {
    /// Runs the set-up commands, unless an earlier run did. Returns whether any ran.
    pub(super) async fn set_up(&mut self, prepared: &Prepared) -> Result<bool, Problem> {
        let is_set_up = match &self.dispatcher.keeper {
            Some(keeper) => keeper.is_set_up(),
            None => prepared.request.continues.is_some(),
        };
        if is_set_up || self.set_up_commands(&prepared.request).is_empty() {
            return Ok(false);
        }
        match self.install(prepared).await? {
            Some(red) => Err(red.problem(Reason::SetupFailed)),
            None => Ok(true),
        }
    }

    /// A `[project]` sets up only a job's own repository.
    fn set_up_commands(&self, request: &Request) -> Vec<String> {
        match request.project.as_ref().filter(|_| self.dispatcher.keeper.is_some()) {
            Some(project) => joined(&project.setup, &request.setup),
            None => request.setup.clone(),
        }
    }

    async fn install(&mut self, prepared: &Prepared) -> Result<Option<Red>, Problem> {
        let commands = self.set_up_commands(&prepared.request);
        let runner = Commands::new(self.provider, prepared, &self.secrets);
        tokio::select! {
            biased;
            () = &mut self.interrupt => Err(interrupted()),
            red = runner.set_up(&commands) => red,
        }
    }

    /// The steps between the set-up and the worker. An error is a refusal.
    pub(super) async fn baseline(
        &mut self,
        prepared: &Prepared,
        record: &Path,
    ) -> Result<Baseline, Problem> {
        let request = &prepared.request;
        let mut notes = Vec::new();
        if request.expect_red {
            notes.extend(self.expect_red(prepared).await?);
        }
        if let Some(keeper) = &self.dispatcher.keeper {
            keeper.before_turn(&staged(prepared)).await?;
        }
        let protected = self.note_protected(prepared, record).await?;
        if protected.as_ref().is_some_and(|protected| protected.is_empty()) {
            notes.push(format!("no file matches the protected {}", listed(&request.protect)));
        }

        let in_repository = longrein_settings::repository_root(&request.workspace).is_some();
        let is_needed = in_repository
            || (request.external.already_isolated && !request.writes())
            || request.require_changes
            || request.repair > 0;
        let depth = if request.repair > 0 && prepared.plan.conversation.is_none() {
            // A CLI that cannot continue must be shown its work.
            Depth::AllTexts
        } else if self.dispatcher.keeper.is_none() {
            Depth::UnstoredTexts
        } else {
            Depth::Hashes
        };
        let files = if is_needed { self.snapshot(prepared, depth).await } else { None };
        if request.require_changes && files.is_none() {
            return Err(Problem::unsupported(
                "the workspace has too many files to tell what changes; pass a smaller --cwd, or \
                 --require-changes=false",
            ));
        }
        Ok(Baseline { files, in_repository, protected, touched: BTreeSet::new(), notes })
    }

    /// Returns a note if the checks are red for a reason that proves little.
    async fn expect_red(&mut self, prepared: &Prepared) -> Result<Option<String>, Problem> {
        let mut results = Vec::new();
        let Some(red) = self.check(prepared, &mut results).await? else {
            let detail = "every check passes before the worker starts, so none can prove a fix; \
                          add one that fails, or leave out --expect-red";
            return Err(Problem::new(Reason::AlreadyGreen, detail));
        };
        let ran = results.last().and_then(|result| result.exit_code).is_some_and(|code| code < 126);
        let Red { command, how, .. } = red;
        Ok((!ran).then(|| format!("the check `{command}` was red at first only as it {how}")))
    }

    async fn note_protected(
        &mut self,
        prepared: &Prepared,
        record: &Path,
    ) -> Result<Option<Arc<Protected>>, Problem> {
        let (workspace, globs) =
            (prepared.request.workspace.clone(), prepared.request.protect.clone());
        if globs.is_empty() {
            return Ok(None);
        }
        let earlier = self.predecessor.as_ref().map(|earlier| earlier.folder.clone());
        let (own, record) = (self.own_files(prepared), record.to_owned());
        blocking(move || {
            let protected = Protected::note(workspace, own, &globs, earlier.as_deref())?;
            protected.store(&globs, &record)?;
            Ok(Some(protected.into()))
        })
        .await
    }

    fn own_files(&self, prepared: &Prepared) -> Vec<PathBuf> {
        let places = &self.dispatcher.places;
        let mut own = vec![places.state().to_owned(), places.cache().to_owned()];
        own.extend(prepared.plan.files.iter().map(|file| file.path().to_owned()));
        own
    }

    async fn snapshot(&mut self, prepared: &Prepared, depth: Depth) -> Option<Arc<Snapshot>> {
        let (workspace, own) = (prepared.request.workspace.clone(), self.own_files(prepared));
        let depth = if prepared.request.writes() { depth } else { Depth::Stamps };
        blocking(move || Snapshot::take(workspace, own, depth)).await.map(Arc::new)
    }

    /// The workspace as a later turn finds it. The first finds the baseline.
    pub(super) async fn start_of_turn(
        &mut self,
        prepared: &Prepared,
        baseline: &Baseline,
        is_first: bool,
    ) -> Result<Option<Arc<Snapshot>>, Problem> {
        if is_first {
            return Ok(None);
        }
        if let Some(keeper) = &self.dispatcher.keeper {
            keeper.before_turn(&staged(prepared)).await?;
        }
        Ok(if baseline.files.is_some() {
            self.snapshot(prepared, Depth::Hashes).await
        } else {
            None
        })
    }

    /// The steps after a turn. Checks run only on work that nothing else has failed.
    pub(super) async fn prove(
        &mut self,
        prepared: &Prepared,
        baseline: &mut Baseline,
        start: Option<Arc<Snapshot>>,
        turn: &Turn,
        record: &Path,
    ) -> Proof {
        let (changed, moved) = baseline.changes(start).await;
        let mut proof = Proof { moved, ..Proof::default() };
        proof.problems.extend(baseline.judge_protected(record).await.err());
        let request = &prepared.request;
        if let Some(changed @ [_, ..]) = changed.as_deref()
            && request.external.already_isolated
            && !request.writes()
        {
            // Nothing else holds a worker to it, when the caller is the boundary.
            let detail = format!("the workspace had to stay as it was: {}", listed(changed));
            proof.problems.push(Problem::new(Reason::ProtectedChanged, detail));
        }
        if let Some(answer) = turn.verdict.answer()
            && turn.ending.afterwards.is_empty()
            && proof.problems.is_empty()
        {
            let proven = self.prove_answer(prepared, answer, changed.as_deref(), &mut proof).await;
            if !proof.checks.is_empty() {
                // The checks ran the worker's code.
                proof.problems.extend(baseline.judge_protected(record).await.err());
            }
            proof.problems.extend(proven.err());
        }
        proof.changed_files = changed.filter(|_| baseline.in_repository);
        proof
    }

    async fn prove_answer(
        &mut self,
        prepared: &Prepared,
        answer: &str,
        changed: Option<&[String]>,
        proof: &mut Proof,
    ) -> Result<(), Problem> {
        let request = &prepared.request;
        let (form, text) = (Arc::clone(&prepared.form), answer.to_owned());
        let workspace = request.workspace.clone();
        blocking(move || form.check(&text, &workspace)).await?;
        if request.require_changes && !changed.is_some_and(is_work) {
            let said = one_line(&self.secrets.mask(answer), 400);
            let detail = format!(
                "the worker changed no file (--require-changes=false accepts such a run); it said: \
                 {said}"
            );
            return Err(Problem::new(Reason::NoChanges, detail));
        }
        proof.red = match &self.dispatcher.keeper {
            Some(keeper) => self.check_what_is_committed(prepared, &**keeper, proof).await?,
            None => self.check(prepared, &mut proof.checks).await?,
        };
        proof.red.as_ref().map_or(Ok(()), |red| Err(red.problem(Reason::CheckFailed)))
    }

    async fn check_what_is_committed(
        &mut self,
        prepared: &Prepared,
        keeper: &dyn Keeper,
        proof: &mut Proof,
    ) -> Result<Option<Red>, Problem> {
        let mut must_install = keeper.before_checks(&staged(prepared)).await?;
        for _ in 0..MAX_CHECK_PASSES {
            let pass = async {
                if std::mem::take(&mut must_install) {
                    if let Some(red) = self.install(prepared).await? {
                        return Ok(Some(red));
                    }
                    keeper.after_set_up().await?;
                }
                self.check(prepared, &mut proof.checks).await
            };
            let mut outcome = pass.await;
            if let Ok(Some(red)) = &mut outcome {
                let hints = keeper.hidden_from_checks();
                red.hints.extend(hints.iter().map(|hint| self.secrets.mask(hint)));
            }
            if !keeper.after_checks(matches!(outcome, Ok(None))).await? {
                return outcome;
            }
        }
        Err(Problem::new(Reason::CheckFailed, "the checks change the work each time that they run"))
    }

    async fn check(
        &mut self,
        prepared: &Prepared,
        results: &mut Vec<CheckResult>,
    ) -> Result<Option<Red>, Problem> {
        let runner = Commands::new(self.provider, prepared, &self.secrets);
        tokio::select! {
            biased;
            checked = runner.check(results) => checked,
            () = &mut self.interrupt => Err(interrupted()),
        }
    }
}

impl Baseline {
    /// The worker's changes since the run began, and whether it made any since `start`.
    async fn changes(
        &mut self,
        start: Option<Arc<Snapshot>>,
    ) -> (Option<Vec<String>>, Option<bool>) {
        let Some(files) = self.files.clone() else { return (None, None) };
        let compare = move || (files.changes(), start.and_then(|start| start.changes()));
        let (Some(mut changed), in_turn) = blocking(compare).await else { return (None, None) };
        let in_turn = in_turn.unwrap_or_else(|| changed.clone());
        let moved = is_work(&in_turn);
        self.touched.extend(in_turn);
        changed.retain(|path| self.touched.contains(path));
        (Some(changed), Some(moved))
    }

    async fn judge_protected(&self, record: &Path) -> Result<(), Problem> {
        let Some(protected) = self.protected.clone() else { return Ok(()) };
        let record = record.to_owned();
        blocking(move || protected.judge(&record)).await
    }

    /// The work so far, for a brief.
    pub(super) fn diff(&self, secrets: &Secrets) -> impl Future<Output = String> + Send + use<> {
        let names: Vec<_> =
            self.touched.iter().filter(|name| !is_cache(name.as_ref())).cloned().collect();
        let (files, secrets) = (self.files.clone(), secrets.clone());
        blocking(move || {
            let changes =
                files.map(|files| Changes::since(&files, &names, MAX_BRIEFED_DIFF_BYTES, &secrets));
            let mut patch = changes.map(|changes| changes.into_patch(|_| None)).unwrap_or_default();
            if patch.len() > 2 * MAX_BRIEFED_DIFF_BYTES {
                patch.truncate(patch.floor_char_boundary(2 * MAX_BRIEFED_DIFF_BYTES));
                patch += "\nand more";
            }
            patch
        })
    }

    /// Keeps the `changed` files' patch in the record of a run that works in place.
    pub(super) fn record_diff(
        &self,
        changed: Vec<String>,
        record: &Path,
        secrets: &Secrets,
    ) -> impl Future<Output = Result<(), Problem>> + Send + use<> {
        let (files, record, secrets) = (self.files.clone(), record.to_owned(), secrets.clone());
        blocking(move || {
            let Some(files) = files else { return Ok(()) };
            Changes::since(&files, &changed, MAX_RECORDED_DIFF_BYTES, &secrets).store(&record)
        })
    }

    /// What a reader of the result should know about its proof.
    pub(super) fn notes(&self, request: &Request, verdict: &Verdict) -> Vec<String> {
        let mut notes = self.notes.clone();
        let is_new = |path: &str| self.files.as_ref().is_some_and(|files| !files.contains(path));
        let changed = match &verdict.changed_files {
            Some(changed) => changed.clone(),
            None => self.touched.iter().cloned().collect(),
        };
        let tests = changed.into_iter().filter(|path| {
            !is_cache(path.as_ref()) && bears_on_checks(path, is_new(path), &request.checks)
        });
        let told = |path: String| match request.workspace.join(&path).symlink_metadata() {
            Ok(_) => path,
            Err(_) => format!("{path} (deleted)"),
        };
        let tests: Vec<_> = tests.map(told).collect();
        if !tests.is_empty() && (request.preset.is_some() || !request.checks.is_empty()) {
            notes.push(format!(
                "the worker changed tests or their configuration: {}",
                listed(&tests)
            ));
        }
        if request.preset == Some(Preset::Code)
            && request.checks.is_empty()
            && verdict.status() == Status::Succeeded
        {
            notes.push(
                "the work is unproven: no check ran; pass --check, or set `check` under [project]"
                    .into(),
            );
        }
        notes
    }
}

/// What running the tests leaves behind is no work.
fn is_work(changed: &[String]) -> bool {
    changed.iter().any(|path| !is_cache(path.as_ref()))
}

/// The files that longrein has put into the workspace for the CLI.
fn staged(prepared: &Prepared) -> Vec<PathBuf> {
    let paths = prepared.plan.files.iter().map(|file| file.path().to_owned());
    paths.filter(|path| path.starts_with(&prepared.request.workspace)).collect()
}
