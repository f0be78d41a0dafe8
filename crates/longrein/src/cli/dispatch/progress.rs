//! Shows a run as it goes: one live line on a terminal, plain lines elsewhere, or JSON events.
//!
//! A thread does the writing, so that a reader who stops reading cannot hold up a deadline.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use longrein_core::{Event, ToolOutcome, one_line};
use tokio::sync::Notify;

use super::result::Format;
use crate::console::{json_line, tell};

const MAX_BACKLOG_BYTES: usize = 128 << 20;

pub(super) struct Progress {
    format: Format,
    live: Option<ProgressBar>,
    /// Started at the first line, so that a quiet run pays nothing.
    writer: Option<(Sender<String>, JoinHandle<io::Result<()>>)>,
    backlog: Arc<AtomicUsize>,
    lost: Arc<Notify>,
    overflowed: bool,
}

impl Progress {
    pub(super) fn new(format: Format, provider: &str) -> Self {
        // It is hidden where standard error is no terminal, or one that cannot redraw a line.
        let live =
            Some(ProgressBar::new_spinner()).filter(|bar| !format.events && !bar.is_hidden());
        if let Some(bar) = &live {
            let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed}  {wide_msg}");
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            bar.set_prefix(provider.to_owned());
            bar.set_message("starting");
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self {
            format,
            live,
            writer: None,
            backlog: Arc::default(),
            lost: Arc::default(),
            overflowed: false,
        }
    }

    /// Completes when nobody takes the events any more.
    pub(super) fn lost(&self) -> impl Future<Output = ()> + use<> {
        let lost = Arc::clone(&self.lost);
        async move { lost.notified().await }
    }

    pub(super) fn observe(&mut self, event: &Event) {
        let line = match event {
            _ if self.format.events => json_line(event).ok(),
            Event::Response if self.live.is_some() => Some("the model is answering".into()),
            _ => describe(event),
        };
        let Some(line) = line else { return };
        if self.backlog.load(Relaxed) > MAX_BACKLOG_BYTES {
            // Lines for people may be dropped, but a gap in the events must not go unseen.
            self.overflowed = self.format.events;
            if self.overflowed {
                self.lost.notify_one();
            }
            return;
        }
        self.backlog.fetch_add(line.len(), Relaxed);
        if self.writer.is_none() {
            self.writer = Some(self.start_writer());
        }
        // A writer that has stopped reports why when it is joined.
        let _ = self.writer.as_ref().map(|(lines, _)| lines.send(line));
    }

    fn start_writer(&self) -> (Sender<String>, JoinHandle<io::Result<()>>) {
        let (sender, lines) = mpsc::channel::<String>();
        let (events, live) = (self.format.events, self.live.clone());
        let (backlog, lost) = (Arc::clone(&self.backlog), Arc::clone(&self.lost));
        let writer = thread::spawn(move || {
            for line in lines {
                backlog.fetch_sub(line.len(), Relaxed);
                match &live {
                    _ if events => {
                        writeln!(io::stdout(), "{line}").inspect_err(|_| lost.notify_one())?
                    }
                    Some(bar) => bar.set_message(line),
                    None => tell(line),
                }
            }
            Ok(())
        });
        (sender, writer)
    }

    /// Waits for the last line. An error means that events were lost.
    pub(super) fn finish(self) -> io::Result<()> {
        let written = self.writer.map(|(lines, writer)| {
            drop(lines);
            writer.join().unwrap_or_else(|_| Err(io::Error::other("the writer panicked")))
        });
        self.live.inspect(ProgressBar::finish_and_clear);
        match self.overflowed {
            true => Err(io::Error::other("their reader fell 128 MiB behind")),
            false => written.unwrap_or(Ok(())),
        }
    }
}

/// The line for an event that a person would want to see.
pub(super) fn describe(event: &Event) -> Option<String> {
    let line = match event {
        Event::ToolStarted(call) => format!("{} {}", call.name, call.subject),
        Event::ToolFinished { outcome, .. } => match outcome {
            ToolOutcome::Failed { detail } => format!("failed: {detail}"),
            ToolOutcome::Denied { detail } => format!("denied: {detail}"),
            ToolOutcome::Unapproved => "denied: no rule approves it".into(),
            _ => return None,
        },
        Event::Retrying { detail } => format!("retrying: {detail}"),
        Event::Round { number, after: Some(reason) } => format!("round {number}, after {reason}"),
        Event::Round { number, after: None } => format!("round {number}"),
        Event::Quiet { seconds } => format!("quiet for {seconds} s"),
        _ => return None,
    };
    Some(one_line(&line, 200))
}
