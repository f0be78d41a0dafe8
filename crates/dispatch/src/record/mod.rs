//! The record of a run: a folder with the request, the raw output and the verdict.
//!
//! | file | holds |
//! |---|---|
//! | `request.json` | [`Opening`]; locked while the run lasts |
//! | `stdout`, `stderr`, `witness` | raw output; absent when empty |
//! | `model-requests.jsonl` | what a scripted model received |
//! | `turn-2/` and so on | a later turn: [`TurnOpening`] in `turn.json`, and its raw output |
//! | `conversation/`, `conversation.json` | the CLI's own files, for a follow-up |
//! | `protected.json`, `continued-by` | what else a follow-up needs |
//! | `result.json` | [`Closing`]; absent if longrein was killed |

mod folder;
mod prune;
mod writer;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use longrein_core::{Brief, Exit, InvocationId, Problem, Request, Source, Terms, Usage, Verdict};
use serde::{Deserialize, Serialize};

pub(crate) use folder::RecordFolder;
pub use prune::{Pruned, Retention};
pub(crate) use writer::RecordWriter;

use crate::{Dispatcher, stored};

const OPENING: &str = "request.json";
const TURN_OPENING: &str = "turn.json";
const CLOSING: &str = "result.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub(crate) version: u32,
    pub(crate) provider: String,
    pub(crate) started_at: String,
    pub(crate) argv: Vec<String>,
    pub(crate) variables: Vec<String>,
    pub(crate) mcp_servers: Vec<String>,
    pub(crate) terms: Terms,
    pub(crate) request: Request,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TurnOpening {
    pub(crate) version: u32,
    pub(crate) brief: Brief,
    pub(crate) argv: Vec<String>,
    pub(crate) terms: Terms,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Closing {
    pub(crate) version: u32,
    /// Of the last turn.
    #[serde(flatten)]
    pub(crate) ending: Ending,
    /// Of the turns before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) earlier: Vec<Ending>,
    pub(crate) verdict: Verdict,
}

/// What the output of a turn cannot show.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) exit: Exit,
    /// What failed the run from outside its output, each with the bytes of `stdout` before it.
    pub(crate) stops: Vec<(u64, Problem)>,
    /// What failed the run after the worker had ended.
    pub(crate) afterwards: Vec<Problem>,
    /// The raw output went past the size that a record keeps.
    pub(crate) truncated: bool,
    /// What the conversation's log counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) metered: Option<Usage>,
}

/// One turn of a recorded run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RecordedTurn {
    /// What the worker was asked.
    pub brief: Brief,
    /// What its output was held to.
    pub terms: Terms,
    /// Holds its raw output.
    pub folder: PathBuf,
}

impl RecordedTurn {
    /// The raw output of one source.
    pub fn output(&self, source: Source) -> io::Result<Box<dyn io::Read + Send>> {
        match File::open(self.folder.join(file_name(source))) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Box::new(io::empty())),
            opened => Ok(Box::new(opened?)),
        }
    }
}

/// What is stored about one run, with secrets masked.
#[derive(Debug, Clone)]
pub struct Record {
    id: InvocationId,
    folder: PathBuf,
    pub(crate) opening: Opening,
    pub(crate) closing: Option<Closing>,
}

impl Record {
    /// The run's id.
    pub fn id(&self) -> &InvocationId {
        &self.id
    }

    /// The folder that holds the record's files.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The provider's id.
    pub fn provider(&self) -> &str {
        &self.opening.provider
    }

    /// When the worker started, in UTC, as RFC 3339.
    pub fn started_at(&self) -> &str {
        &self.opening.started_at
    }

    /// The request.
    pub fn request(&self) -> &Request {
        &self.opening.request
    }

    /// The command line.
    pub fn argv(&self) -> &[String] {
        &self.opening.argv
    }

    /// What the output was held to.
    pub fn terms(&self) -> &Terms {
        &self.opening.terms
    }

    /// How the worker ended, once the run has a verdict.
    pub fn exit(&self) -> Option<Exit> {
        self.closing.as_ref().map(|closing| closing.ending.exit)
    }

    /// The verdict; `None` while the run lasts, and for good if longrein was killed.
    pub fn verdict(&self) -> Option<&Verdict> {
        self.closing.as_ref().map(|closing| &closing.verdict)
    }

    /// Whether some process is still carrying out this run.
    pub fn is_running(&self) -> bool {
        self.closing.is_none()
            && File::open(self.folder.join(OPENING))
                .is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// Adds remarks to a finished run, for what its caller did afterwards.
    pub fn add_notes(&mut self, notes: Vec<String>) -> Result<(), Problem> {
        let Some(closing) = self.closing.as_mut().filter(|_| !notes.is_empty()) else {
            return Ok(());
        };
        closing.verdict.notes.extend(notes);
        stored::write(&self.folder.join(CLOSING), closing)
    }

    /// Fails a finished run for what its caller found afterwards, so that the record agrees.
    pub fn fail(&mut self, problem: Problem) -> Result<(), Problem> {
        let Some(closing) = &mut self.closing else { return Ok(()) };
        closing.verdict.fail(problem.clone());
        closing.ending.afterwards.push(problem);
        stored::write(&self.folder.join(CLOSING), closing)
    }

    /// The turns that have begun, as the folder has them now.
    pub fn turns(&self) -> Result<Vec<RecordedTurn>, Problem> {
        let (brief, terms) = (self.request().brief.clone(), self.terms().clone());
        let mut turns = vec![RecordedTurn { brief, terms, folder: self.folder.clone() }];
        loop {
            let folder = turn_folder(&self.folder, turns.len() + 1);
            let Some(TurnOpening { brief, terms, .. }) = stored::read(&folder.join(TURN_OPENING))?
            else {
                return Ok(turns);
            };
            turns.push(RecordedTurn { brief, terms, folder });
        }
    }

    pub(crate) fn has_begun_turn(&self, number: usize) -> bool {
        turn_folder(&self.folder, number).join(TURN_OPENING).exists()
    }

    /// The raw output of one source, turn after turn.
    pub fn output(&self, source: Source) -> io::Result<Box<dyn io::Read + Send>> {
        let mut all: Box<dyn Read + Send> = Box::new(io::empty());
        for turn in self.turns().map_err(io::Error::other)? {
            all = Box::new(all.chain(turn.output(source)?));
        }
        Ok(all)
    }
}

fn turn_folder(record: &Path, number: usize) -> PathBuf {
    record.join(format!("turn-{number}"))
}

pub(crate) fn file_name(source: Source) -> &'static str {
    match source {
        Source::Stdout => "stdout",
        Source::Stderr => "stderr",
        _ => "witness",
    }
}

impl Dispatcher {
    pub(crate) fn runs_folder(&self) -> PathBuf {
        self.places.state().join("runs")
    }

    /// The folder that the record of this run has, or will have.
    pub fn record_folder(&self, id: &InvocationId) -> PathBuf {
        self.runs_folder().join(id.as_str())
    }

    /// The ids of the recorded runs. Generated ids sort from the oldest to the newest.
    pub fn run_ids(&self) -> Result<Vec<InvocationId>, Problem> {
        let folder = self.runs_folder();
        let entries = match fs::read_dir(&folder) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| {
                Problem::bad_request(format!("cannot read {}: {cause}", folder.display()))
                    .caused_by(cause)
            })?,
        };
        let records = entries.flatten().filter(|entry| entry.path().join(OPENING).exists());
        let mut ids: Vec<InvocationId> =
            records.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        ids.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        Ok(ids)
    }

    /// The record that a person names: by its run's id, as `last`, or by a job's name for its latest run.
    pub fn find_record(&self, name: &str) -> Result<Record, Problem> {
        if name == "last" {
            let last = self.run_ids()?.pop();
            return self.record(&last.ok_or(Problem::bad_request("no runs are recorded"))?);
        }
        name.parse().and_then(|id| self.record(&id)).or_else(|problem| {
            let ids = self.run_ids()?;
            let mut newest_first = ids.iter().rev().filter_map(|id| self.record(id).ok());
            newest_first.find(|record| record.request().job.as_deref() == Some(name)).ok_or(problem)
        })
    }

    /// The record of one run.
    pub fn record(&self, id: &InvocationId) -> Result<Record, Problem> {
        let folder = self.runs_folder().join(id.as_str());
        let opening = stored::read(&folder.join(OPENING))?.ok_or_else(|| {
            Problem::bad_request(format!("no run {id} is recorded; `longrein runs` lists them"))
        })?;
        let closing = stored::read(&folder.join(CLOSING))?;
        Ok(Record { id: id.clone(), folder, opening, closing })
    }
}
