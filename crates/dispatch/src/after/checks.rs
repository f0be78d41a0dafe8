//! Runs the user's own tests after the worker. They run code that the worker wrote, so they are
//! confined as it was.

use std::time::Duration;

use longrein_core::{CheckResult, Exit, Problem, Reason};

use crate::machine::Stint;
use crate::prepare::Prepared;
use crate::secrets::Secrets;

const KEPT_OUTPUT_BYTES: usize = 8 << 10;

/// Runs each check in turn, up to the first that fails.
pub(crate) async fn run_checks(
    run: &Prepared,
    secrets: &Secrets,
    limit: Duration,
    results: &mut Vec<CheckResult>,
) -> Result<(), Problem> {
    for command in &run.request.checks {
        let ran = run.machine.run(command, Stint::Check, limit).await?;
        let output = ran.stdout + &ran.stderr;
        let end = |bytes| secrets.masked_end(&output, bytes);

        let result = results.push_mut(CheckResult::default());
        result.command.clone_from(command);
        result.output = end(KEPT_OUTPUT_BYTES);
        let how = match ran.exit {
            Some(Exit::Code(code)) => {
                (result.exit_code, result.passed) = (Some(code), code == 0);
                format!("exited with code {code}")
            }
            Some(Exit::Signal(signal)) => format!("was ended by signal {signal}"),
            None => format!("took over {limit:?}; raise --check-timeout"),
        };
        if !result.passed {
            let detail = format!("the check `{command}` {how}\n{}", end(1000).trim());
            return Err(Problem::new(Reason::CheckFailed, detail.trim_end()));
        }
    }
    Ok(())
}
