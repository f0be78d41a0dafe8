//! An amount of money that can be compared exactly.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Problem;

const MILLION: f64 = 1e6;

/// A positive amount in US dollars, to a millionth.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "f64"))]
#[serde(try_from = "f64", into = "f64")]
pub struct Dollars(u64);

impl TryFrom<f64> for Dollars {
    type Error = Problem;

    fn try_from(amount: f64) -> Result<Self, Problem> {
        let millionths = (amount * MILLION).round();
        if millionths.is_finite() && millionths >= 1.0 {
            return Ok(Self(millionths as u64));
        }
        Err(not_an_amount(amount))
    }
}

impl From<Dollars> for f64 {
    fn from(amount: Dollars) -> Self {
        amount.0 as f64 / MILLION
    }
}

impl FromStr for Dollars {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let number = text.trim().trim_start_matches('$').parse::<f64>();
        number.map_err(|_| not_an_amount(text))?.try_into()
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", f64::from(*self))
    }
}

fn not_an_amount(given: impl fmt::Debug) -> Problem {
    Problem::bad_request(format!("{given:?} is no amount of dollars above 0; write one like 2.50"))
}
