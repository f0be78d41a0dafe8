//! Runs the conformance suites over the providers of this workspace. Nothing here approves one.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use longrein_conformance::{Faults, Outcome, Row, Scenarios, Suite, Tally, record_part};
use longrein_core::{ModelId, Provider, Version};

use crate::workspace::{self, say};
use crate::{drift, enclosure, faults_page, hooks, vendor};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A provider's id [default: all]
    provider: Option<String>,
    /// Run only the smoke, against the vendor's service with your login or key
    #[arg(long, requires_all = ["provider", "model"])]
    live: bool,
    /// The model for --live
    #[arg(long, requires = "live")]
    model: Option<ModelId>,
    /// Try this release in place of the pinned one, and report how it has drifted
    #[arg(long, value_name = "V", requires = "provider", value_parser = version)]
    version: Option<Version>,
    /// Use this binary in place of one from npm
    #[arg(long, value_name = "PATH", requires = "provider", conflicts_with = "version")]
    bin: Option<PathBuf>,
    /// Run only the checks whose name holds this text, such as `scenario/cut` or `plan/`
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// On the CLIs that are slow to start, play a sample of the scenarios and skip the rest
    #[arg(long, conflicts_with_all = ["live", "version"])]
    quick: bool,
}

/// With `--quick`, each of these CLIs plays one scenario in so many. The others play all.
const STRIDES: [(&str, usize); 4] =
    [("claude-code", 3), ("copilot", 3), ("gemini", 7), ("opencode", 7)];

fn stride(options: &Options, id: &str) -> NonZeroUsize {
    let listed = STRIDES.iter().find(|(slow, _)| options.quick && *slow == id);
    listed.and_then(|(_, stride)| NonZeroUsize::new(*stride)).unwrap_or(NonZeroUsize::MIN)
}

fn version(text: &str) -> Result<Version, String> {
    text.to_owned().try_into()
}

impl Options {
    fn binary(&self, provider: &dyn Provider) -> Result<Option<PathBuf>> {
        let profile = provider.profile();
        ensure!(
            self.version.is_none() || profile.package.is_some(),
            "{} has no package to take a version of; use --bin",
            profile.id
        );
        match &self.bin {
            Some(bin) => Ok(Some(std::path::absolute(bin)?)),
            None => vendor::install(profile, self.version.as_ref()),
        }
    }
}

pub(crate) fn qualify(options: &Options) -> Result<bool> {
    let providers = workspace::providers(options.provider.as_deref())?;
    vendor::install_system_programs()?;
    let binaries = providers.iter().map(|provider| options.binary(provider.as_ref()));
    let binaries: Vec<_> = binaries.collect::<Result<_>>()?;
    if !options.live
        && let Some(held) = enclosure::run_again_inside()?
    {
        return Ok(held);
    }

    let (mut tally, mut drift) = (Tally::default(), Vec::new());
    say(Row::HEADING);
    let only = options.only.as_deref().unwrap_or_default();
    for (provider, bin) in providers.iter().zip(binaries.clone()) {
        let profile = provider.profile();
        let fixtures = workspace::fixtures(profile.id);
        let scenarios = Scenarios::read(profile, &workspace::scenarios(profile.id)?)?;
        let mut fakes = profile.binaries.iter().map(|name| fixtures.join("fake").join(name));
        let mut suite =
            suite(provider.as_ref(), &mut tally).only(only).sampling(stride(options, profile.id));
        let played = block_on(async move {
            if let Some(model) = &options.model {
                suite.live_smoke(bin.as_deref(), model).await;
                return Vec::new();
            }
            // These two do not depend on the release.
            if options.version.is_none() {
                suite.fixtures();
                suite.contract().await;
            }
            let Some(bin) = bin else {
                if let Some(fake) = fakes.find(|fake| fake.is_file()) {
                    suite.fake_smoke(&fake).await;
                }
                suite.without_binary();
                return Vec::new();
            };
            suite.smoke(&bin).await;
            suite.scenarios(&scenarios, &bin).await
        })?;
        if let Some(version) = options.version.as_ref().filter(|_| !options.live) {
            let recorded = Faults::read(&workspace::fixtures(profile.id))?;
            drift = drift::lines(profile, version, &tally, &played, recorded.as_ref());
        }
    }
    if !options.live {
        let mut report = |row| {
            say(&row);
            tally.add(row);
        };
        for (provider, bin) in providers.iter().zip(&binaries) {
            let real = bin.as_deref().map(|bin| (provider.as_ref(), bin));
            hooks::check(provider.profile().id, real, only, &mut report);
        }
        for id in hooks::unrehearsable().into_iter().filter(|_| options.provider.is_none()) {
            hooks::check(id, None, only, &mut report);
        }
    }
    close(&tally, &drift)
}

pub(crate) fn record(id: Option<&str>, only: Option<&str>) -> Result<bool> {
    let installed = vendor::install_all(id)?;
    ensure!(!installed.is_empty(), "there is no package to install, and so nothing to record");
    if let Some(held) = enclosure::run_again_inside()? {
        return Ok(held);
    }
    let (mut tally, mut remarks) = (Tally::default(), Vec::new());
    say(Row::HEADING);
    for provider in workspace::providers(id)? {
        let (provider, profile) = (provider.as_ref(), provider.profile());
        let Some(bin) = vendor::install(profile, None)? else {
            remarks.push(format!("{}: no package, so nothing to record", profile.id));
            continue;
        };
        let fixtures = workspace::fixtures(profile.id);
        let scenarios = Scenarios::read(profile, &workspace::scenarios(profile.id)?)?;
        let played = block_on(
            suite(provider, &mut tally).only(only.unwrap_or_default()).scenarios(&scenarios, &bin),
        )?;
        let id = profile.id;
        if tally.with(Outcome::Failed).any(|row| row.provider == id) {
            remarks.push(format!("{id}: nothing was recorded, because a check failed"));
            continue;
        }
        let record = if only.is_some() { record_part } else { longrein_conformance::record };
        for (name, why) in record(provider, &fixtures, &played)? {
            remarks.push(format!("{id}: left out {name}: {why}"));
        }
    }
    faults_page::write()?;
    close(&tally, &remarks)
}

fn suite<'a>(provider: &'a dyn Provider, tally: &'a mut Tally) -> Suite<'a> {
    let suite = Suite::new(provider, workspace::fixtures(provider.profile().id), |row| {
        say(&row);
        tally.add(row);
    });
    match enclosure::private_folder() {
        Some(folder) => suite.staged_in(folder),
        None => suite,
    }
}

/// Ends the table. Failures are repeated, because they have long scrolled away.
fn close(tally: &Tally, remarks: &[String]) -> Result<bool> {
    say("");
    if tally.with(Outcome::Failed).count() > 0 {
        say("Failed:");
        tally.with(Outcome::Failed).for_each(say);
        say("");
    }
    remarks.iter().for_each(say);
    say(tally);
    ensure!(
        tally.holds() || tally.with(Outcome::Failed).count() > 0,
        "nothing was checked; --only takes part of a name in the `check` column"
    );
    Ok(tally.holds())
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work))
}
