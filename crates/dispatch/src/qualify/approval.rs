//! A person's word that live evidence for one version is sound.

use std::fs;
use std::path::PathBuf;

use longrein_core::{Exit, Problem, Profile, Provider, Reason, Source, Version};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::evidence::{Evidence, checks};
use crate::prepare::Admission;
use crate::{Dispatcher, Recorded, judge, stored};

/// A small file that qualifies one version of one CLI. A team can keep it and hand it to its CI.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// The version of this format.
    pub version: u32,
    /// The provider's id.
    pub provider: String,
    /// The version of the vendor's binary.
    pub provider_version: Version,
    /// Who read the evidence.
    pub reviewer: String,
    /// When, in UTC, as RFC 3339.
    pub approved_at: String,
    /// The run that produced the evidence.
    pub evidence_run: Option<String>,
    /// The digest of the raw standard output in the evidence.
    pub evidence_digest: String,
    /// It also admits later releases of this major version that pass the scenarios.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accept_updates: bool,
}

impl Dispatcher {
    /// Records that `reviewer` has read `evidence` and vouches for it. Evidence from a rehearsal,
    /// with a failed check, or that does not fit today's reader is refused.
    pub fn approve(
        &self,
        provider: &dyn Provider,
        evidence: &Evidence,
        reviewer: &str,
    ) -> Result<Approval, Problem> {
        let id = provider.profile().id;
        let reviewer = reviewer.trim();
        if reviewer.is_empty() || reviewer.len() > 200 || reviewer.contains(char::is_control) {
            return Err(Problem::bad_request(
                "--reviewer takes the name of whoever read the evidence",
            ));
        }
        let refuse = |why: &str| {
            let fix = format!("run `longrein qualify {id} --model MODEL` again");
            Err(Problem::bad_request(format!("the evidence cannot be approved: {why}; {fix}")))
        };
        if evidence.provider != id || !evidence.live || evidence.verdict.rehearsed {
            return refuse(&format!("it is not from a live run of {id}"));
        }
        let exit = evidence.verdict.exit_code.map_or(Exit::Signal(0), Exit::Code);
        let mut recorded = Recorded::new(evidence.stdout.as_bytes(), exit);
        recorded.output.push((Source::Stderr, Box::new(evidence.stderr.as_bytes())));
        recorded.output.push((Source::Witness, Box::new(evidence.witness.as_bytes())));
        (recorded.terms.smoke, recorded.terms.launched) = (true, true);
        recorded.terms.waivers.missing_usage = !evidence.verdict.tolerated.is_empty();
        recorded.workspace = "/".into();
        let today = checks(provider, &judge(provider, recorded, &mut |_| {})?);
        if let Some(failed) = evidence.checks.iter().chain(&today).find(|check| !check.passed) {
            return refuse(&format!("the check \"{}\" failed ({})", failed.name, failed.detail));
        }
        if evidence.coding.as_ref().is_some_and(|coding| coding.verdict.answer().is_none()) {
            return refuse("its coding run did not succeed");
        }
        let approval = Approval {
            version: stored::VERSION,
            provider: id.into(),
            provider_version: evidence.provider_version.clone(),
            reviewer: reviewer.into(),
            approved_at: stored::now(),
            evidence_run: evidence.verdict.run_id.as_ref().map(ToString::to_string),
            evidence_digest: format!("sha256:{}", hex::encode(Sha256::digest(&evidence.stdout))),
            accept_updates: false,
        };
        stored::write(&self.approval_path(id, &approval.provider_version), &approval)?;
        Ok(approval)
    }

    /// Where the approval of one version is kept.
    pub fn approval_path(&self, provider: &str, version: &Version) -> PathBuf {
        self.places.approvals().join(format!("{provider}-{version}.json"))
    }

    /// The approval of one version, if there is one.
    pub fn approval(&self, provider: &str, version: &Version) -> Result<Option<Approval>, Problem> {
        let approval = stored::read::<Approval>(&self.approval_path(provider, version))?;
        // A file that was renamed approves what it says, not what it is called.
        Ok(approval.filter(|at| at.provider == provider && at.provider_version == *version))
    }

    /// The approvals of a provider's versions that can be read.
    pub fn approvals(&self, provider: &str) -> Vec<Approval> {
        let files = fs::read_dir(self.places.approvals()).into_iter().flatten().flatten();
        let versions = files.filter_map(|file| {
            let name = file.file_name().into_string().ok()?;
            let version = name.strip_prefix(provider)?.strip_prefix('-')?.strip_suffix(".json")?;
            Version::try_from(version.to_owned()).ok()
        });
        let mut found: Vec<_> =
            versions.filter_map(|at| self.approval(provider, &at).ok()?).collect();
        found.sort_by(|a, b| a.approved_at.cmp(&b.approved_at));
        found
    }

    /// The refusal that a run gets if nobody has approved this version, and no approval is carried
    /// to it.
    pub fn require_approval(
        &self,
        profile: &Profile,
        version: Option<&Version>,
    ) -> Result<(), Problem> {
        self.admission(profile, version).map(drop)
    }

    pub(crate) fn admission(
        &self,
        profile: &Profile,
        version: Option<&Version>,
    ) -> Result<Admission, Problem> {
        let id = profile.id;
        match version.and_then(|version| self.carried(id, version)) {
            Some(Ok(note)) => return Ok(Admission::Carried { note }),
            Some(Err(detail)) => return Err(Problem::new(Reason::Unqualified, detail)),
            None => {}
        }
        let state = match version.map(|version| (version, self.approval(id, version))) {
            Some((_, Ok(Some(_)))) => return Ok(Admission::Approved),
            Some((_, Err(problem))) => format!("the approval cannot be read ({problem})"),
            None => format!("this {id} prints no version, so no approval can cover it"),
            Some((version, Ok(None))) => match self.approvals(id).last() {
                Some(other) => {
                    format!(
                        "{id} {version} is installed, but {} is approved",
                        other.provider_version
                    )
                }
                None => format!("nobody has approved {id} {version}"),
            },
        };
        let waiver = if profile.needs_approval { "" } else { ", or pass --allow-unqualified" };
        let detail = format!("{state}; run `longrein qualify {id} --model MODEL`{waiver}");
        Err(Problem::new(Reason::Unqualified, detail))
    }
}
