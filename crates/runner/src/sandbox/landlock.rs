//! The Landlock back end, which needs no namespace and no privilege.
//!
//! A rule grants a whole folder, and nothing can be taken back below it. So a folder that holds
//! something closed is granted entry by entry. That stops new entries in it, which a workspace
//! cannot bear: what is closed inside a writable folder stays open, and is watched.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use longrein_core::Problem;

use super::setup::unavailable;
use super::view::{Layer, View};

/// Before this one (Linux 5.19), no file could move to another folder.
const OLDEST: ABI = ABI::V2;
const NEWEST: ABI = ABI::V6;

const DEVICES: [&str; 9] =
    ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];

/// The rules for `view`, and the protected paths that they leave open.
pub(super) fn ruleset(view: &View) -> Result<(OwnedFd, Vec<PathBuf>), Problem> {
    let (mut readable, mut writable) = (Vec::new(), Vec::new());
    for (path, layer) in view.layers() {
        match layer {
            Layer::Devices => writable.extend(DEVICES.map(|name| path.join(name))),
            Layer::Writable | Layer::Temporary => {
                grant_around(path, &view.walls_in(path), &mut writable);
            }
            _ => {}
        }
        if matches!(layer, Layer::ReadOnly | Layer::Processes) {
            let hidden =
                view.layers().filter(|(below, it)| below.starts_with(path) && !can_be_read(it));
            grant_around(path, &hidden.map(|(below, _)| below).collect::<Vec<_>>(), &mut readable);
        }
    }
    let frozen = view.layers().filter(|(_, layer)| **layer == Layer::ReadOnly);
    let mut open: Vec<_> = frozen.map(|(path, _)| path.to_owned()).collect();
    open.retain(|path| !view.is_lenient(path) && writable.iter().any(|top| path.starts_with(top)));

    let missing = || {
        unavailable(
            "this kernel has no Landlock that is new enough (Linux 5.19), or it is turned off",
        )
    };
    let ruleset = create(&readable, &writable).map_err(|error| match error {
        RulesetError::HandleAccesses(_) => missing(),
        other => unavailable(format!("cannot set up Landlock: {other}")),
    })?;
    Ok((ruleset.ok_or_else(missing)?, open))
}

fn can_be_read(layer: &Layer) -> bool {
    matches!(layer, Layer::Writable | Layer::Temporary | Layer::ReadOnly | Layer::Processes)
}

/// Adds the fewest paths that cover `path` and none of `closed`.
fn grant_around(path: &Path, closed: &[&Path], granted: &mut Vec<PathBuf>) {
    if !closed.iter().any(|below| below.starts_with(path)) {
        granted.push(path.to_owned());
    } else if !closed.contains(&path) {
        for entry in path.read_dir().into_iter().flatten().flatten() {
            // A rule for a link would grant what it leads to.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                grant_around(&entry.path(), closed, granted);
            }
        }
    }
}

fn create(readable: &[PathBuf], writable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    // With a device of its own, root could write to the disk behind every rule.
    let devices: BitFlags<_> = AccessFs::MakeBlock | AccessFs::MakeChar;
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST) & !devices))?;
    Ok(ruleset.into())
}
