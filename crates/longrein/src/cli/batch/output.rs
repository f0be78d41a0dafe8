//! How a batch's results leave the program: a table or JSON lines, and report files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use ::console::{Alignment, pad_str};
use anyhow::Context;
use longrein_batch::{Integration, JobStatus, Report, Summary};
use longrein_core::one_line;
use serde_json::json;

use crate::console::{show, show_json};

type Writer = fn(&Report, &mut dyn Write) -> io::Result<()>;

#[derive(clap::Args)]
pub(super) struct Output {
    /// Print a line of JSON for each job, and then one with the totals
    #[arg(long)]
    pub(super) json: bool,
    /// Write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a Markdown summary to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write one HTML page with every run's timeline, verdict, diff and usage to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Output {
    fn files(&self) -> impl Iterator<Item = (&Path, Writer)> {
        let all: [(_, Writer); 3] = [
            (&self.junit, Report::write_junit),
            (&self.markdown, Report::write_markdown),
            (&self.html, Report::write_html),
        ];
        all.into_iter().filter_map(|(path, writer)| Some((path.as_deref()?, writer)))
    }

    /// Finds a mistyped path before the night's work, not after it.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        self.files().try_for_each(|(path, _)| {
            let is_new = path.symlink_metadata().is_err();
            let tried =
                open(path, false).and_then(|_| if is_new { fs::remove_file(path) } else { Ok(()) });
            tried.with_context(|| format!("cannot write {}", path.display()))
        })
    }

    /// Empties the reports of an earlier batch, which would stand for this one if it were killed.
    pub(super) fn clear(&self) -> anyhow::Result<()> {
        self.files().filter(|(path, _)| path.is_file()).try_for_each(|(path, _)| {
            open(path, true).map(drop).with_context(|| format!("cannot write {}", path.display()))
        })
    }

    /// Prints and writes everything, but no line of JSON for the jobs in `printed`. Returns
    /// whether every job succeeded, and none was left out of the merge.
    pub(super) fn deliver(
        &self,
        report: &Report,
        printed: &HashSet<String>,
        merged: Option<&Integration>,
    ) -> anyhow::Result<bool> {
        let mut written = Ok(());
        for (path, writer) in self.files() {
            let outcome = open(path, true).map(BufWriter::new).and_then(|mut file| {
                writer(report, &mut file)?;
                file.flush()
            });
            written =
                written.and(outcome.with_context(|| format!("cannot write {}", path.display())));
        }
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
            let (status, attempts) = (job.status, job.attempts.len());
            let (time, tokens) = (job.seconds(), job.usage().tokens());
            let is_answer = status == JobStatus::Succeeded && job.work().is_none();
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

fn open(path: &Path, truncate: bool) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().create(true).write(true).truncate(truncate).open(path)
}
