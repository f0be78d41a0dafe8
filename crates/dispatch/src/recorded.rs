//! Judges output that was captured earlier, with the code that judges a live run.

use std::io::{self, Read};
use std::path::PathBuf;

use longrein_core::{
    Event, Exit, Judge, Problem, Provider, Reason, Report, Source, Terms, Verdict,
};

use crate::Record;
use crate::after::Form;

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
    })?;
    let mut judge = Judge::new(provider, &terms)?;
    for (source, stream) in output {
        feed(&mut judge, source, stream, observe)?;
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
        let mut judge = Judge::new(provider, &self.opening.terms)?;
        let mut stdout = self.output(Source::Stdout).map_err(unreadable)?;
        let mut read = 0;
        for (offset, problem) in self.closing.iter().flat_map(|closing| &closing.ending.stops) {
            let before = stdout.by_ref().take(offset.saturating_sub(read));
            feed(&mut judge, Source::Stdout, before, observe)?;
            judge.stop(problem.clone());
            read = *offset;
        }
        feed(&mut judge, Source::Stdout, stdout, observe)?;
        for source in [Source::Stderr, Source::Witness] {
            feed(&mut judge, source, self.output(source).map_err(unreadable)?, observe)?;
        }
        let Some(closing) = &self.closing else {
            let detail = "the run has no result: it is still going, or longrein was killed";
            judge.stop(Problem::new(Reason::Interrupted, detail));
            let mut verdict = judge.finish(Exit::Signal(0), observe);
            verdict.run_id = Some(self.id().clone());
            return Ok(verdict);
        };
        if closing.ending.truncated {
            judge.stop(Problem::new(
                Reason::MissingEvidence,
                "the record holds only 1 GiB of output",
            ));
        }
        let mut verdict = judge.finish(closing.ending.exit, observe);
        closing.ending.afterwards.iter().for_each(|problem| verdict.fail(problem.clone()));

        let first = closing.verdict.clone();
        let request = self.request();
        // Checks are skipped after a failure, so a kinder reader alone cannot make a success.
        let unchecked = request.report != Report::Text || !request.checks.is_empty();
        if unchecked && first.answer().is_none() && verdict.answer().is_some() {
            let detail =
                "the output now passes, but the run's report and checks were never verified";
            verdict.fail(Problem::new(Reason::MissingEvidence, detail));
        }
        verdict.provider_version = first.provider_version;
        verdict.qualified = first.qualified;
        verdict.model = first.model;
        verdict.run_id = first.run_id;
        verdict.rehearsed = first.rehearsed;
        verdict.confinement = first.confinement;
        verdict.duration_ms = first.duration_ms;
        verdict.notes = first.notes;
        verdict.mcp_servers = first.mcp_servers;
        verdict.changed_files = first.changed_files;
        verdict.checks = first.checks;
        verdict.guard = first.guard;
        Ok(verdict)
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
    Problem::bad_request(format!("cannot read the output to judge: {cause}"))
}

pub(crate) fn each_chunk(mut stream: impl Read, mut each: impl FnMut(&[u8])) -> io::Result<()> {
    let mut buffer = vec![0; 128 << 10];
    loop {
        match stream.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => each(&buffer[..length]),
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}
