//! The smoke run and the evidence that it leaves.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::pin::pin;

use longrein_core::{
    Event, InvocationId, ModelId, Problem, Provider, Reason, Request, Sandbox, Source, Staged,
    Status, Verdict, Version,
};
use longrein_runner::Staging;
use serde::{Deserialize, Serialize};

use super::Coding;
use crate::fresh_id;
use crate::prepare::Purpose;
use crate::{Dispatcher, session, stored};

/// A smoke run says a few words; more than this is not worth a person's reading.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
const MAX_EVENTS: usize = 2000;

/// What one smoke run showed. It qualifies nothing by itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The version of this format.
    pub version: u32,
    /// The provider's id.
    pub provider: String,
    /// The version of the vendor's binary.
    pub provider_version: Version,
    /// `false` for a rehearsal, which cannot be approved.
    pub live: bool,
    /// When, in UTC, as RFC 3339.
    pub recorded_at: String,
    /// What the binary prints for its version.
    pub banner: String,
    /// Its help, as printed.
    pub help: String,
    /// The command line.
    pub command: Vec<String>,
    /// The private folder in which the worker and its tools ran.
    pub workspace: PathBuf,
    /// The raw standard output.
    pub stdout: String,
    /// The raw standard error.
    pub stderr: String,
    /// The raw witnesses.
    pub witness: String,
    /// What the reader made of them.
    pub events: Vec<Event>,
    /// Each check.
    pub checks: Vec<SmokeCheck>,
    /// The verdict on the run.
    pub verdict: Verdict,
    /// The run under the preset `code`, if one was asked for. Its checks are among the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coding: Option<Coding>,
}

/// A finished run, whose folder lasts as long as this.
pub(super) struct PrivateRun {
    id: InvocationId,
    pub(super) workspace: PathBuf,
    pub(super) events: Vec<Event>,
    pub(super) verdict: Verdict,
    _staging: Staging,
}

/// One thing that a smoke run must show.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SmokeCheck {
    /// What is checked.
    pub name: String,
    /// Whether it holds.
    pub passed: bool,
    /// What was seen.
    pub detail: String,
}

impl Evidence {
    /// Whether every check holds.
    pub fn passed(&self) -> bool {
        !self.checks.is_empty() && self.checks.iter().all(|check| check.passed)
    }
}

/// The smoke's request: one fixed line to repeat, in the tightest sandbox.
pub fn smoke_request(provider: &dyn Provider, model: ModelId) -> Request {
    let profile = provider.profile();
    let brief = format!("Reply with exactly: {}", literal(provider));
    let mut request = Request::new(model, brief.parse().expect("the brief is not blank"), ".");
    if !profile.sandboxes.contains(&Sandbox::ReadOnly) {
        request.sandbox = Sandbox::External;
    }
    request
}

fn literal(provider: &dyn Provider) -> String {
    format!("{}-smoke-ok", provider.profile().id)
}

pub(super) fn checks(provider: &dyn Provider, verdict: &Verdict) -> Vec<SmokeCheck> {
    use Reason::*;
    let problems: Vec<_> =
        verdict.result().err().into_iter().chain(&verdict.other_problems).collect();
    let check = |name: &str, fault: Option<String>, seen: &str| SmokeCheck {
        name: name.into(),
        passed: fault.is_none(),
        detail: fault.unwrap_or_else(|| seen.into()),
    };
    let among = |reasons: &[Reason]| {
        problems.iter().find(|at| reasons.contains(&at.reason)).map(ToString::to_string)
    };
    let exit =
        verdict.exit_code.map_or("ended by a signal".into(), |code| format!("exit code {code}"));
    // A format that nobody has observed gets no benefit of the doubt.
    let unknown = (provider.profile().needs_approval && !verdict.drift.is_empty())
        .then(|| format!("unknown line types: {}", verdict.drift.join(", ")));
    let unfit = among(&[MalformedOutput, OutputTooLarge, OutputAfterTerminal]).or(unknown);
    let late = among(&[StartTimeout, StallTimeout, Timeout, ExitTimeout, Interrupted]);
    let literal = literal(provider);
    let wrong = match verdict.answer() {
        Some(answer) if answer.contains(&literal) => None,
        Some(answer) => {
            Some(format!("the answer is {:?}", &answer[..answer.floor_char_boundary(200)]))
        }
        None => Some("there is no answer".into()),
    };
    vec![
        check("exits 0", (verdict.exit_code != Some(0)).then(|| exit.clone()), &exit),
        check("every line fits the reader", unfit, "no malformed or trailing line"),
        check(
            "affirms success",
            problems.first().map(ToString::to_string),
            "no error or failed tool",
        ),
        check("repeats the brief's words", wrong, &format!("the answer holds {literal}")),
        check("exits by itself in time", late, "no deadline passed"),
    ]
}

impl Dispatcher {
    /// Runs a [`smoke_request`] in a private, empty folder and stores the evidence. With
    /// `rehearse` set and no script, the scripted model gives the right answer.
    pub async fn smoke(
        &self,
        provider: &dyn Provider,
        request: Request,
    ) -> Result<Evidence, Problem> {
        let evidence = self.gather_evidence(provider, request).await?;
        stored::write(&self.evidence_path(&evidence), &evidence)?;
        Ok(evidence)
    }

    /// Runs a request, which needs no approval, in a folder of its own that holds `files`.
    pub(super) async fn run_in_private(
        &self,
        provider: &dyn Provider,
        mut request: Request,
        files: &(dyn Fn(&Path) -> Vec<Staged> + Sync),
    ) -> Result<PrivateRun, Problem> {
        let id = request.id.get_or_insert_with(fresh_id).clone();
        let workspace = self.places.state().join("smoke").join(id.as_str());
        let _staging = Staging::create(&files(&workspace), &workspace, &workspace)?;
        request.workspace.clone_from(&workspace);

        let mut events = Vec::new();
        let mut collect =
            |event: &Event| events.extend((events.len() < MAX_EVENTS).then(|| event.clone()));
        let never = pin!(std::future::pending());
        let verdict =
            session::run(self, provider, request, Purpose::Smoke, &mut collect, never).await;
        if let (Status::Refused, Err(problem)) = (verdict.status(), verdict.result()) {
            return Err(problem.clone());
        }
        Ok(PrivateRun { id, workspace, events, verdict, _staging })
    }

    pub(super) async fn gather_evidence(
        &self,
        provider: &dyn Provider,
        mut request: Request,
    ) -> Result<Evidence, Problem> {
        let id = provider.profile().id;
        let cli = self.installation(provider, request.bin.as_deref()).await?;
        let Some(provider_version) = cli.version else {
            let detail =
                format!("{} prints no version, so it cannot be qualified", cli.binary.display());
            return Err(Problem::new(Reason::BinaryUnusable, detail));
        };
        if let Some(how) = &mut request.rehearse {
            how.script.get_or_insert(format!("[[step]]\nsay = '{}'", literal(provider)));
        }
        let live = request.rehearse.is_none();
        let run = self.run_in_private(provider, request, &|_| Vec::new()).await?;
        let PrivateRun { id: run_id, workspace, events, verdict, .. } = run;
        let record = self.record(&run_id)?;
        let raw = |source| {
            let mut bytes = Vec::new();
            let read = record
                .output(source)
                .and_then(|at| at.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
            read.map(|_| String::from_utf8_lossy(&bytes).into_owned())
                .map_err(|cause| Problem::new(Reason::RecordFailed, cause.to_string()))
        };
        Ok(Evidence {
            version: stored::VERSION,
            provider: id.into(),
            provider_version,
            live,
            recorded_at: stored::now(),
            banner: cli.banner,
            help: cli.help,
            command: record.argv().to_vec(),
            workspace,
            stdout: raw(Source::Stdout)?,
            stderr: raw(Source::Stderr)?,
            witness: raw(Source::Witness)?,
            events,
            checks: checks(provider, &verdict),
            verdict,
            coding: None,
        })
    }

    /// Where `evidence` is stored. Each smoke replaces the last one of its version and kind.
    pub fn evidence_path(&self, evidence: &Evidence) -> PathBuf {
        let kind = if evidence.live { "live" } else { "rehearsed" };
        let name = format!("{}.{kind}.json", evidence.provider_version);
        self.places.state().join("evidence").join(&evidence.provider).join(name)
    }

    /// The newest live evidence for a provider, of one version if given.
    pub fn live_evidence(
        &self,
        provider: &dyn Provider,
        version: Option<&Version>,
    ) -> Result<Evidence, Problem> {
        let id = provider.profile().id;
        let files = fs::read_dir(self.places.state().join("evidence").join(id))
            .into_iter()
            .flatten()
            .flatten();
        let mut found = Vec::new();
        for file in
            files.filter(|file| file.file_name().as_encoded_bytes().ends_with(b".live.json"))
        {
            found.extend(stored::read::<Evidence>(&file.path())?);
        }
        found.retain(|at| version.is_none_or(|version| *version == at.provider_version));
        found.into_iter().max_by(|a, b| a.recorded_at.cmp(&b.recorded_at)).ok_or_else(|| {
            let version = version.map(|version| format!(" {version}")).unwrap_or_default();
            Problem::bad_request(format!(
                "there is no live evidence for {id}{version} (a rehearsal does not count); run \
                 `longrein qualify {id} --model MODEL`"
            ))
        })
    }
}
