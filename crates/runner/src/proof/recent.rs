//! Spares a run the trial that another has just passed. A failure is never kept.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_core::{Backend, Problem};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Proven, prove};
use crate::Environment;
use crate::sandbox::bubblewrap;

const VERSION: u32 = 1;

/// Bounds the harm of a change that [`circumstances`] misses, such as a new security policy.
const LIFE: Duration = Duration::from_secs(600);

/// What decides whether a process may make namespaces and mounts. Some exist only on some systems.
const CONDITIONS: [&str; 6] = [
    "/proc/self/mounts",
    "/proc/self/uid_map",
    "/proc/self/attr/current",
    "/proc/sys/user/max_user_namespaces",
    "/proc/sys/kernel/unprivileged_userns_clone",
    "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
];
/// The starts of the lines of `/proc/self/status` that do.
const PRIVILEGES: [&str; 4] = ["Uid:", "Cap", "NoNewPrivs:", "Seccomp"];

/// A folder that notes which back ends have lately proved themselves. No worker may write to it.
#[derive(Debug, Clone)]
pub struct RecentProofs {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    circumstances: String,
    overlays: bool,
}

impl RecentProofs {
    /// Those in `folder`, which need not exist.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// As [`prove`], with no trial if one passed in the last ten minutes and the same circumstances.
    pub async fn prove(
        &self,
        backend: Backend,
        env: &Environment,
        scratch: &Path,
    ) -> Result<Proven, Problem> {
        let Some(circumstances) = circumstances(backend, env, scratch) else {
            return prove(backend, env, scratch).await;
        };
        let path = self.folder.join(backend.name()).with_extension("json");
        if let Some(note) = fresh_note(&path).filter(|note| note.circumstances == circumstances) {
            return Ok(Proven { backend, overlays: note.overlays });
        }
        let proven = prove(backend, env, scratch).await?;
        let note = Note { version: VERSION, circumstances, overlays: proven.overlays };
        // Without a whole note the next run only makes the trial again.
        let _ = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(path, serde_json::to_vec(&note)?));
        Ok(proven)
    }

    /// Has every back end prove itself again.
    pub fn forget(&self) {
        // A note that stays soon expires.
        let _ = fs::remove_dir_all(&self.folder);
    }
}

fn fresh_note(path: &Path) -> Option<Note> {
    let age = path.metadata().ok()?.modified().ok()?.elapsed().ok()?;
    longrein_settings::read_versioned(path, VERSION).ok()?.filter(|_| age < LIFE)
}

/// A digest of all that a trial's outcome is known to depend on. `None` where that cannot be read.
fn circumstances(backend: Backend, env: &Environment, scratch: &Path) -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let is_privilege = |line: &&str| PRIVILEGES.iter().any(|start| line.starts_with(start));
    let privileges: Vec<_> = status.lines().filter(is_privilege).collect();
    let conditions = CONDITIONS.map(|path| fs::read(path).ok().map(Sha256::digest));

    let mut programs = vec![PathBuf::from("/proc/self/exe")];
    if backend == Backend::Bubblewrap {
        programs.push(bubblewrap::find(env).ok()?);
    }
    let stamp = |program: &PathBuf| {
        let file = program.metadata().ok()?;
        Some((file.dev(), file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    };
    let programs = programs.iter().map(stamp).collect::<Option<Vec<_>>>()?;

    // The disk of the scratch folders decides about overlays.
    let all = (boot, privileges, conditions, programs, scratch.parent());
    Some(hex::encode(Sha256::digest(format!("{all:?}"))))
}
