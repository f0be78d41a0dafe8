//! Answers a provider's probes.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use longrein_core::{HostFacts, Probe, ProbeOutput, Problem, Provider, Request, Sandbox};

use crate::Dispatcher;
use crate::environment::Environment;
use crate::installation::probe;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_ROUNDS: usize = 8;

/// A binary, its arguments, its folder and its variables.
type Question = (PathBuf, Vec<String>, PathBuf, Environment);

/// What CLIs have answered to one dispatcher and its clones.
pub(crate) type Remembered = Arc<Mutex<HashMap<Question, ProbeOutput>>>;

impl Dispatcher {
    /// Asks a CLI each question about its settings only once. This is for previewing many requests
    /// at one moment: a run must see the settings as they are when it starts.
    #[must_use]
    pub fn remembering_probes(self) -> Self {
        Self { remembered: Some(Remembered::default()), ..self }
    }

    async fn ask(&self, question: Question) -> Result<ProbeOutput, Problem> {
        let memory = self.remembered.as_ref();
        let known = || memory.map(|all| all.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(output) = known().and_then(|known| known.get(&question).cloned()) {
            return Ok(output);
        }
        let (binary, args, workspace, env) = &question;
        let output = probe(binary, args, workspace, env).await?;
        if let Some(mut known) = known() {
            known.insert(question, output.clone());
        }
        Ok(output)
    }
}

pub(super) async fn answer_probes(
    dispatcher: &Dispatcher,
    provider: &dyn Provider,
    request: &Request,
    env: &Environment,
    host: &mut HostFacts,
) -> Result<(), Problem> {
    let mut answered = HashSet::new();
    for _ in 0..MAX_ROUNDS {
        let known = (host.files.len(), host.outputs.len());
        for question in provider.probes(request, host) {
            if !answered.insert(question.clone()) {
                continue;
            }
            match question {
                Probe::Exists(path) if path.exists() => drop(host.files.entry(path).or_default()),
                Probe::Instructions(path) if leads_out_of_sight(&path, request, host) => {}
                Probe::File(path) | Probe::Instructions(path) => {
                    // What cannot be read cannot be checked for what it grants.
                    let text = contents(&path).map_err(|cause| {
                        Problem::bad_request(format!("cannot read {}: {cause}", path.display()))
                            .caused_by(cause)
                    })?;
                    host.files.extend(text.map(|text| (path, text)));
                }
                Probe::Command(args) => {
                    let (binary, workspace) = (host.binary.clone(), request.workspace.clone());
                    let output =
                        dispatcher.ask((binary, args.clone(), workspace, env.clone())).await?;
                    host.outputs.insert(args, output);
                }
                Probe::FirstStart { args, variables } => {
                    let id = provider.profile().id;
                    host.first_start = dispatcher.first_start(id, host, args, variables).await;
                }
                _ => {}
            }
        }
        if known == (host.files.len(), host.outputs.len()) {
            break;
        }
    }
    Ok(())
}

/// Whether `path` is a link that leaves the repository and the mounts of an `external` sandbox.
fn leads_out_of_sight(path: &Path, request: &Request, host: &HostFacts) -> bool {
    let external = &request.external;
    if request.sandbox != Sandbox::External || external.already_isolated {
        return false;
    }
    let Ok(real) = path.canonicalize() else { return false };
    let top = request.workspace.ancestors().find(|folder| folder.join(".git").exists());
    let top = top.filter(|top| !host.home.starts_with(top)).unwrap_or(&request.workspace);
    let mounts = external.mount_ro.iter().chain(&external.mount_rw);
    let mut mounts = mounts.filter_map(|mount| mount.canonicalize().ok());
    real != path && !real.starts_with(top) && !mounts.any(|mount| real.starts_with(mount))
}

fn contents(path: &Path) -> io::Result<Option<String>> {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    let found = match path.metadata() {
        // The CLI, which runs as the same user, cannot reach these either.
        Err(cause)
            if matches!(
                cause.kind(),
                NotFound | NotADirectory | InvalidFilename | PermissionDenied
            ) =>
        {
            return Ok(None);
        }
        found => found?,
    };
    if found.is_dir() {
        let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().display().to_string()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        return Ok(Some(names.join("\n")));
    }
    if !found.is_file() || found.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is not a regular file of at most 16 MiB"));
    }
    Ok(Some(String::from_utf8_lossy(&fs::read(path)?).into_owned()))
}
