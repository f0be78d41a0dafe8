//! Puts a worker on the machine.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use longrein_core::{
    Access, Backend, HostFacts, LaunchPlan, MachineFacts, Openings, Profile, Risk, Sandbox, Staged,
};
use longrein_runner::{Enclosure, Launch};

use super::Machine;
use crate::environment::Environment;

impl Machine {
    /// Tells the provider about the machine. `env` is what the CLI gets of the caller's variables.
    pub(crate) fn inform(&self, host: &mut HostFacts, env: &Environment, profile: &Profile) {
        let request = &self.request;
        if request.sandbox != Sandbox::External {
            return;
        }
        host.backend = self.backend();
        host.nested_sandbox = self.nests;
        let mounts = request.external.mount_rw.iter().filter_map(|at| at.canonicalize().ok());
        let own = request.own_repository.as_ref().filter(|own| own.top != request.workspace);
        let git = own.map(|own| own.top.join(".git"));
        let git = git.or_else(|| longrein_runner::outside_git_folder(&request.workspace));
        host.writable = mounts.chain(git.filter(|_| request.writes())).collect();
        if request.preset.is_none() {
            host.writable.extend(self.caches.iter().flat_map(|caches| caches.folders()));
            return;
        }

        let names = env.keys().filter_map(|name| name.to_str()).chain(profile.keys.iter().copied());
        let own: BTreeSet<_> =
            names.filter(|name| !self.env.contains_key(OsStr::new(name))).collect();
        let facts = host.machine.insert(MachineFacts::default());
        facts.withheld = own.into_iter().map(str::to_owned).collect();
        facts.prelude = self.scratch.join("prelude.sh");
    }

    /// Adds the machine to a provider's plan and to the worker's variables, which the plan's own
    /// are yet to join.
    pub(crate) fn seat(
        &self,
        plan: &mut LaunchPlan,
        host: &HostFacts,
        env: &mut Environment,
    ) -> Enclosure {
        plan.files.extend(self.files.iter().cloned());
        plan.notes.extend(self.notes.iter().cloned());
        let risks = self.risks(plan);
        plan.risks.extend(risks.iter().map(|risk| risk.id));
        if self.request.sandbox == Sandbox::External {
            env.extend(self.added.clone());
            plan.needs.extend(self.settings.iter().cloned());
        }
        if let Some(own) = &self.request.own_repository {
            plan.set("LONGREIN_OWN_REPOSITORY", own.top.display());
        }
        if let Some(facts) = &host.machine {
            let contents = self.prelude(facts);
            plan.files.push(Staged::File { path: facts.prelude.clone(), contents });
        }
        match self.boundary() {
            Some(boundary) if self.encloses_worker() => Enclosure::Boundary(boundary.into()),
            Some(boundary)
                if boundary.own_repository.is_some() && boundary.backend == Backend::Bubblewrap =>
            {
                Enclosure::Apart(boundary.into())
            }
            _ => Enclosure::None,
        }
    }

    fn prelude(&self, facts: &MachineFacts) -> String {
        let is_name = |name: &&String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        // As `BASH_ENV`, it is also read by a script that starts the CLI, which needs its key.
        let mut script = String::from(
            "[ -n \"${BASH_ENV-}\" ] && [ -z \"${BASH_EXECUTION_STRING-}\" ] && return\n",
        );
        for name in facts.withheld.iter().filter(is_name) {
            script += &format!("unset {name}\n");
        }
        // Once only, or a script that a command starts would lose what the command has set.
        script += "unset BASH_ENV\n";
        // For a CLI that kills a command's process group when it returns: with job control, what
        // the command left in the background has a group of its own.
        script += "[ -z \"${LONGREIN_JOB_CONTROL-}\" ] || set -m\nunset LONGREIN_JOB_CONTROL\n";
        for (name, value) in &self.added {
            if let (Some(name), Some(Ok(value))) =
                (name.to_str(), value.to_str().map(shlex::try_quote))
            {
                // The CLI's own tools, such as its ripgrep, stay within reach.
                let rest = if name == "PATH" { "${PATH:+:$PATH}" } else { "" };
                script += &format!("export {name}={value}{rest}\n");
            }
        }
        script
    }

    fn risks(&self, plan: &LaunchPlan) -> Vec<Risk> {
        let request = &self.request;
        let mut risks = Vec::new();
        if request.preset.is_some() && request.sandbox == Sandbox::External {
            risks.push(Risk::LOGIN_READABLE);
        }
        let unguarded = request.preset.is_some() && request.external.already_isolated;
        if unguarded || self.leaves_settings_open(plan) {
            risks.push(Risk::SETTINGS_WRITABLE);
        }
        if self.backend().is_some_and(|backend| backend != Backend::Bubblewrap) {
            risks.extend([Risk::SHARED_TMP, Risk::DAEMON_SOCKETS]);
        }
        if self.backend() == Some(Backend::Landlock) {
            risks.push(Risk::FILE_MODES_OPEN);
            risks.extend(request.writes().then_some(Risk::GIT_FILES_COMPARED));
        }
        risks
    }

    /// Whether a protected setting lies in a folder that the plan opens, and cannot be closed.
    fn leaves_settings_open(&self, plan: &LaunchPlan) -> bool {
        let opens = |folder: Option<&Path>| {
            plan.needs.iter().any(|need| match need.access {
                Access::Renewable => need.path.parent() == folder && need.path.exists(),
                Access::Writable => Some(&*need.path) == folder,
                _ => false,
            })
        };
        let mut settings = plan.needs.iter().filter(|need| need.access == Access::Protected);
        settings.any(|setting| {
            opens(setting.path.parent())
                && (self.backend() == Some(Backend::Landlock) || setting.path.is_symlink())
        })
    }

    /// Where the worker's commands can write.
    pub(crate) fn openings(&self, plan: &LaunchPlan, launch: &Launch) -> Openings {
        let mut openings = launch.openings().unwrap_or_else(|| {
            let mut openings = Openings::default();
            // Nothing is known of the caller's boundary. A CLI's own leaves these open.
            if !self.request.external.already_isolated {
                openings.set("/".as_ref(), false);
                for open in ["/tmp", "/dev"] {
                    openings.set(Path::new(open), true);
                }
                openings.set(&self.request.workspace, self.request.writes());
            }
            openings
        });
        for closed in &plan.closed {
            openings.set(closed, false);
        }
        openings
    }
}
