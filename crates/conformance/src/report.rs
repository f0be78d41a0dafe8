//! The result of one check, and the table that results are shown in.

use std::fmt;

use longrein_core::Grade;

/// How a check came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It holds.
    Passed,
    /// It does not hold, or could not be tried.
    Failed,
    /// The profile declares that it does not apply.
    Skipped,
    /// It does not hold, exactly as an open risk of the profile says.
    OpenRisk,
}

/// What a check was run against, which bounds what it proves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// The provider's own data and functions.
    Static,
    /// A stream that somebody wrote or changed.
    Synthetic,
    /// A stream that the real CLI printed.
    Recorded,
    /// A stand-in for the CLI.
    Fake,
    /// The real CLI.
    Real(Grade),
}

/// One check of one provider. It displays as a line under [`Row::HEADING`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The provider's id.
    pub provider: String,
    /// The suite and the check, such as `stream/truncation`.
    pub check: String,
    /// How it came out.
    pub outcome: Outcome,
    /// What it was run against.
    pub basis: Basis,
    /// Why it did not pass, or a remark on how it did.
    pub detail: String,
}

impl Row {
    /// The first line of the table.
    pub const HEADING: &str =
        "provider     check                                               result     grade";

    /// The row for a check that is made outside these suites.
    pub fn new(
        provider: &str,
        check: impl Into<String>,
        outcome: Outcome,
        basis: Basis,
        detail: impl Into<String>,
    ) -> Self {
        Self {
            provider: provider.into(),
            check: check.into(),
            outcome,
            basis,
            detail: detail.into(),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = match self.outcome {
            Outcome::Passed => "pass",
            Outcome::Failed => "FAIL",
            Outcome::Skipped => "skipped",
            Outcome::OpenRisk => "open risk",
        };
        let grade = match self.basis {
            Basis::Real(grade) => grade.to_string(),
            other => format!("{other:?}").to_lowercase(),
        };
        // The detail can quote a worker, whose text must not steer the terminal.
        let detail = self.detail.replace(char::is_control, " ");
        let Self { provider, check, .. } = self;
        let line = format!("{provider:<12} {check:<51} {result:<10} {grade:<10} {detail}");
        f.write_str(line.trim_end())
    }
}

/// The rows of any number of suites. It displays as the table's closing count.
#[derive(Debug, Clone, Default)]
pub struct Tally(Vec<Row>);

impl Tally {
    /// Adds a row.
    pub fn add(&mut self, row: Row) {
        self.0.push(row);
    }

    /// The rows with this outcome.
    pub fn with(&self, outcome: Outcome) -> impl Iterator<Item = &Row> {
        self.0.iter().filter(move |row| row.outcome == outcome)
    }

    /// Whether something was checked and nothing failed.
    pub fn holds(&self) -> bool {
        self.with(Outcome::Failed).next().is_none()
            && self.0.iter().any(|row| row.outcome != Outcome::Skipped)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [passed, failed, skipped, risks] =
            [Outcome::Passed, Outcome::Failed, Outcome::Skipped, Outcome::OpenRisk]
                .map(|outcome| self.with(outcome).count());
        if risks > 0 {
            writeln!(f, "{risks} showed an open risk and count as neither passed nor failed")?;
        }
        write!(f, "{passed} passed, {failed} failed, {skipped} skipped")
    }
}

/// Why a check did not pass.
#[derive(Debug)]
pub(crate) enum Miss {
    Failed(String),
    Skipped(String),
    OpenRisk(String),
}

pub(crate) type Finding<T = ()> = Result<T, Miss>;

impl<E: std::error::Error> From<E> for Miss {
    fn from(cause: E) -> Self {
        Self::Failed(cause.to_string())
    }
}

pub(crate) fn fail<T>(why: impl Into<String>) -> Finding<T> {
    Err(Miss::Failed(why.into()))
}

pub(crate) fn skip<T>(why: impl Into<String>) -> Finding<T> {
    Err(Miss::Skipped(why.into()))
}

/// Fails the check with a formatted message unless the condition holds.
macro_rules! require {
    ($holds:expr, $($why:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return $crate::report::fail(format!($($why)+));
        }
    };
}
pub(crate) use require;

/// A verdict in a few words, for the message of a failed check.
pub(crate) fn told(verdict: &longrein_core::Verdict) -> String {
    let brief = |text: &str| text[..text.floor_char_boundary(400)].to_owned();
    match verdict.result() {
        Ok(answer) => format!("succeeded with {:?}", brief(answer)),
        Err(problem) => {
            format!("{} with {} ({})", verdict.status(), problem.reason, brief(&problem.detail))
        }
    }
}
