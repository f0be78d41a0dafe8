//! Bounds the disk that batches use: their state, and the worktrees that were kept.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use longrein_dispatch::{Places, Pruned, Retention};

use crate::state::{LOCK, states_folder};
use crate::worktree::worktrees_folder;

/// Removes the state of batches past `retention`, but none that is running or lies elsewhere.
pub fn prune_states(places: &Places, retention: &Retention) -> Pruned {
    retention.apply(&states_folder(places), |state| is_held(&state.join(LOCK)), remove_tree)
}

/// Removes kept worktrees past `retention`, with their uncommitted work. Branches stay.
pub fn prune_worktrees(places: &Places, retention: &Retention) -> Pruned {
    retention.apply(&worktrees_folder(places), is_held, |worktree| {
        let pointer = |path: &Path| {
            let text = path.is_file().then(|| fs::read_to_string(path).ok())??;
            path.with_file_name(text.trim_start_matches("gitdir:").trim()).canonicalize().ok()
        };
        // A worker can write the pointer, so it counts only where git's own entry points back.
        let ours = worktree.canonicalize()?.join(".git");
        let entry = pointer(&ours).filter(|entry| {
            entry.ends_with(Path::new("worktrees").join(worktree.file_name().unwrap_or_default()))
                && pointer(&entry.join("gitdir")).as_ref() == Some(&ours)
        });
        entry.map_or(Ok(()), |entry| remove_tree(&entry))?;
        remove_tree(worktree)
    })
}

pub(crate) fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_err())
}

/// Removes a folder, if there is one, with the read-only folders that build tools leave in it.
pub(crate) fn remove_tree(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            let mut pending = vec![folder.to_owned()];
            while let Some(path) = pending.pop() {
                if path.symlink_metadata()?.is_dir() {
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
                    pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
                }
            }
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}
