//! The user's `[prices]`: what a model's tokens cost, for a CLI that does not say.

use std::collections::BTreeMap;

use longrein_core::{Prices, Problem, Profile, Provider, Request};
use longrein_settings::{ConfigError, ConfigFile};

use crate::Dispatcher;

impl Dispatcher {
    /// Whether a run of `request` would know its cost while it lasts. The error has the remedy.
    pub fn check_prices(&self, provider: &dyn Provider, request: &Request) -> Result<(), Problem> {
        let (profile, model) = (provider.profile(), &request.model);
        require_counts(profile)?;
        if profile.reports_cost || request.prices.is_some() {
            return Ok(());
        }
        let prices = self.prices(request).map_err(Problem::of_input)?;
        prices.map(drop).ok_or_else(|| {
            Problem::unsupported(format!(
                "{} reports no cost while it runs, so a cap on it needs prices; in your own longrein.toml, add \
                 [prices.\"{model}\"] with `input` and `output` in dollars for a million tokens",
                profile.id
            ))
        })
    }

    /// Fills in the model's prices, and refuses a cap that could not act.
    pub(crate) fn price(
        &self,
        provider: &dyn Provider,
        request: &mut Request,
    ) -> Result<(), Problem> {
        if request.limits.max_tokens.is_some() {
            require_counts(provider.profile())?;
        }
        if request.limits.max_cost.is_some() {
            self.check_prices(provider, request)?;
        }
        // With no cap, a run does not depend on this file.
        request.prices = request.prices.or_else(|| self.prices(request).ok().flatten());
        Ok(())
    }

    fn prices(&self, request: &Request) -> Result<Option<Prices>, ConfigError> {
        let file = match &self.guard_config {
            Some(path) => Some(ConfigFile::read(path)?),
            None => ConfigFile::of_user(&self.places)?,
        };
        let Some(file) = file else { return Ok(None) };
        let by_model: BTreeMap<String, Prices> = file.section("prices")?;
        let is_ours = |model: &String| model.eq_ignore_ascii_case(request.model.as_str());
        Ok(by_model.into_iter().find_map(|(model, prices)| is_ours(&model).then_some(prices)))
    }
}

fn require_counts(profile: &Profile) -> Result<(), Problem> {
    if profile.counts_tokens {
        return Ok(());
    }
    Err(Problem::unsupported(format!(
        "{} counts no tokens while it runs, so no cap on tokens or cost can act; use --timeout",
        profile.id
    )))
}
