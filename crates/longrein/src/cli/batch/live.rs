//! Shows a batch as it goes: a live table on a terminal, and plain lines elsewhere.
//!
//! A thread does the writing, so that a reader who stops reading cannot hold up a deadline.

use std::collections::{HashMap, HashSet};
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use longrein_batch::{Progress, Report, Summary};
use longrein_core::{one_line, printable};

use crate::console::{show_json, tell};

const MAX_ROWS: usize = 16;
const REDRAW: Duration = Duration::from_millis(200);

pub(super) struct Display(JoinHandle<io::Result<HashSet<String>>>);

impl Display {
    /// Waits for the last line, and returns the jobs whose JSON has been printed.
    pub(super) fn finish(self) -> io::Result<HashSet<String>> {
        self.0.join().unwrap_or_else(|_| Err(io::Error::other("the display panicked")))
    }
}

/// The display ends when the function that feeds it is dropped.
pub(super) fn start(report: Report, json: bool) -> (impl Fn(Progress) + Send + Sync, Display) {
    let (sender, news) = mpsc::channel();
    let table =
        Some(MultiProgress::new()).filter(|table| io::stderr().is_terminal() && !table.is_hidden());
    let is_live = table.is_some();
    let thread = thread::spawn(move || {
        let mut board = Board { table, json, ..Board::default() };
        let mut drawn = Instant::now();
        loop {
            match news.recv_timeout(REDRAW) {
                Ok(progress) => board.hear(progress, &report)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if drawn.elapsed() >= REDRAW {
                board.draw(report.names().len());
                drawn = Instant::now();
            }
        }
        board.lines.iter().for_each(ProgressBar::finish_and_clear);
        Ok(board.printed)
    });
    let feed = move |progress| {
        if is_live || !matches!(progress, Progress::Working { .. }) {
            // A display that has stopped reports why when it is joined.
            let _ = sender.send(progress);
        }
    };
    (feed, Display(thread))
}

#[derive(Default)]
struct Board {
    json: bool,
    table: Option<MultiProgress>,
    lines: Vec<ProgressBar>,
    rows: HashMap<String, Row>,
    ended: Summary,
    printed: HashSet<String>,
}

/// A job that is running, or waiting for its next attempt.
struct Row {
    waiting: bool,
    since: Instant,
    provider: &'static str,
    doing: String,
}

impl Board {
    fn hear(&mut self, progress: Progress, report: &Report) -> io::Result<()> {
        let row =
            |waiting, provider, doing| Row { waiting, since: Instant::now(), provider, doing };
        let is_news = !matches!(progress, Progress::Kept { .. });
        match progress {
            Progress::Started { job, provider } => {
                self.rows.insert(job, row(false, provider, "starting".into()));
            }
            Progress::Working { job, doing } => {
                self.rows.entry(job).and_modify(|row| row.doing = doing);
            }
            Progress::Changed { job } => {
                self.above(|| {
                    tell(format_args!("{job} has changed since it succeeded, so it runs again"))
                });
            }
            Progress::Retrying { job, problem, provider, wait } => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                let (reason, detail) = (problem.reason, one_line(&problem.detail, 200));
                self.above(|| {
                    tell(format_args!(
                        "{job}: {reason}: {detail}; next try on {provider} in {wait}"
                    ))
                });
                self.rows.insert(job, row(true, provider, format!("waits {wait} after {reason}")));
            }
            Progress::Finished { job: name } | Progress::Kept { job: name } => {
                self.rows.remove(&name);
                let job = report.job(&name);
                self.ended.add(&job);
                if is_news {
                    let (done, all, status) = (self.ended.jobs, report.names().len(), job.status);
                    let why = job.detail.as_ref().map(|why| format!(" ({})", one_line(why, 200)));
                    let why = why.unwrap_or_default();
                    self.above(|| tell(format_args!("[{done}/{all}] {name} {status}{why}")));
                }
                if self.json {
                    self.above(|| show_json(&job.to_json()))?;
                    self.printed.insert(name);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Prints above the table.
    fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.table {
            Some(table) => table.suspend(print),
            None => print(),
        }
    }

    fn draw(&mut self, jobs: usize) {
        let Some(table) = &self.table else { return };
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|(_, row)| (row.waiting, row.since));
        let running = rows.iter().filter(|(_, row)| !row.waiting).count();
        rows.truncate(MAX_ROWS);
        let width = rows.iter().map(|(name, _)| name.chars().count()).fold(3, usize::max).min(30);

        let mut texts =
            vec![String::new(), format!("{:width$}  PROVIDER       TIME  DOING", "JOB")];
        texts.extend(rows.iter().map(|(name, Row { since, provider, doing, .. })| {
            let (name, seconds) = (one_line(name, width), since.elapsed().as_secs());
            format!("{name:width$}  {provider:11}  {:3}:{:02}  {doing}", seconds / 60, seconds % 60)
        }));
        let Summary { jobs: ended, succeeded, usage, .. } = self.ended;
        let (failed, waiting) = (ended - succeeded, jobs.saturating_sub(ended + running));
        texts.push(format!(
            "{succeeded} succeeded, {failed} failed, {running} running, {waiting} waiting; {} tokens",
            usage.tokens()
        ));

        for spare in self.lines.drain(texts.len().min(self.lines.len())..) {
            table.remove(&spare);
        }
        self.lines.resize_with(texts.len(), || {
            let style = ProgressStyle::with_template("{wide_msg}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
            table.add(ProgressBar::no_length().with_style(style))
        });
        self.lines.iter().zip(texts).for_each(|(line, text)| line.set_message(printable(&text)));
    }
}
