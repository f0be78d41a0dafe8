//! The `[memory]` and `[work]` sections of `longrein.toml`, and the variables that go with them.

use std::env;
use std::ops::RangeInclusive;

use longrein_settings::ConfigFile;
use serde::Deserialize;

use crate::error::{Error, Result, invalid};

const TRACK_VARIABLE: &str = "LONGREIN_TRACK_WORK";
/// The floor fits the longest claim; some CLIs cut added context at 10,000 characters.
const BUDGETS: RangeInclusive<usize> = 1500..=9000;
const CLAIMS_PER_PROMPT: RangeInclusive<usize> = 1..=20;

/// What the model is told of remembered claims.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct MemoryConfig {
    /// Whether claims are passed to the model (default true). Their rules hold either way.
    pub deliver: Option<bool>,
    /// The most bytes passed on at one event, from 1500 to 9000 (default 2000).
    pub budget: Option<usize>,
    /// The most claims for one prompt, from 1 to 20 (default 5).
    pub max_claims: Option<usize>,
}

/// Tracked work.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct WorkConfig {
    /// Whether a conversation must record its work on an item (default false).
    pub track: bool,
}

/// The settings in force for a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Whether claims are passed to the model.
    pub deliver: bool,
    /// The most bytes passed on at one event.
    pub budget: usize,
    /// The most claims for one prompt.
    pub max_claims: usize,
    /// Whether a conversation must record its work on an item.
    pub track_work: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { deliver: true, budget: 2000, max_claims: 5, track_work: false }
    }
}

impl Settings {
    /// The user's file, tightened by the repository's; `LONGREIN_TRACK_WORK` outranks both.
    ///
    /// A repository can turn tracking on and have less delivered, and not the reverse.
    pub fn resolve(user: Option<&ConfigFile>, repository: Option<&ConfigFile>) -> Result<Self> {
        let variable = env::var_os(TRACK_VARIABLE).unwrap_or_default();
        Self::combine(user, repository, &variable.to_string_lossy())
    }

    fn combine(
        user: Option<&ConfigFile>,
        repository: Option<&ConfigFile>,
        variable: &str,
    ) -> Result<Self> {
        let ((mine, my_work), (theirs, their_work)) = (sections(user)?, sections(repository)?);
        let default = Self::default();
        let lower = |mine: usize, theirs: Option<usize>| theirs.map_or(mine, |n| n.min(mine));
        let track_work = match variable.trim().to_lowercase().as_str() {
            "" => my_work.track || their_work.track,
            "on" | "1" | "true" | "yes" => true,
            "off" | "0" | "false" | "no" => false,
            other => return invalid(format!("{TRACK_VARIABLE} is {other:?}; set it on or off")),
        };
        Ok(Self {
            deliver: mine.deliver != Some(false) && theirs.deliver != Some(false),
            budget: lower(mine.budget.unwrap_or(default.budget), theirs.budget),
            max_claims: lower(mine.max_claims.unwrap_or(default.max_claims), theirs.max_claims),
            track_work,
        })
    }
}

fn sections(file: Option<&ConfigFile>) -> Result<(MemoryConfig, WorkConfig)> {
    let Some(file) = file else { return Ok(Default::default()) };
    let broken = |problem| Error::File { path: file.path().to_owned(), problem };
    let memory: MemoryConfig = file.section("memory").map_err(|error| broken(error.problem))?;
    for (key, value, range) in
        [("budget", memory.budget, BUDGETS), ("max-claims", memory.max_claims, CLAIMS_PER_PROMPT)]
    {
        if value.is_some_and(|value| !range.contains(&value)) {
            let (low, high) = range.into_inner();
            return Err(broken(format!("set `{key}` under [memory] from {low} to {high}")));
        }
    }
    Ok((memory, file.section("work").map_err(|error| broken(error.problem))?))
}

/// Who this is: `LONGREIN_NAME`, or else the login name.
pub fn own_name() -> String {
    ["LONGREIN_NAME", "USER", "LOGNAME"]
        .into_iter()
        .filter_map(|variable| env::var(variable).ok())
        .find(|name| !name.trim().is_empty())
        .unwrap_or_else(|| "longrein".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_file_turns_tracking_on_and_the_variable_outranks_both() {
        let file = |track: bool| {
            ConfigFile::parse("f.toml".as_ref(), format!("[work]\ntrack = {track}")).unwrap()
        };
        for (user, repository, variable, tracked) in [
            (false, false, "", Some(false)),
            (true, false, "", Some(true)),
            (false, true, "", Some(true)),
            (false, false, "ON", Some(true)),
            (true, true, "off", Some(false)),
            (true, true, "maybe", None),
        ] {
            let settings = Settings::combine(Some(&file(user)), Some(&file(repository)), variable);
            assert_eq!(settings.ok().map(|settings| settings.track_work), tracked);
        }
    }
}
