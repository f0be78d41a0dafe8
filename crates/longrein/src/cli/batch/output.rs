//! How a batch's results leave the program: a table or JSON lines, and report files.

use std::collections::HashSet;
use std::io;

use ::console::{Alignment, pad_str};
use longrein_batch::{Integration, JobStatus, Report, Summary};
use longrein_core::one_line;
use serde_json::json;

use crate::console::{show, show_json};
use crate::report_files::ReportFiles;

#[derive(clap::Args)]
pub(super) struct Output {
    /// Print a line of JSON for each job, and then one with the totals
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) files: ReportFiles,
}

impl Output {
    /// Prints and writes everything, but no line of JSON for the jobs in `printed`. Returns
    /// whether every job succeeded, and none was left out of the merge.
    pub(super) fn deliver(
        &self,
        report: &Report,
        printed: &HashSet<String>,
        merged: Option<&Integration>,
    ) -> anyhow::Result<bool> {
        let written = self.files.write(report);
        let width = super::column_width(report.names(), 40);
        if !self.json {
            show(format_args!(
                "{:width$}  STATUS      ATTEMPTS      TIME    TOKENS  OUTCOME",
                "JOB"
            ))?;
        }
        let mut summary = Summary::default();
        for job in report.jobs() {
            summary.add(&job);
            if self.json {
                (!printed.contains(&job.name)).then(|| show_json(&job.to_json())).transpose()?;
                continue;
            }
            let name = pad_str(&job.name, width, Alignment::Left, None);
            let (status, attempts) = (job.standing(), job.attempts.len());
            let (time, tokens) = (job.seconds(), job.usage().tokens());
            let is_answer = job.status == JobStatus::Succeeded && job.work().is_none();
            let outcome = one_line(&job.outcome(), if is_answer { 60 } else { 400 });
            show(format_args!(
                "{name}  {status:10}  {attempts:8}  {time:6.1} s  {tokens:8}  {outcome}"
            ))?;
            if let Some(work) =
                job.work().filter(|work| job.detail.is_some() && work.path.is_some())
            {
                show(format_args!("{:1$}{work}", "", width + 44))?;
            }
        }
        let succeeded =
            summary.all_succeeded() && merged.is_none_or(|merged| merged.left_out.is_empty());
        if let Some(merged) = merged {
            self.show_merge(merged)?;
        }
        if self.json {
            let mut line = json!(summary);
            (line["version"], line["type"]) = (json!(1), json!("summary"));
            line["status"] = json!(if succeeded { "succeeded" } else { "failed" });
            show_json(&line)?;
        } else {
            show(format_args!("\n{summary}"))?;
        }
        written.map(|()| succeeded)
    }

    fn show_merge(&self, merged: &Integration) -> io::Result<()> {
        if !self.json {
            return show(format_args!("\n{merged}"));
        }
        let mut line = json!(merged);
        line["version"] = json!(1);
        line["type"] = json!("integration");
        show_json(&line)
    }
}

/// What `--notify` is told: the totals, with each job's line but for its verdict.
pub(super) fn news(
    report: &Report,
    merged: Option<&Integration>,
    succeeded: bool,
) -> serde_json::Value {
    let lines = report.jobs().map(|job| {
        let mut line = job.to_json();
        line.as_object_mut().map(|line| line.remove("result"));
        line
    });
    let mut news = json!(report.summary());
    news["version"] = json!(1);
    news["type"] = json!("summary");
    news["status"] = json!(if succeeded { "succeeded" } else { "failed" });
    news["results"] = lines.collect();
    news["integration"] = json!(merged);
    news
}
