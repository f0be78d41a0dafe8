//! What follows from a job's name: its shard, and its spelling in paths and branches.
//!
//! Stored records rest on both, so they must come out the same on every machine and release.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use longrein_core::Problem;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// One of the parts into which a plan is split, written `I/N` and counted from 1.
///
/// A job's name alone decides its part, so adding or moving jobs moves no other. Jobs that `needs`
/// connects all go by the least of their names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// The whole plan.
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    /// Whether a job with this name, connected to no other, belongs here.
    pub fn holds(self, job: &str) -> bool {
        self.sibling_with(job) == self
    }

    pub(crate) fn sibling_with(self, job: &str) -> Self {
        let start =
            Sha256::digest(job)[..8].iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        Self { index: start % self.count + 1, ..self }
    }
}

impl FromStr for Shard {
    type Err = Problem;
    fn from_str(text: &str) -> Result<Self, Problem> {
        let parts = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match parts {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err(Problem::bad_request(format!(
                "{text:?} is no shard; write I/N with I from 1 to N, as in 1/4"
            ))),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = Problem;
    fn try_from(text: String) -> Result<Self, Problem> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// Sixteen hex digits that stand for `bytes`.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

/// A name that any file system and git accept. Distinct names stay distinct, also where letter
/// case is ignored.
pub(crate) fn slug(name: &str) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' };
    let short: String = name.to_lowercase().chars().map(plain).take(60).collect();
    match short.trim_matches('-') {
        short if short == name => short.to_owned(),
        "" => format!("job.{}", digest(name)),
        short => format!("{short}.{}", digest(name)),
    }
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_shard() {
        // The first 8 bytes of SHA-256("abc") are ba7816bf8f01cfea, which leaves 2 over 4.
        assert_eq!("1/4".parse::<Shard>().unwrap().sibling_with("abc").to_string(), "3/4");
        for bad in ["0/4", "5/4", "1/0", "1", "a/b", "-1/2"] {
            assert!(bad.parse::<Shard>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_slug_is_safe_and_distinct() {
        assert_eq!(slug("fix-parser_2"), "fix-parser_2");
        assert_ne!(slug("Fix").to_lowercase(), slug("fix"));
        for odd in ["../x", "-f", "a.lock", "修正", "a b", "@{", &"x".repeat(200)] {
            let (start, end) =
                slug(odd).split_once('.').map(|(a, b)| (a.to_owned(), b.len())).unwrap();
            assert!(start.starts_with(char::is_alphanumeric) && !start.contains('/') && end == 16);
        }
    }
}
