//! A plan as people write it. Each key is read by itself, so that one mistake hides no other.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};

use longrein_dispatch::Options;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeValue, ValueDeserializer};

use crate::Mistakes;

/// The shape of a plan file, for its JSON Schema. [`Plan::read`](crate::Plan::read) reads one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PlanFile {
    /// The version of the format: 1.
    pub version: Option<u32>,
    /// How the queue runs.
    pub batch: Settings,
    /// What every job starts from.
    pub defaults: Job,
    /// The jobs, in the order in which they start.
    pub job: Vec<Job>,
}

/// How the queue runs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// How many jobs run at a time (default: 4).
    pub jobs: Option<NonZeroUsize>,
    /// How many jobs run at a time on a provider, by its id.
    pub limits: BTreeMap<String, NonZeroUsize>,
    /// Start nothing more once the batch has used this many tokens.
    pub token_budget: Option<NonZeroU64>,
    /// End running jobs too, once the batch has used this many tokens.
    pub token_ceiling: Option<NonZeroU64>,
    /// End running jobs too, once the batch has cost this many US dollars.
    pub cost_ceiling: Option<longrein_core::Dollars>,
    /// After a rate limit, wait until the reset time that the CLI states.
    pub wait_for_reset: Option<bool>,
    /// A command that the program runs when the batch ends, with the JSON result on standard input.
    pub notify: Option<String>,
}

/// One job, or the defaults of all: any option of a run, and what a batch adds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Job {
    /// Names the job in reports and in its branch (default: the brief's file name).
    pub name: Option<String>,
    /// The brief itself, in place of a file.
    pub brief_text: Option<String>,
    /// How often to try again on one provider, for a reason that a retry can help (default: 2).
    pub retries: Option<u8>,
    /// The wait before the first retry, which doubles with each (default: 10s).
    pub backoff: Option<String>,
    /// The providers to try next. Each has its own model, effort and bin.
    pub fallback: Option<Vec<Options>>,
    /// The jobs that must succeed first. It starts from their merged work, and gets their answers.
    pub needs: Option<Vec<String>>,
    /// Whether the job gets a repository and a branch of its own (default: if it writes).
    pub worktree: Option<bool>,
    /// Keep the worktree of a job that succeeded.
    pub keep_worktree: Option<bool>,
    /// The options of the run.
    #[serde(flatten)]
    pub run: Options,
}

const JOB_KEYS: [&str; 8] =
    ["name", "brief-text", "retries", "backoff", "fallback", "needs", "worktree", "keep-worktree"];

impl Job {
    /// This job on top of `defaults`. A value replaces; a list of a run's adds.
    pub fn over(self, mut defaults: Self) -> Self {
        if self.run.brief.is_some() {
            defaults.brief_text = None;
        }
        Self {
            name: self.name,
            needs: self.needs,
            brief_text: self.brief_text.or(defaults.brief_text),
            retries: self.retries.or(defaults.retries),
            backoff: self.backoff.or(defaults.backoff),
            fallback: self.fallback.or(defaults.fallback),
            worktree: self.worktree.or(defaults.worktree),
            keep_worktree: self.keep_worktree.or(defaults.keep_worktree),
            run: self.run.over(defaults.run),
        }
    }

    pub(super) fn relative_to(mut self, folder: &std::path::Path) -> Self {
        self.run = self.run.relative_to(folder);
        for options in self.fallback.iter_mut().flatten() {
            *options = std::mem::take(options).relative_to(folder);
        }
        self
    }
}

pub(super) type Table = Map<String, Value>;

pub(super) fn table(value: Spanned<DeValue>, place: &str, mistakes: &mut Mistakes) -> Table {
    Table::deserialize(ValueDeserializer::from(value)).unwrap_or_else(|_| {
        mistakes.add(place, "this must be a table of keys and values");
        Table::new()
    })
}

pub(super) fn job(table: Table, place: &str, mistakes: &mut Mistakes) -> Job {
    if table.contains_key("brief") && table.contains_key("brief-text") {
        mistakes.add(place, "give `brief` or `brief-text`, not both");
    }
    sound_keys(table, place, mistakes, |key, single| match JOB_KEYS.contains(&key) {
        true => Job::deserialize(single).map(drop),
        false => Options::deserialize(single).map(drop),
    })
}

pub(super) fn settings(table: Table, mistakes: &mut Mistakes) -> Settings {
    sound_keys(table, "[batch]", mistakes, |_, single| Settings::deserialize(single).map(drop))
}

fn sound_keys<T: DeserializeOwned + Default>(
    mut table: Table,
    place: &str,
    mistakes: &mut Mistakes,
    read: impl Fn(&str, &Value) -> serde_json::Result<()>,
) -> T {
    table.retain(|key, value| {
        let Err(cause) = read(key, &serde_json::json!({ key: value })) else { return true };
        let (cause, hyphened) = (cause.to_string(), key.to_lowercase().replace('_', "-"));
        let known = cause.contains(&format!(" `{hyphened}`")) || JOB_KEYS.contains(&&*hyphened);
        let mistake = match cause.starts_with(&format!("unknown field `{key}`")) {
            true if known && hyphened != *key => format!("unknown key `{key}`; write `{hyphened}`"),
            true => format!("unknown key `{key}`; `longrein batch --help` lists the options"),
            false => format!("`{key}`: {}", cause.replace("a sequence", "a list in [brackets]")),
        };
        mistakes.add(place, mistake);
        false
    });
    T::deserialize(Value::Object(table)).unwrap_or_else(|cause| {
        mistakes.add(place, cause);
        T::default()
    })
}
