//! What the `external` sandbox shows. Later steps override earlier ones at the same path.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use longrein_core::{Access, Backend, LaunchPlan, OwnRepository, Problem};

use super::setup::unavailable;
use super::view::{Layer, View};
use super::{Boundary, git, is_root, real_workspace, tools, variable};
use crate::Environment;

/// The last holds each user's temporary folder on macOS.
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/private/var/folders"];

pub(super) fn view(
    plan: &LaunchPlan,
    env: &Environment,
    boundary: &Boundary,
) -> Result<View, Problem> {
    let Boundary { home, scratch, options, backend, .. } = boundary;
    let workspace = real_workspace(plan)?;
    check_workspace(&workspace, boundary)?;

    let mut view = View::new(Layer::ReadOnly);
    view.put("/dev".as_ref(), Layer::Devices);
    let temporary = TEMPORARY.iter().map(Path::new).chain(variable(env, "TMPDIR"));
    let private = ["/run".as_ref(), &**home].into_iter().chain(variable(env, "XDG_RUNTIME_DIR"));
    let temporary = temporary.map(|folder| (folder, Layer::Temporary));
    for (folder, layer) in temporary.chain(private.map(|folder| (folder, Layer::Private))) {
        let real = folder.canonicalize().unwrap_or_default();
        let in_workspace =
            folder != home && real.starts_with(&workspace) && workspace != Path::new("/");
        if real.is_dir() && real.parent().is_some() && !in_workspace && !folder.starts_with(scratch)
        {
            view.put(folder, layer);
        }
    }
    let access = if options.read_only_workspace { Layer::ReadOnly } else { Layer::Writable };
    view.put_essential(&plan.cwd, access);
    view.put_essential(scratch, Layer::Writable);
    if boundary.shows_home {
        view.put(home, Layer::ReadOnly);
    }

    // It is often a link into /run.
    view.reveal("/etc/resolv.conf".as_ref());
    // A CLI's login on macOS, which the keychain's own password guards.
    view.reveal(&home.join("Library/Keychains"));
    tools::reveal_toolchains(&mut view, env, home, &plan.cwd);
    if let Some(caches) = &boundary.caches {
        tools::reveal_installations(&mut view, env, &workspace);
        caches.show(&mut view);
    }
    if let Some(own) = &boundary.own_repository {
        let whole = boundary.caches.is_some() && !options.read_only_workspace;
        if own.top != workspace {
            view.put_essential(&own.top, if whole { Layer::Writable } else { Layer::ReadOnly });
        }
        hide_origin(&mut view, own);
    }
    tools::reveal_program(&mut view, &plan.program, env);
    git::reveal_identity(&mut view, env, home);
    let commits = boundary.caches.is_some() || boundary.own_repository.is_some();
    git::reveal_repository(&mut view, &workspace, commits);
    for need in &plan.needs {
        match need.access {
            Access::ReadOnly if need.stand_in.is_none() => view.put(&need.path, Layer::ReadOnly),
            _ => view.restrict(need)?,
        }
    }
    for (flag, paths, layer) in [
        ("--mount-rw", &options.mount_rw, Layer::Writable),
        ("--mount-ro", &options.mount_ro, Layer::ReadOnly),
    ] {
        for path in paths {
            if let Err(error) = path.metadata() {
                return Err(Problem::bad_request(format!("{flag} {}: {error}", path.display())));
            }
            view.put(path, layer.clone());
        }
    }

    hide_other_runs(&mut view, scratch, &workspace);
    if *backend == Backend::Bubblewrap {
        hide_sockets(&mut view);
        boundary.caches.iter().for_each(|caches| caches.seal(&mut view));
    }
    if !boundary.sets_up || boundary.own_repository.is_none() {
        git::protect(&mut view, &workspace, env, home, *backend)?;
    }
    Ok(view)
}

/// Takes the user's checkout out of a view of the whole machine.
pub(super) fn set_apart(view: &mut View, plan: &LaunchPlan, env: &Environment, around: &Boundary) {
    let Some(own) = &around.own_repository else { return };
    view.spare(&own.top);
    view.spare(&around.scratch);
    hide_origin(view, own);
    tools::reveal_program(view, &plan.program, env);
    for need in plan.needs.iter().filter(|need| need.access != Access::Hidden) {
        if need.path.canonicalize().is_ok_and(|real| !view.is_visible(&real)) {
            let access =
                if need.access == Access::ReadOnly { Layer::ReadOnly } else { Layer::Writable };
            view.put(&need.path, access);
        }
    }
}

/// A test that reached the user's checkout would prove that, and not the job's work.
fn hide_origin(view: &mut View, own: &OwnRepository) {
    for folder in &own.hidden {
        view.hide(folder);
        // Also where it is hidden already, so that nothing shows it again and /tmp does not.
        if folder.is_dir() && view.covering(folder).0 != folder {
            view.put(folder, Layer::EmptyFolder);
        }
    }
    for folder in &own.borrowed {
        view.put(folder, Layer::ReadOnly);
    }
}

fn check_workspace(workspace: &Path, boundary: &Boundary) -> Result<(), Problem> {
    let Boundary { home, options, .. } = boundary;
    if home.canonicalize().is_ok_and(|home| home == workspace) {
        return Err(Problem::bad_request(
            "the workspace is the home folder, which the external sandbox hides; name a project \
             folder with --cwd",
        ));
    }
    let foreign = |found: fs::Metadata| found.uid() != 0 && found.mode() & 0o002 == 0;
    let in_namespace = boundary.backend == Backend::Bubblewrap;
    if in_namespace
        && is_root()
        && !options.read_only_workspace
        && workspace.metadata().is_ok_and(foreign)
    {
        return Err(unavailable(format!(
            "{} belongs to another user, and inside the sandbox root can write only its own \
             files. Run longrein as that user, or, if this machine is itself the boundary, use \
             --already-isolated",
            workspace.display()
        )));
    }
    Ok(())
}

/// Other runs' briefs and journals lie beside the scratch folder.
fn hide_other_runs(view: &mut View, scratch: &Path, workspace: &Path) {
    if let Some(shared) = scratch.parent().and_then(|shared| shared.canonicalize().ok())
        && !workspace.starts_with(&shared)
    {
        if view.is_visible(&shared) {
            view.hide(&shared);
        } else if view.covering(&shared).1 == &Layer::Temporary {
            view.put(&shared, Layer::EmptyFolder);
        }
    }
}

/// A read-only mount does not stop a connection, and a daemon's socket is a way out. Sockets in
/// folders that were mounted on purpose stay.
fn hide_sockets(view: &mut View) {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    for line in String::from_utf8_lossy(&table).lines() {
        if let Some(start) = line.find(" /")
            && let Ok(real) = Path::new(&line[start + 1..]).canonicalize()
            && view.covering(&real).0 == Path::new("/")
            && real.metadata().is_ok_and(|found| found.file_type().is_socket())
        {
            view.hide(&real);
        }
    }
}
