//! The folder of a run's record while the run lasts: its opening, its turns and its result.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use longrein_core::{InvocationId, Problem, Verdict};
use serde::Serialize;

use super::{
    CLOSING, Closing, OPENING, Opening, RecordWriter, TURN_OPENING, TurnOpening, turn_folder,
};
use crate::secrets::Secrets;
use crate::stored::cannot_write;

const MODEL_LOG: &str = "model-requests.jsonl";

pub(crate) struct RecordFolder {
    id: InvocationId,
    path: PathBuf,
    secrets: Secrets,
    /// The locked opening file, which tells readers that the run is alive. Without one, the folder
    /// goes away again.
    opening: Option<File>,
}

impl RecordFolder {
    /// Claims the folder of `id`, so that two runs never share one.
    pub(crate) fn claim(
        runs: &Path,
        id: &InvocationId,
        secrets: &Secrets,
    ) -> Result<Self, Problem> {
        let path = runs.join(id.as_str());
        let mut private = DirBuilder::new();
        private.mode(0o700);
        let created = match private.create(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                let parent = DirBuilder::new().mode(0o700).recursive(true).create(runs);
                parent.and_then(|()| private.create(&path))
            }
            created => created,
        };
        created.map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists if path.is_dir() => {
                Problem::bad_request(format!("{} exists already; use a new run id", path.display()))
            }
            _ => cannot_write(&path, &cause),
        })?;
        Ok(Self { id: id.clone(), path, secrets: secrets.clone(), opening: None })
    }

    pub(crate) fn id(&self) -> &InvocationId {
        &self.id
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn model_log(&self) -> Result<File, Problem> {
        let path = self.path.join(MODEL_LOG);
        File::create(&path).map_err(|cause| cannot_write(&path, &cause))
    }

    /// Begins the first turn. From here on the record stays.
    pub(crate) fn open(&mut self, opening: Opening) -> Result<RecordWriter, Problem> {
        self.opening =
            Some(self.write_json(&self.path.join(OPENING), &self.secrets.masked(opening))?);
        Ok(RecordWriter::new(&self.path, &self.secrets))
    }

    /// Begins a later turn.
    pub(crate) fn open_turn(
        &self,
        number: usize,
        opening: TurnOpening,
    ) -> Result<RecordWriter, Problem> {
        let folder = turn_folder(&self.path, number);
        fs::create_dir(&folder).map_err(|cause| cannot_write(&folder, &cause))?;
        self.write_json(&folder.join(TURN_OPENING), &self.secrets.masked(opening))?;
        Ok(RecordWriter::new(&folder, &self.secrets))
    }

    /// Takes the record back: the worker turned out never to have run.
    pub(crate) fn discard(&mut self) {
        self.opening = None;
    }

    /// Stores the verdict and hands it back, failed if it could not be stored.
    pub(crate) fn close(&self, mut closing: Closing) -> Verdict {
        let log = self.path.join(MODEL_LOG);
        if closing.verdict.rehearsed
            && let Err(cause) = self.secrets.mask_file(&log)
        {
            let problem = cannot_write(&log, &cause);
            closing.ending.afterwards.push(problem.clone());
            closing.verdict.fail(problem);
        }
        closing.verdict = self.secrets.verdict(closing.verdict);
        closing.ending = self.secrets.masked(closing.ending);
        closing.earlier = self.secrets.masked(closing.earlier);
        if let Err(problem) = self.write_json(&self.path.join(CLOSING), &closing) {
            closing.verdict.fail(problem);
        }
        closing.verdict
    }

    /// Renamed into place, so that a reader sees all of it or nothing.
    fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<File, Problem> {
        let draft = self.path.join("draft");
        let write = || {
            let mut file = File::create(&draft)?;
            file.lock()?;
            file.write_all(format!("{:#}\n", serde_json::to_value(value)?).as_bytes())?;
            fs::rename(&draft, path).map(|()| file)
        };
        write().map_err(|cause| cannot_write(path, &cause))
    }
}

impl Drop for RecordFolder {
    fn drop(&mut self) {
        if self.opening.is_none() {
            // A leftover is an empty record, which `runs prune` removes.
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}
