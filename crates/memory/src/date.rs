//! Calendar days in UTC, kept as `YYYY-MM-DD` so that text order is date order.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, invalid};

const CENTURY: Duration = Duration::from_secs(100 * 366 * 86_400);

/// A day in UTC.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Date(String);

impl Date {
    /// The current day.
    pub fn today() -> Self {
        Self::of(SystemTime::now())
    }

    /// A day such as `2027-03-01`, or a span from now such as `30d`.
    pub fn on_or_in(text: &str) -> Result<Self> {
        match humantime::parse_duration(text) {
            Ok(span) if span <= CENTURY => Ok(Self::of(SystemTime::now() + span)),
            _ => text.parse().or_else(|_| {
                invalid(format!("{text:?} is neither a day like 2027-03-01 nor a span like 30d"))
            }),
        }
    }

    fn of(time: SystemTime) -> Self {
        Self(humantime::format_rfc3339_seconds(time).to_string()[..10].to_owned())
    }
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        humantime::parse_rfc3339(&format!("{text}T00:00:00Z"))
            .map(Self::of)
            .or_else(|_| invalid(format!("{text:?} is not a day like 2027-03-01")))
    }
}

impl TryFrom<String> for Date {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl ToSql for Date {
    fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
        self.0.to_sql(to)
    }
}

impl FromSql for Date {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        String::column_result(value).map(Self)
    }
}

pub(crate) fn unix_seconds() -> i64 {
    UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed())
}
