//! Folders that stand in for hidden ones, where nothing can be mounted. Each is new, lies in the
//! scratch folder, and holds links to what the view shows of the real one.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Component, Path};

use longrein_core::Backend;

use super::view::{Layer, View};
use super::{Boundary, variable};
use crate::Environment;

/// Makes the stand-ins that `env` has a use for, and points its variables at them.
pub(super) fn furnish(view: &View, boundary: &Boundary, env: &mut Environment) -> io::Result<()> {
    let Boundary { home, scratch, .. } = boundary;
    // A rehearsal's home is a stand-in already.
    let throwaway = variable(env, "HOME").and_then(|own| own.strip_prefix(scratch).ok());
    let machine = boundary.caches.is_some() || boundary.backend != Backend::Bubblewrap;
    if let Some(throwaway) = throwaway.filter(|_| machine)
        && let Ok(home) = home.canonicalize()
    {
        link_what_shows(view, &home, scratch, throwaway)?;
    }
    if boundary.backend == Backend::Bubblewrap {
        return Ok(());
    }

    let folder = tempfile::Builder::new().prefix("").rand_bytes(4).tempdir_in(scratch)?.keep();
    let hidden = view.layers().filter(|(_, layer)| **layer == Layer::Private);
    for (number, (real, _)) in hidden.enumerate() {
        let name = format!("{}{number}", real.file_name().unwrap_or_default().display());
        let mut is_used = false;
        for value in env.values_mut().filter(|value| Path::new(value).is_absolute()) {
            if Path::new(value).canonicalize().is_ok_and(|named| named == real) {
                *value = folder.join(&name).into();
                is_used = true;
            }
        }
        if is_used {
            link_what_shows(view, real, &folder, name.as_ref())?;
        }
    }
    // With something closed in it, the shared folder takes no new file.
    if boundary.backend == Backend::Landlock && !view.walls_in("/tmp".as_ref()).is_empty() {
        fs::create_dir(folder.join("tmp"))?;
        env.insert("TMPDIR".into(), folder.join("tmp").into());
    }
    Ok(())
}

/// Fills `stand_in`, a folder below `base`. What is there already stays.
fn link_what_shows(view: &View, real: &Path, base: &Path, stand_in: &Path) -> io::Result<()> {
    make_folders(base, stand_in)?;
    let shown = view.layers().map(|(path, _)| path).filter(|path| view.is_visible(path));
    for path in shown.chain(view.hidden_links().map(|(link, _)| link)) {
        let Ok(relative) = path.strip_prefix(real) else { continue };
        let link = stand_in.join(relative);
        if make_folders(base, link.parent().unwrap_or(stand_in))? {
            match symlink(path, base.join(link)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                linked => linked?,
            }
        }
    }
    Ok(())
}

/// Returns `false` at a link or a file, through which nothing is ever created.
fn make_folders(base: &Path, relative: &Path) -> io::Result<bool> {
    let mut path = base.to_owned();
    for part in relative.components().filter(|part| matches!(part, Component::Normal(_))) {
        path.push(part);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => return Ok(false),
            Err(_) => fs::create_dir(&path)?,
        }
    }
    Ok(true)
}
