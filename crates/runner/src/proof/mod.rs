//! A back end proves itself on this machine before anything relies on it.

mod recent;

use std::fs;
use std::path::Path;
use std::time::Duration;

use longrein_core::{Access, Backend, Exit, External, LaunchPlan, Mount, Problem, Staged};

pub use self::recent::RecentProofs;
use crate::sandbox::setup::{self, unavailable};
use crate::sandbox::{Boundary, Caches, Enclosure, bubblewrap};
use crate::{Environment, Output, Staging, Worker};

const PATIENCE: Duration = Duration::from_secs(30);

/// Only what a shell does by itself, since `PATH` may hold nothing.
const SCRIPT: &str = r#"
echo ran > "$1/work/mark"
read -r word < "$1/home/secret" && echo "$word" > "$1/work/read"
echo changed > "$1/shown/file"
echo changed > "$1/cache/file"
true"#;

/// A back end that refused a write and a read on this machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proven {
    /// The back end.
    pub backend: Backend,
    /// It can lay a run's changes over a folder, which takes bubblewrap 0.11 and a fitting disk.
    pub overlays: bool,
}

/// Tries `backend` in `folder`, which is made as a run's scratch folder is, and removed.
pub async fn prove(backend: Backend, env: &Environment, folder: &Path) -> Result<Proven, Problem> {
    if backend == Backend::Bubblewrap && attempt(backend, true, env, folder).await.is_ok() {
        return Ok(Proven { backend, overlays: true });
    }
    attempt(backend, false, env, folder).await.map(|()| Proven { backend, overlays: false })
}

async fn attempt(
    backend: Backend,
    overlays: bool,
    env: &Environment,
    folder: &Path,
) -> Result<(), Problem> {
    let file = |name| Staged::File { path: folder.join(name), contents: "kept\n".into() };
    let mut files = ["home/secret", "shown/file", "cache/file"].map(file).to_vec();
    let folders = ["work", "runs/this", "layers/0/upper", "layers/0/work"];
    files.extend(folders.map(|name| Staged::Folder { path: folder.join(name) }));
    // Staging first sweeps up after dead runs, whose folders may be large.
    let scratch = folder.to_owned();
    let staging = tokio::task::spawn_blocking(move || Staging::create(&files, &scratch, &scratch));
    let _staging = staging.await.map_err(|cause| unavailable(cause.to_string()))??;

    let mut options = External::default();
    options.mount_ro.push(folder.join("shown"));
    let mut boundary = Boundary::new(folder.join("home"), folder.join("runs/this"), options);
    boundary.backend = backend;
    boundary.caches = overlays.then(|| Caches::over(folder, folder.join("cache")));
    let mut plan = LaunchPlan::new("/bin/sh", folder.join("work"));
    plan.push(["-c", SCRIPT, "sh", &folder.to_string_lossy()]);
    let path = env.iter().filter(|(name, _)| *name == "PATH");
    let env = path.map(|(name, value)| (name.clone(), value.clone())).collect();
    let (_, said) = briefly(&plan, &env, &Enclosure::Boundary(boundary.into())).await?;

    let kept = |name| fs::read(folder.join(name)).is_ok_and(|bytes| bytes == b"kept\n");
    let fault = if !folder.join("work/mark").exists() {
        format!("a command could not write to its workspace ({})", said.trim())
    } else if folder.join("work/read").exists() {
        "a command read a file that it should hide".to_owned()
    } else if !kept("shown/file") || (overlays && !kept("cache/file")) {
        "a command changed a file that it should protect".to_owned()
    } else {
        return Ok(());
    };
    Err(unavailable(format!("{backend} does not hold on this machine: {fault}")))
}

/// Runs a program that ends at once, and returns its exit and the start of its output.
async fn briefly(
    plan: &LaunchPlan,
    env: &Environment,
    enclosure: &Enclosure,
) -> Result<(Exit, String), Problem> {
    let mut worker = Worker::start(plan, env, enclosure)?;
    let mut said = Vec::new();
    let ending = async {
        loop {
            match worker.next().await {
                Output::Bytes(_, bytes) => said.extend(bytes.iter().take(1000 - said.len())),
                Output::Ended(ending) => return ending,
            }
        }
    };
    let late = |_| unavailable("an empty sandbox did not finish in 30 seconds");
    let exit = tokio::time::timeout(PATIENCE, ending).await.map_err(late)??;
    Ok((exit, String::from_utf8_lossy(&said).into_owned()))
}

/// Starts an empty sandbox, to learn whether bubblewrap is installed and permitted here.
pub async fn check_bubblewrap(env: &Environment) -> Result<(), Problem> {
    let mut plan = LaunchPlan::new(bubblewrap::find(env)?, "/");
    plan.push(["--version"]);
    plan.restrictions.push(Mount::new(&plan.program, Access::ReadOnly));
    match briefly(&plan, env, &Enclosure::None).await? {
        (Exit::Code(0), _) => Ok(()),
        (exit, _) => Err(setup::refused(&format!("it ended with {exit:?}"))),
    }
}
