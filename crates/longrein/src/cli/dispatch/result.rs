//! How a verdict leaves the program: standard output, a summary and the exit code.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use longrein_batch::{Work, telling_line};
use longrein_core::{Problem, Status, Verdict, one_line, printable};

use crate::console::{json_line, tell};
use crate::{ci_log, inherited};

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Format {
    /// Print only the result, as JSON, also for a refusal
    #[arg(long, conflicts_with = "events")]
    pub(super) json: bool,
    /// Print each event as a line of JSON, and then the result
    #[arg(long)]
    pub(super) events: bool,
}

/// The result of a run.
#[derive(serde::Serialize, schemars::JsonSchema)]
pub(crate) struct ResultLine<'a> {
    #[serde(flatten)]
    pub(super) verdict: &'a Verdict,
    /// With `--worktree`, where the work is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) worktree: Option<&'a Work>,
}

impl Format {
    /// Prints the verdict and returns its exit code. A success that cannot be delivered is none.
    pub(super) fn deliver(self, verdict: &Verdict) -> ExitCode {
        self.deliver_with(verdict, None)
    }

    /// Like [`deliver`](Self::deliver), for a run that had a worktree.
    pub(super) fn deliver_with(self, verdict: &Verdict, worktree: Option<&Work>) -> ExitCode {
        if !self.json {
            let work = worktree.map(|work| format!("work: {work}"));
            remarks(verdict).into_iter().chain(work).chain(ending(verdict)).for_each(tell);
        }
        let unwritten = self.write(verdict, worktree).inspect_err(|cause| {
            tell(format_args!("cannot write the result: {cause}; `longrein runs` has it"));
        });
        ExitCode::from(match verdict.status() {
            Status::Succeeded if unwritten.is_ok() => 0,
            Status::Succeeded | Status::Failed => 1,
            Status::Refused => 2,
        })
    }

    fn write(self, verdict: &Verdict, worktree: Option<&Work>) -> io::Result<()> {
        inherited::require_stdout()?;
        let mut out = io::stdout().lock();
        match verdict.answer() {
            _ if self.json || self.events => {
                writeln!(out, "{}", json_line(&ResultLine { verdict, worktree })?)?
            }
            Some(answer) if out.is_terminal() => writeln!(out, "{}", printable(answer.trim_end()))?,
            Some(answer) if goes_to_a_ci_log() && ci_log::inert(answer) != answer => {
                tell("note: a CI runner's command in the answer is escaped; --json has it whole");
                writeln!(out, "{}", ci_log::inert(answer.trim_end()))?
            }
            Some(answer) if answer.ends_with('\n') => write!(out, "{answer}")?,
            Some(answer) => writeln!(out, "{answer}")?,
            None => {}
        }
        out.flush()
    }
}

/// A pipe may lead to the runner or to a program, so only a file is known to be no log.
fn goes_to_a_ci_log() -> bool {
    ci_log::is_read() && !std::fs::metadata("/dev/stdout").is_ok_and(|out| out.is_file())
}

/// The status with its cause, or with what the run used. A cause of many lines, such as a check's
/// output, is an item before that, so that the last line has the status.
pub(super) fn ending(verdict: &Verdict) -> Vec<String> {
    let mut facts = Vec::new();
    facts.extend(verdict.rehearsed.then(|| "rehearsed against a script".to_owned()));
    facts.extend(verdict.duration_ms.map(|ms| format!("{:.1} s", ms as f64 / 1000.0)));
    facts.extend((verdict.rounds.len() > 1).then(|| format!("{} rounds", verdict.rounds.len())));
    facts.extend((verdict.tool_calls > 0).then(|| format!("tool calls: {}", verdict.tool_calls)));
    facts
        .extend((verdict.usage.tokens() > 0).then(|| format!("{} tokens", verdict.usage.tokens())));
    facts.extend(verdict.usage.cost_usd.map(|cost| format!("${cost:.4}")));
    facts.extend(verdict.run_id.as_ref().map(|id| format!("run {id}")));
    let facts = if facts.is_empty() { String::new() } else { format!(" [{}]", facts.join(", ")) };
    let Err(problem) = verdict.result() else { return vec![format!("succeeded{facts}")] };
    let (reason, cause) = (problem.reason, problem.to_string());
    let first = cause.lines().next().unwrap_or_default();
    let status = match verdict.status() {
        Status::Refused => format!("refused ({reason}): {first}"),
        _ => format!("failed ({reason}): {first}{facts}"),
    };
    if first == cause { vec![status] } else { vec![cause, status] }
}

/// What else the verdict has to say, a line each.
pub(super) fn remarks(verdict: &Verdict) -> Vec<String> {
    let mut lines: Vec<_> = verdict.notes.iter().map(|note| format!("note: {note}")).collect();
    let mut list = |label: &str, items: &[String]| {
        lines.extend(
            (!items.is_empty()).then(|| format!("{label}: {}", one_line(&items.join(", "), 400))),
        );
    };
    list("answered by", &verdict.answered_by);
    list("MCP servers", &verdict.mcp_servers);
    list("unknown event types", &verdict.drift);
    list("changed", verdict.changed_files.as_deref().unwrap_or_default());
    for seen in verdict.guard.iter().flatten().filter(|seen| seen.decision != "allow") {
        let rule = seen.rule.as_deref().unwrap_or("no rule");
        lines.push(format!("guard: {} {} ({rule})", seen.decision, seen.tool));
    }
    for (number, round) in (1..verdict.rounds.len()).zip(&verdict.rounds) {
        let red = round.checks.iter().find(|check| !check.passed);
        lines.extend(red.map(|check| {
            let said = telling_line(&check.output).unwrap_or_default();
            format!("round {number}, handed back: {}: {}", check.command, one_line(&said, 200))
        }));
    }
    let passed = verdict.checks.iter().filter(|check| check.passed);
    lines.extend(passed.map(|check| format!("check passed: {}", check.command)));
    lines.extend(verdict.tolerated.iter().map(|at| format!("tolerated ({}): {at}", at.reason)));
    lines.extend(verdict.other_problems.iter().map(|at| format!("also ({}): {at}", at.reason)));
    lines
}

/// A script that asked for JSON gets a refusal in JSON for a mistyped flag too.
pub(crate) fn print_usage_error_as_result(error: &clap::Error) {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let gives_a_verdict =
        args.first().is_some_and(|command| command == "run" || command == "judge");
    if error.use_stderr()
        && gives_a_verdict
        && args.iter().any(|at| at == "--json" || at == "--events")
    {
        let message = error.to_string();
        let cause = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        let named = args.iter().skip_while(|arg| *arg != "--provider").nth(1);
        let provider = named.and_then(|id| id.to_str()).unwrap_or_default();
        let verdict = Verdict::refused(provider, Problem::bad_request(one_line(cause, 1000)));
        Format { json: true, events: false }.deliver(&verdict);
    }
}
