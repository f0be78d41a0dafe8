//! JUnit XML, which CI services show as test results.

use std::io::{self, Write};

use longrein_core::one_line;

use super::{JobStatus, Report, markup};

impl Report {
    /// Writes a test case for each job. A job that never ran is an error, because CI services
    /// show a skipped test as no problem.
    pub fn write_junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let (summary, suite) = (self.summary(), markup(&self.name));
        let (tests, failures) = (summary.jobs, summary.failed);
        let errors = tests - failures - summary.succeeded;
        let time = self.jobs().fold(0.0, |time, job| time + job.seconds());
        let counts =
            format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" time="{time:.3}""#);
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(out, r#"<testsuites name="longrein" {counts}>"#)?;
        writeln!(out, r#"<testsuite name="{suite}" {counts} skipped="0">"#)?;
        for job in self.jobs() {
            let (name, time) = (markup(&job.name), job.seconds());
            write!(out, r#"<testcase name="{name}" classname="{suite}" time="{time:.3}">"#)?;
            let verdict = job.result();
            if job.status != JobStatus::Succeeded {
                let tag = if job.status == JobStatus::Failed { "failure" } else { "error" };
                let reason = verdict.and_then(|verdict| verdict.reason());
                let kind = reason.map_or(job.status.to_string(), |reason| reason.to_string());
                let (message, detail) = (
                    markup(&one_line(&job.outcome(), 300)),
                    markup(job.detail.as_deref().unwrap_or_default()),
                );
                write!(out, r#"<{tag} type="{kind}" message="{message}">{detail}</{tag}>"#)?;
            }
            if let Some(verdict) = verdict {
                let mut lines = vec![job.worker()];
                lines.extend(verdict.run_id.as_ref().map(|id| format!("run {id}")));
                lines.extend(job.work().map(ToString::to_string));
                lines.extend(verdict.answer().map(crate::record::shortened));
                write!(out, "<system-out>{}</system-out>", markup(&lines.join("\n")))?;
            }
            writeln!(out, "</testcase>")?;
        }
        writeln!(out, "</testsuite>\n</testsuites>")
    }
}
