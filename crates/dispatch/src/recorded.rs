//! Judges output that was captured earlier, with the code that judges a live run.

use std::io::{self, Read};
use std::path::PathBuf;

use longrein_core::{
    Event, Exit, Judge, Problem, Provider, Reason, Report, Source, Terms, Verdict,
};

use crate::conversation::Saved;
use crate::form::Form;
use crate::record::Ending;
use crate::stored::each_chunk;
use crate::turns::{Numbering, add_turn};
use crate::{Record, RecordedTurn};

/// The captured output of a run that longrein need not have started.
#[non_exhaustive]
pub struct Recorded<'a> {
    /// How the worker ended.
    pub exit: Exit,
    /// Its standard output, then any standard error and witnesses, each with its source.
    pub output: Vec<(Source, Box<dyn Read + 'a>)>,
    /// What the output is held to.
    pub terms: Terms,
    /// The form that the answer must have.
    pub report: Report,
    /// Where the artifacts of a report of claims are.
    pub workspace: PathBuf,
}

impl<'a> Recorded<'a> {
    /// A run with this standard output and exit, in the current folder.
    pub fn new(stdout: impl Read + 'a, exit: Exit) -> Self {
        let output = vec![(Source::Stdout, Box::new(stdout) as _)];
        Self { exit, output, terms: Terms::default(), report: Report::Text, workspace: ".".into() }
    }
}

/// The verdict on captured output. An error means that it could not be judged.
pub fn judge(
    provider: &dyn Provider,
    recorded: Recorded,
    observe: &mut dyn FnMut(&Event),
) -> Result<Verdict, Problem> {
    let Recorded { exit, output, terms, mut report, workspace } = recorded;
    if terms.claims || (provider.profile().needs_claims && !terms.smoke) {
        report = Report::Claims;
    }
    let form = Form::new(&report)?;
    let workspace = workspace.canonicalize().map_err(|cause| {
        Problem::bad_request(format!("the workspace {}: {cause}; check --cwd", workspace.display()))
            .caused_by(cause)
    })?;
    let mut judge = Judge::new(provider, &terms)?;
    for (source, stream) in output {
        feed(&mut judge, source, UpToOverlongLine { stream, line_bytes: 0 }, observe)?;
        judge.feed(source, b"\n", observe);
    }
    let mut verdict = judge.finish(exit, observe);
    if let Some(Err(problem)) = verdict.answer().map(|answer| form.check(answer, &workspace)) {
        verdict.fail(problem);
    }
    Ok(verdict)
}

impl Record {
    /// Judges the raw output again, with today's reader. What the output cannot show (a
    /// deadline, a check, the disk) is taken from the record.
    pub fn judge_again(
        &self,
        provider: &dyn Provider,
        observe: &mut dyn FnMut(&Event),
    ) -> Result<Verdict, Problem> {
        let turns = self.turns()?;
        let Some(closing) = &self.closing else {
            let verdicts = replay_all(provider, turns.iter().map(|turn| (turn, None)), observe)?;
            let mut verdict = verdicts.ok_or_else(|| unreadable(io::ErrorKind::NotFound.into()))?;
            verdict.run_id = Some(self.id().clone());
            let counted = Saved::read(self.folder()).ok().flatten().map(|saved| saved.turn_usage);
            if let (Some(counted), Some(last)) = (counted, verdict.rounds.last_mut())
                && last.usage.tokens() == 0
            {
                last.usage = counted;
                verdict.usage += counted;
            }
            return Ok(verdict);
        };
        let endings = closing.earlier.iter().chain([&closing.ending]).map(Some);
        let replayed = replay_all(provider, turns.iter().zip(endings), observe)?;
        let mut replayed =
            replayed.filter(|_| turns.len() > closing.earlier.len()).ok_or_else(|| {
                Problem::bad_request(format!("the record of run {} lacks a turn", self.id()))
            })?;

        let (first, request) = (&closing.verdict, self.request());
        // The proof is skipped after a failure, so a kinder reader alone cannot make a success.
        let unproven = request.report != Report::Text
            || !request.checks.is_empty()
            || request.require_changes
            || request.own_repository.is_some();
        if unproven && first.answer().is_none() && replayed.answer().is_some() {
            let detail =
                "the output now passes, but the run's report and checks were never verified";
            replayed.fail(Problem::new(Reason::MissingEvidence, detail));
        }
        Ok(first.clone().rejudged(replayed))
    }
}

/// The verdict on these turns. One with no ending is from a run that has no result.
fn replay_all<'a>(
    provider: &dyn Provider,
    turns: impl Iterator<Item = (&'a RecordedTurn, Option<&'a Ending>)>,
    observe: &mut dyn FnMut(&Event),
) -> Result<Option<Verdict>, Problem> {
    let mut so_far = None;
    for (turn, ending) in turns {
        let numbering = Numbering::after(so_far.as_ref());
        if let Some(start) = &numbering.start {
            observe(start);
        }
        let verdict = replay(provider, turn, ending, &mut |event| numbering.show(event, observe))?;
        let afterwards = ending.map(|ending| &ending.afterwards[..]).unwrap_or_default();
        so_far = Some(add_turn(so_far, verdict, afterwards));
    }
    Ok(so_far)
}

fn replay(
    provider: &dyn Provider,
    turn: &RecordedTurn,
    ending: Option<&Ending>,
    observe: &mut dyn FnMut(&Event),
) -> Result<Verdict, Problem> {
    let mut judge = Judge::new(provider, &turn.terms)?;
    let mut stdout = turn.output(Source::Stdout).map_err(unreadable)?;
    let mut read = 0;
    for (offset, problem) in ending.iter().flat_map(|ending| &ending.stops) {
        let before = stdout.by_ref().take(offset.saturating_sub(read));
        feed(&mut judge, Source::Stdout, before, observe)?;
        judge.stop(problem.clone());
        read = *offset;
    }
    feed(&mut judge, Source::Stdout, stdout, observe)?;
    if let Some(usage) = ending.and_then(|ending| ending.metered) {
        judge.metered(usage, observe);
    }
    for source in [Source::Stderr, Source::Witness] {
        feed(&mut judge, source, turn.output(source).map_err(unreadable)?, observe)?;
    }
    let Some(ending) = ending else {
        let detail = "the run has no result: it is still going, or longrein was killed";
        judge.stop(Problem::new(Reason::Interrupted, detail));
        return Ok(judge.finish(Exit::Signal(0), observe));
    };
    if ending.truncated {
        judge.stop(Problem::new(Reason::MissingEvidence, "the record holds only 1 GiB of output"));
    }
    Ok(judge.finish(ending.exit, observe))
}

/// Ends once a line has passed the limit. That fails the run, and the line may never end.
struct UpToOverlongLine<R> {
    stream: R,
    line_bytes: usize,
}

impl<R: Read> Read for UpToOverlongLine<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line_bytes > longrein_core::MAX_LINE_BYTES {
            return Ok(0);
        }
        let length = self.stream.read(buffer)?;
        self.line_bytes = match memchr::memrchr(b'\n', &buffer[..length]) {
            Some(end) => length - end - 1,
            None => self.line_bytes + length,
        };
        Ok(length)
    }
}

fn feed(
    judge: &mut Judge,
    source: Source,
    stream: impl Read,
    observe: &mut dyn FnMut(&Event),
) -> Result<(), Problem> {
    each_chunk(stream, |bytes| judge.feed(source, bytes, observe)).map_err(unreadable)
}

fn unreadable(cause: io::Error) -> Problem {
    Problem::bad_request(format!("cannot read the output to judge: {cause}")).caused_by(cause)
}
