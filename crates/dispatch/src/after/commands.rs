//! The user's commands around the worker: set-up before it, and checks after it.

use std::time::Duration;

use longrein_core::{CheckResult, Exit, Problem, Provider, Reason};

use super::excerpt::excerpt;
use crate::blocking::blocking;
use crate::machine::Stint;
use crate::prepare::Prepared;
use crate::secrets::Secrets;

const KEPT_OUTPUT_BYTES: usize = 8 << 10;
const SHOWN_OUTPUT_BYTES: usize = 1000;

/// Where commands run, and for how long each may.
pub(crate) struct Commands<'a> {
    prepared: &'a Prepared,
    secrets: &'a Secrets,
    limit: Duration,
}

/// A command that did not pass. Its text is masked.
pub(crate) struct Red {
    /// "check" or "set-up command".
    pub(crate) what: &'static str,
    pub(crate) command: String,
    /// As in "exited with code 1".
    pub(crate) how: String,
    /// The useful part of its output.
    pub(crate) excerpt: String,
    /// What else may explain it, a line each.
    pub(crate) hints: Vec<String>,
    end: String,
}

impl Red {
    pub(crate) fn problem(&self, reason: Reason) -> Problem {
        let Self { what, command, how, hints, end, .. } = self;
        let failure = format!("the {what} `{command}` {how}\n{}", end.trim());
        Problem::new(reason, format!("{}\n{}", failure.trim_end(), hints.join("\n")).trim_end())
    }
}

impl<'a> Commands<'a> {
    pub(crate) fn new(
        provider: &dyn Provider,
        prepared: &'a Prepared,
        secrets: &'a Secrets,
    ) -> Self {
        let limit = provider.profile().deadlines.with(&prepared.request.limits).check;
        Self { prepared, secrets, limit }
    }

    /// Runs each set-up command in turn, up to the first that fails.
    pub(crate) async fn set_up(&self, commands: &[String]) -> Result<Option<Red>, Problem> {
        for command in commands {
            if let (_, Some(red)) = self.run(command, Stint::SetUp).await? {
                return Ok(Some(red));
            }
        }
        Ok(None)
    }

    /// Runs each check in turn, up to the first that fails.
    pub(crate) async fn check(
        &self,
        results: &mut Vec<CheckResult>,
    ) -> Result<Option<Red>, Problem> {
        let request = &self.prepared.request;
        results.clear();
        for command in &request.checks {
            let (result, red) = self.run(command, Stint::Check).await?;
            results.push(result);
            let Some(mut red) = red else { continue };
            let mut of_the_project = request.project.iter().flat_map(|project| &project.check);
            if !request.writes()
                && !request.no_project_checks
                && of_the_project.any(|check| check == command)
            {
                red.hints.push(
                    "This check comes from [project], and the workspace is read-only; \
                     --no-project-checks leaves it out."
                        .into(),
                );
            }
            return Ok(Some(red));
        }
        Ok(None)
    }

    async fn run(
        &self,
        command: &str,
        stint: Stint,
    ) -> Result<(CheckResult, Option<Red>), Problem> {
        let Self { prepared, secrets, limit } = *self;
        let ran = prepared.machine.run(command, stint, limit).await?;
        let masking = secrets.clone();
        let output = blocking(move || masking.mask(&(ran.stdout + &ran.stderr))).await;
        let end = |bytes| &output[output.ceil_char_boundary(output.len().saturating_sub(bytes))..];

        let mut result = CheckResult::default();
        result.command = command.to_owned();
        result.output = end(KEPT_OUTPUT_BYTES).to_owned();
        let how = match ran.exit {
            Some(Exit::Code(code)) => {
                result.exit_code = Some(code);
                result.passed = code == 0;
                format!("exited with code {code}")
            }
            Some(Exit::Signal(signal)) => format!("was ended by signal {signal}"),
            None => format!("took over {limit:?}; raise --check-timeout"),
        };
        if result.passed {
            return Ok((result, None));
        }
        let end = end(SHOWN_OUTPUT_BYTES).to_owned();
        let excerpt = blocking(move || excerpt(&output)).await;
        let what = if stint == Stint::SetUp { "set-up command" } else { "check" };
        let command = secrets.mask(command);
        Ok((result, Some(Red { what, command, how, excerpt, hints: Vec::new(), end })))
    }
}
