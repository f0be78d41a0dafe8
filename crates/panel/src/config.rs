//! The `[panel]` section of `longrein.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_dispatch::Options;
use longrein_settings::{ConfigFile, Places};
use serde::Deserialize;

use crate::error::{Error, Result};
use crate::{Policy, persona};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// Who sits on a panel, and how headless members run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct PanelConfig {
    /// Open a panel when a prompt asks which answer is right (default false).
    pub automatic: Option<bool>,
    /// The personas that vote (default maintainer, operator and skeptic).
    pub members: Vec<String>,
    /// The CLI that runs the members.
    pub provider: Option<String>,
    /// Their model.
    pub model: Option<String>,
    /// How hard they think (default low, where the CLI offers it).
    pub effort: Option<String>,
    /// That CLI's binary (default: found on PATH).
    pub bin: Option<PathBuf>,
    /// Members that run on another CLI or model, by name.
    pub seats: BTreeMap<String, Seat>,
    /// The most tool calls for one member (default 8).
    pub max_tool_calls: Option<u64>,
    /// How long the whole panel may take, restarts included (default 10m).
    pub timeout: Option<String>,
    /// When a member is restarted (default transient).
    pub policy: Option<Policy>,
    /// Run a version that nobody has approved.
    pub allow_unqualified: Option<bool>,
    /// Run the members against this script instead of a model.
    pub rehearse: Option<PathBuf>,
    /// The arguments that `longrein supervise` prints for a restart.
    pub launch: Vec<String>,
}

/// What one member runs on. What is left out comes from `[panel]`, if the provider is the same.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Seat {
    /// The CLI.
    pub provider: Option<String>,
    /// The model.
    pub model: Option<String>,
    /// How hard it thinks.
    pub effort: Option<String>,
    /// The CLI's binary.
    pub bin: Option<PathBuf>,
}

impl PanelConfig {
    /// The section in `config`, or else in the user's file, for work in `folder`.
    pub fn load(places: &Places, config: Option<&Path>, folder: &Path) -> Result<Self> {
        let user = match config {
            Some(path) => Some(ConfigFile::read(path)?),
            None => ConfigFile::of_user(places)?,
        };
        Self::resolve(user.as_ref(), ConfigFile::of_repository(folder)?.as_ref())
    }

    /// The user's section. Panels spend money and start programs, so all that a repository can do
    /// is turn automatic ones off.
    pub fn resolve(user: Option<&ConfigFile>, repository: Option<&ConfigFile>) -> Result<Self> {
        let mut config = Self::default();
        if let Some(file) = user {
            config = file.section("panel")?;
            config.timeout().map_err(|cause| file.error(cause))?;
            config.settle_in(&file.path().with_file_name(""));
        }
        let real = |file: &ConfigFile| file.path().canonicalize().ok();
        if let Some(file) = repository.filter(|file| real(file) != user.and_then(real)) {
            let mut theirs: Self = file.section("panel")?;
            config.automatic = theirs.automatic.take_if(|on| !*on).or(config.automatic);
            if theirs != Self::default() {
                let problem = "under [panel] a repository's file can only say `automatic = \
                               false`; move the rest to your own longrein.toml";
                return Err(file.error(problem).into());
            }
        }
        Ok(config)
    }

    /// The members of a new decision.
    pub fn member_names(&self) -> Vec<String> {
        match self.members.is_empty() {
            true => persona::BUILT_IN.iter().map(|(name, _)| (*name).to_owned()).collect(),
            false => self.members.clone(),
        }
    }

    /// Runs every member without a seat on `provider`, dropping what was set for another one.
    pub fn switch_provider(&mut self, provider: String) {
        let seat = self.usual_seat_under(Seat { provider: Some(provider), ..Seat::default() });
        self.provider = seat.provider;
        self.model = seat.model;
        self.effort = seat.effort;
        self.bin = seat.bin;
    }

    /// `seat` on top of this section's own provider, as a run's options go on top of `[run]`.
    fn usual_seat_under(&self, seat: Seat) -> Seat {
        let options = |seat: Seat| {
            let mut options = Options::default();
            options.provider = seat.provider;
            options.model = seat.model;
            options.effort = seat.effort;
            options.bin = seat.bin;
            options
        };
        let Self { provider, model, effort, bin, .. } = self.clone();
        let usual = Seat { provider, model, effort, bin };
        let Options { provider, model, effort, bin, .. } = options(seat).over(options(usual));
        Seat { provider, model, effort, bin }
    }

    /// The seat of `member`, which has a provider, and a model unless it is a rehearsal.
    pub(crate) fn seat(&self, member: &str) -> Result<Seat> {
        let own = self.seats.get(&member.to_lowercase()).cloned().unwrap_or_default();
        let seat = self.usual_seat_under(own);
        let key = match (&seat.provider, &seat.model) {
            (None, _) => "provider",
            (_, None) if self.rehearse.is_none() => "model",
            _ => return Ok(seat),
        };
        Err(Error::Invalid(format!(
            "{member} has no {key}; pass --{key}, or set `{key}` under [panel] or \
             [panel.seats.{member}] in your longrein.toml"
        )))
    }

    pub(crate) fn timeout(&self) -> Result<Duration> {
        let Some(text) = &self.timeout else { return Ok(DEFAULT_TIMEOUT) };
        let usable = |limit: &Duration| !limit.is_zero() && *limit <= MAX_TIMEOUT;
        humantime::parse_duration(text).ok().filter(usable).ok_or_else(|| {
            Error::Invalid(format!("{text:?} is no timeout; write one like 90s or 5m, up to 24h"))
        })
    }

    /// Takes paths from `folder`, as `[run]` does, and gives seats their personas' letter case.
    fn settle_in(&mut self, folder: &Path) {
        let settled = |bin: Option<PathBuf>, rehearse| {
            let mut options = Options::default();
            (options.bin, options.rehearse) = (bin, rehearse);
            options.relative_to(folder)
        };
        let own = settled(self.bin.take(), self.rehearse.take());
        (self.bin, self.rehearse) = (own.bin, own.rehearse);
        for (name, seat) in std::mem::take(&mut self.seats) {
            let bin = settled(seat.bin, None).bin;
            self.seats.insert(name.to_lowercase(), Seat { bin, ..seat });
        }
    }
}
