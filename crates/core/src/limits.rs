//! The bounds on a run's time and size.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Dollars;

/// The largest brief. A provider may state a smaller limit.
pub const MAX_BRIEF_BYTES: usize = 4 << 20;

/// The longest line of output, and the longest answer.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// The limits that a request sets; the profile's deadlines fill the gaps.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// Until the first output.
    pub start_timeout: Option<Duration>,
    /// Of silence while no tool runs.
    pub stall_timeout: Option<Duration>,
    /// For the whole run.
    pub timeout: Option<Duration>,
    /// For each check command.
    pub check_timeout: Option<Duration>,
    /// How many tool calls the worker may make.
    pub max_tool_calls: Option<u64>,
    /// How often in a row one call may get the same result.
    pub max_repeats: Option<u64>,
    /// How many tokens the run may use, repairs included.
    pub max_tokens: Option<u64>,
    /// What the run may cost, repairs included.
    pub max_cost: Option<Dollars>,
}

/// Every wait of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deadlines {
    /// Until the first output.
    pub start: Duration,
    /// Silence that is reported.
    pub quiet: Duration,
    /// Silence that ends the run.
    pub stall: Duration,
    /// The whole run.
    pub total: Duration,
    /// From the terminal event to the exit.
    pub exit: Duration,
    /// From TERM to KILL.
    pub grace: Duration,
    /// Each check command.
    pub check: Duration,
}

impl Deadlines {
    /// The health contract's defaults.
    pub const DEFAULT: Self = Self {
        start: Duration::from_secs(60),
        quiet: Duration::from_secs(90),
        stall: Duration::from_secs(300),
        total: Duration::from_secs(1800),
        exit: Duration::from_secs(10),
        grace: Duration::from_secs(5),
        check: Duration::from_secs(600),
    };

    /// These deadlines, except where `limits` sets one.
    pub fn with(self, limits: &Limits) -> Self {
        Self {
            start: limits.start_timeout.unwrap_or(self.start),
            stall: limits.stall_timeout.unwrap_or(self.stall),
            total: limits.timeout.unwrap_or(self.total),
            check: limits.check_timeout.unwrap_or(self.check),
            ..self
        }
    }
}
