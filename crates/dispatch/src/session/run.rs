//! What stays the same through all turns of a run, and the steps before the first.

use std::pin::Pin;
use std::task::Poll;

use longrein_core::{InvocationId, Problem, Provider, Reason, Request, Resumed, Verdict};

use super::briefing::CUT_OFF;
use super::follow_up::Predecessor;
use super::proof::Baseline;
use super::stage::Stage;
use crate::conversation::Saved;
use crate::prepare::{Known, Prepared, Purpose};
use crate::record::{Opening, RecordFolder};
use crate::secrets::Secrets;
use crate::supervise::interrupted;
use crate::{Dispatcher, stored};

pub(super) struct Run<'a> {
    pub(super) dispatcher: &'a Dispatcher,
    pub(super) provider: &'a dyn Provider,
    /// Once it has completed, it completes whenever it is awaited.
    pub(super) interrupt: Pin<Box<dyn Future<Output = ()> + Send + 'a>>,
    pub(super) secrets: Secrets,
    pub(super) known: Known,
    pub(super) predecessor: Option<Predecessor>,
    purpose: Purpose,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        dispatcher: &'a Dispatcher,
        provider: &'a dyn Provider,
        request: &Request,
        purpose: Purpose,
        interrupt: impl Future<Output = ()> + Send + 'a,
    ) -> Self {
        let mut waiting = Some(Box::pin(interrupt));
        let interrupt = Box::pin(std::future::poll_fn(move |context| {
            waiting.take_if(|interrupt| interrupt.as_mut().poll(context).is_ready());
            if waiting.is_some() { Poll::Pending } else { Poll::Ready(()) }
        }));
        let (secrets, known) = (dispatcher.secrets(provider, request), Known::default());
        Self { dispatcher, provider, interrupt, secrets, known, predecessor: None, purpose }
    }

    /// The steps before the first turn. An error is a refusal: no worker ran, and no record is left.
    pub(super) async fn get_ready(
        &mut self,
        id: &InvocationId,
        mut request: Request,
    ) -> Result<(RecordFolder, Stage, Baseline), Problem> {
        let Self { dispatcher, provider, .. } = *self;
        let record = RecordFolder::claim(&dispatcher.runs_folder(), id, &self.secrets)?;
        self.predecessor =
            Predecessor::claim(dispatcher, provider, &request, id, &self.secrets).await?;
        if let Some(earlier) = &self.predecessor {
            request.continues = Some(earlier.id.clone());
            self.known.played.clone_from(&earlier.played);
            let (conversation, was_cut_off) = (earlier.conversation.clone(), earlier.was_cut_off);
            self.resume(conversation.as_ref(), &request);
            self.known.aside = if was_cut_off { CUT_OFF } else { "" };
        }
        let mut stage = Box::pin(self.stage(request, &record, None)).await?;
        if Box::pin(self.set_up(&stage.prepared)).await? {
            // The plan rests on what is in the workspace.
            let request = stage.prepared.request.clone();
            stage = Box::pin(self.stage(request, &record, Some(stage))).await?;
        }
        let baseline = Box::pin(self.baseline(&stage.prepared, record.path())).await?;
        Ok((record, stage, baseline))
    }

    /// The conversation that this run continues, or else the briefs that it consisted of.
    pub(super) fn take_history(&mut self) -> (Option<Saved>, Vec<String>) {
        let Some(earlier) = &mut self.predecessor else { return (None, Vec::new()) };
        (earlier.conversation.take(), std::mem::take(&mut earlier.briefs))
    }

    /// Has the next launch continue this conversation.
    pub(super) fn resume(&mut self, conversation: Option<&Saved>, request: &Request) {
        let workspace = request.workspace.canonicalize().unwrap_or_default();
        self.known.resumed =
            conversation.map(|saved| Resumed::new(&saved.id, workspace, saved.usage));
    }

    /// Plans a launch and puts its files in place, instead of those of the `previous` one.
    pub(super) async fn stage(
        &mut self,
        request: Request,
        record: &RecordFolder,
        previous: Option<Stage>,
    ) -> Result<Stage, Problem> {
        let carried = match previous {
            Some(stage) => Some(stage.strike().await?),
            None => None,
        };
        let Self { dispatcher, provider, purpose, .. } = *self;
        let model_log = || record.model_log().map(Some);
        let preparing = dispatcher.prepare(
            provider,
            request,
            purpose,
            &self.secrets,
            &mut self.known,
            model_log,
        );
        let prepared = tokio::select! {
            biased;
            () = &mut self.interrupt => return Err(interrupted()),
            prepared = Box::pin(preparing) => prepared?,
        };
        Stage::set(prepared, carried).await
    }

    pub(super) fn opening(&self, prepared: &Prepared, request: &Request) -> Opening {
        Opening {
            version: stored::VERSION,
            provider: self.provider.profile().id.into(),
            started_at: stored::now(),
            argv: prepared.argv.clone(),
            variables: prepared.env.keys().map(|name| name.display().to_string()).collect(),
            mcp_servers: prepared.plan.mcp_servers.clone(),
            terms: prepared.terms.clone(),
            request: request.clone(),
        }
    }

    pub(super) fn refused(&self, problem: Problem, request: &Request) -> Verdict {
        self.identified(Verdict::refused(self.provider.profile().id, problem), request)
    }

    /// Says which model and CLI a verdict is about, however the run ended, and masks it.
    pub(super) fn identified(&self, mut verdict: Verdict, request: &Request) -> Verdict {
        verdict.model = Some(request.model.clone());
        verdict.rehearsed = request.rehearse.is_some();
        verdict.provider_version = self.known.version.clone();
        verdict.qualified = self.known.qualified;
        self.secrets.verdict(verdict)
    }

    /// A reader can tell that a login or a sandbox is missing, but not what to do about it.
    pub(super) async fn with_remedy(&mut self, mut verdict: Verdict, request: &Request) -> Verdict {
        let remedy = match verdict.reason().filter(|_| !verdict.rounds.is_empty()) {
            Some(Reason::SignedOut) => {
                Some(self.dispatcher.sign_in_remedy(self.provider.profile(), request))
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
