//! Decides what starts when. It does no I/O and is told the time, so its tests never sleep.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use longrein_core::{Problem, Reason};

const LONGEST_BACKOFF: Duration = Duration::from_secs(600);
/// Weekly quotas exist; a later reset is a misreading.
const LONGEST_RESET: Duration = Duration::from_secs(8 * 24 * 3600);

/// A job's next attempt. Tickets sort in the plan's order, so retries come before new jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    pub(crate) job: usize,
    /// Which of the job's providers.
    pub(crate) route: usize,
    /// How many attempts on that provider have failed.
    pub(crate) failures: u8,
    pub(crate) provider: &'static str,
}

impl Ticket {
    pub(crate) fn first(job: usize, provider: &'static str) -> Self {
        Self { job, route: 0, failures: 0, provider }
    }

    pub(crate) fn is_first(&self) -> bool {
        (self.route, self.failures) == (0, 0)
    }
}

/// How an attempt failed, and what its job allows next.
pub(crate) struct Setback {
    pub(crate) problem: Problem,
    pub(crate) retries: u8,
    pub(crate) backoff: Duration,
    pub(crate) fallback: Option<&'static str>,
}

/// One provider's part of the queue.
#[derive(Default)]
struct Lane {
    ready: BTreeSet<Ticket>,
    running: usize,
    /// The cap that rate limits have taught: halved by each, and raised by one with each success.
    window: Option<usize>,
    paused_until: Duration,
    /// Rate limits since the last success.
    strikes: u8,
    /// What no job can get past: the account is signed out, or has no credit.
    stopped: Option<Problem>,
}

pub(crate) struct Queue {
    jobs: usize,
    limits: BTreeMap<&'static str, usize>,
    wait_for_reset: bool,
    lanes: BTreeMap<&'static str, Lane>,
    /// Tickets in their backoff, which take no slot.
    delayed: BTreeSet<(Duration, Ticket)>,
}

impl Queue {
    pub(crate) fn new(
        jobs: usize,
        limits: BTreeMap<&'static str, usize>,
        wait_for_reset: bool,
    ) -> Self {
        Self { jobs, limits, wait_for_reset, lanes: BTreeMap::new(), delayed: BTreeSet::new() }
    }

    pub(crate) fn push(&mut self, ticket: Ticket) {
        self.lanes.entry(ticket.provider).or_default().ready.insert(ticket);
    }

    /// An attempt that may start now. It holds a slot until it is [`finish`](Self::finish)ed.
    pub(crate) fn take(&mut self, now: Duration) -> Option<Ticket> {
        while let Some(&(due, ticket)) = self.delayed.first().filter(|(due, _)| *due <= now) {
            self.delayed.remove(&(due, ticket));
            self.push(ticket);
        }
        if self.lanes.values().map(|lane| lane.running).sum::<usize>() >= self.jobs {
            return None;
        }
        let open = self.lanes.iter_mut().filter(|(id, lane)| {
            let mut caps = self.limits.get(*id).copied().into_iter().chain(lane.window);
            !lane.ready.is_empty() && lane.paused_until <= now && caps.all(|cap| lane.running < cap)
        });
        let (_, lane) = open.min_by_key(|(_, lane)| lane.ready.first().copied())?;
        lane.running += 1;
        lane.ready.pop_first()
    }

    /// Why no more workers start on this provider. Its tickets are still taken, to be passed on.
    pub(crate) fn stopped(&self, provider: &str) -> Option<&Problem> {
        self.lanes.get(provider)?.stopped.as_ref()
    }

    /// When time alone will next let something start.
    pub(crate) fn next_change(&self, now: Duration) -> Option<Duration> {
        let waiting = self.lanes.values().filter(|lane| !lane.ready.is_empty());
        let pauses = waiting.map(|lane| lane.paused_until).filter(|until| *until > now);
        pauses.chain(self.delayed.first().map(|(due, _)| *due)).min()
    }

    /// Frees the slot. If the job goes on, returns its next attempt and the wait before that.
    pub(crate) fn finish(
        &mut self,
        ticket: Ticket,
        setback: Option<&Setback>,
        now: Duration,
    ) -> Option<(Ticket, Duration)> {
        let lane = self.lanes.entry(ticket.provider).or_default();
        lane.running -= 1;
        let Some(Setback { problem, retries, backoff, fallback }) = setback else {
            (lane.strikes, lane.window) = (0, lane.window.map(|window| window + 1));
            return None;
        };
        if matches!(problem.reason, Reason::OutOfCredit | Reason::SignedOut) {
            lane.stopped.get_or_insert_with(|| problem.clone());
            lane.paused_until = Duration::ZERO;
        }
        if problem.reason == Reason::RateLimited && lane.stopped.is_none() {
            // The runs that were under way all hit the same limit, which counts once.
            if lane.paused_until <= now {
                lane.window = Some((lane.running + 1).div_ceil(2));
                lane.paused_until = now + doubled(*backoff, lane.strikes);
                lane.strikes = lane.strikes.saturating_add(1);
            }
            let stated = problem.retry_after_seconds.filter(|_| self.wait_for_reset);
            let reset = Duration::from_secs(stated.unwrap_or(0)).min(LONGEST_RESET);
            lane.paused_until = lane.paused_until.max(now + reset);
        }
        // Another provider cannot mend these, and would cost the work that is kept.
        let ours = [Reason::Interrupted, Reason::RecordFailed, Reason::CleanupFailed];
        let (next, wait) = if problem.reason.retryable() && ticket.failures < *retries {
            let wait = doubled(*backoff, ticket.failures);
            // Jobs that failed together should not all come back together.
            let wait = wait + wait.mul_f64(fastrand::f64() / 4.0);
            (Ticket { failures: ticket.failures + 1, ..ticket }, wait)
        } else {
            let provider = fallback.filter(|_| !ours.contains(&problem.reason))?;
            (
                Ticket { route: ticket.route + 1, ..Ticket::first(ticket.job, provider) },
                Duration::ZERO,
            )
        };
        self.delayed.insert((now + wait, next));
        let paused =
            self.lanes.get(next.provider).map(|lane| lane.paused_until.saturating_sub(now));
        Some((next, wait.max(paused.unwrap_or_default())))
    }

    /// The attempts that never started.
    pub(crate) fn into_waiting(self) -> impl Iterator<Item = Ticket> {
        let ready = self.lanes.into_values().flat_map(|lane| lane.ready);
        ready.chain(self.delayed.into_iter().map(|(_, ticket)| ticket))
    }
}

fn doubled(wait: Duration, times: u8) -> Duration {
    wait.saturating_mul(1 << times.min(20)).min(LONGEST_BACKOFF.max(wait)).min(LONGEST_RESET)
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn at(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn queue(jobs: usize, providers: &[&'static str], wait_for_reset: bool) -> Queue {
        let mut queue = Queue::new(jobs, [("limited", 1)].into(), wait_for_reset);
        providers.iter().enumerate().for_each(|(job, id)| queue.push(Ticket::first(job, id)));
        queue
    }

    fn started(queue: &mut Queue, seconds: u64) -> Vec<usize> {
        std::iter::from_fn(|| queue.take(at(seconds))).map(|ticket| ticket.job).collect()
    }

    fn setback(reason: Reason, retries: u8) -> Setback {
        let mut problem = Problem::new(reason, "");
        problem.retry_after_seconds = Some(3600);
        Setback { problem, retries, backoff: at(8), fallback: None }
    }

    #[test]
    fn a_full_provider_holds_up_no_other() {
        let mut queue = queue(3, &["limited", "limited", "a", "a", "a"], false);
        assert_eq!(started(&mut queue, 0), [0, 2, 3]);
        queue.finish(Ticket::first(0, "limited"), None, at(1));
        assert_eq!(started(&mut queue, 1), [1]);
    }

    #[test]
    fn retries_back_off_and_then_the_next_provider_is_tried() {
        let mut queue = queue(1, &["a"], false);
        let crash = Setback { fallback: Some("b"), ..setback(Reason::Crashed, 2) };
        let mut now = at(0);
        for (provider, waits) in [("a", 8..=10), ("a", 16..=20), ("b", 0..=0)] {
            let ticket = queue.take(now).unwrap();
            let (next, wait) = queue.finish(ticket, Some(&crash), now).unwrap();
            assert!(
                next.provider == provider && waits.contains(&wait.as_secs()),
                "{next:?} {wait:?}"
            );
            assert_eq!(queue.next_change(now), Some(now + wait));
            now += wait;
        }
    }

    #[test]
    fn only_some_reasons_lead_to_another_attempt() {
        for (reason, next) in [
            (Reason::ServiceError, Some("a")),
            (Reason::ToolFailed, Some("b")),
            (Reason::SignedOut, Some("b")),
            (Reason::Interrupted, None),
            (Reason::RecordFailed, None),
        ] {
            let mut queue = queue(1, &["a"], false);
            let (ticket, setback) = (queue.take(at(0)).unwrap(), setback(reason, 5));
            let went =
                queue.finish(ticket, Some(&Setback { fallback: Some("b"), ..setback }), at(0));
            assert_eq!(went.map(|(ticket, _)| ticket.provider), next, "{reason}");
        }
    }

    #[test]
    fn a_rate_limit_pauses_and_narrows_its_provider_alone() {
        for (wait_for_reset, reopens) in [(false, 8), (true, 3600)] {
            let mut queue =
                queue(4, &["a", "a", "a", "a", "a", "a", "a", "a", "b"], wait_for_reset);
            for job in started(&mut queue, 0) {
                queue.finish(
                    Ticket::first(job, "a"),
                    Some(&setback(Reason::RateLimited, 0)),
                    at(0),
                );
            }
            assert_eq!(started(&mut queue, reopens - 1), [8]);
            assert_eq!(queue.next_change(at(1)), Some(at(reopens)));
            assert_eq!(started(&mut queue, reopens), [4, 5]);
            queue.finish(Ticket::first(4, "a"), None, at(reopens));
            assert_eq!(started(&mut queue, reopens), [6, 7]);
        }
    }
}
