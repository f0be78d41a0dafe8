//! The order of a run's steps, and its record.

use std::time::Instant;

use longrein_core::{Problem, Provider, Reason, Request, Verdict};

use super::stage::Stage;
use crate::prepare::{Known, Prepared, Purpose, fresh_id};
use crate::record::{Closing, Opening, RecordWriter};
use crate::secrets::Secrets;
use crate::supervise::{Interrupt, Observer, Turn, interrupted, take_turn};
use crate::{Dispatcher, stored};

/// One run's surroundings.
pub(super) struct Run<'a> {
    pub(super) dispatcher: &'a Dispatcher,
    pub(super) provider: &'a dyn Provider,
    pub(super) interrupt: Interrupt<'a>,
    purpose: Purpose,
    pub(super) secrets: &'a Secrets,
    known: Known,
}

pub(crate) async fn run(
    dispatcher: &Dispatcher,
    provider: &dyn Provider,
    request: Request,
    purpose: Purpose,
    observe: Observer<'_>,
    interrupt: Interrupt<'_>,
) -> Verdict {
    let id = provider.profile().id;
    let secrets = dispatcher.secrets(provider, &request);
    let known = Known::default();
    let mut run = Run { dispatcher, provider, interrupt, purpose, secrets: &secrets, known };
    let verdict = match run.carry_out(request.clone(), observe).await {
        Ok(verdict) => verdict,
        Err(problem) => run.identified(Verdict::refused(id, problem), &request),
    };
    secrets.verdict(verdict)
}

impl Run<'_> {
    /// An error is a refusal: no worker ran, and no record is left.
    async fn carry_out(
        &mut self,
        mut request: Request,
        observe: Observer<'_>,
    ) -> Result<Verdict, Problem> {
        let id = request.id.get_or_insert_with(fresh_id);
        let folder = self.dispatcher.runs_folder().join(id.as_str());
        let mut record = RecordWriter::claim(folder, self.secrets)?;
        let mut stage = self.stage(request, &record).await?;
        let baseline = self.baseline(&stage.prepared).await?;
        record.open(&self.opening(&stage.prepared))?;

        let started = Instant::now();
        let interrupt = self.interrupt.as_mut();
        let prepared = &mut stage.prepared;
        let turn =
            take_turn(self.provider, prepared, &mut record, self.secrets, observe, interrupt)
                .await
                .inspect_err(|_| record.discard())?;
        let proof = self.prove(&stage.prepared, baseline, &turn).await;

        let Turn { mut verdict, mut ending } = turn;
        ending.afterwards.extend(proof.problems);
        ending.afterwards.extend(stage.clear());
        for problem in &ending.afterwards {
            verdict.fail(problem.clone());
        }
        verdict.changed_files = proof.changed_files;
        verdict.checks = proof.checks;
        verdict.duration_ms = started.elapsed().as_millis().try_into().ok();
        stage.prepared.describe(&mut verdict);
        verdict.notes.extend(self.known.unplayed_steps());
        let verdict = self.identified(verdict, &stage.prepared.request);
        let verdict = self.with_remedy(verdict).await;
        Ok(record.close(Closing { version: stored::VERSION, ending, verdict }))
    }

    async fn stage(
        &mut self,
        request: Request,
        record: &RecordWriter<'_>,
    ) -> Result<Stage, Problem> {
        let Self { dispatcher, provider, purpose, secrets, .. } = *self;
        let model_log = || record.model_log().map(Some);
        let preparing =
            dispatcher.prepare(provider, request, purpose, secrets, &mut self.known, model_log);
        tokio::select! {
            biased;
            () = &mut self.interrupt => Err(interrupted()),
            prepared = preparing => Stage::set(prepared?),
        }
    }

    fn opening(&self, prepared: &Prepared) -> Opening {
        Opening {
            version: stored::VERSION,
            provider: self.provider.profile().id.into(),
            started_at: stored::now(),
            argv: prepared.argv.clone(),
            variables: prepared.env.keys().map(|name| name.display().to_string()).collect(),
            mcp_servers: prepared.plan.mcp_servers.clone(),
            terms: prepared.terms.clone(),
            request: prepared.request.clone(),
        }
    }

    /// Says which model and CLI a verdict is about, however the run ended.
    fn identified(&self, mut verdict: Verdict, request: &Request) -> Verdict {
        verdict.model = Some(request.model.clone());
        verdict.rehearsed = request.rehearse.is_some();
        verdict.provider_version = self.known.version.clone();
        verdict.qualified = self.known.qualified;
        verdict
    }

    /// A reader can tell that a login or a sandbox is missing, but not what to do about it.
    async fn with_remedy(&mut self, mut verdict: Verdict) -> Verdict {
        let remedy = match verdict.reason() {
            Some(Reason::SignedOut) => {
                Some(format!("to sign in, {}", self.provider.profile().login))
            }
            Some(Reason::SandboxUnavailable) => {
                self.dispatcher.check_sandbox().await.err().map(|problem| problem.detail)
            }
            _ => None,
        };
        if let Some(remedy) = remedy {
            verdict.advise(&remedy);
        }
        verdict
    }
}

/// Keeps long work on the disk from holding up other runs' deadlines.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        // The task is never aborted, so it panicked.
        Err(cause) => std::panic::resume_unwind(cause.into_panic()),
    }
}
