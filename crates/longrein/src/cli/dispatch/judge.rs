//! `longrein judge`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use longrein_core::{Event, Exit, Problem, Reason, Report, Source, Verdict};
use longrein_dispatch::{Dispatcher, Options, Recorded};

use super::result::Format;
use crate::providers::providers;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub(crate) struct Judge {
    /// Judge a recorded run again
    #[arg(long, value_name = "ID", conflicts_with = "Captured")]
    run: Option<String>,
    #[command(flatten)]
    captured: Captured,
    #[command(flatten)]
    output: Format,
}

#[derive(clap::Args)]
struct Captured {
    /// The CLI that printed the output
    #[arg(long, value_name = "ID", required_unless_present = "run")]
    provider: Option<String>,
    /// The code with which it exited
    #[arg(long, value_name = "N", required_unless_present = "run", allow_negative_numbers = true)]
    exit_code: Option<i32>,
    /// Its output format (default: the one that `run` asks for)
    #[arg(long, value_name = "F")]
    format: Option<String>,
    /// Its standard error
    #[arg(long, value_name = "FILE")]
    stderr: Option<PathBuf>,
    /// A witness file that the provider needs; repeatable
    #[arg(long, value_name = "FILE")]
    witness: Vec<PathBuf>,
    /// Require a report of claims, and check its files on disk
    #[arg(long)]
    claims: bool,
    /// Require an answer that fits the JSON Schema in this file
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// The workspace that holds the files of a report (default: the current folder)
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The binary whose approval counts, for a provider that needs one (default: found on PATH)
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// List these calls instead of failing the run: slips or denials; repeatable
    #[arg(long, value_name = "KIND")]
    tolerate: Vec<String>,
    /// List failed and denied tools instead of failing the run
    #[arg(long)]
    tolerate_tool_failures: bool,
    /// Accept an endpoint that reports no token counts
    #[arg(long)]
    allow_missing_usage: bool,
    /// Its standard output; `-` reads standard input
    #[arg(value_name = "FILE", required_unless_present = "run")]
    stdout: Option<PathBuf>,
}

impl Judge {
    pub(super) fn run(self) -> ExitCode {
        let mut out = BufWriter::new(io::stdout());
        let mut observe = |event: &Event| {
            // If this fails, so does writing the result, which is reported.
            if self.output.events && serde_json::to_writer(&mut out, event).is_ok() {
                let _ = out.write_all(b"\n");
            }
        };
        let judged = match &self.run {
            Some(id) => again(id, &mut observe),
            None => self.captured.judge(&mut observe),
        };
        drop(out);
        let named = self.captured.provider.as_deref().unwrap_or_default();
        self.output.deliver(&judged.unwrap_or_else(|problem| Verdict::refused(named, problem)))
    }
}

fn again(id: &str, observe: &mut dyn FnMut(&Event)) -> Result<Verdict, Problem> {
    let record = Dispatcher::from_env()?.find_record(id)?;
    record.judge_again(providers()?.get(record.provider())?.as_ref(), observe)
}

impl Captured {
    fn judge(&self, observe: &mut dyn FnMut(&Event)) -> Result<Verdict, Problem> {
        let providers = providers()?;
        let provider = providers.get(self.provider.as_deref().unwrap_or_default())?.as_ref();
        let stdout = open(self.stdout.as_deref().unwrap_or("-".as_ref()))?;
        let mut recorded = Recorded::new(stdout, Exit::Code(self.exit_code.unwrap_or(1)));
        if let Some(path) = &self.stderr {
            recorded.output.push((Source::Stderr, open(path)?));
        }
        let mut empty_witness = None;
        for path in &self.witness {
            let mut witness = BufReader::new(open(path)?);
            let start = witness.fill_buf().map_err(|cause| unreadable(path, &cause))?;
            if String::from_utf8_lossy(start).trim_start_matches('\u{feff}').trim().is_empty() {
                empty_witness = Some(path);
            }
            recorded.output.push((Source::Witness, Box::new(witness)));
        }
        let mut form = Options::default();
        (form.claims, form.schema) = (Some(self.claims), self.schema.clone());
        recorded.report = form.report()?;
        recorded.workspace = self.cwd.clone().unwrap_or(recorded.workspace);

        let profile = provider.profile();
        let terms = &mut recorded.terms;
        terms.format.clone_from(&self.format);
        terms.structured =
            profile.structured_output && matches!(recorded.report, Report::Schema(_));
        terms.waivers.tool_failures = self.tolerate_tool_failures;
        terms.waivers.missing_usage = self.allow_missing_usage;
        for kind in &self.tolerate {
            terms.waivers.tolerate(kind.parse()?);
        }
        if profile.needs_approval {
            let dispatcher = Dispatcher::from_env()?;
            let installed = block_on(dispatcher.installation(provider, self.bin.as_deref()));
            terms.approved = match installed.ok().and_then(Result::ok).and_then(|cli| cli.version) {
                Some(version) => dispatcher.approval(profile.id, &version)?.is_some(),
                // Output is often judged on a machine that lacks the CLI.
                None => self.bin.is_none() && !dispatcher.approvals(profile.id).is_empty(),
            };
        }
        let mut verdict = longrein_dispatch::judge(provider, recorded, observe)?;
        if let Some(path) = empty_witness {
            let detail = format!(
                "the witness {} is empty; name the file that the CLI wrote for this run",
                path.display()
            );
            verdict.fail(Problem::new(Reason::MissingEvidence, detail));
        }
        Ok(verdict)
    }
}

fn open(path: &Path) -> Result<Box<dyn Read>, Problem> {
    if path.as_os_str() == "-" {
        return Ok(Box::new(io::stdin().lock()));
    }
    Ok(Box::new(File::open(path).map_err(|cause| unreadable(path, &cause))?))
}

fn unreadable(path: &Path, cause: &io::Error) -> Problem {
    Problem::bad_request(format!("cannot read {}: {cause}", path.display()))
}
