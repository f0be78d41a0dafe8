//! `longrein runs`.

use std::io;
use std::process::ExitCode;

use anyhow::Context;
use longrein_batch::{Report, work_of};
use longrein_core::{Event, Source, one_line};
use longrein_dispatch::{Dispatcher, Record};
use serde_json::json;

use super::progress::describe;
use super::prune::Prune;
use super::result::{ending, remarks};
use super::steer;
use crate::console::{quoted, show, show_json, table, tell};
use crate::providers::providers;
use crate::report_files::ReportFiles;

const RUN: &str = "A run's id, `last`, or a job's name for its latest run";

#[derive(clap::Args)]
pub(crate) struct Runs {
    #[command(subcommand)]
    action: Option<Action>,
    /// List only this many of the newest runs; 0 lists all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show one run: its request, what the worker said and did, and the verdict
    Show {
        #[arg(help = RUN)]
        id: String,
        /// Print only the worker's standard output, as recorded
        #[arg(long, conflicts_with = "json")]
        raw: bool,
        #[command(flatten)]
        files: ReportFiles,
    },
    /// Show a run as it goes, and exit with its verdict
    Follow {
        #[arg(help = RUN)]
        id: String,
    },
    /// End a run, or one job of a batch, which goes on
    Cancel {
        #[arg(help = RUN)]
        id: String,
    },
    /// Print what a run changed; with a repository of its own, also while it lasts
    Diff {
        #[arg(help = RUN)]
        id: String,
    },
    /// Remove old records, and what killed runs left behind; never a live run
    Prune(Prune),
}

impl Runs {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let dispatcher = Dispatcher::from_env()?;
        match &self.action {
            None => self.list(&dispatcher)?,
            Some(Action::Prune(prune)) => return prune.run(&dispatcher, self.json),
            Some(Action::Follow { id }) => return steer::follow(&dispatcher, id, self.json),
            Some(Action::Cancel { id }) => return steer::cancel(&dispatcher, id, self.json),
            Some(Action::Diff { id }) => return steer::diff(&dispatcher, id, self.json),
            Some(Action::Show { id, raw, files }) => {
                let record = dispatcher.find_record(id)?;
                if files.any() {
                    let verdict = record.verdict().context("the run has no verdict to report")?;
                    files.write(&Report::of_run(
                        &dispatcher,
                        &providers()?,
                        verdict,
                        work_of(&record),
                    ))?;
                }
                if *raw {
                    io::copy(&mut record.output(Source::Stdout)?, &mut io::stdout())?;
                } else if self.json {
                    let mut entry = entry(&record);
                    (entry["request"], entry["argv"]) =
                        (json!(record.request()), json!(record.argv()));
                    show_json(&entry)?;
                } else {
                    show_record(&record)?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn list(&self, dispatcher: &Dispatcher) -> anyhow::Result<()> {
        let ids = dispatcher.run_ids()?;
        let older = if self.limit == 0 { 0 } else { ids.len().saturating_sub(self.limit) };
        // One damaged record must not hide the others.
        let records = ids[older..].iter().filter_map(|id| dispatcher.record(id).map_err(tell).ok());
        if self.json {
            return Ok(show_json(&records.map(|record| entry(&record)).collect::<Vec<_>>())?);
        }
        let mut rows =
            vec![["RUN", "JOB", "PROVIDER", "STATUS", "REASON", "BRIEF"].map(String::from)];
        rows.extend(records.map(|record| {
            let reason = record.verdict().and_then(|verdict| verdict.reason());
            let rehearsed = if record.request().rehearse.is_some() { " (rehearsed)" } else { "" };
            [
                record.id().to_string(),
                one_line(record.request().job.as_deref().unwrap_or("-"), 40),
                format!("{}{rehearsed}", record.provider()),
                status(&record),
                reason.map_or("-", |reason| reason.name()).into(),
                one_line(record.request().brief.as_str(), 50),
            ]
        }));
        if older > 0 {
            tell(format_args!("{older} older runs are left out; --limit 0 lists all"));
        }
        Ok(show(if ids.is_empty() { "No runs are recorded.".into() } else { table(&rows) })?)
    }
}

fn status(record: &Record) -> String {
    match record.verdict() {
        Some(verdict) => verdict.status().to_string(),
        None if record.is_running() => "running".into(),
        None => "abandoned".into(),
    }
}

pub(super) fn entry(record: &Record) -> serde_json::Value {
    json!({
        "version": 1,
        "run_id": record.id(),
        "job": record.request().job,
        "provider": record.provider(),
        "started_at": record.started_at(),
        "status": status(record),
        "folder": record.folder().display().to_string(),
        "result": record.verdict(),
    })
}

fn show_record(record: &Record) -> anyhow::Result<()> {
    let request = record.request();
    let rows = [
        ("run", record.id().to_string()),
        ("started", record.started_at().into()),
        ("provider", format!("{}, model {}", record.provider(), request.model)),
        ("workspace", format!("{} ({})", request.workspace.display(), request.sandbox)),
        ("brief", one_line(request.brief.as_str(), 300)),
        ("command", quoted(record.argv())),
        ("files", record.folder().display().to_string()),
    ];
    show(table(&rows.map(|(label, text)| [label.into(), text])) + "\n")?;

    if let Ok(provider) = providers()?.get(record.provider()) {
        let (mut said, mut shown) = (String::new(), Ok(()));
        let mut print = |said: &mut String, line: Option<String>| {
            let text = std::mem::take(said);
            let lines = text.trim().lines().map(|line| format!("> {line}")).chain(line);
            lines.for_each(|line| shown = std::mem::replace(&mut shown, Ok(())).and(show(line)));
        };
        record.judge_again(provider.as_ref(), &mut |event| match event {
            Event::Text { text } => said.push_str(text),
            Event::Response => print(&mut said, None),
            event => describe(event).into_iter().for_each(|line| print(&mut said, Some(line))),
        })?;
        print(&mut said, None);
        shown?;
    }
    let mut stderr = Vec::new();
    io::copy(&mut io::Read::take(record.output(Source::Stderr)?, 8 << 10), &mut stderr)?;
    for line in String::from_utf8_lossy(&stderr).lines() {
        show(format_args!("stderr: {line}"))?;
    }
    let Some(verdict) = record.verdict() else {
        return Ok(show(format_args!("\n{}: the run has no verdict", status(record)))?);
    };
    let mut lines = remarks(verdict);
    if !verdict.open_risks.is_empty() {
        lines.push(format!("open risks: {}", verdict.open_risks.join(", ")));
    }
    lines.extend(ending(verdict));
    Ok(show(format_args!("\n{}", lines.join("\n")))?)
}
