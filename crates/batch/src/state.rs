//! The folder in which a batch, or one shard of it, keeps its results.
//!
//! | path | holds |
//! |---|---|
//! | `batch.json` | the [`Manifest`] |
//! | `results/JOB.json` | a [`JobRecord`], replaced in one step |
//! | `lock` | nothing; locked while a process runs the batch |
//! | `earlier/ID/` | the same, from before a restart |

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_dispatch::{Places, fresh_id};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::names::stem;
use crate::names::{digest, slug};
use crate::record::JobRecord;
use crate::{Error, Shard};

const VERSION: u32 = 1;
pub(crate) const MANIFEST: &str = "batch.json";
pub(crate) const LOCK: &str = "lock";
const RESULTS: &str = "results";

/// What to do about results that an earlier process left.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// Refuse to start over them.
    New,
    /// Keep what succeeded and run the rest. With no results, start anew.
    Resume,
    /// Set them aside and run every job.
    Restart,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The plan's file name.
    pub(crate) name: String,
    /// Tells this batch's branches from those of other batches of the plan.
    pub(crate) id: String,
    pub(crate) shard: Shard,
    /// Why jobs were left unstarted.
    pub(crate) stopped: Option<String>,
    /// The whole plan, so that one shard's state can name the jobs of a shard that is missing.
    pub(crate) jobs: Vec<Listed>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Listed {
    pub(crate) name: String,
    /// Stands for what the job asks, alike on every machine.
    pub(crate) digest: String,
    /// Stands for that and for the workspace. Only attempts with this one count.
    pub(crate) fingerprint: String,
    /// The job whose name picks its shard, if it is connected to others and that is not itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) leader: Option<String>,
}

impl Listed {
    pub(crate) fn is_in(&self, shard: Shard) -> bool {
        shard.holds(self.leader.as_ref().unwrap_or(&self.name))
    }
}

pub(crate) fn states_folder(places: &Places) -> PathBuf {
    places.state().join("batches")
}

/// The states that the plan at `plan` and its shards have left in the default place.
pub(crate) fn default_states(places: &Places, plan: &Path) -> Vec<PathBuf> {
    let whole = default_state(places, plan, Shard::WHOLE).into_os_string();
    let all = fs::read_dir(states_folder(places)).into_iter().flatten().flatten();
    let mut states: Vec<_> = all.map(|entry| entry.path()).collect();
    states.retain(|at| at.as_os_str().as_encoded_bytes().starts_with(whole.as_encoded_bytes()));
    states.sort();
    states
}

/// Where the batch of the plan at `plan` keeps its results, unless it is told otherwise.
pub(crate) fn default_state(places: &Places, plan: &Path, shard: Shard) -> PathBuf {
    let plan = plan.canonicalize().unwrap_or_else(|_| plan.to_owned());
    let (name, place) = (short_name(&plan), digest(plan.as_os_str().as_encoded_bytes()));
    let part = format!("-{shard}").replace('/', "-of-");
    states_folder(places)
        .join(format!("{name}-{place}{}", if shard == Shard::WHOLE { "" } else { &part }))
}

fn short_name(plan: &Path) -> String {
    slug(&stem(plan)).split('.').next().unwrap_or_default().to_owned()
}

#[derive(Debug, Clone)]
pub(crate) struct State {
    pub(crate) folder: PathBuf,
}

/// The right to run a batch. The kernel takes it back when the process dies.
pub(crate) struct Claim(File);

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl State {
    pub(crate) async fn claim(&self) -> Result<Claim, Error> {
        let failed = |cause: io::Error| Error::caused(&self.folder, cause);
        fs::create_dir_all(&self.folder).map_err(failed)?;
        let path = self.folder.join(LOCK);
        let mut others = fs::read_dir(&self.folder).map_err(failed)?.flatten();
        let in_use = others.any(|entry| entry.file_name() != "lost+found");
        if in_use && !path.exists() && !self.folder.join(MANIFEST).exists() {
            let problem = "this folder holds other files; give --state a folder of its own";
            return Err(Error::file(&self.folder, problem));
        }
        let file = File::options().create(true).append(true).open(&path).map_err(failed)?;
        // The forks of a process that was just killed hold its lock for a moment.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(Claim(file)),
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(25)).await
                }
                Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            }
        }
        Err(Error::file(
            &self.folder,
            "another process is running this batch; wait for it or stop it",
        ))
    }

    /// Whether a process is running this batch.
    pub(crate) fn is_claimed(&self) -> bool {
        let lock = File::open(self.folder.join(LOCK));
        lock.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Writes the manifest for this process's run of the batch.
    pub(crate) fn begin(
        &self,
        plan: &Path,
        jobs: Vec<Listed>,
        shard: Shard,
        start: Start,
    ) -> Result<Manifest, Error> {
        let fresh = format!("{}-{:06x}", short_name(plan), fastrand::u32(..1 << 24));
        let refuse = |problem: &str| Err(Error::file(&self.folder, problem));
        let id = match (start, self.manifest()?) {
            (Start::New, _) if self.stored().next().is_some() => {
                return refuse(
                    "this batch has run before; pass --resume to run only what has not succeeded, \
                     or --restart to run everything again",
                );
            }
            (Start::Resume, Some(earlier)) if earlier.shard != shard => {
                let other = earlier.shard;
                return refuse(&format!(
                    "this is the state of shard {other}; give each its own --state"
                ));
            }
            (Start::Resume, Some(earlier)) => earlier.id,
            (Start::Restart, _) => {
                self.set_aside().map_err(|cause| Error::caused(&self.folder, cause))?;
                fresh
            }
            (Start::New | Start::Resume, _) => fresh,
        };
        let manifest = Manifest { name: stem(plan), id, shard, stopped: None, jobs };
        self.save_manifest(&manifest).map(|()| manifest)
    }

    /// What earlier processes left. Results count without their manifest, which may have been lost.
    fn stored(&self) -> impl Iterator<Item = &'static str> {
        [RESULTS, MANIFEST].into_iter().filter(|name| self.folder.join(name).exists())
    }

    fn set_aside(&self) -> io::Result<()> {
        let aside = self.folder.join("earlier").join(fresh_id().as_str());
        self.stored().try_for_each(|name| {
            fs::create_dir_all(&aside)?;
            fs::rename(self.folder.join(name), aside.join(name))
        })
    }

    pub(crate) fn manifest(&self) -> Result<Option<Manifest>, Error> {
        read(&self.folder.join(MANIFEST))
    }

    pub(crate) fn save_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        write(&self.folder.join(MANIFEST), encode(manifest))
    }

    pub(crate) fn job(&self, name: &str) -> Result<JobRecord, Error> {
        Ok(read(&self.path_of(name))?.unwrap_or_default())
    }

    /// Waits for the disk on another thread, so that no run's deadline does.
    pub(crate) async fn save_job(&self, name: &str, record: &JobRecord) -> Result<(), Error> {
        let (path, json) = (self.path_of(name), encode(record));
        let written = tokio::task::spawn_blocking(move || write(&path, json)).await;
        written.map_err(|cause| Error::caused(&self.folder, cause))?
    }

    fn path_of(&self, job: &str) -> PathBuf {
        self.folder.join(RESULTS).join(slug(job) + ".json")
    }
}

fn encode(content: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        content: T,
    }
    serde_json::to_vec(&Versioned { version: VERSION, content })
}

fn write(path: &Path, json: serde_json::Result<Vec<u8>>) -> Result<(), Error> {
    json.map_err(io::Error::from)
        .and_then(|json| longrein_settings::write_atomically(path, &json))
        .map_err(|cause| Error::file(path, format!("cannot write: {cause}")))
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    longrein_settings::read_versioned(path, VERSION).map_err(|cause| match cause.kind() {
        io::ErrorKind::InvalidData => {
            Error::file(path, format!("{cause}; restore it or remove it"))
        }
        _ => Error::caused(path, cause),
    })
}
