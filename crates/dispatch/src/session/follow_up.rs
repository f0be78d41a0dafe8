//! Takes over the conversation of an earlier run, which only one run may do at a time.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;

use longrein_core::{Brief, InvocationId, Problem, Provider, Request, Resumed};

use crate::blocking::blocking;
use crate::conversation::Saved;
use crate::secrets::Secrets;
use crate::stored::cannot_write;
use crate::{Dispatcher, Record};

/// In a record: the id of the run that continued it. Locked while that run lasts.
const SUCCESSOR: &str = "continued-by";

/// The run that this one continues.
pub(super) struct Predecessor {
    pub(super) id: InvocationId,
    pub(super) folder: PathBuf,
    /// `None` for a CLI that cannot continue.
    pub(super) conversation: Option<Saved>,
    /// For such a CLI, the earlier briefs from the first on.
    pub(super) briefs: Vec<String>,
    /// How far the rehearsal's script has been played, if this run goes on with it.
    pub(super) played: Vec<u64>,
    /// Its worker did not exit by itself.
    pub(super) was_cut_off: bool,
    _lock: File,
}

impl Record {
    /// The request that continues this run with a new brief, and otherwise the same options.
    pub fn follow_up(&self, brief: Brief) -> Request {
        let mut request = self.request().clone();
        request.brief = brief;
        request.id = None;
        request.continues = Some(self.id().clone());
        // That was about the start of the work.
        request.expect_red = false;
        request
    }

    fn successor(&self) -> Option<InvocationId> {
        fs::read_to_string(self.folder().join(SUCCESSOR)).ok()?.trim().parse().ok()
    }
}

impl Dispatcher {
    /// The record of the last run in the conversation of the run `id`. An error also means that
    /// the conversation cannot be continued now.
    pub fn latest_in_conversation(&self, id: &InvocationId) -> Result<Record, Problem> {
        let mut record = self.record(id)?;
        // A successor that was refused has left no record.
        while let Some(next) = record.successor().and_then(|next| self.record(&next).ok()) {
            if next.request().continues.as_ref() != Some(record.id()) {
                break;
            }
            record = next;
        }
        if record.is_running() {
            return Err(in_use(record.id()));
        }
        Ok(record)
    }

    /// The conversation that `request` would continue, for a preview. Nothing is claimed.
    pub(crate) fn would_resume(
        &self,
        provider: &dyn Provider,
        request: &Request,
    ) -> Result<Option<Resumed>, Problem> {
        let Some(named) = &request.continues else { return Ok(None) };
        let record = self.latest_in_conversation(named)?;
        admit(&record, provider, request)?;
        let saved = Saved::read(record.folder())?;
        Ok(saved.map(|saved| Resumed::new(saved.id, &record.request().workspace, saved.usage)))
    }
}

impl Predecessor {
    /// Claims the conversation that `request` names, for the run `own`.
    pub(super) async fn claim(
        dispatcher: &Dispatcher,
        provider: &dyn Provider,
        request: &Request,
        own: &InvocationId,
        secrets: &Secrets,
    ) -> Result<Option<Self>, Problem> {
        let Some(named) = &request.continues else { return Ok(None) };
        let record = dispatcher.latest_in_conversation(named)?;
        admit(&record, provider, request)?;

        let (id, folder) = (record.id().clone(), record.folder().to_owned());
        let path = folder.join(SUCCESSOR);
        let failed = |cause| cannot_write(&path, &cause);
        let lock = File::options().append(true).create(true).open(&path).map_err(failed)?;
        match lock.try_lock() {
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            Ok(()) if dispatcher.latest_in_conversation(named)?.id() == &id => {}
            _ => return Err(in_use(&id)),
        }
        fs::write(&path, format!("{own}\n")).map_err(failed)?;

        let mut conversation = Saved::read(&folder)?;
        if let Some(saved) = conversation.take_if(|_| record.verdict().is_none()) {
            let secrets = secrets.clone();
            // longrein was killed, and the CLI's files may still hold the last moments.
            conversation = Some(blocking(move || saved.rescue(&secrets)).await);
        }
        let conversation = conversation.filter(Saved::is_whole);
        if conversation.is_none() && provider.profile().continues {
            return Err(Problem::bad_request(format!(
                "the record of run {id} holds no conversation: the CLI stored none, or an older \
                 longrein made it; start a new run"
            )));
        }
        let was_cut_off = record.verdict().is_none_or(|verdict| verdict.exit_code != Some(0));
        let same_script = record.request().rehearse == request.rehearse;
        let played =
            conversation.as_ref().filter(|_| same_script).map(|saved| saved.played.clone());
        let mut briefs = Vec::new();
        let mut earlier = Some(record).filter(|_| conversation.is_none());
        while let Some(record) = earlier {
            briefs.insert(0, record.request().brief.to_string());
            earlier = record.request().continues.as_ref().and_then(|id| dispatcher.record(id).ok());
        }
        Ok(Some(Self {
            id,
            folder,
            conversation,
            briefs,
            played: played.unwrap_or_default(),
            was_cut_off,
            _lock: lock,
        }))
    }
}

fn admit(record: &Record, provider: &dyn Provider, request: &Request) -> Result<(), Problem> {
    let (id, earlier) = (record.id(), record.request());
    let workspace = earlier.workspace.display();
    let rules = request.deny.iter().map(ToString::to_string);
    let mut inherited = rules.chain(request.checks.iter().chain(&request.setup).cloned());
    let detail = if record.provider() != provider.profile().id {
        format!("run {id} is a conversation with {}; leave out --provider", record.provider())
    } else if !earlier.workspace.is_dir() {
        format!("run {id} worked in {workspace}, which is gone; start a new run")
    } else if request.workspace.canonicalize().ok().as_ref() != Some(&earlier.workspace) {
        // Grok would go on in the old folder without a word.
        format!("run {id} worked in {workspace}, and so must its follow-up; leave out --cwd")
    } else if inherited.any(|text| text.contains("[masked]")) {
        format!(
            "a command or rule of run {id} held a secret, which its record does not keep; start a \
             new run, and pass the secret with --env"
        )
    } else {
        return Ok(());
    };
    Err(Problem::bad_request(detail))
}

fn in_use(id: &InvocationId) -> Problem {
    Problem::bad_request(format!(
        "the conversation of run {id} is in use; wait for that run to end, or cancel it"
    ))
}
