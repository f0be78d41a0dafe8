//! Watches and ends a run from another process, through its record alone.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use longrein_core::{Event, InvocationId, Judge, Problem, Provider, Source};

use crate::record::file_name;
use crate::stored::cannot_write;
use crate::stored::each_chunk;
use crate::{Dispatcher, Record, RecordedTurn};

/// A file in the record that asks its supervisor to end the run. A file, unlike a signal, cannot
/// reach the wrong process, and it crosses machines that share the folder.
const CANCEL: &str = "cancel";
const LOOK_EVERY: Duration = Duration::from_millis(200);

impl Dispatcher {
    /// Completes when `interrupt` does, or when someone cancels the run `id`.
    pub(crate) fn or_cancelled<F: Future<Output = ()>>(
        &self,
        id: &InvocationId,
        interrupt: F,
    ) -> impl Future<Output = ()> + use<F> {
        let request: PathBuf = self.runs_folder().join(id.as_str()).join(CANCEL);
        let cancelled = async move {
            loop {
                tokio::time::sleep(LOOK_EVERY).await;
                if request.exists() {
                    return;
                }
            }
        };
        async {
            tokio::select! {
                () = interrupt => {}
                () = cancelled => {}
            }
        }
    }
}

impl Record {
    /// Asks the run's supervisor to end it as `interrupted`. A batch goes on without that job.
    pub fn cancel(&self) -> Result<(), Problem> {
        if !self.is_running() {
            return Err(Problem::bad_request(format!("run {} is not running", self.id())));
        }
        let path = self.folder().join(CANCEL);
        File::create(&path).map(drop).map_err(|cause| cannot_write(&path, &cause))
    }

    /// Blocks until the run is over, or for `limit`. Returns whether it is over.
    pub fn wait(&self, limit: Duration) -> bool {
        let start = std::time::Instant::now();
        while self.is_running() && start.elapsed() < limit {
            std::thread::sleep(LOOK_EVERY / 4);
        }
        !self.is_running()
    }

    /// Shows `observe` the run's events from its start, and blocks until it is over.
    ///
    /// The model's text is left out: while a run lasts, its pieces may join into a secret.
    pub fn follow(
        &self,
        provider: &dyn Provider,
        observe: &mut dyn FnMut(&Event),
    ) -> Result<(), Problem> {
        let mut observe = |event: &Event| {
            if !matches!(
                event,
                Event::Text { .. } | Event::Thought { .. } | Event::Structured { .. }
            ) {
                observe(event);
            }
        };
        let mut number = 1;
        while let Some(turn) = self.turns()?.get(number - 1) {
            if number > 1 {
                observe(&Event::Round { number: number as u64, after: None });
            }
            let mut judge = Judge::new(provider, &turn.terms)?;
            let mut stdout = None;
            loop {
                // Asked first, so that the last read has everything.
                let is_over = !self.is_running() || self.has_begun_turn(number + 1);
                read_on(turn, &mut stdout, |bytes| judge.feed(Source::Stdout, bytes, &mut observe))
                    .map_err(|cause| {
                        Problem::bad_request(format!("cannot read run {}: {cause}", self.id()))
                    })?;
                if is_over {
                    break;
                }
                std::thread::sleep(LOOK_EVERY);
            }
            number += 1;
        }
        Ok(())
    }
}

/// Reads what is new in a turn's standard output, whose file appears with its first byte.
fn read_on(
    turn: &RecordedTurn,
    file: &mut Option<File>,
    each: impl FnMut(&[u8]),
) -> io::Result<()> {
    if file.is_none() {
        *file = File::open(turn.folder.join(file_name(Source::Stdout))).ok();
    }
    file.as_mut().map_or(Ok(()), |file| each_chunk(file, each))
}
