//! One HTML page that needs no other file and runs no script.

use std::io::{self, Write};

use longrein_core::{ToolOutcome, Verdict, one_line};

use super::job::worker;
use super::{JobReport, JobStatus, Report, markup, seconds, shortened, spending};
use crate::{Attempt, Work};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("style.css");

impl Report {
    /// Writes every job with each attempt's verdict, timeline of tool calls, diff and usage.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let (name, summary) = (markup(&self.name), self.summary());
        let mood = if summary.all_succeeded() { "succeeded" } else { "failed" };
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Batch {name}</title>
<style>{STYLE}</style>
<h1>Batch {name}</h1>
<p class="total {mood}">{summary}</p>
<label><input type="checkbox" id="only"> Hide the jobs that succeeded</label>
<div class="row head"><span>Job</span><span>Status</span><span>Outcome</span><span>Attempts</span><span>Time</span><span>Tokens</span></div>
"#
        )?;
        self.jobs().try_for_each(|job| write_job(out, &job))?;
        writeln!(out, "</html>")
    }
}

fn write_job(out: &mut dyn Write, job: &JobReport) -> io::Result<()> {
    let (name, status, outcome) =
        (markup(&job.name), job.status, markup(&one_line(&job.outcome(), 200)));
    let (count, time, tokens) = (job.attempts.len(), job.seconds(), job.usage().tokens());
    let class = if status == JobStatus::Succeeded { "job fine" } else { "job" };
    writeln!(
        out,
        r#"<details class="{class}"><summary class="row"><b>{name}</b><span class="{status}">{status}</span><span>{outcome}</span><span>{count}</span><span>{time:.1} s</span><span>{tokens}</span></summary>"#
    )?;
    if job.result().is_none() {
        writeln!(out, "<section><p>{}</p></section>", markup(&job.outcome()))?;
    }
    for (index, attempt) in job.attempts.iter().enumerate().rev() {
        let (number, status) = (index + 1, attempt.result.status());
        writeln!(
            out,
            r#"<section><h2>Attempt {number}: <span class="{status}">{status}</span></h2>"#
        )?;
        write_facts(out, attempt)?;
        write_verdict(out, &attempt.result)?;
        write_timeline(out, attempt)?;
        attempt.work.iter().try_for_each(|work| write_diff(out, work))?;
        writeln!(out, "</section>")?;
    }
    writeln!(out, "</details>")
}

fn write_facts(out: &mut dyn Write, attempt: &Attempt) -> io::Result<()> {
    let verdict = &attempt.result;
    let usage = &verdict.usage;
    let parts = [
        (usage.input_tokens, "in"),
        (usage.cached_input_tokens, "cached"),
        (usage.output_tokens, "out"),
        (usage.reasoning_tokens, "reasoning"),
    ];
    let parts = parts.into_iter().filter_map(|(count, what)| Some(format!("; {} {what}", count?)));
    let mut facts = vec![
        ("Worker", worker(verdict)),
        ("Started", attempt.started_at().to_owned()),
        ("Usage", spending(usage) + &parts.collect::<String>()),
    ];
    facts.extend(verdict.run_id.as_ref().map(|id| ("Run", id.to_string())));
    facts.extend(attempt.work.as_ref().map(|work| ("Work", work.to_string())));
    facts.extend(verdict.checks.iter().map(|check| {
        (if check.passed { "Check passed" } else { "Check failed" }, check.command.clone())
    }));
    facts.extend(verdict.other_problems.iter().map(|at| ("Also", format!("{}: {at}", at.reason))));
    facts.extend(verdict.tolerated.iter().map(|at| ("Tolerated", format!("{}: {at}", at.reason))));
    facts.extend(verdict.notes.iter().map(|note| ("Note", note.clone())));
    write!(out, "<dl>")?;
    for (label, text) in facts {
        write!(out, "<dt>{label}</dt><dd>{}</dd>", markup(&text))?;
    }
    writeln!(out, "</dl>")
}

fn write_verdict(out: &mut dyn Write, verdict: &Verdict) -> io::Result<()> {
    let (title, text) = match verdict.result() {
        Ok(answer) => ("Answer".to_owned(), shortened(answer)),
        Err(problem) => (format!("Reason: {}", problem.reason), problem.detail.clone()),
    };
    writeln!(out, "<h3>{title}</h3><pre>{}</pre>", markup(&text))
}

fn write_timeline(
    out: &mut dyn Write,
    Attempt { timeline, result, .. }: &Attempt,
) -> io::Result<()> {
    if timeline.is_empty() {
        return Ok(());
    }
    let times = timeline.iter().flat_map(|step| [step.start_ms, step.end_ms]);
    let whole = times.chain([result.duration_ms]).flatten().fold(1, u64::max);
    let share = |part: u64| 99.0 * part as f64 / whole as f64;
    writeln!(out, "<h3>Tool calls</h3><table>")?;
    for step in timeline {
        let (class, how) = match &step.outcome {
            Some(ToolOutcome::Done) => ("succeeded", "done".to_owned()),
            Some(ToolOutcome::Failed { detail }) => ("failed", format!("failed: {detail}")),
            Some(ToolOutcome::Denied { detail }) => ("failed", format!("denied: {detail}")),
            Some(_) => ("failed", "not approved".to_owned()),
            None => ("unfinished", "unfinished".to_owned()),
        };
        let (time, bar) = step.start_ms.map_or_else(Default::default, |start| {
            let (left, width) =
                (share(start), share(step.end_ms.unwrap_or(whole).saturating_sub(start)));
            let bar = format!(
                r#"<i class="{class}" style="margin-left:{left:.1}%;width:{width:.1}%"></i>"#
            );
            (format!("{:.1} s", seconds(start)), bar)
        });
        let (tool, subject, how) = (markup(&step.tool), markup(&step.subject), markup(&how));
        writeln!(
            out,
            r#"<tr><td>{time}</td><td>{bar}</td><td>{tool}</td><td><code>{subject}</code></td><td class="{class}">{how}</td></tr>"#
        )?;
    }
    writeln!(out, "</table>")?;
    match result.tool_calls.saturating_sub(timeline.len() as u64) {
        0 => Ok(()),
        more => writeln!(out, "<p>{more} more calls are in the run's record.</p>"),
    }
}

fn write_diff(out: &mut dyn Write, work: &Work) -> io::Result<()> {
    if work.diff.is_empty() {
        return Ok(());
    }
    write!(out, r#"<h3>Diff</h3><pre class="diff">"#)?;
    let mut in_header = false;
    for line in work.diff.lines() {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let class = match line.as_bytes().first() {
            _ if in_header => "file",
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "hunk",
            _ => "same",
        };
        write!(out, r#"<span class="{class}">{}</span>"#, markup(line))?;
    }
    let cut = if work.diff_truncated { "<p>The diff is cut at 256 KiB.</p>" } else { "" };
    writeln!(out, "</pre>{cut}")
}
