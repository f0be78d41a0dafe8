//! The repository's own git hooks, for the worker's commits.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::name_in;
use crate::Origin;
use crate::disk::{files_below, is_direct, make_room};
use crate::git::config_text;
use crate::ledger::Ledger;
use crate::work::Checkout;

pub(super) fn provide(origin: &Origin, checkout: &Checkout, ledger: &mut Ledger) -> io::Result<()> {
    let theirs = checkout.top.join(".git");
    fs::create_dir_all(theirs.join("hooks"))?;
    let named = origin.setting("core.hookspath").map(|path| match path.strip_prefix("~/") {
        Some(rest) => std::env::home_dir().unwrap_or_default().join(rest),
        None => origin.top().join(path),
    });
    let folder = named.unwrap_or_else(|| origin.git_folder().join("hooks"));
    let folder = folder.canonicalize().unwrap_or(folder);

    let setting: PathBuf = if folder.starts_with(origin.git_folder()) {
        copy_hooks(origin, &folder, &theirs.join("hooks"), checkout)?;
        theirs.join("hooks")
    } else if let Ok(name) = folder.strip_prefix(origin.top()) {
        // Husky keeps its hooks, or a script that they read, in an ignored folder of the checkout.
        if folder != origin.top() {
            let copies = copy_hooks(origin, &folder, &checkout.top.join(name), checkout)?;
            ledger.provided.extend(copies.iter().map(|copy| name_in(&checkout.top, copy)));
        }
        name.to_owned()
    } else {
        ledger.boundary.borrowed.extend(folder.is_dir().then(|| folder.clone()));
        folder
    };
    if origin.setting("core.hookspath").is_none() || setting.as_os_str().is_empty() {
        return Ok(());
    }
    let text = config_text(&[format!("core.hooksPath={}", setting.display())]);
    File::options().append(true).open(theirs.join("config"))?.write_all(text.as_bytes())
}

/// Copies the files that `to` lacks, and returns the copies.
fn copy_hooks(
    origin: &Origin,
    from: &Path,
    to: &Path,
    checkout: &Checkout,
) -> io::Result<Vec<PathBuf>> {
    let mut copies = Vec::new();
    for hook in files_below(from) {
        let Ok(real) = hook.path().canonicalize() else { continue };
        if !real.is_file() || hook.path().extension().is_some_and(|end| end == "sample") {
            continue;
        }
        let copy = to.join(name_in(from, hook.path()));
        if copy.symlink_metadata().is_ok() || !is_direct(&copy) {
            continue;
        }
        make_room(&copy)?;
        // A link to a script of the project finds its neighbours from where that lies.
        let script = real.strip_prefix(origin.top()).ok().filter(|name| !name.starts_with(".git"));
        match script.map(|name| checkout.top.join(name)).filter(|script| script.is_file()) {
            Some(script) if hook.path_is_symlink() => symlink(script, &copy)?,
            _ => drop(fs::copy(real, &copy)?),
        }
        copies.push(copy);
    }
    Ok(copies)
}
