//! The suites that every longrein provider must pass, inside this workspace or outside it.
//!
//! | suite | needs | shows |
//! |---|---|---|
//! | [`Suite::fixtures`] | stored streams | each gets its stated verdict |
//! | [`Suite::contract`] | a succeeding fixture | the profile, plans and reader keep the contract |
//! | [`Suite::smoke`] | the CLI | its help has the profile's flags, and it answers a brief |
//! | [`Suite::scenarios`] | the CLI | no fault of the model ends in a false success |
//!
//! The suites name no vendor and never mark a profile qualified. `examples/outside` registers a
//! provider of its own and runs the first two.

mod case;
mod contract;
mod faults;
mod fixtures;
mod record;
mod report;
mod scenario;
mod scrub;
mod smoke;
mod stage;
mod stored;

use std::num::NonZeroUsize;
use std::path::PathBuf;

pub use faults::{Fault, Faults};
use longrein_core::Provider;
pub use record::{record, record_part};
pub use report::{Basis, Outcome, Row, Tally};
use report::{Finding, Miss};
pub use scenario::{Played, Scenarios};
pub use stored::FileError;

/// The suites for one provider. Each check hands over its [`Row`] as soon as it is done.
pub struct Suite<'a> {
    provider: &'a dyn Provider,
    fixtures: PathBuf,
    stages: PathBuf,
    only: String,
    stride: NonZeroUsize,
    on_row: Box<dyn FnMut(Row) + Send + 'a>,
}

impl<'a> Suite<'a> {
    /// The suites for `provider`, whose cases are in `fixtures/GRAMMAR/CASE`.
    pub fn new(
        provider: &'a dyn Provider,
        fixtures: impl Into<PathBuf>,
        on_row: impl FnMut(Row) + Send + 'a,
    ) -> Self {
        Self {
            provider,
            fixtures: fixtures.into(),
            stages: "/var/tmp".into(),
            only: String::new(),
            stride: NonZeroUsize::MIN,
            on_row: Box::new(on_row),
        }
    }

    /// Runs only the checks whose name holds `text`, such as `scenario/cut` or `plan/`.
    #[must_use]
    pub fn only(self, text: impl Into<String>) -> Self {
        Self { only: text.into(), ..self }
    }

    /// Plays one scenario in `stride`, always the same ones, and reports the others as skipped.
    #[must_use]
    pub fn sampling(self, stride: NonZeroUsize) -> Self {
        Self { stride, ..self }
    }

    /// Makes workspaces and homes in `folder`, in place of `/var/tmp`. Some CLIs' sandboxes treat
    /// temporary folders apart, so an ordinary folder outside your home is the better test.
    #[must_use]
    pub fn staged_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { stages: folder.into(), ..self }
    }

    fn wants(&self, name: &str) -> bool {
        name.contains(&self.only)
    }

    fn check(&mut self, name: &str, basis: Basis, check: impl FnOnce() -> Finding) {
        if self.wants(name) {
            self.report(name, basis, check().map(|()| String::new()));
        }
    }

    fn report(&mut self, name: &str, basis: Basis, finding: Finding<String>) {
        let (outcome, detail) = match finding {
            Ok(remark) => (Outcome::Passed, remark),
            Err(Miss::Failed(why)) => (Outcome::Failed, why),
            Err(Miss::Skipped(why)) => (Outcome::Skipped, why),
            Err(Miss::OpenRisk(risk)) => (Outcome::OpenRisk, risk),
        };
        let (provider, check) = (self.provider.profile().id.to_owned(), name.to_owned());
        (self.on_row)(Row { provider, check, outcome, basis, detail });
    }
}
