//! The user's own commands. They run code that a worker or a stranger wrote, so they are confined
//! as a worker is, and get no key.

use std::time::Duration;

use longrein_core::{Backend, CheckResult, Exit, LaunchPlan, Problem, Provider, Request, Sandbox};
use longrein_runner::{Enclosure, Staging};

use super::Machine;
use crate::blocking::blocking;
use crate::capture::{Captured, capture};
use crate::{Dispatcher, fresh_id};

const KEPT_OUTPUT_BYTES: usize = 8 << 10;

/// What a command is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stint {
    /// It can write the workspace even if the worker cannot, and a job's own hooks and config.
    SetUp,
    Check,
}

impl Machine {
    pub(crate) async fn run(
        &self,
        command: &str,
        stint: Stint,
        limit: Duration,
    ) -> Result<Captured, Problem> {
        let mut plan = LaunchPlan::new("/bin/sh", &self.request.workspace);
        // The command comes on standard input, so that a secret in it stays out of argv.
        plan.push(["-c", r#"script=$(cat) && eval "$script" 2>&1"#]);
        plan.stdin = Some(command.to_owned());
        plan.needs.clone_from(&self.settings);
        capture(&plan, &self.env, &self.enclosure(stint), limit).await
    }

    fn enclosure(&self, stint: Stint) -> Enclosure {
        let Some(mut boundary) = self.boundary() else { return Enclosure::None };
        boundary.sets_up = stint == Stint::SetUp;
        boundary.options.read_only_workspace = !self.request.writes() && !boundary.sets_up;
        if self.request.sandbox != Sandbox::External {
            // What a CLI's own sandbox allows: reading anything, and writing to /tmp.
            boundary.shows_home = true;
            if boundary.backend == Backend::Bubblewrap {
                boundary.options.mount_rw.push("/tmp".into());
            }
        }
        Enclosure::Boundary(boundary.into())
    }
}

impl Dispatcher {
    /// Runs the request's set-up and then its checks, with no worker, up to the first command that
    /// fails. They get the boundary and the time that they would in a run. The output is masked.
    ///
    /// An error means that a command could not be run as it should.
    pub async fn run_commands(
        &self,
        provider: &dyn Provider,
        mut request: Request,
    ) -> Result<Vec<CheckResult>, Problem> {
        super::admit_workspace(&mut request)?;
        let secrets = self.secrets(provider, &request);
        let limit = provider.profile().deadlines.with(&request.limits).check;
        let scratch = self.places.state().join("scratch").join(fresh_id().as_str());
        let machine = self.machine(&request, &scratch, true).await?;
        let (machine, staging) = blocking(move || {
            let staging = Staging::create(&machine.files, &machine.request.workspace, &scratch)?;
            machine.create().map(|()| (machine, staging))
        })
        .await?;

        let set_up = request.setup.iter().map(|command| (command, Stint::SetUp));
        let checks = request.checks.iter().map(|command| (command, Stint::Check));
        let mut results = Vec::new();
        for (command, stint) in set_up.chain(checks) {
            let ran = machine.run(command, stint, limit).await?;
            let result = results.push_mut(CheckResult::default());
            result.command = secrets.mask(command);
            result.output = secrets.masked_end(&(ran.stdout + &ran.stderr), KEPT_OUTPUT_BYTES);
            if let Some(Exit::Code(code)) = ran.exit {
                result.exit_code = Some(code);
                result.passed = code == 0;
            }
            if !result.passed {
                break;
            }
        }
        blocking(move || staging.remove()).await?;
        Ok(results)
    }
}
