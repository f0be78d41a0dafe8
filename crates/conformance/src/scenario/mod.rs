//! The scenario suite: the real CLI meets each fault that a scripted model can stage.

mod expect;
mod list;
mod play;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub use list::Scenarios;
use longrein_core::{Grade, Verdict};
use play::Venue;
use toml::Table;

use crate::case::Output;
use crate::report::{Finding, Miss, fail, require, skip};
use crate::stage::Stage;
use crate::{Basis, Suite};

/// Settings files are the vendor's own, so these cannot be shared, and must not be forgotten.
const OWN_SCENARIOS: &[&str] = &["user-settings", "repository-settings"];

const BASIS: Basis = Basis::Real(Grade::Rehearsed);

/// A scenario that ran, as [`record`](crate::record) needs it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Played {
    /// The scenario's name.
    pub name: String,
    /// What longrein said.
    pub verdict: Verdict,
    pub(crate) as_expected: bool,
    pub(crate) fault: Option<String>,
    pub(crate) risk: Option<String>,
    pub(crate) keep_as_fixture: bool,
    pub(crate) output: Option<Output>,
    /// The folders of this machine that the output may name.
    pub(crate) folders: [PathBuf; 2],
    /// The folder that the CLI is installed in.
    pub(crate) install: Option<PathBuf>,
}

impl Suite<'_> {
    /// Stands in for [`scenarios`](Self::scenarios) when there is no CLI to run. That is a failure
    /// unless the profile says that the CLI cannot be rehearsed.
    pub fn without_binary(&mut self) {
        let rehearses = self.provider.profile().rehearsing.is_some();
        self.check("scenario/all", BASIS, || match rehearses {
            true => fail("there is no CLI to run; set the profile's `package`, or name a binary"),
            false => skip("the CLI cannot be pointed at a scripted model"),
        });
    }

    /// Plays each scenario on the CLI at `bin`, each in a throwaway home: two at a time, and
    /// beside them two that mostly wait.
    ///
    /// The CLI is pointed at loopback but not kept from the network: that is the caller's to do.
    pub async fn scenarios(&mut self, scenarios: &Scenarios, bin: &Path) -> Vec<Played> {
        let provider = self.provider;
        if provider.profile().rehearsing.is_none() {
            self.without_binary();
            return Vec::new();
        }
        self.check("scenario/own-settings", Basis::Static, || {
            for name in OWN_SCENARIOS {
                require!(scenarios.has(name), "add {name} to the provider's scenarios.toml");
            }
            Ok(())
        });
        let named = scenarios.0.iter().map(|it| (format!("scenario/{}", list::name_of(it)), it));
        let wanted: Vec<_> = named.filter(|(check, _)| self.wants(check)).collect();
        let mut queue = Vec::new();
        for (index, (check, table)) in wanted.into_iter().enumerate() {
            if index % self.stride == 0 {
                queue.push((check, table));
            } else {
                self.report(&check, BASIS, skip("not in this sample"));
            }
        }
        queue.reverse();
        // All share one state folder, so that the binary is probed once.
        let shared = match Stage::new(&self.stages) {
            Ok(stage) => stage,
            Err(cause) => {
                self.report("scenario/all", BASIS, fail(format!("no scratch folder: {cause}")));
                return Vec::new();
            }
        };
        let (stages, state) = (self.stages.clone(), shared.state());
        let venue = Venue { provider, bin, stages: &stages, state: &state };
        let mut played = Vec::new();
        let books = Mutex::new((self, &mut queue, &mut played));
        let books = || books.lock().unwrap_or_else(PoisonError::into_inner);
        let next = |only_waiting: bool| {
            let queue = &mut books().1;
            let waiting = queue.iter().rposition(|(_, table)| list::mostly_waits(table));
            let working = queue.iter().rposition(|(_, table)| !list::mostly_waits(table));
            working.filter(|_| !only_waiting).or(waiting).map(|at| queue.remove(at))
        };
        let lane = async |only_waiting| {
            while let Some((check, table)) = next(only_waiting) {
                let (finding, run) = play_and_check(venue, table).await;
                let (suite, _, played) = &mut *books();
                suite.report(&check, BASIS, finding);
                played.extend(run);
            }
        };
        tokio::join!(lane(false), lane(false), lane(true), lane(true));
        played.sort_by_key(|it| scenarios.0.iter().position(|at| list::name_of(at) == it.name));
        played
    }
}

async fn play_and_check(venue: Venue<'_>, table: &Table) -> (Finding<String>, Option<Played>) {
    let Venue { provider, bin, state, .. } = venue;
    let run = match play::play(venue, table).await {
        Ok(run) => run,
        Err(miss) => return (Err(miss), None),
    };
    let checked = expect::check(provider, &run);
    let play::Run { scenario, stage, verdict, output, .. } = run;
    let as_expected = checked.is_ok();
    let finding = checked.and_then(|()| {
        let said = verdict.reason().map_or("succeeded", |reason| reason.name());
        match (&scenario.risk, &scenario.why) {
            (Some(risk), _) => Err(Miss::OpenRisk(format!("{said}; {risk}"))),
            (None, Some(why)) => Ok(format!("{said}; {why}")),
            (None, None) => Ok(said.to_owned()),
        }
    });
    let played = Played {
        name: scenario.name,
        verdict,
        as_expected,
        fault: scenario.fault,
        risk: scenario.risk,
        keep_as_fixture: scenario.record.unwrap_or(true),
        output,
        folders: [stage.root().to_owned(), state.parent().unwrap_or(state).to_owned()],
        install: bin.ancestors().nth(2).filter(|at| at.parent().is_some()).map(Path::to_owned),
    };
    (finding, Some(played))
}
