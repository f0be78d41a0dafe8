//! A Markdown summary, for a CI job's page or a comment.

use std::io::{self, Write};

use longrein_core::one_line;

use super::{JobReport, JobStatus, Report, as_entities, spending};
use crate::record::shortened;

/// GitHub drops a step's summary of more than 1 MiB.
const MAX_TABLE_BYTES: usize = 900 << 10;

impl Report {
    /// Writes the totals and a table of jobs, those that did not succeed first.
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(run) = &self.run {
            return write_run(out, run);
        }
        let summary = self.summary();
        writeln!(out, "## Batch {}\n\n{summary}\n", code(&self.name))?;
        writeln!(out, "| job | status | worker | attempts | time | tokens | outcome |")?;
        writeln!(out, "|---|---|---|--:|--:|--:|---|")?;
        let others = self.jobs().filter(|job| job.status != JobStatus::Succeeded);
        let successes = self.jobs().filter(|job| job.status == JobStatus::Succeeded);
        let mut bytes = 0;
        for (listed, job) in others.chain(successes).enumerate() {
            if bytes > MAX_TABLE_BYTES {
                return writeln!(
                    out,
                    "\n{} more jobs do not fit here.",
                    summary.jobs.saturating_sub(listed)
                );
            }
            let row = format!(
                "| {} | {} | {} | {} | {:.1} s | {} | {} |",
                code(&job.name),
                match job.status {
                    JobStatus::Succeeded => job.status.to_string(),
                    _ => format!("**{}**", job.standing()),
                },
                code(&job.worker()),
                job.attempts.len(),
                job.seconds(),
                job.usage().tokens(),
                code(&job.outcome()),
            );
            bytes += row.len();
            writeln!(out, "{row}")?;
        }
        Ok(())
    }
}

fn write_run(out: &mut dyn Write, run: &JobReport) -> io::Result<()> {
    let (Some(attempt), Some(verdict)) = (run.attempts.last(), run.result()) else { return Ok(()) };
    writeln!(out, "## Run {}: {}\n", code(&run.name), run.status)?;
    writeln!(out, "- Worker: {}; {}", code(&run.worker()), spending(&verdict.usage))?;
    for check in &verdict.checks {
        writeln!(
            out,
            "- Check {}: {}",
            if check.passed { "passed" } else { "failed" },
            code(&check.command)
        )?;
    }
    for note in &verdict.notes {
        writeln!(out, "- Note: {}", code(note))?;
    }
    for (label, command) in attempt.next_commands() {
        writeln!(out, "- {label}: {}", code(&command))?;
    }
    let said = shortened(verdict.answer().or(run.detail.as_deref()).unwrap_or_default());
    // Inside `<pre>`, Markdown is not read and nobody is notified.
    writeln!(out, "\n<pre>{}</pre>", as_entities(&said, "@"))
}

/// Entities keep Markdown from reading the text, and `<code>` keeps GitHub from notifying a `@name`.
fn code(text: &str) -> String {
    match as_entities(&one_line(text, 200), "\\`*_[]|~$@") {
        text if text.is_empty() => text,
        text => {
            format!("<code>{}</code>", text.replace("://", "&#58;//").replace("www.", "www&#46;"))
        }
    }
}
