//! An attempt's rounds on the page: each one's tool calls, and the checks after them.

use std::io::{self, Write};

use longrein_core::{CheckResult, Round, ToolOutcome};

use super::attempt::text;
use crate::report::{markup, seconds, spending};
use crate::{Attempt, Step};

pub(super) fn write(out: &mut dyn Write, attempt: &Attempt) -> io::Result<()> {
    let verdict = &attempt.result;
    // The first release stored no rounds.
    let only = [Round::of(verdict)];
    let rounds = if verdict.rounds.is_empty() { &only[..] } else { &verdict.rounds };
    for (index, round) in rounds.iter().enumerate() {
        let steps: Vec<_> = attempt.timeline.iter().filter(|step| step.round == index).collect();
        if steps.is_empty() && round.checks.is_empty() && rounds.len() == 1 {
            continue;
        }
        let (class, ending) =
            round.reason.map_or(("succeeded", "succeeded"), |reason| ("failed", reason.name()));
        writeln!(
            out,
            r#"<h3>Round {}: <span class="{class}">{ending}</span> <small>{}</small></h3>"#,
            index + 1,
            spending(&round.usage)
        )?;
        steps.into_iter().try_for_each(|step| write_step(out, attempt, step))?;
        round.checks.iter().try_for_each(|check| write_check(out, attempt, check))?;
    }
    match verdict.tool_calls.saturating_sub(attempt.timeline.len() as u64) {
        0 => Ok(()),
        more => writeln!(out, "<p>{more} more calls are in the run's record.</p>"),
    }
}

/// One row, which opens to any output.
struct Row<'a> {
    time: String,
    label: &'a str,
    subject: &'a str,
    class: &'a str,
    ending: String,
    output: &'a str,
    is_open: bool,
}

fn write_step(out: &mut dyn Write, attempt: &Attempt, step: &Step) -> io::Result<()> {
    let (class, ending, detail) = match (&step.outcome, step.exit_code) {
        (Some(ToolOutcome::Done), Some(0)) => ("succeeded", "exit 0".into(), ""),
        (Some(ToolOutcome::Done), Some(code)) => ("unfinished", format!("exit {code}"), ""),
        (Some(ToolOutcome::Done), None) => ("succeeded", "done".into(), ""),
        (Some(ToolOutcome::Failed { detail }), _) => ("failed", "failed".into(), detail.as_str()),
        (Some(ToolOutcome::Denied { detail }), _) => ("failed", "denied".into(), detail.as_str()),
        (Some(_), _) => ("failed", "not approved".into(), ""),
        (None, _) => ("unfinished", "unfinished".into(), ""),
    };
    let row = Row {
        time: step.start_ms.map(|start| format!("{:.1} s", seconds(start))).unwrap_or_default(),
        label: &step.tool,
        subject: &step.subject,
        class,
        ending,
        output: if detail.is_empty() { &step.output } else { detail },
        is_open: false,
    };
    write_row(out, attempt, &row)
}

fn write_check(out: &mut dyn Write, attempt: &Attempt, check: &CheckResult) -> io::Result<()> {
    let row = Row {
        time: String::new(),
        label: if check.passed { "Check passed" } else { "Check failed" },
        subject: &check.command,
        class: if check.passed { "succeeded" } else { "failed" },
        ending: check.exit_code.map_or("stopped".into(), |code| format!("exit {code}")),
        output: &check.output,
        is_open: !check.passed,
    };
    write_row(out, attempt, &row)
}

fn write_row(out: &mut dyn Write, attempt: &Attempt, row: &Row) -> io::Result<()> {
    let Row { time, class, ending, .. } = row;
    let (label, subject) = (markup(row.label), text(attempt, row.subject));
    let cells = format!(
        r#"<small>{time}</small><span>{label}</span><code>{subject}</code><span class="{class}">{ending}</span>"#
    );
    if row.output.trim().is_empty() {
        return writeln!(out, r#"<div class="call">{cells}</div>"#);
    }
    let (open, output) = (if row.is_open { " open" } else { "" }, text(attempt, row.output));
    writeln!(
        out,
        r#"<details{open}><summary class="call">{cells}</summary><pre>{output}</pre></details>"#
    )
}
