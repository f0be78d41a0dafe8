//! A script: the responses that the model will give, in order.

mod file;

use std::str::FromStr;
use std::time::Duration;

use longrein_core::{Action, Problem, ToolUse};

use crate::reply::Reply;

/// The responses that a [`Model`](crate::Model) plays. Parse one from TOML text.
#[derive(Debug, Clone, PartialEq)]
pub struct Script {
    pub(crate) steps: Vec<Step<Call>>,
}

impl Script {
    /// The longest text that is read as a script.
    pub const MAX_BYTES: usize = 16 << 20;

    /// A script of one plain answer.
    pub fn saying(text: impl Into<String>) -> Self {
        let (reply, times) = (Reply::saying(text), Times::Count(1));
        Self { steps: vec![Step { line: 1, reply, times, when: None, wait: Duration::ZERO }] }
    }
}

impl FromStr for Script {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        file::parse(text).map(|steps| Self { steps })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Step<Call = ToolUse> {
    /// Where the step starts in the script, for messages.
    pub(crate) line: usize,
    pub(crate) reply: Reply<Call>,
    pub(crate) times: Times,
    pub(crate) when: Option<String>,
    pub(crate) wait: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Call {
    /// Its paths are as written: the workspace is not known yet.
    Neutral(Action),
    Verbatim(ToolUse),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Times {
    Count(u64),
    Always,
}

/// A mistake at one line of a script.
pub(crate) fn mistake(line: usize, detail: &str) -> Problem {
    Problem::bad_request(format!("line {line} of the script: {detail}"))
}
