//! The version of a vendor's binary, taken from the banner that it prints.

use std::fmt;

use nom::bytes::complete::take_while;
use nom::character::complete::{char, digit1};
use nom::combinator::{all_consuming, opt, recognize};
use nom::sequence::preceded;
use nom::{IResult, Parser};
use serde::{Deserialize, Serialize};

/// A version such as `1.0.41`. Compared for equality only, and safe as a file name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Version(String);

impl Version {
    /// The first word of `banner` that reads as a version, without a leading `v`.
    pub fn find(banner: &str) -> Option<Self> {
        banner
            .split(|c: char| c.is_whitespace() || "(),/@".contains(c))
            .find_map(|word| version(word.trim_end_matches('.')).ok())
            .map(|(_, found)| Self(found.to_owned()))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn version(word: &str) -> IResult<&str, &str> {
    let more = take_while(|c: char| c.is_ascii_alphanumeric() || "._-+".contains(c));
    all_consuming(preceded(opt(char('v')), recognize((digit1, char('.'), digit1, more))))
        .parse(word)
}

impl TryFrom<String> for Version {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        match version(&text) {
            Ok((_, found)) => Ok(Self(found.to_owned())),
            Err(_) => Err(format!("{text:?} is no version")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn banners() {
        for (banner, expected) in [
            ("tool 1.0.41 (4220f3b224a6)", Some("1.0.41")),
            ("2.1.358 (Some Tool)", Some("2.1.358")),
            ("Some CLI 1.0.102.\nRun update", Some("1.0.102")),
            ("T v0.2026.10.07.stable_00", Some("0.2026.10.07.stable_00")),
            ("tool 3", None),
            ("", None),
        ] {
            assert_eq!(Version::find(banner).as_ref().map(Version::as_str), expected);
        }
    }
}
