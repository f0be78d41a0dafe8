//! What the `external` sandbox shows. Later steps override earlier ones at the same path.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use longrein_core::{Access, External, LaunchPlan, Problem};

use super::setup::unavailable;
use super::view::{Layer, View};
use super::{git, is_root, real_workspace, tools, variable};
use crate::Environment;

const PRIVATE: [&str; 3] = ["/tmp", "/var/tmp", "/run"];

pub(super) fn view(
    plan: &LaunchPlan,
    env: &Environment,
    home: &Path,
    scratch: &Path,
    options: &External,
) -> Result<View, Problem> {
    let workspace = real_workspace(plan)?;
    check_workspace(&workspace, home, options)?;

    let mut view = View::new(Layer::ReadOnly);
    view.put("/dev".as_ref(), Layer::Devices);
    let named = [Some(home), variable(env, "TMPDIR"), variable(env, "XDG_RUNTIME_DIR")];
    for folder in PRIVATE.iter().map(Path::new).chain(named.into_iter().flatten()) {
        let real = folder.canonicalize().unwrap_or_default();
        let in_workspace =
            folder != home && real.starts_with(&workspace) && workspace != Path::new("/");
        if real.is_dir() && real.parent().is_some() && !in_workspace && !folder.starts_with(scratch)
        {
            view.put(folder, Layer::Private);
        }
    }
    let access = if options.read_only_workspace { Layer::ReadOnly } else { Layer::Writable };
    view.put_essential(&plan.cwd, access);
    view.put_essential(scratch, Layer::Writable);

    // It is often a link into /run.
    view.reveal("/etc/resolv.conf".as_ref());
    tools::reveal_toolchains(&mut view, env, home, &plan.cwd);
    tools::reveal_program(&mut view, &plan.program, env);
    git::reveal_identity(&mut view, env, home);
    git::reveal_repository(&mut view, &workspace);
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
    hide_sockets(&mut view);
    git::protect(&mut view, &workspace, env, home)?;
    Ok(view)
}

fn check_workspace(workspace: &Path, home: &Path, options: &External) -> Result<(), Problem> {
    if home.canonicalize().is_ok_and(|home| home == workspace) {
        return Err(Problem::bad_request(
            "the workspace is the home folder, which the external sandbox hides; name a project \
             folder with --cwd",
        ));
    }
    let foreign = |found: fs::Metadata| found.uid() != 0 && found.mode() & 0o002 == 0;
    if is_root() && !options.read_only_workspace && workspace.metadata().is_ok_and(foreign) {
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
        && view.is_visible(&shared)
        && !workspace.starts_with(&shared)
    {
        view.hide(&shared);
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
