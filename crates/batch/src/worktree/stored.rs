//! `work.json` in a run's record: what it takes to find the run's work again.

use std::fs;
use std::path::Path;

use longrein_core::{Problem, Reason};
use longrein_dispatch::Record;
use longrein_workspace::{JobRepository, Origin};
use serde::{Deserialize, Serialize};

use super::{Work, blocking};

const FILE: &str = "work.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredWork {
    version: u32,
    pub(crate) repository: JobRepository,
    pub(crate) work: Work,
}

impl StoredWork {
    pub(super) fn new(repository: JobRepository, work: Work) -> Self {
        Self { version: VERSION, repository, work }
    }

    pub(super) fn write(&self, record: &Path) -> Result<(), Problem> {
        let (draft, path) = (record.join("work.draft"), record.join(FILE));
        let write = || {
            fs::write(&draft, serde_json::to_vec(self)?)?;
            fs::rename(&draft, &path)
        };
        write().map_err(|cause| {
            Problem::new(Reason::RecordFailed, format!("cannot write {}: {cause}", path.display()))
        })
    }

    /// `None` for a run that had no repository of its own.
    pub(crate) fn read(record: &Record) -> Result<Option<Self>, Problem> {
        let path = record.folder().join(FILE);
        longrein_settings::read_versioned(&path, VERSION)
            .map_err(|cause| Problem::bad_request(format!("{}: {cause}", path.display())))
    }
}

/// Where the work of a run with a repository of its own is. It also knows of a live run.
pub fn work_of(record: &Record) -> Option<Work> {
    let StoredWork { repository, mut work, .. } = StoredWork::read(record).ok()??;
    work.path.take_if(|_| !repository.exists());
    Some(work)
}

/// The whole patch of a run. With a repository of its own, that is its commit, or else its files as
/// they are now. `None` for a run in place that has not ended, or kept none. Secrets in it are not
/// masked.
pub async fn diff_of(record: &Record) -> Result<Option<String>, Problem> {
    let Some(StoredWork { repository, work, .. }) = StoredWork::read(record)? else {
        let record = record.clone();
        return blocking(move || {
            let origin = Origin::around(&record.request().workspace, None).ok();
            record.patch(|blob| origin.as_ref()?.blob(blob).ok())
        })
        .await;
    };
    let id = record.id().clone();
    blocking(move || {
        let found = match &work.commit {
            Some(commit) => repository.diff_between(&work.base, commit),
            None if work.path.is_some() => repository.diff_now(),
            None => return Ok(Some(work.diff)),
        };
        match found {
            Ok(diff) => Ok(Some(diff.text)),
            Err(_) if !work.diff.is_empty() && !work.diff_truncated => Ok(Some(work.diff)),
            Err(cause) => {
                Err(Problem::bad_request(format!("the work of run {id} is gone: {cause}")))
            }
        }
    })
    .await
}
