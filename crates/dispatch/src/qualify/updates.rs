//! An approval that a person has extended to later releases, and what such a release must show.

use std::path::PathBuf;

use longrein_core::{Problem, Profile, Version};
use serde::{Deserialize, Serialize};

use super::Approval;
use crate::{Dispatcher, stored};

/// How the scenarios came out on one release.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Played {
    version: u32,
    provider: String,
    provider_version: Version,
    recorded_at: String,
    passed: usize,
    failed: Vec<String>,
}

impl Dispatcher {
    /// Extends `approval` to later releases of the same major version. Each is admitted once
    /// [the scenarios have passed](Self::record_scenarios) on it, and is never `qualified`.
    pub fn accept_updates(
        &self,
        profile: &Profile,
        mut approval: Approval,
    ) -> Result<Approval, Problem> {
        Self::can_accept_updates(profile)?;
        approval.accept_updates = true;
        stored::write(&self.approval_path(profile.id, &approval.provider_version), &approval)?;
        Ok(approval)
    }

    /// Refuses a CLI on which the scenarios cannot be played.
    pub fn can_accept_updates(profile: &Profile) -> Result<(), Problem> {
        if profile.rehearsing.is_some() && !profile.needs_approval {
            return Ok(());
        }
        Err(Problem::unsupported(format!(
            "{} cannot be rehearsed, so nothing could test an update; leave out --accept-updates",
            profile.id
        )))
    }

    /// The newest approval that accepts `version` as an update, unless that has its own.
    pub fn extended_approval(&self, provider: &str, version: &Version) -> Option<Approval> {
        let mut approvals = self.approvals(provider);
        if approvals.iter().any(|approval| approval.provider_version == *version) {
            return None;
        }
        approvals.retain(|approval| {
            approval.accept_updates && is_update(&approval.provider_version, version)
        });
        approvals.pop()
    }

    /// Stores how many scenarios passed on a release, and which failed, in place of any earlier try.
    pub fn record_scenarios(
        &self,
        provider: &str,
        version: &Version,
        passed: usize,
        failed: Vec<String>,
    ) -> Result<(), Problem> {
        let played = Played {
            version: stored::VERSION,
            provider: provider.into(),
            provider_version: version.clone(),
            recorded_at: stored::now(),
            passed,
            failed,
        };
        stored::write(&self.scenarios_path(provider, version), &played)
    }

    /// For an update that an approval accepts: the note for its results, or why it is not admitted.
    pub(crate) fn carried(
        &self,
        provider: &str,
        version: &Version,
    ) -> Option<Result<String, String>> {
        let Approval { provider_version: approved, reviewer, .. } =
            self.extended_approval(provider, version)?;
        let played = stored::read::<Played>(&self.scenarios_path(provider, version)).ok().flatten();
        let played = played
            .filter(|played| played.provider == provider && played.provider_version == *version);
        let update = format!("{provider} {version} is an update of the approved {approved}");
        Some(match played {
            Some(Played { failed, .. }) if !failed.is_empty() => Err(format!(
                "{update}, but it failed {}; install {approved}, or try `longrein qualify \
                 {provider} --rehearse` again",
                failed.join(", ")
            )),
            Some(Played { passed: passed @ 1.., .. }) => Ok(format!(
                "{reviewer}'s approval of {provider} {approved} was carried to {version}, which \
                 passed {passed} scenarios"
            )),
            _ => Err(format!(
                "{update}, and must pass the scenarios first; run `longrein qualify {provider} \
                 --rehearse`"
            )),
        })
    }

    fn scenarios_path(&self, provider: &str, version: &Version) -> PathBuf {
        let folder = self.places.state().join("evidence").join(provider);
        folder.join(format!("{version}.scenarios.json"))
    }
}

/// A prerelease, or any version that is not plain numbers, is no update.
fn is_update(approved: &Version, installed: &Version) -> bool {
    let numbers = |version: &Version| -> Option<Vec<u64>> {
        version.as_str().split('.').map(|part| part.parse().ok()).collect()
    };
    numbers(approved)
        .zip(numbers(installed))
        .is_some_and(|(old, new)| old[0] == new[0] && new > old)
}
