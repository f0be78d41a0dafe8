//! Follows the CLI's files during one turn, to count its tokens and to keep its conversation.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use longrein_core::{ConversationFiles, LaunchPlan, MAX_LINE_BYTES, Meter, Problem, Reason, Usage};
use longrein_rehearsal::Progress;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::{EarlierLines, Saved, files_below};
use crate::blocking::blocking;
use crate::secrets::Secrets;

/// Shorter than a model takes to respond, so that a cap is overshot by about one response.
const METER_INTERVAL: Duration = Duration::from_millis(40);
const COPY_INTERVAL: Duration = Duration::from_millis(250);
/// Copying a long conversation takes at most one part in this many of the time.
const COPY_SHARE: u32 = 100;

#[derive(Default)]
pub(crate) struct Follower {
    pub(crate) earlier_lines: EarlierLines,
    /// `None` for a CLI that stores no conversation.
    files: Option<Arc<Mutex<Files>>>,
    looking: Option<JoinHandle<Option<Usage>>>,
    interval: Duration,
    last_look: Option<Instant>,
}

struct Files {
    place: ConversationFiles,
    record: PathBuf,
    secrets: Secrets,
    script: Option<Progress>,
    /// Once the conversation's id is known.
    saved: Option<Saved>,
    earlier: Usage,
    next_copy: std::time::Instant,
    meter: Option<Box<dyn Meter>>,
    /// How much of each log has been read.
    read: BTreeMap<PathBuf, u64>,
    metered: Usage,
}

impl Follower {
    /// Gets ready for a launch of `plan`, which continues the conversation `saved` if there is one.
    pub(crate) fn new(
        plan: &LaunchPlan,
        mut saved: Option<Saved>,
        record: &Path,
        secrets: Secrets,
        meter: Option<Box<dyn Meter>>,
        script: Option<Progress>,
    ) -> Result<Self, Problem> {
        let Some(place) = plan.conversation.clone() else { return Ok(Self::default()) };
        let failed = |cause: io::Error| {
            let detail = format!("cannot use {}: {cause}", place.root.display());
            Problem::new(Reason::StagingFailed, detail)
        };
        // A folder that the CLI made inside the boundary would end with it.
        let made = DirBuilder::new().mode(0o700).recursive(true).create(&place.root);
        let (mut earlier_lines, mut read) = Default::default();
        if let Some(saved) = &mut saved {
            made.map_err(failed)?;
            saved.restore(&place, record)?;
            earlier_lines = EarlierLines::of(&plan.witnesses, &saved.id).map_err(failed)?;
            let length = |log: PathBuf| Some((log.metadata().ok()?.len(), log));
            let lengths = logs(&place, &saved.id).into_iter().filter_map(length);
            read = lengths.map(|(length, log)| (log, length)).collect();
        }
        let interval = if meter.is_some() { METER_INTERVAL } else { COPY_INTERVAL };
        let files = Files {
            earlier: saved.as_ref().map(|saved| saved.usage).unwrap_or_default(),
            record: record.to_owned(),
            next_copy: std::time::Instant::now(),
            metered: Usage::default(),
            place,
            secrets,
            script,
            saved,
            meter,
            read,
        };
        let files = Some(Arc::new(Mutex::new(files)));
        Ok(Self { earlier_lines, files, looking: None, interval, last_look: None })
    }

    /// Completes when the log shows that more was used. `session` is the id that the stream named.
    /// Cancel-safe.
    pub(crate) async fn more_usage(&mut self, session: Option<&str>) -> Usage {
        let Some(files) = &self.files else { return std::future::pending().await };
        loop {
            if self.looking.is_none() {
                if let Some(last) = self.last_look {
                    sleep_until(last + self.interval).await;
                }
                let (files, session) = (Arc::clone(files), session.map(str::to_owned));
                self.looking =
                    Some(tokio::task::spawn_blocking(move || lock(&files).look(session)));
            }
            let Some(looking) = &mut self.looking else { continue };
            let looked = looking.await;
            self.looking = None;
            self.last_look = Some(Instant::now());
            if let Ok(Some(usage)) = looked {
                return usage;
            }
        }
    }

    /// What the log shows once the worker has ended, if it shows anything.
    pub(crate) async fn last_usage(&mut self, session: Option<&str>) -> Option<Usage> {
        let (files, session) = (Arc::clone(self.files.as_ref()?), session.map(str::to_owned));
        if let Some(looking) = self.looking.take() {
            // What it counted is counted below too.
            let _ = looking.await;
        }
        let metered = blocking(move || {
            let mut files = lock(&files);
            files.count(session);
            files.metered
        });
        Some(metered.await).filter(|usage| usage.tokens() > 0)
    }

    /// Keeps the conversation as the turn left it, which used `usage`.
    pub(crate) async fn finish(self, usage: Usage) -> io::Result<Option<Saved>> {
        let Some(files) = self.files else { return Ok(None) };
        blocking(move || {
            let mut files = lock(&files);
            files.copy(usage)?;
            let Some(saved) = files.saved.take() else { return Ok(None) };
            saved.remove_originals()?;
            Ok(saved.is_whole().then_some(saved))
        })
        .await
    }
}

impl Files {
    fn look(&mut self, session: Option<String>) -> Option<Usage> {
        let before = self.metered;
        self.count(session);
        let started = std::time::Instant::now();
        if self.saved.is_some() && started >= self.next_copy {
            // This copy is only for a KILL. The last one reports what goes wrong.
            let _ = self.copy(self.metered);
            self.next_copy = started + COPY_INTERVAL.max(started.elapsed() * COPY_SHARE);
        }
        (self.metered != before).then_some(self.metered)
    }

    fn count(&mut self, session: Option<String>) {
        if self.saved.is_none() {
            let saved = |id| Saved::new(self.record.clone(), id, self.place.clone());
            self.saved = self.place.id.clone().or(session).map(saved);
        }
        let (Some(saved), Some(meter)) = (&self.saved, &mut self.meter) else { return };
        for log in logs(&self.place, &saved.id) {
            let offset = self.read.entry(log.clone()).or_default();
            // A log that cannot be read counts nothing, and a cap that counted nothing fails.
            let _ = each_new_line(&log, offset, |line| self.metered = meter.line(line));
        }
    }

    fn copy(&mut self, usage: Usage) -> io::Result<()> {
        let Some(saved) = &mut self.saved else { return Ok(()) };
        saved.usage = self.earlier;
        saved.usage += usage;
        saved.turn_usage = usage;
        saved.played = self.script.as_ref().map(Progress::played).unwrap_or_default();
        saved.update(&self.secrets)
    }
}

fn logs(place: &ConversationFiles, id: &str) -> Vec<PathBuf> {
    place.patterns.first().map(|log| files_below(&place.root, log, id)).unwrap_or_default()
}

/// Shows `each` the whole lines past `offset`, and moves it.
fn each_new_line(path: &Path, offset: &mut u64, mut each: impl FnMut(&str)) -> io::Result<()> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(*offset))?;
    let (mut file, mut line) = (BufReader::new(file), Vec::new());
    loop {
        line.clear();
        let length = file.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") && length < MAX_LINE_BYTES {
            return Ok(());
        }
        *offset += length as u64;
        each(String::from_utf8_lossy(&line).trim_end());
    }
}

fn lock(files: &Mutex<Files>) -> MutexGuard<'_, Files> {
    files.lock().unwrap_or_else(PoisonError::into_inner)
}
