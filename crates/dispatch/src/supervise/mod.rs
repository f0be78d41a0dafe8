//! One run from its request to its verdict.

mod watch;

use std::pin::Pin;
use std::time::Instant;

use longrein_core::{Event, Exit, Judge, Problem, Provider, Reason, Request, Status, Verdict};
use longrein_runner::{Staging, Worker};

use self::watch::Watch;
use crate::after::{Snapshot, run_checks};
use crate::prepare::{Known, Prepared, Purpose, fresh_id};
use crate::record::{Closing, Opening, RecordWriter};
use crate::secrets::Secrets;
use crate::{Dispatcher, stored};

type Observer<'a> = &'a mut (dyn FnMut(&Event) + Send);
type Interrupt<'a> = Pin<&'a mut (dyn Future<Output = ()> + Send + 'a)>;

/// One run's surroundings.
struct Run<'a> {
    dispatcher: &'a Dispatcher,
    provider: &'a dyn Provider,
    secrets: &'a Secrets,
    known: Known,
    interrupt: Interrupt<'a>,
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
    let secrets = Secrets::of(&dispatcher.env, &request.env, provider.profile());
    let (model, rehearsed) = (request.model.clone(), request.rehearse.is_some());
    let mut run =
        Run { dispatcher, provider, secrets: &secrets, known: Known::default(), interrupt };
    let verdict = run.carry_out(request, purpose, observe).await.unwrap_or_else(|problem| {
        let mut verdict = Verdict::refused(id, problem);
        (verdict.model, verdict.rehearsed) = (Some(model), rehearsed);
        (verdict.provider_version, verdict.qualified) =
            (run.known.version.take(), run.known.qualified);
        verdict
    });
    secrets.masked(verdict).unwrap_or_else(|| {
        let detail = "a secret's value is a word of the result itself, so it cannot be masked";
        Verdict::refused(id, Problem::bad_request(detail))
    })
}

impl Run<'_> {
    /// An error is a refusal: no worker ran, and no record is left.
    async fn carry_out(
        &mut self,
        mut request: Request,
        purpose: Purpose,
        observe: Observer<'_>,
    ) -> Result<Verdict, Problem> {
        let Self { dispatcher, provider, secrets, .. } = *self;
        let folder =
            dispatcher.runs_folder().join(request.id.get_or_insert_with(fresh_id).as_str());
        let mut record = RecordWriter::claim(folder, secrets)?;
        let model_log = || record.model_log().map(Some);
        let preparing =
            dispatcher.prepare(provider, request, purpose, secrets, &mut self.known, model_log);
        let mut run = tokio::select! {
            biased;
            () = &mut self.interrupt => return Err(interrupted()),
            prepared = preparing => prepared?,
        };
        let judge = Judge::new(provider, &run.terms)?;
        let workspace = run.request.workspace.clone();
        let before = snapshot(dispatcher, &run).await;
        let guard_log = run.guard.as_ref().map(|guard| guard.stage(&workspace)).transpose()?;
        let staging = Staging::create(&run.plan.files, &workspace, &run.host.scratch)?;
        record.open(&self.opening(&run))?;

        let started = Instant::now();
        let worker = Worker::start(&run.plan, &run.env, &run.enclosure)?;
        record.keep();
        let deadlines = provider.profile().deadlines.with(&run.request.limits);
        let mut watch = Watch::new(judge, &mut record, secrets, run.guard.as_mut(), observe);
        let exit = match watch.follow(worker, deadlines.grace, self.interrupt.as_mut()).await {
            Ok(exit) => exit,
            Err(problem)
                if matches!(
                    problem.reason,
                    Reason::SandboxUnavailable | Reason::BinaryUnusable
                ) =>
            {
                record.discard();
                return Err(problem);
            }
            Err(problem) => {
                watch.stop(problem);
                Exit::Signal(rustix::process::Signal::KILL.as_raw())
            }
        };
        watch.read_witnesses(&run.plan.witnesses);
        let (mut verdict, stops) = watch.conclude(exit, run.model.is_some());

        let mut afterwards = Vec::new();
        if let Some((decisions, bypass)) = run.guard.as_ref().map(|guard| guard.review()) {
            verdict.guard = Some(decisions);
            afterwards.extend(bypass);
        }
        if let Some(before) = before {
            verdict.changed_files = blocking(move || before.changes()).await;
        }
        if let Some(answer) = verdict.answer().filter(|_| afterwards.is_empty()) {
            afterwards.extend(run.form.check(answer, &workspace).err());
        }
        if verdict.status() == Status::Succeeded && afterwards.is_empty() {
            afterwards.extend(tokio::select! {
                biased;
                checked = run_checks(dispatcher, &run, deadlines.check, &mut verdict.checks) => checked.err(),
                () = &mut self.interrupt => Some(interrupted()),
            });
        }
        afterwards.extend(
            [Some(staging), guard_log].into_iter().flatten().filter_map(|at| at.remove().err()),
        );
        afterwards.iter().for_each(|problem| verdict.fail(problem.clone()));

        run.describe(&mut verdict);
        verdict.model = Some(run.request.model);
        verdict.rehearsed = run.model.is_some();
        verdict.provider_version = self.known.version.take();
        verdict.qualified = self.known.qualified;
        verdict.duration_ms = started.elapsed().as_millis().try_into().ok();
        add_remedy(dispatcher, provider, &mut verdict).await;

        let truncated = record.truncated();
        let closing =
            Closing { version: stored::VERSION, exit, stops, afterwards, truncated, verdict };
        let unwritten = record.close(&closing).err();
        let mut verdict = closing.verdict;
        unwritten.into_iter().for_each(|problem| verdict.fail(problem));
        Ok(verdict)
    }

    fn opening(&self, run: &Prepared) -> Opening {
        Opening {
            version: stored::VERSION,
            provider: self.provider.profile().id.into(),
            started_at: stored::now(),
            argv: run.argv.clone(),
            variables: run.env.keys().map(|name| name.display().to_string()).collect(),
            mcp_servers: run.plan.mcp_servers.clone(),
            terms: run.terms.clone(),
            request: run.request.clone(),
        }
    }
}

async fn snapshot(dispatcher: &Dispatcher, run: &Prepared) -> Option<Snapshot> {
    let (workspace, writes) = (run.request.workspace.clone(), run.request.writes());
    longrein_settings::repository_root(&workspace)?;
    let places = &dispatcher.places;
    let mut own = vec![places.state().to_owned(), places.cache().to_owned()];
    own.extend(run.plan.files.iter().map(|file| file.path().to_owned()));
    blocking(move || Snapshot::take(workspace, own, writes)).await
}

/// A reader can tell that a login or a sandbox is missing, but not what to do about it.
async fn add_remedy(dispatcher: &Dispatcher, provider: &dyn Provider, verdict: &mut Verdict) {
    let remedy = match verdict.reason() {
        Some(Reason::SignedOut) => Some(format!("to sign in, {}", provider.profile().login)),
        Some(Reason::SandboxUnavailable) => {
            dispatcher.check_sandbox().await.err().map(|problem| problem.detail)
        }
        _ => None,
    };
    remedy.into_iter().for_each(|remedy| verdict.advise(&remedy));
}

/// Keeps a long walk of the disk from holding up other runs' deadlines.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Option<T> + Send + 'static,
) -> Option<T> {
    tokio::task::spawn_blocking(work).await.ok().flatten()
}

fn interrupted() -> Problem {
    Problem::new(Reason::Interrupted, "the run was interrupted")
}
