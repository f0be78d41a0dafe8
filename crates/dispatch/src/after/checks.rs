//! Runs the user's own tests after the worker. They run code that the worker wrote, so they are
//! confined as it was.

use std::time::Duration;

use longrein_core::{CheckResult, Exit, External, LaunchPlan, Problem, Reason};
use longrein_runner::Enclosure;

use crate::Dispatcher;
use crate::capture::capture;
use crate::environment;
use crate::prepare::Prepared;
use crate::secrets::Secrets;

const KEPT_OUTPUT_BYTES: usize = 8 << 10;

/// Runs each check in turn, up to the first that fails.
pub(crate) async fn run_checks(
    dispatcher: &Dispatcher,
    run: &Prepared,
    secrets: &Secrets,
    limit: Duration,
    results: &mut Vec<CheckResult>,
) -> Result<(), Problem> {
    let request = &run.request;
    if request.checks.is_empty() {
        return Ok(());
    }
    let enclosure = match &run.enclosure {
        Enclosure::None if !request.external.already_isolated => {
            // What a CLI's own sandbox allows: reading anything, and writing to /tmp.
            let mut options = External::default();
            options.read_only_workspace = !request.writes();
            options.mount_ro.extend(Some(run.host.home.clone()).filter(|home| home.is_dir()));
            options.mount_rw.push("/tmp".into());
            Enclosure::External {
                home: run.host.home.clone(),
                scratch: run.host.scratch.clone(),
                options,
            }
        }
        same => same.clone(),
    };
    let mut env = environment::general(&dispatcher.env, &request.env);
    if !request.writes() {
        env.entry("CARGO_TARGET_DIR".into()).or_insert(run.host.scratch.join("target").into());
    }
    for command in &request.checks {
        let mut plan = LaunchPlan::new("/bin/sh", &request.workspace);
        // The command comes on standard input, so that a secret in it stays out of argv.
        plan.push(["-c", r#"script=$(cat) && eval "$script" 2>&1"#]);
        plan.stdin = Some(command.clone());
        let ran = capture(&plan, &env, &enclosure, limit).await?;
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
