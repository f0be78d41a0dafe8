//! A launch that is ready to start: planned, with its files in place.

use std::fs;
use std::path::{Path, PathBuf};

use longrein_core::Problem;
use longrein_runner::Staging;

use crate::blocking::blocking;
use crate::prepare::Prepared;

/// The part of the scratch folder that lasts from turn to turn. The rest is made anew, so that
/// nothing which a worker left there configures the next process of the CLI.
const CARRIED: &str = "machine";

/// The files last through the turn and its checks. Dropping it removes them.
pub(super) struct Stage {
    pub(super) prepared: Box<Prepared>,
    staging: Staging,
}

/// Holds the [`CARRIED`] folder between two stages.
pub(super) struct Carried {
    folder: PathBuf,
    staging: Staging,
}

impl Stage {
    pub(super) async fn set(prepared: Prepared, carried: Option<Carried>) -> Result<Self, Problem> {
        let prepared = Box::new(prepared);
        blocking(move || {
            let (workspace, scratch) = (&prepared.request.workspace, &prepared.host.scratch);
            let staging =
                Staging::expecting(prepared.plants, &prepared.plan.files, workspace, scratch)?;
            if let Some(Carried { folder, staging }) = carried {
                carry(&folder, scratch);
                staging.remove()?;
            }
            prepared.machine.create()?;
            Ok(Self { prepared, staging })
        })
        .await
    }

    /// Removes the files, but for those that the next stage takes over.
    pub(super) async fn strike(self) -> Result<Carried, Problem> {
        blocking(move || {
            let (workspace, scratch) =
                (&self.prepared.request.workspace, &self.prepared.host.scratch);
            let folder = scratch.with_file_name(format!("{}_carried", self.prepared.host.id));
            let staging = Staging::create(&[], workspace, &folder)?;
            carry(scratch, &folder);
            self.staging.remove().map(|()| Carried { folder, staging })
        })
        .await
    }

    pub(super) async fn clear(self) -> Result<(), Problem> {
        blocking(move || self.staging.remove()).await
    }
}

fn carry(from: &Path, to: &Path) {
    let from = from.join(CARRIED);
    if from.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        // Without its caches a turn is slower, or fails its checks: it cannot pass for that.
        let _ = fs::rename(from, to.join(CARRIED));
    }
}
