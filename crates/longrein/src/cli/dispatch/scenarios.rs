//! The scenarios of `longrein qualify --rehearse`, which admit an update of an approved CLI.

use std::path::Path;

use longrein_conformance::{Outcome, Scenarios, Suite, Tally};
use longrein_core::Provider;
use longrein_dispatch::{Dispatcher, Evidence};

use crate::console::tell;

/// Plays them on the binary that gave `evidence`, stores the outcome, and says whether all passed.
pub(super) async fn play(
    dispatcher: &Dispatcher,
    provider: &dyn Provider,
    bin: Option<&Path>,
    evidence: &Evidence,
) -> anyhow::Result<bool> {
    let (profile, version) = (provider.profile(), &evidence.provider_version);
    let mut tally = Tally::default();
    let mut failed = Vec::new();
    if evidence.passed() {
        let binary = dispatcher.installation(provider, bin).await?.binary;
        // Some sandboxes leave temporary folders open, so the scenarios cannot play in one.
        let stages = dispatcher.places().cache().join("stages");
        std::fs::create_dir_all(&stages)?;
        let on_row = |row| {
            tell(&row);
            tally.add(row);
        };
        let mut suite = Suite::new(provider, "", on_row).staged_in(stages);
        suite.scenarios(&Scenarios::built_in(profile)?, &binary).await;
    } else {
        failed.push("the smoke test".to_owned());
    }
    failed.extend(tally.with(Outcome::Failed).map(|row| row.check.clone()));
    let passed = failed.is_empty() && tally.holds();
    dispatcher.record_scenarios(
        profile.id,
        version,
        tally.with(Outcome::Passed).count(),
        failed,
    )?;
    tell(&tally);
    match dispatcher.require_approval(profile, Some(version)) {
        Ok(()) => tell(format_args!("{} {version} is admitted", profile.id)),
        Err(problem) => tell(problem),
    }
    Ok(passed)
}
