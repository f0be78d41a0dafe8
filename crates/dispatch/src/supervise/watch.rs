//! Follows a live worker: its output goes to the judge, the record and the observer, and it is
//! ended as soon as it must be.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use longrein_core::{
    Alarm, Event, Exit, GateCall, GateDecision, Judge, Move, Problem, Reason, Source, Usage,
    Verdict,
};
use longrein_runner::{Output, Worker};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::{Interrupt, Observer, interrupted};
use crate::conversation::{EarlierLines, Follower};
use crate::gate::RunGate;
use crate::record::RecordWriter;
use crate::secrets::{EventMask, Secrets};
use crate::stored::each_chunk;

/// Stands in for a deadline too far off for the clock to hold.
const LONGEST_SLEEP: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Watch<'a> {
    judge: Judge,
    record: &'a mut RecordWriter,
    audience: Audience<'a>,
    stops: Vec<(u64, Problem)>,
    gate: &'a RunGate,
}

struct Audience<'a> {
    mask: EventMask<'a>,
    observe: Observer<'a>,
    session: Option<String>,
}

impl Audience<'_> {
    fn show(&mut self, event: &Event) {
        // The id becomes part of a path, where it must not reach other sessions' files.
        if let Event::Session { id } = event
            && !id.is_empty()
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            self.session = Some(id.clone());
        }
        self.mask.pass(event, self.observe);
    }
}

impl<'a> Watch<'a> {
    pub(super) fn new(
        judge: Judge,
        record: &'a mut RecordWriter,
        secrets: &'a Secrets,
        gate: &'a RunGate,
        observe: Observer<'a>,
    ) -> Self {
        let audience = Audience { mask: EventMask::new(secrets), observe, session: None };
        Self { judge, record, audience, stops: Vec::new(), gate }
    }

    /// Returns once the worker and all its descendants are gone. If `interrupt` has completed by
    /// then, the run has failed.
    pub(super) async fn follow(
        &mut self,
        mut worker: Worker,
        follower: &mut Follower,
        grace: Duration,
        mut interrupt: Interrupt<'_>,
    ) -> Result<Exit, Problem> {
        let started = Instant::now();
        let (mut ending, mut was_interrupted) = (false, false);
        let mut alarm = pin!(sleep_until(started));
        let mut deciding = None;
        loop {
            if deciding.is_none() && !ending {
                deciding = self.make_moves(&mut worker, grace);
            }
            // A worker that floods its output must not starve the other runs of this process.
            tokio::task::coop::consume_budget().await;
            alarm.as_mut().reset(started + self.judge.next_tick().min(LONGEST_SLEEP));
            tokio::select! {
                biased;
                () = &mut interrupt, if !was_interrupted => {
                    was_interrupted = true;
                    self.stop(interrupted());
                }
                usage = follower.more_usage(self.audience.session.as_deref()) => self.metered(usage),
                output = worker.next() => match output {
                    Output::Ended(exit) => return exit,
                    Output::Bytes(source, bytes) => {
                        self.take(source, bytes);
                        if source == Source::Stdout {
                            self.judge.heard_at(started.elapsed());
                        }
                    }
                },
                decision = decision(&mut deciding) => self.judge.decided(&decision),
                () = &mut alarm, if !ending => {}
            }
            if ending {
                continue;
            }
            match self.judge.tick(started.elapsed()) {
                Some(Alarm::Report(event)) => self.audience.show(&event),
                Some(Alarm::Stop(problem)) => self.stop(problem),
                _ => {}
            }
            ending = self.judge.must_stop() || !self.stops.is_empty();
            if ending {
                worker.terminate(grace);
            }
        }
    }

    /// Does what the driver needs, up to a call that the gate must decide.
    fn make_moves(
        &mut self,
        worker: &mut Worker,
        grace: Duration,
    ) -> Option<JoinHandle<GateDecision>> {
        while let Some(next) = self.judge.next_move() {
            match next {
                Move::Send(line) => {
                    worker.send(line.for_worker().as_bytes());
                    self.take(Source::Stdout, line.for_transcript().as_bytes());
                }
                Move::Decide(call) => return Some(self.ask_gate(call)),
                Move::Dismiss => worker.terminate(grace),
                _ => worker.close_input(),
            }
        }
        None
    }

    fn ask_gate(&self, call: GateCall) -> JoinHandle<GateDecision> {
        let gate = self.gate.decider();
        tokio::task::spawn_blocking(move || gate.decide(&call))
    }

    fn take(&mut self, source: Source, bytes: &[u8]) {
        let mut bypass = None;
        self.judge.feed(source, bytes, &mut |event| {
            // A witness tells again of calls that the gate has settled.
            if source != Source::Witness {
                bypass = bypass.take().or(self.gate.watch(event));
            }
            self.audience.show(event);
        });
        let unrecorded = self.record.append(source, bytes).err();
        for problem in bypass.into_iter().chain(unrecorded) {
            self.stop(problem);
        }
    }

    pub(super) fn stop(&mut self, problem: Problem) {
        if self.stops.iter().all(|(_, known)| known.reason != problem.reason) {
            self.stops.push((self.record.stdout_bytes(), problem.clone()));
            self.judge.stop(problem);
        }
    }

    fn metered(&mut self, usage: Usage) {
        self.judge.metered(usage, &mut |event| self.audience.show(event));
        if let Some(problem) = self.judge.past_a_cap() {
            // A replay has only the last count, and must be told when this one came.
            self.stop(problem);
        }
    }

    pub(super) async fn read_meter(&mut self, follower: &mut Follower) -> Option<Usage> {
        let usage = follower.last_usage(self.audience.session.as_deref()).await?;
        self.metered(usage);
        Some(usage)
    }

    pub(super) fn read_witnesses(&mut self, patterns: &[PathBuf], earlier: &mut EarlierLines) {
        let session = self.audience.session.clone();
        let patterns = patterns.iter().map(|pattern| match (&session, pattern.to_str()) {
            (Some(id), Some(text)) => text.replace("{session}", id).into(),
            _ => pattern.clone(),
        });
        for path in patterns.flat_map(|pattern| longrein_runner::witness_files(&pattern)) {
            let mut ends_a_line = true;
            let read = earlier.open(&path).and_then(|file| {
                each_chunk(file, |bytes| {
                    ends_a_line = bytes.ends_with(b"\n");
                    self.take(Source::Witness, bytes);
                })
            });
            if !ends_a_line {
                self.take(Source::Witness, b"\n");
            }
            if let Err(cause) = read {
                let detail = format!("cannot read the witness {}: {cause}", path.display());
                self.stop(Problem::new(Reason::MissingEvidence, detail));
            }
        }
    }

    /// The verdict on the output, and what stopped the run from outside.
    pub(super) fn conclude(self, exit: Exit) -> (Verdict, Vec<(u64, Problem)>) {
        let Self { judge, record, mut audience, mut stops, .. } = self;
        let mut verdict = judge.finish(exit, &mut |event| audience.show(event));
        audience.mask.release(audience.observe);
        if let Err(problem) = record.end_output() {
            stops.push((record.stdout_bytes(), problem.clone()));
            verdict.fail(problem);
        }
        (verdict, stops)
    }
}

/// The gate's answer, and never if it was not asked. Cancel-safe.
async fn decision(deciding: &mut Option<JoinHandle<GateDecision>>) -> GateDecision {
    let Some(task) = deciding else { return std::future::pending().await };
    let decided = task.await;
    *deciding = None;
    decided.unwrap_or_else(|_| GateDecision::deny("gate-failed", "The gate gave no answer."))
}
