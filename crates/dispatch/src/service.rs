//! Gives a worker what it takes to reach the service that the bare CLI would.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use longrein_core::{
    Access, Backend, Caller, HostFacts, LaunchPlan, Mount, Problem, Profile, Reason, Request,
    Sandbox, Service,
};

use crate::Dispatcher;
use crate::environment::{self, Environment};

const MAX_FILE_BYTES: u64 = 16 << 20;
const KEYRING: &str = "DBUS_SESSION_BUS_ADDRESS";

impl Dispatcher {
    /// The service of a run. A rehearsal has none, nor has a provider that cannot tell.
    pub(crate) fn service(&self, profile: &Profile, request: &Request) -> Result<Service, Problem> {
        let Some(find) = profile.service.filter(|_| request.rehearse.is_none()) else {
            return Ok(Service::default());
        };
        let home = environment::home(&self.env)?;
        let workspace = request.users_workspace();
        let workspace = workspace.canonicalize().unwrap_or(workspace);
        let variable = |name: &str| self.env.get(OsStr::new(name))?.to_str().map(String::from);
        let file = |path: &Path| {
            let bytes = longrein_settings::read_file(path, MAX_FILE_BYTES).ok()??;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        find(&Caller::new(&home, &workspace, request.model.as_str(), &variable, &file))
    }

    /// What to do about a run that was signed out.
    pub(crate) fn sign_in_remedy(&self, profile: &Profile, request: &Request) -> String {
        let service = self.service(profile, request).unwrap_or_default();
        let mut remedy = match (&service.login, service.keys.first()) {
            (None, Some(key)) => format!("to sign in to {}, set {key}", service.name),
            (None, None) => format!("to sign in, {}", profile.login),
            (Some(_), _) if service.cloud.is_some() || !service.keys.is_empty() => {
                format!("the run used {service}; renew that login")
            }
            (Some(_), _) => format!("the run used {service}; to sign in, {}", profile.login),
        };
        if hides_home(request) && (!service.files.is_empty() || service.cloud.is_some()) {
            remedy += "; if a helper needs more of your home folder, name that with --mount-ro";
        }
        remedy
    }
}

/// Adds the service's variables to the worker's.
pub(crate) fn pass_variables(service: &Service, caller: &Environment, env: &mut Environment) {
    for (name, value) in caller {
        if name
            .to_str()
            .is_some_and(|name| service.passes(name) || (service.keyring && name == KEYRING))
        {
            env.insert(name.clone(), value.clone());
        }
    }
    for (name, value) in &service.values {
        if env.get(OsStr::new(name)).is_none_or(|own| own.is_empty()) {
            env.insert(name.into(), value.into());
        }
    }
}

/// Lets the worker read the service's files, or refuses a login that the sandbox hides.
pub(crate) fn open_files(
    host: &HostFacts,
    profile: &Profile,
    request: &Request,
    env: &Environment,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    if request.rehearse.is_some() {
        return Ok(());
    }
    let service = &host.service;
    // The bus that leads to the keyring also starts programs outside any sandbox.
    if service.keyring && host.backend == Some(Backend::Bubblewrap) {
        let key = profile.keys.first().unwrap_or(&"its key");
        let detail = format!(
            "{}'s login is in your desktop's keyring, which the external sandbox hides; set {key}",
            profile.id
        );
        return Err(Problem::new(Reason::SignedOut, detail));
    }
    let names_a_file = |name: &str| {
        profile.variables.contains(&name)
            || service.passes(name)
            || environment::is_trust_store(name)
    };
    let variables = env.iter().filter(|(name, _)| name.to_str().is_some_and(names_a_file));
    let named = variables.map(|(_, value)| PathBuf::from(value));
    let named = named.chain(service.values.iter().map(|(_, value)| value.into()));
    let files = named.chain(service.files.iter().cloned()).filter(|path| path.is_file());
    let folders = service.folders.iter().filter(|path| path.is_dir()).cloned();
    for path in files.chain(folders).filter(|path| path.is_absolute()) {
        let need = Mount::new(path, Access::ReadOnly);
        if !plan.needs.contains(&need) {
            plan.needs.push(need);
        }
    }
    if let Some(cloud) = service.cloud {
        plan.notes.push(format!(
            "{} uses {}, so it gets your {cloud} credentials",
            profile.id, service.name
        ));
    }
    Ok(())
}

fn hides_home(request: &Request) -> bool {
    request.sandbox == Sandbox::External && !request.external.already_isolated
}
