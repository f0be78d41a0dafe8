//! Which of the caller's variables a worker gets.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use longrein_core::{Problem, Profile, VariableName};

pub(crate) type Environment = BTreeMap<OsString, OsString>;

const BASICS: [&str; 7] = ["PATH", "HOME", "USER", "LOGNAME", "TZ", "LANG", "LANGUAGE"];

const TRUST_STORES: [&str; 5] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
];

/// These say where a toolchain is and whose commits these are, and hold no secret.
const TOOLS: [&str; 8] = [
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "CARGO_HOME",
    "GIT_SSL_CAINFO",
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
];

pub(crate) fn is_trust_store(name: &str) -> bool {
    TRUST_STORES.contains(&name)
}

pub(crate) fn is_proxy(name: &str) -> bool {
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"]
        .iter()
        .any(|at| name.eq_ignore_ascii_case(at))
}

/// The allow-list, and what the request adds: the environment of a check command.
pub(crate) fn general(caller: &Environment, added: &[VariableName]) -> Environment {
    select(caller, |name| {
        BASICS.contains(&name)
            || is_trust_store(name)
            || TOOLS.contains(&name)
            || name.starts_with("LC_")
            || is_proxy(name)
            || added.iter().any(|added| added.as_str() == name)
    })
}

/// [`general`] with the provider's own variables and keys.
pub(crate) fn for_provider(
    caller: &Environment,
    added: &[VariableName],
    profile: &Profile,
) -> Environment {
    let mut env = general(caller, added);
    env.extend(select(caller, |name| {
        profile.variables.contains(&name) || profile.keys.contains(&name)
    }));
    env
}

/// [`general`] with nothing that could reach a vendor, and a throwaway home.
pub(crate) fn for_rehearsal(
    caller: &Environment,
    added: &[VariableName],
    profile: &Profile,
    home: PathBuf,
) -> Environment {
    let mut env = select(&general(caller, added), |name| {
        !is_proxy(name) && !profile.variables.contains(&name) && !profile.keys.contains(&name)
    });
    env.insert("HOME".into(), home.into());
    env
}

pub(crate) fn home(caller: &Environment) -> Result<PathBuf, Problem> {
    let home = caller.get(OsStr::new("HOME")).map(PathBuf::from);
    home.filter(|home| home.is_absolute() && home.to_str().is_some()).ok_or_else(|| {
        Problem::bad_request("HOME is not set to an absolute path, and agent CLIs need it; set it")
    })
}

fn select(env: &Environment, passes: impl Fn(&str) -> bool) -> Environment {
    let passing = env.iter().filter(|(name, _)| name.to_str().is_some_and(&passes));
    passing.map(|(name, value)| (name.clone(), value.clone())).collect()
}
