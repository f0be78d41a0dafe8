//! The deadlines of a run. Time is an argument, counted from the launch, so tests never sleep.

use std::time::Duration;

use super::Alarm;
use crate::{Deadlines, Event, Problem, Reason};

pub(crate) struct Clock {
    deadlines: Deadlines,
    last_output: Option<Duration>,
    ended_at: Option<Duration>,
    tool_is_running: bool,
    reported_quiet: bool,
}

#[derive(Clone, Copy)]
enum Wait {
    Start,
    Quiet,
    Stall,
    Exit,
    Total,
}

impl Clock {
    pub(crate) fn new(deadlines: Deadlines) -> Self {
        let (last_output, ended_at) = (None, None);
        Self { deadlines, last_output, ended_at, tool_is_running: false, reported_quiet: false }
    }

    pub(crate) fn heard(&mut self, now: Duration, tool_is_running: bool, ended: bool) {
        self.last_output = Some(now);
        self.tool_is_running = tool_is_running;
        self.reported_quiet = false;
        if ended {
            self.ended_at.get_or_insert(now);
        }
    }

    pub(crate) fn next(&self) -> Duration {
        self.next_wait().0
    }

    fn next_wait(&self) -> (Duration, Wait) {
        let limit = &self.deadlines;
        let total = (limit.total, Wait::Total);
        let nearer = match (self.ended_at, self.last_output) {
            (Some(ended), _) => (ended.saturating_add(limit.exit), Wait::Exit),
            (None, None) => (limit.start, Wait::Start),
            _ if self.tool_is_running => total,
            (None, Some(last)) if !self.reported_quiet && limit.quiet < limit.stall => {
                (last.saturating_add(limit.quiet), Wait::Quiet)
            }
            (None, Some(last)) => (last.saturating_add(limit.stall), Wait::Stall),
        };
        if nearer.0 < total.0 { nearer } else { total }
    }

    pub(crate) fn tick(&mut self, now: Duration) -> Option<Alarm> {
        let (due, wait) = self.next_wait();
        if now < due {
            return None;
        }
        let Deadlines { start, quiet, stall, total, exit, .. } = self.deadlines;
        let (reason, detail) = match wait {
            Wait::Quiet => {
                self.reported_quiet = true;
                let report = Alarm::Report(Event::Quiet { seconds: quiet.as_secs() });
                return self.tick(now).or(Some(report));
            }
            Wait::Start => (
                Reason::StartTimeout,
                format!("the worker printed nothing in {start:?}; raise --start-timeout"),
            ),
            Wait::Stall => (
                Reason::StallTimeout,
                format!("the worker was silent for {stall:?}; raise --stall-timeout"),
            ),
            Wait::Total => {
                (Reason::Timeout, format!("the run took over {total:?}; raise --timeout"))
            }
            Wait::Exit => (
                Reason::ExitTimeout,
                format!("the worker was still running {exit:?} after it said that it had finished"),
            ),
        };
        Some(Alarm::Stop(Problem::new(reason, detail)))
    }
}
