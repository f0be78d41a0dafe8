//! Bounds the disk that batches use: their state, and the worktrees that were kept.

use std::fs::File;
use std::path::Path;

use longrein_dispatch::{Places, Pruned, Retention};
use longrein_workspace::{KeptRepositories, remove_tree};

use crate::state::{LOCK, states_folder};

/// Removes the state of batches past `retention`, but none that is running or lies elsewhere.
pub fn prune_states(places: &Places, retention: &Retention) -> Pruned {
    retention.apply(&states_folder(places), |state| is_held(&state.join(LOCK)), remove_tree)
}

/// Removes kept worktrees past `retention`, with their uncommitted work. Branches stay.
pub fn prune_worktrees(places: &Places, retention: &Retention) -> Pruned {
    let kept = KeptRepositories::of(places.state());
    if !retention.dry_run {
        kept.sweep();
    }
    retention.apply(kept.folder(), |path| kept.is_live(path), |path| kept.remove(path))
}

pub(crate) fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock().is_err())
}
