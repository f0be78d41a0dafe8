//! What tokens cost, for a CLI that does not say.

use serde::{Deserialize, Serialize};

use crate::{Dollars, Usage};

/// One model's prices for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Prices {
    /// Of input.
    pub input: Dollars,
    /// Of input that was read from a cache; `None` is the price of other input.
    #[serde(default, alias = "cached_input")]
    pub cached_input: Option<Dollars>,
    /// Of output, reasoning included.
    pub output: Dollars,
}

impl Prices {
    /// Prices with no discount for cached input.
    pub fn new(input: Dollars, output: Dollars) -> Self {
        Self { input, cached_input: None, output }
    }

    /// The cost of `usage` in US dollars, if it counts any tokens.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        usage.input_tokens.or(usage.output_tokens)?;
        let input = usage.input_tokens.unwrap_or(0);
        let cached = usage.cached_input_tokens.unwrap_or(0).min(input);
        let parts = [
            (input - cached, self.input),
            (cached, self.cached_input.unwrap_or(self.input)),
            (usage.output_tokens.unwrap_or(0), self.output),
        ];
        let cost: f64 = parts.iter().map(|&(tokens, price)| tokens as f64 * f64::from(price)).sum();
        Some(cost / 1e6)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_input_has_its_own_price() {
        let mut prices = Prices::new("2".parse().unwrap(), "10".parse().unwrap());
        let usage = Usage {
            input_tokens: Some(1_000_000),
            cached_input_tokens: Some(500_000),
            output_tokens: Some(100_000),
            ..Usage::default()
        };
        assert_eq!(prices.cost(&usage), Some(3.0));
        prices.cached_input = "0.5".parse().ok();
        assert_eq!(prices.cost(&usage), Some(2.25));
        assert_eq!(prices.cost(&Usage::default()), None);
    }
}
