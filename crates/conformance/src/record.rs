//! Turns played scenarios into fixtures, so that readers stay tested where no CLI is installed.

use std::fs;
use std::path::Path;

use longrein_core::{Exit, Provider, Usage, Version};

use crate::case::{Case, Label, Origin, Output, StatedTerms};
use crate::scrub::{LEFT_OUT, STRING_LIMITS, Scrubber};
use crate::stored::{self, FileError};
use crate::{Faults, Played};

/// A fixture is for people to read, and the contract suite's work grows with its square.
const MAX_CASE_BYTES: usize = 48 << 10;

/// Replaces the cases that an earlier recording left in `fixtures`, and the table of faults.
///
/// Returns each scenario that gave no case, with why. Nothing is written unless every scenario
/// went as expected, since a fixture would make its wrong verdict the standard.
pub fn record(
    provider: &dyn Provider,
    fixtures: &Path,
    played: &[Played],
) -> Result<Vec<(String, &'static str)>, FileError> {
    replace(provider, fixtures, played, true)
}

/// As [`record`], for part of the scenarios: other cases and the table of faults stay as they are.
pub fn record_part(
    provider: &dyn Provider,
    fixtures: &Path,
    played: &[Played],
) -> Result<Vec<(String, &'static str)>, FileError> {
    replace(provider, fixtures, played, false)
}

fn replace(
    provider: &dyn Provider,
    fixtures: &Path,
    played: &[Played],
    all: bool,
) -> Result<Vec<(String, &'static str)>, FileError> {
    let refuse = |why: String| Err(FileError::at(fixtures)(why));
    if let Some(wrong) = played.iter().find(|it| !it.as_expected) {
        return refuse(format!("nothing was recorded, because {} failed", wrong.name));
    }
    let version = played.iter().find_map(|it| it.verdict.provider_version.as_ref());
    let (Some(version), Some(format)) = (version, provider.profile().formats.first()) else {
        return refuse("nothing was recorded, because no scenario ran".into());
    };
    for folder in Case::folders(fixtures) {
        let was_played = |name: String| all || played.iter().any(|played| played.name == name);
        if Case::read(&folder)?.label.scenario.is_some_and(was_played) {
            fs::remove_dir_all(&folder).map_err(FileError::at(&folder))?;
        }
    }
    let mut left_out = Vec::new();
    for played in played {
        let stated = played.output.as_ref().and_then(|output| output.terms.format.as_deref());
        let folder = fixtures.join(stated.unwrap_or(format)).join(&played.name);
        match case_of(provider, version, played) {
            Ok(_) if folder.exists() => {
                left_out.push((played.name.clone(), "another case has its name"));
            }
            Ok((label, output)) => {
                output.write(&folder)?;
                let label = toml::to_string(&label).map_err(FileError::at(&folder))?;
                fs::write(folder.join("case.toml"), label).map_err(FileError::at(&folder))?;
            }
            Err(why) => left_out.push((played.name.clone(), why)),
        }
    }
    if all {
        Faults::write(fixtures, version.as_str(), played)?;
    }
    Ok(left_out)
}

fn case_of(
    provider: &dyn Provider,
    version: &Version,
    played: &Played,
) -> Result<(Label, Output), &'static str> {
    if !played.keep_as_fixture {
        return Err("the scenario says so");
    }
    let raw = played.output.as_ref().ok_or("no worker ran")?;
    let before = raw.judge(provider).map_err(|_| "it cannot be judged")?;
    let raw = &match raw.is_transcript() {
        true => raw.up_to_the_end(provider).map_err(|_| "it cannot be judged")?,
        false => raw.clone(),
    };
    let scrubbed = STRING_LIMITS.into_iter().find_map(|(in_streams, in_witness)| {
        let mut scrubber = Scrubber::new(played);
        let [stdout, stderr, witness] =
            [(&raw.stdout, in_streams), (&raw.stderr, in_streams), (&raw.witness, in_witness)]
                .map(|(bytes, limit)| scrubber.scrub(bytes, limit).into_bytes());
        let output = Output { stdout, stderr, witness, ..raw.clone() };
        let verdict = output.judge(provider).ok()?;
        let whole = verdict.answer().is_none_or(|answer| !answer.contains(LEFT_OUT));
        (whole && verdict.reason() == before.reason()).then_some((output, verdict))
    });
    let (output, verdict) = scrubbed.ok_or("scrubbing changes its verdict")?;
    if output.stdout.len() + output.stderr.len() + output.witness.len() > MAX_CASE_BYTES {
        return Err("its output is too large");
    }
    if verdict.status() != played.verdict.status() {
        return Err("its verdict does not come from its output");
    }
    let (exit_code, signal) = match output.exit {
        Exit::Code(code) => (Some(code), None),
        Exit::Signal(signal) => (None, Some(signal)),
    };
    let label = Label {
        version: stored::VERSION,
        origin: Origin::Recorded,
        recorded_from: Some(version.to_string()),
        scenario: Some(played.name.clone()),
        about: played.risk.as_ref().map(|risk| format!("Shows the open risk {risk}.")),
        exit_code,
        signal,
        status: verdict.status(),
        reason: verdict.reason(),
        answer: verdict.answer().map(str::to_owned),
        detail: None,
        drift: verdict.drift.clone(),
        usage: Usage::default(),
        terms: StatedTerms::of(&output.terms),
    };
    Ok((label, output))
}
