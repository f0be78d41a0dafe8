//! The smoke suite: the binary is what the profile describes, and it answers the simplest brief.

use std::path::Path;

use longrein_core::{Grade, ModelId, Rehearse, Request};
use longrein_dispatch::{Dispatcher, smoke_request};

use crate::report::{Finding, Miss, fail, require, skip};
use crate::stage::Stage;
use crate::{Basis, Suite};

impl Suite<'_> {
    /// Holds the CLI at `bin` to the profile's flags and runs the smoke brief on a scripted model.
    pub async fn smoke(&mut self, bin: &Path) {
        let basis = Basis::Real(Grade::Rehearsed);
        let Some(stage) = self.stage_for_smoke(basis) else { return };
        let dispatcher = stage.dispatcher(&stage.state(), []);
        self.flags(&dispatcher, Some(bin), Basis::Real(Grade::Help)).await;
        let request = match self.provider.profile().rehearsing {
            Some(rehearsing) => self.request(rehearsing.model, Some(bin)).map(|mut request| {
                request.rehearse = Some(Rehearse::default());
                request
            }),
            None => skip("the CLI cannot be pointed at a scripted model"),
        };
        self.evidence(&dispatcher, request, basis).await;
    }

    /// Runs the smoke against the vendor's service, with the caller's login or key. The evidence
    /// stays in the caller's state folder, for a person to read and approve.
    pub async fn live_smoke(&mut self, bin: Option<&Path>, model: &ModelId) {
        let basis = Basis::Real(Grade::Live);
        match Dispatcher::from_env() {
            Ok(dispatcher) => {
                self.flags(&dispatcher, bin, Basis::Real(Grade::Help)).await;
                self.evidence(&dispatcher, self.request(model.as_str(), bin), basis).await;
            }
            Err(problem) => self.report("smoke/run", basis, Err(problem.into())),
        }
    }

    /// Runs the smoke on `fake`, a program that stands in for a CLI which cannot be installed.
    pub async fn fake_smoke(&mut self, fake: &Path) {
        let Some(stage) = self.stage_for_smoke(Basis::Fake) else { return };
        let dispatcher = stage.dispatcher(&stage.state(), []);
        self.flags(&dispatcher, Some(fake), Basis::Fake).await;
        self.evidence(&dispatcher, self.request("fake", Some(fake)), Basis::Fake).await;
    }

    fn stage_for_smoke(&mut self, basis: Basis) -> Option<Stage> {
        Stage::new(&self.stages)
            .map_err(|cause| self.report("smoke/run", basis, Err(cause.into())))
            .ok()
    }

    fn request(&self, model: &str, bin: Option<&Path>) -> Finding<Request> {
        let mut request = smoke_request(self.provider, model.parse()?);
        request.bin = bin.map(Path::to_owned);
        Ok(request)
    }

    async fn flags(&mut self, dispatcher: &Dispatcher, bin: Option<&Path>, basis: Basis) {
        const NAME: &str = "smoke/flags-in-help";
        if !self.wants(NAME) {
            return;
        }
        let provider = self.provider;
        let found = dispatcher.installation(provider, bin).await.map_err(Miss::from);
        let finding = found.and_then(|found| {
            let profile = provider.profile();
            let flags = profile
                .flags
                .iter()
                .copied()
                .filter(|flag| !profile.subcommand_flags.contains(flag));
            let gone: Vec<_> = flags.filter(|flag| !found.flags.contains(*flag)).collect();
            require!(gone.is_empty(), "flags gone from the help: {}", gone.join(" "));
            match found.version {
                Some(version) => Ok(format!("version {version}")),
                None => fail(format!("no version in {:?}; check `version_args`", found.banner)),
            }
        });
        self.report(NAME, basis, finding);
    }

    async fn evidence(&mut self, dispatcher: &Dispatcher, request: Finding<Request>, basis: Basis) {
        const NAME: &str = "smoke/run";
        if !self.wants(NAME) {
            return;
        }
        let provider = self.provider;
        let finding = async {
            let evidence = dispatcher.smoke(provider, request?).await?;
            let failed = evidence.checks.iter().filter(|check| !check.passed);
            let failed: Vec<_> = failed.map(|it| format!("{}: {}", it.name, it.detail)).collect();
            require!(evidence.passed(), "{}", failed.join("; "));
            Ok(format!("{} checks", evidence.checks.len()))
        };
        self.report(NAME, basis, finding.await);
    }
}
