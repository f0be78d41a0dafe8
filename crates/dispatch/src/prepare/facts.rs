//! Answers a provider's probes.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use longrein_core::{HostFacts, Probe, Problem, Provider, Request};

use crate::environment::Environment;
use crate::installation::probe;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_ROUNDS: usize = 8;

pub(super) async fn answer_probes(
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
                Probe::File(path) => {
                    // What cannot be read cannot be checked for what it grants.
                    let text = contents(&path).map_err(|cause| {
                        Problem::bad_request(format!("cannot read {}: {cause}", path.display()))
                    })?;
                    host.files.extend(text.map(|text| (path, text)));
                }
                Probe::Command(args) => {
                    let output = probe(&host.binary, &args, &request.workspace, env).await?;
                    host.outputs.insert(args, output);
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
