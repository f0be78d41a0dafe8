//! One HTML page that needs no other file and runs no script.

mod attempt;
mod diff;
mod rounds;

use std::io::{self, Write};

use longrein_core::one_line;

use super::{JobReport, JobStatus, Report, markup};

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("style.css");

impl Report {
    /// Writes what a reviewer needs of each job: its brief, verdict, rounds, commands, checks and diff.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let title = markup(&self.title());
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{STYLE}</style>
<h1>{title}</h1>
"#
        )?;
        match &self.run {
            Some(run) => write_attempts(out, run)?,
            None => self.write_jobs(out)?,
        }
        writeln!(out, "</html>")
    }

    fn write_jobs(&self, out: &mut dyn Write) -> io::Result<()> {
        let summary = self.summary();
        let mood = if summary.all_succeeded() { "succeeded" } else { "failed" };
        write!(
            out,
            r#"<p class="total {mood}">{summary}</p>
<label><input type="checkbox" id="only"> Hide the jobs that succeeded</label>
<div class="row head"><span>Job</span><span>Status</span><span>Outcome</span><span>Attempts</span><span>Time</span><span>Tokens</span></div>
"#
        )?;
        self.jobs().try_for_each(|job| write_job(out, &job))
    }
}

fn write_job(out: &mut dyn Write, job: &JobReport) -> io::Result<()> {
    let (name, outcome) = (markup(&job.name), markup(&one_line(&job.outcome(), 200)));
    let (status, standing) = (job.status, job.standing());
    let (count, time, tokens) = (job.attempts.len(), job.seconds(), job.usage().tokens());
    let class = if status == JobStatus::Succeeded { "job fine" } else { "job" };
    writeln!(
        out,
        r#"<details class="{class}"><summary class="row"><b>{name}</b><span class="{status}">{standing}</span><span>{outcome}</span><span>{count}</span><span>{time:.1} s</span><span>{tokens}</span></summary>"#
    )?;
    write_attempts(out, job)?;
    writeln!(out, "</details>")
}

fn write_attempts(out: &mut dyn Write, job: &JobReport) -> io::Result<()> {
    if job.result().is_none() {
        writeln!(out, "<section><p>{}</p></section>", markup(&job.outcome()))?;
    }
    for (index, one) in job.attempts.iter().enumerate().rev() {
        let status = one.result.status();
        let number = match job.attempts.len() {
            1 => String::new(),
            _ => format!("Attempt {}: ", index + 1),
        };
        writeln!(out, r#"<section><h2>{number}<span class="{status}">{status}</span></h2>"#)?;
        attempt::write(out, one)?;
        writeln!(out, "</section>")?;
    }
    Ok(())
}
