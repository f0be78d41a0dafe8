//! Bounds the disk that batches use: their state, and the worktrees that were kept.

use std::fs::{self, File};
use std::path::Path;

use longrein_dispatch::{Places, Pruned, Retention};

use crate::state::{LOCK, states_folder};
use crate::worktree::{remove_tree, worktrees_folder};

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

fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_err())
}
