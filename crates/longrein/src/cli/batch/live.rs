//! Shows a batch as it goes: a live table on a terminal, and plain lines elsewhere.
//!
//! A thread does the writing, so that a reader who stops reading cannot hold up a deadline.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ::console::{Alignment, Term, is_dumb, pad_str, truncate_str};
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
    let terminal = Some(Term::buffered_stderr()).filter(|at| at.is_term() && !is_dumb());
    let is_live = terminal.is_some();
    let thread = thread::spawn(move || {
        let mut board = Board { terminal, json, ..Board::default() };
        let mut drawn = Instant::now();
        loop {
            match news.recv_timeout(REDRAW) {
                Ok(progress) => board.hear(progress, &report)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            if drawn.elapsed() >= REDRAW || board.shown == 0 {
                board.draw(report.names().len());
                drawn = Instant::now();
            }
        }
        board.replace_table(&[]);
        if board.kept > 0 {
            tell(format_args!(
                "jobs that had succeeded before and did not run again: {}",
                board.kept
            ));
        }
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
    terminal: Option<Term>,
    /// How many lines the table has on the screen.
    shown: usize,
    rows: HashMap<String, Row>,
    ended: Summary,
    kept: usize,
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
        self.kept += usize::from(!is_news);
        match progress {
            Progress::Started { job, provider, .. } => {
                self.rows.insert(job, row(false, provider, "no tool call yet".into()));
            }
            Progress::Working { job, doing, .. } => {
                self.rows.entry(job).and_modify(|row| row.doing = doing);
            }
            Progress::Changed { job } => {
                self.above(|| {
                    tell(format_args!("{job} has changed since it succeeded, so it runs again"))
                });
            }
            Progress::Retrying { job, problem, provider, wait, .. } => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs()));
                let when =
                    if wait.get_ref().is_zero() { "now".into() } else { format!("in {wait}") };
                let (reason, detail) = (problem.reason, one_line(&problem.detail, 200));
                self.above(|| {
                    tell(format_args!("{job}: {reason}: {detail}; next try on {provider} {when}"))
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

    /// Prints where the table was. The next `draw` puts it back below.
    fn above<T>(&mut self, print: impl FnOnce() -> T) -> T {
        self.replace_table(&[]);
        print()
    }

    fn draw(&mut self, jobs: usize) {
        let Some((height, columns)) = self.terminal.as_ref().map(Term::size) else { return };
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|(_, row)| (row.waiting, row.since));
        let running = rows.iter().filter(|(_, row)| !row.waiting).count();
        // A line that has scrolled away or wrapped could not be erased.
        rows.truncate(MAX_ROWS.min(usize::from(height).saturating_sub(4)));
        let width = super::column_width(rows.iter().map(|(name, _)| *name), 30);

        let mut lines =
            vec![String::new(), format!("{:width$}  PROVIDER       TIME  DOING", "JOB")];
        lines.extend(rows.iter().map(|(name, Row { since, provider, doing, .. })| {
            let name = pad_str(name, width, Alignment::Left, Some("…"));
            let seconds = since.elapsed().as_secs();
            format!("{name}  {provider:11}  {:3}:{:02}  {doing}", seconds / 60, seconds % 60)
        }));
        let Summary { jobs: ended, succeeded, usage, .. } = self.ended;
        let (failed, waiting) = (ended - succeeded, jobs.saturating_sub(ended + running));
        lines.push(format!(
            "{succeeded} succeeded, {failed} failed, {running} running, {waiting} waiting; {} tokens",
            usage.tokens()
        ));
        let room = usize::from(columns).saturating_sub(1);
        let fitted = |line: &String| truncate_str(&printable(line), room, "…").into_owned();
        self.replace_table(&lines.iter().map(fitted).collect::<Vec<_>>());
    }

    fn replace_table(&mut self, lines: &[String]) {
        let Some(terminal) = &self.terminal else { return };
        let shown = std::mem::replace(&mut self.shown, lines.len());
        // The terminal is buffered, so it gets all of this at once. Its loss changes no outcome.
        let _ = terminal
            .clear_line()
            .and_then(|()| terminal.clear_last_lines(shown))
            .and_then(|()| lines.iter().try_for_each(|line| terminal.write_line(line)))
            .and_then(|()| terminal.flush());
    }
}
