//! What a run's output is held to.

use serde::{Deserialize, Serialize};

use crate::{Capability, Limits, Preset, Report, Request, Waivers};

/// What a run's output is held to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Terms {
    /// One of the profile's formats; `None` is the one that a run asks for.
    pub format: Option<String>,
    /// The model that was asked for.
    pub model: Option<String>,
    /// Deadlines and the cap on tool calls.
    pub limits: Limits,
    /// Checks that the caller gave up.
    pub waivers: Waivers,
    /// The worker was allowed to change the workspace.
    pub writes: bool,
    /// The answer must be a report of [`Claims`](crate::Claims).
    pub claims: bool,
    /// The CLI was handed a JSON Schema for its own structured output.
    pub structured: bool,
    /// A person approved live evidence for the version that ran.
    pub approved: bool,
    /// This is the smoke run that an approval would rest on, so it needs neither one nor claims.
    pub smoke: bool,
    /// longrein built the command line, so the reader can hold the CLI to what it asked for,
    /// such as the tools on offer. A stream from elsewhere is not held to that.
    pub launched: bool,
    /// The request's preset.
    pub preset: Option<Preset>,
    /// The answer's `STATUS` line counts, and is taken out of it.
    pub status_line: bool,
    /// The conversation that the turn had to continue.
    pub resumed: Option<crate::Resumed>,
    /// For the cost, where the CLI reports none.
    pub prices: Option<crate::Prices>,
    /// Where the worker's commands could write, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openings: Option<crate::Openings>,
    /// The workspace, in which a relative path starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<std::path::PathBuf>,
    /// What the request enables.
    pub enable: Vec<Capability>,
    /// The gate decided the calls, and watched for any that it did not see.
    pub gated: bool,
}

impl Terms {
    /// The terms of a run that longrein launches for `request`, before any approval is known.
    pub fn of(request: &Request) -> Self {
        let mut waivers = request.waivers;
        waivers.denials |= waivers.checked_denials && !request.checks.is_empty();
        Self {
            model: Some(request.model.to_string()),
            limits: request.limits,
            waivers,
            writes: request.writes(),
            claims: request.report == Report::Claims,
            launched: true,
            preset: request.preset,
            enable: request.enable.clone(),
            status_line: request.asks_status(),
            prices: request.prices,
            ..Self::default()
        }
    }
}
