//! When a member that has ended is started again. Time is an argument, so nothing here waits.

use std::str::FromStr;
use std::time::Duration;

use longrein_core::{Reason, Verdict};
use serde::{Deserialize, Serialize};

use crate::Error;

const MOST_RESTARTS: usize = 3;
const WINDOW: Duration = Duration::from_secs(60);

/// Which endings call for a restart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Policy {
    /// Any.
    Permanent,
    /// Only a crash.
    #[default]
    Transient,
    /// None.
    Temporary,
}

/// How a member ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Ending {
    /// It died, hung or lost its service.
    Crash,
    /// It came to an end, with or without an answer.
    Normal,
}

/// What follows an ending.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Action {
    /// Start it again.
    Restart,
    /// The policy calls for no restart.
    Stop,
    /// It calls for one, but there have been three in the last sixty seconds.
    GiveUp,
}

/// One member's recent restarts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Restarts(Vec<Duration>);

impl Restarts {
    /// Decides on an ending at `now`, on any clock that all calls share, and counts a restart.
    pub(crate) fn after(&mut self, policy: Policy, ending: Ending, now: Duration) -> Action {
        if policy == Policy::Temporary || (policy, ending) == (Policy::Transient, Ending::Normal) {
            return Action::Stop;
        }
        // A restart in the future was timed on a clock that has since been reset.
        self.0.retain(|&then| now.checked_sub(then).is_some_and(|age| age < WINDOW));
        if self.0.len() >= MOST_RESTARTS {
            return Action::GiveUp;
        }
        self.0.push(now);
        Action::Restart
    }
}

impl Ending {
    pub(crate) fn of(verdict: &Verdict) -> Self {
        let crashed = verdict.retryable() || verdict.reason() == Some(Reason::NonzeroExit);
        if crashed { Self::Crash } else { Self::Normal }
    }
}

impl std::fmt::Display for Action {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Restart => "restart",
            Self::Stop => "stop",
            Self::GiveUp => "give-up",
        })
    }
}

impl FromStr for Policy {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self, Error> {
        by_name(text)
    }
}

impl FromStr for Ending {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self, Error> {
        by_name(text)
    }
}

fn by_name<'a, T: Deserialize<'a>>(name: &str) -> Result<T, Error> {
    use serde::de::value::{self, StringDeserializer};
    T::deserialize(StringDeserializer::<value::Error>::new(name.to_lowercase()))
        .map_err(|cause| Error::Invalid(cause.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endings_in_a_row() {
        for (policy, ending, times, actions) in [
            ("permanent", "normal", &[0][..], "restart"),
            ("permanent", "crash", &[0], "restart"),
            ("transient", "normal", &[0], "stop"),
            ("temporary", "crash", &[0], "stop"),
            ("temporary", "normal", &[0], "stop"),
            ("transient", "crash", &[0, 1, 2, 59, 60], "restart restart restart give-up restart"),
            ("transient", "crash", &[0, 20, 40, 60], "restart restart restart restart"),
            ("transient", "crash", &[90, 91, 92, 5], "restart restart restart restart"),
        ] {
            let (policy, ending) = (policy.parse().unwrap(), ending.parse().unwrap());
            let mut restarts = Restarts::default();
            let decide = |&at| restarts.after(policy, ending, Duration::from_secs(at)).to_string();
            assert_eq!(times.iter().map(decide).collect::<Vec<_>>().join(" "), actions);
        }
    }
}
