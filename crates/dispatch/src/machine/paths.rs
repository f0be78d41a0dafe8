//! The real paths of a request's workspace and boundary.

use std::path::{Path, PathBuf};

use longrein_core::{External, Problem, Request, Sandbox};

/// Makes the paths of the workspace and the boundary real.
pub(crate) fn admit_workspace(request: &mut Request) -> Result<(), Problem> {
    request.workspace = real(&request.workspace, "the workspace", "--cwd")?;
    if !request.workspace.is_dir() {
        let path = request.workspace.display();
        return Err(Problem::bad_request(format!(
            "the workspace {path} is no folder; check --cwd"
        )));
    }
    admit_boundary(request.sandbox, &mut request.external)
}

fn admit_boundary(sandbox: Sandbox, external: &mut External) -> Result<(), Problem> {
    // The checks have a boundary in every mode.
    let mut plain = External::default();
    plain.boundary = external.boundary;
    if sandbox != Sandbox::External && *external != plain {
        return Err(Problem::bad_request(
            "--read-only-workspace, --mount-ro, --mount-rw and --already-isolated go with \
             --sandbox external",
        ));
    }
    let mounts = !external.mount_ro.is_empty() || !external.mount_rw.is_empty();
    if external.already_isolated && (mounts || external.boundary.is_some()) {
        return Err(Problem::bad_request(
            "with --already-isolated longrein mounts nothing; leave out --boundary, \
             --mount-ro and --mount-rw, and set them up in your own boundary",
        ));
    }
    for path in external.mount_ro.iter_mut().chain(&mut external.mount_rw) {
        real(path, "the path to mount", "--mount-ro and --mount-rw")?;
        // Links stay: the worker will use the name that the caller gave.
        *path = std::path::absolute(&*path).unwrap_or_default();
    }
    Ok(())
}

pub(crate) fn real(path: &Path, what: &str, flag: &str) -> Result<PathBuf, Problem> {
    let refuse =
        |why: &str| Problem::bad_request(format!("{what} {}: {why}; check {flag}", path.display()));
    let real = path.canonicalize().map_err(|cause| refuse(&cause.to_string()))?;
    real.to_str().ok_or_else(|| refuse("the path is not UTF-8"))?;
    Ok(real)
}
