//! The bubblewrap back end: each layer of the view is a mount.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use longrein_core::Problem;

use super::view::{Layer, View};
use super::{STATUS_DESCRIPTOR, is_root, on_path, setup};
use crate::Environment;

/// The command line up to the program. There is no `--new-session`: the worker has a session of
/// its own already, and another would cut it off from its terminal and from TERM.
pub(super) fn command(
    view: &View,
    env: &Environment,
    cwd: &Path,
) -> Result<Vec<OsString>, Problem> {
    let program = find(env)?;
    let words = |text: &str| text.split(' ').map(OsString::from).collect::<Vec<_>>();
    let mut argv = vec![program.clone().into()];
    argv.extend(words("--die-with-parent --unshare-pid"));
    if view.is_confined() {
        argv.extend(words("--unshare-ipc"));
    }
    if is_root() && !may_mount() {
        // Bubblewrap adds this by itself for everyone but root. The capabilities count only inside.
        argv.extend(words("--unshare-user --cap-add ALL"));
    }
    argv.extend(mounts(view));
    if view.is_confined() && is_root() {
        // Root keeps its capabilities, or a CLI could not start its own bubblewrap. A second user
        // namespace locks the mounts of the first, so that root cannot undo them.
        argv.extend(words("--ro-bind /proc/sys /proc/sys --"));
        argv.push(program.into());
        argv.extend(words("--unshare-user --dev-bind / /"));
    }
    argv.extend(words(&format!("--json-status-fd {STATUS_DESCRIPTOR} --chdir")));
    argv.extend([cwd.into(), "--".into()]);
    Ok(argv)
}

fn mounts(view: &View) -> Vec<OsString> {
    let mut arguments = Vec::new();
    let mut push = |option: &str, paths: &[&Path]| {
        arguments.push(option.into());
        arguments.extend(paths.iter().map(OsString::from));
    };
    for (path, layer) in view.layers() {
        match layer {
            Layer::Machine => push("--dev-bind", &[path, path]),
            // The scratch folder is gone by the time that some commands run.
            Layer::Writable => push("--bind-try", &[path, path]),
            // The user's own CLI may just have removed it.
            Layer::ReadOnly if view.is_lenient(path) => push("--ro-bind-try", &[path, path]),
            Layer::ReadOnly => push("--ro-bind", &[path, path]),
            Layer::Private | Layer::Temporary | Layer::EmptyFolder => push("--tmpfs", &[path]),
            // Other binds forbid devices, and reading would fail.
            Layer::EmptyFile => push("--dev-bind", &["/dev/null".as_ref(), path]),
            Layer::StandIn(file) => push("--ro-bind", &[file, path]),
            Layer::Overlay(changes) => {
                push("--overlay-src", &[path]);
                push("--overlay", &[&changes.join("upper"), &changes.join("work"), path]);
            }
            Layer::Devices => push("--dev", &[path]),
            Layer::Processes => push("--proc", &[path]),
        }
    }
    for (link, target) in view.hidden_links() {
        push("--symlink", &[target, link]);
    }
    for (path, _) in view.layers().filter(|(_, layer)| **layer == Layer::EmptyFolder) {
        push("--remount-ro", &[path]);
    }
    arguments
}

/// Free of links, so that the same path works inside the sandbox.
pub(crate) fn find(env: &Environment) -> Result<PathBuf, Problem> {
    let found = on_path("bwrap".as_ref(), env).and_then(|found| found.canonicalize().ok());
    found.ok_or_else(setup::missing)
}

/// Whether this process has `CAP_SYS_ADMIN`, which root in a container lacks.
fn may_mount() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let effective = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    effective.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok()).unwrap_or(0) >> 21 & 1 == 1
}
