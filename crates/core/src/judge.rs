//! From a worker's raw output to its verdict. Live and recorded runs take this same path.

use std::time::Duration;

use crate::driver::Mute;
use crate::health::{Clock, Health, recognise_empty_account};
use crate::lines::{Lines, TooLong};
use crate::refusal::Refusals;
use crate::witness::Integrity;
use crate::{
    Alarm, Claims, Driver, Event, Exit, GateDecision, LaunchPlan, Move, Problem, Provider, Reason,
    SENT, Source, Terms, Verdict,
};

const STDERR_TAIL_BYTES: usize = 1200;

/// Judges one run: feed it output, then [`finish`](Self::finish) it with the exit.
pub struct Judge {
    provider: &'static str,
    risks: Vec<String>,
    needs_claims: bool,
    lacks_approval: bool,
    stopped: bool,
    /// Standard output, standard error and the current witness.
    lines: [Lines; 3],
    clock: Clock,
    hearing: Hearing,
}

/// The part of a judge that takes whole lines.
struct Hearing {
    driver: Box<dyn Driver>,
    /// The standard output is a transcript of both directions.
    two_way: bool,
    health: Health,
    events: Vec<Event>,
    stderr_tail: String,
    witness: Integrity,
    refusals: Refusals,
}

impl Judge {
    /// A judge for one run of `provider`. Refuses a format that the profile does not list.
    pub fn new(provider: &dyn Provider, terms: &Terms) -> Result<Self, Problem> {
        Self::saying(provider, terms, &[])
    }

    /// A judge for the live run of `plan`, which may have [moves](Self::next_move) to make.
    pub fn driving(
        provider: &dyn Provider,
        terms: &Terms,
        plan: &LaunchPlan,
    ) -> Result<Self, Problem> {
        Self::saying(provider, terms, &plan.messages)
    }

    fn saying(
        provider: &dyn Provider,
        terms: &Terms,
        messages: &[String],
    ) -> Result<Self, Problem> {
        let profile = provider.profile();
        if let Some(format) = terms.format.as_deref().filter(|at| !profile.formats.contains(at)) {
            let (id, known) = (profile.id, profile.formats.join(", "));
            return Err(Problem::bad_request(format!(
                "{id} has no format {format:?}; use {known}"
            )));
        }
        let driver = provider.driver(terms, messages);
        Ok(Self {
            provider: profile.id,
            risks: profile.risks.iter().map(|risk| risk.id.to_owned()).collect(),
            needs_claims: terms.claims || (profile.needs_claims && !terms.smoke),
            lacks_approval: profile.needs_approval && !terms.approved && !terms.smoke,
            stopped: false,
            lines: Default::default(),
            clock: Clock::new(profile.deadlines.with(&terms.limits)),
            hearing: Hearing {
                two_way: driver.is_some(),
                driver: driver.unwrap_or_else(|| Box::new(Mute(provider.reader(terms)))),
                health: Health::new(terms),
                events: Vec::new(),
                stderr_tail: String::new(),
                witness: Integrity::default(),
                refusals: Refusals::new(terms),
            },
        })
    }

    /// Takes the next bytes of a source, cut anywhere, and shows `observe` the events in them.
    ///
    /// Feed witnesses last, and end each with a line feed.
    pub fn feed(&mut self, source: Source, bytes: &[u8], observe: &mut dyn FnMut(&Event)) {
        if source == Source::Witness {
            self.flush(&[Source::Stdout, Source::Stderr], observe);
        }
        if let Some(lines) = self.lines.get_mut(source as usize) {
            lines.push(bytes, |line| self.hearing.line(source, line, observe));
        }
    }

    /// What the driver needs done. Ask at the start and after each feed, until there is nothing.
    ///
    /// Feed the [transcript's form](crate::Outgoing::for_transcript) of each line that is sent, as
    /// standard output. Moves wait while the worker is in the middle of a line.
    pub fn next_move(&mut self) -> Option<Move> {
        if self.lines[Source::Stdout as usize].is_mid_line() {
            return None;
        }
        self.hearing.driver.next_move()
    }

    /// Gives the gate's answer to a [`Move::Decide`]. Ask for no other move before it.
    pub fn decided(&mut self, decision: &GateDecision) {
        self.hearing.driver.decided(decision);
    }

    fn flush(&mut self, sources: &[Source], observe: &mut dyn FnMut(&Event)) {
        for &source in sources {
            self.lines[source as usize]
                .push(b"\n", |line| self.hearing.line(source, line, observe));
        }
    }

    /// Notes that the standard output just fed arrived at `now`, counted from the launch.
    pub fn heard_at(&mut self, now: Duration) {
        let health = &self.hearing.health;
        self.clock.heard(now, health.tool_is_running(), health.ended());
    }

    /// When [`tick`](Self::tick) is next due, counted from the launch.
    pub fn next_tick(&self) -> Duration {
        self.clock.next()
    }

    /// What is due at `now`. Pass the problem of an [`Alarm::Stop`] to [`stop`](Self::stop).
    pub fn tick(&mut self, now: Duration) -> Option<Alarm> {
        self.clock.tick(now)
    }

    /// Takes what a [`Meter`](crate::Meter) has counted so far.
    pub fn metered(&mut self, usage: crate::Usage, observe: &mut dyn FnMut(&Event)) {
        self.hearing.health.metered(usage);
        observe(&Event::Usage(self.hearing.health.usage()));
    }

    /// The problem, once the turn has used more than a cap allows.
    pub fn past_a_cap(&self) -> Option<Problem> {
        self.hearing.health.past_a_cap()
    }

    /// Whether the output shows that the worker must not go on.
    pub fn must_stop(&self) -> bool {
        self.hearing.health.must_stop()
    }

    /// Fails the run for a cause outside its output, such as a deadline or Ctrl-C.
    pub fn stop(&mut self, problem: Problem) {
        self.stopped = true;
        self.hearing.health.latch(problem);
    }

    /// The verdict.
    pub fn finish(mut self, exit: Exit, observe: &mut dyn FnMut(&Event)) -> Verdict {
        self.flush(&[Source::Stdout, Source::Stderr, Source::Witness], observe);
        let was_ended = matches!(exit, Exit::Signal(9 | 15) | Exit::Code(137 | 143));
        let exit =
            if was_ended && self.hearing.driver.was_dismissed() { Exit::Code(0) } else { exit };
        let hearing = &mut self.hearing;
        hearing.driver.exit(exit, &mut hearing.events);
        hearing.weigh(observe);

        let never_worked = hearing.health.first_reason() == Some(Reason::SignedOut);
        if self.lacks_approval && !self.stopped && !never_worked {
            let id = self.provider;
            hearing.health.overrule(Problem::new(
                Reason::ContractUnsupported,
                format!(
                    "no output of {id} counts as an answer until a person has approved live \
                     evidence for this version; run `longrein qualify {id} --model MODEL`"
                ),
            ));
        }
        let Hearing { health, stderr_tail, witness, .. } = self.hearing;
        let mut verdict = health.conclude(self.provider, exit, stderr_tail.trim());
        verdict.open_risks = self.risks;
        // A worker that was stopped leaves a cut witness, which is no news.
        if let Some(problem) = witness.problem().filter(|_| verdict.answer().is_some()) {
            verdict.fail(problem);
        }
        if let Some(Err(problem)) =
            verdict.answer().filter(|_| self.needs_claims).map(Claims::parse)
        {
            verdict.fail(problem);
        }
        verdict
    }
}

impl Hearing {
    fn line(
        &mut self,
        source: Source,
        line: Result<&[u8], TooLong>,
        observe: &mut dyn FnMut(&Event),
    ) {
        let fault = |reason, detail: &str| Event::Fault(Problem::new(reason, detail));
        match line.map(|line| (line, str::from_utf8(line))) {
            Err(TooLong) => {
                self.events.push(fault(Reason::OutputTooLarge, "a line of output is over 64 MiB"));
            }
            Ok((_, Ok(text))) => self.text(source, text),
            Ok((line, Err(_))) if source == Source::Stderr => {
                self.text(source, &String::from_utf8_lossy(line));
            }
            Ok(_) => self.events.push(fault(Reason::MalformedOutput, "the output is not UTF-8")),
        }
        self.weigh(observe);
    }

    fn text(&mut self, source: Source, line: &str) {
        // A stream that was saved on Windows has a byte order mark and carriage returns.
        let line = line.trim_start_matches('\u{feff}').trim_ascii_end();
        if line.is_empty() {
            return;
        }
        if source == Source::Stderr {
            let tail = &mut self.stderr_tail;
            tail.extend([&line[..line.floor_char_boundary(STDERR_TAIL_BYTES - 1)], "\n"]);
            while tail.len() > STDERR_TAIL_BYTES {
                tail.drain(..=tail.find('\n').unwrap_or(tail.len() - 1));
            }
        }
        if source == Source::Witness {
            self.witness.line(line);
        }
        if source == Source::Stdout && self.two_way {
            return match line.strip_prefix(SENT) {
                Some(sent) => self.driver.line(Source::Stdin, sent, &mut self.events),
                None => self.driver.line(source, line, &mut self.events),
            };
        }
        if source == Source::Stdout && self.health.ended() {
            let shown = &line[..line.floor_char_boundary(200)];
            let detail = format!("the worker printed more after its terminal event: {shown}");
            return self
                .events
                .push(Event::Fault(Problem::new(Reason::OutputAfterTerminal, detail)));
        }
        self.driver.line(source, line, &mut self.events);
    }

    fn weigh(&mut self, observe: &mut dyn FnMut(&Event)) {
        let mut notices = Vec::new();
        for event in &mut self.events {
            if !self.refusals.settle(event, &self.health, &mut notices) {
                continue;
            }
            if let Event::Fault(problem) = event {
                recognise_empty_account(problem);
            }
            self.health.apply(event);
            if let Event::Usage(usage) = event {
                *usage = self.health.usage();
            }
            observe(event);
        }
        self.events.clear();
        for notice in &notices {
            self.health.apply(notice);
            observe(notice);
        }
    }
}
