//! The contract suite: the same checks for every provider, none of which needs the vendor's CLI.
//!
//! A check is skipped only for something that the profile or the plan declares.

mod plan;
mod profile;
mod replay;
mod stream;

use longrein_core::Status;
pub(crate) use profile::is_kebab_case;

use crate::case::Case;
use crate::report::{Finding, fail};
use crate::{Basis, Suite};

impl Suite<'_> {
    /// Checks the profile and the launch plans, damages the provider's own succeeding fixtures in
    /// every way that must fail them, and replays one through dispatch with a fake worker.
    pub async fn contract(&mut self) {
        let provider = self.provider;
        for (name, check) in profile::CHECKS {
            self.check(&format!("profile/{name}"), Basis::Static, || check(provider.profile()));
        }
        for (name, check) in plan::CHECKS {
            self.check(&format!("plan/{name}"), Basis::Static, || check(provider));
        }

        // The fixture suite reports the cases that cannot be read.
        let folders = Case::folders(&self.fixtures);
        let all: Vec<_> = folders.iter().filter_map(|folder| Case::read(folder).ok()).collect();
        let mut sound = all.clone();
        sound.retain(|case| case.label.status == Status::Succeeded);
        let formats = provider.profile().formats;
        let launched = || -> Finding<&Case> {
            match sound.iter().find(|case| formats.first() == Some(&case.grammar.as_str())) {
                Some(case) => Ok(case),
                None => fail("add a fixture that succeeds, in the profile's first format"),
            }
        };
        for (name, check) in stream::CHECKS {
            self.check(&format!("stream/{name}"), Basis::Synthetic, || {
                launched()?;
                check(provider, &sound)
            });
        }
        self.check("stream/missing-witness", Basis::Synthetic, || {
            stream::missing_witness(provider, &all)
        });
        for replay in replay::REPLAYS {
            let name = format!("replay/{}", replay.name);
            if self.wants(&name) {
                let stages = &self.stages;
                let finding = async { replay.check(provider, launched()?, stages).await }.await;
                self.report(&name, Basis::Fake, finding.map(|()| String::new()));
            }
        }
    }
}
