//! One measured figure, and how it stands to its target.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Met,
    Missed,
    Skipped,
    /// The figure has no target.
    Reported,
}

impl Outcome {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::Missed => "missed",
            Self::Skipped => "skipped",
            Self::Reported => "",
        }
    }
}

pub(super) struct Figure {
    pub(super) what: String,
    pub(super) value: String,
    pub(super) target: &'static str,
    pub(super) outcome: Outcome,
}

impl Figure {
    pub(super) fn new(what: impl Into<String>, value: String) -> Self {
        Self { what: what.into(), value, target: "", outcome: Outcome::Reported }
    }

    pub(super) fn target(self, target: &'static str, met: bool) -> Self {
        Self { target, outcome: if met { Outcome::Met } else { Outcome::Missed }, ..self }
    }

    /// Stands for all figures of a benchmark whose `program` could not be installed.
    pub(super) fn skipped(program: &str) -> Self {
        Self { outcome: Outcome::Skipped, ..Self::new(program, "not installed".into()) }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {:<8} {}: {}", self.outcome.word(), self.what, self.value)?;
        if self.target.is_empty() { Ok(()) } else { write!(f, " [target: {}]", self.target) }
    }
}
