//! Claims: short facts, each with where and when it was learnt.

mod edit;
pub(crate) mod rules;
mod transfer;

use std::fmt;

use longrein_policy::RuleConfig;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::{USER_PACK, json_column};
use crate::{Date, Store};

pub use rules::pack_rules;
pub use transfer::Imported;

const SELECT: &str = "SELECT id, pack, text, source, date, standing, review, rule, supersedes, \
                      superseded, uses FROM claims";

/// Whose pack a claim is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "mcp", derive(schemars::JsonSchema), schemars(inline))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    /// Seen from every folder.
    User,
    /// Seen from one repository and its worktrees.
    Repo,
}

/// Whether a change may take a rule away from the guard.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RuleRemoval {
    /// Such a change fails with [`Error::CarriesRule`].
    #[default]
    Refuse,
    /// A person asked for it.
    Allow,
}

/// A stored claim. It displays as the line that a model is given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Claim {
    /// Unique in the store, and never used again.
    pub id: i64,
    /// Its pack.
    pub scope: Scope,
    /// The fact.
    pub text: String,
    /// Where it was learnt.
    pub source: String,
    /// When it was learnt.
    pub date: Date,
    /// A lasting lesson, which is also offered when a tool fails.
    pub standing: bool,
    /// The day from which it should be checked again.
    pub review: Option<Date>,
    /// The rule that it adds to the guard.
    pub rule: Option<RuleConfig>,
    /// The claim that it replaced.
    pub supersedes: Option<i64>,
    /// A later claim replaced it, so it is kept as history only.
    pub superseded: bool,
    /// How often it counted as used.
    pub uses: u32,
}

/// A claim to add.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewClaim {
    /// The fact, in at most 1000 bytes.
    pub text: String,
    /// Where it was learnt, in at most 200 bytes.
    pub source: String,
    /// When it was learnt.
    pub date: Date,
    /// By default that of the claim it supersedes, else the repository's, else the user's.
    pub scope: Option<Scope>,
    /// Whether it is also offered when a tool fails.
    pub standing: bool,
    /// The day from which it should be checked again.
    pub review: Option<Date>,
    /// A deny or ask rule. Its id becomes `claim-ID`, and an empty reason becomes the text.
    pub rule: Option<RuleConfig>,
    /// The claim that it replaces.
    pub supersedes: Option<i64>,
    /// Whether that claim's rule may go with it.
    pub rule_removal: RuleRemoval,
}

/// Which claims to list. The default is all that are in force.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only one pack.
    pub scope: Option<Scope>,
    /// Only those due for review.
    pub due: bool,
    /// Superseded claims too.
    pub history: bool,
}

impl NewClaim {
    /// A plain claim, learnt today.
    pub fn new(text: impl Into<String>, source: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            source: source.into(),
            date: Date::today(),
            scope: None,
            standing: false,
            review: None,
            rule: None,
            supersedes: None,
            rule_removal: RuleRemoval::Refuse,
        }
    }
}

impl Claim {
    /// Whether its review day has come.
    pub fn is_due(&self) -> bool {
        !self.superseded && self.review.as_ref().is_some_and(|day| *day <= Date::today())
    }

    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        let id = row.get(0)?;
        Ok(Self {
            id,
            scope: if row.get::<_, i64>(1)? == USER_PACK { Scope::User } else { Scope::Repo },
            text: row.get(2)?,
            source: row.get(3)?,
            date: row.get(4)?,
            standing: row.get(5)?,
            review: row.get(6)?,
            rule: json_column::<Option<_>>(row, 7)?.map(|rule| rules::named(rule, id)),
            supersedes: row.get(8)?,
            superseded: row.get(9)?,
            uses: row.get(10)?,
        })
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let due = if self.is_due() { "; due for review" } else { "" };
        write!(f, "[{}] {} ({}, {}{due})", self.id, self.text, self.source, self.date)
    }
}

impl Store {
    /// One claim of the user's or of this repository's.
    pub fn claim(&self, id: i64) -> Result<Claim> {
        let sql = format!("{SELECT} WHERE id = ? AND pack IN (0, ?)");
        let mut found = self.rows(&sql, params![id, self.local_pack()?], Claim::read)?;
        found.pop().ok_or(Error::NotFound { kind: "claim", id })
    }

    /// The user's and this repository's claims, oldest first.
    pub fn claims(&self, filter: Filter) -> Result<Vec<Claim>> {
        let sql = format!("{SELECT} WHERE pack IN (0, ?) AND (? OR NOT superseded) ORDER BY id");
        let mut claims =
            self.rows(&sql, params![self.local_pack()?, filter.history], Claim::read)?;
        claims.retain(|claim| {
            filter.scope.is_none_or(|scope| scope == claim.scope) && (!filter.due || claim.is_due())
        });
        Ok(claims)
    }

    pub(crate) fn count_due(&self) -> Result<u32> {
        let sql =
            "SELECT count(*) FROM claims WHERE review <= ? AND NOT superseded AND pack IN (0, ?)";
        Ok(self.db.query_row(sql, params![Date::today(), self.local_pack()?], |row| row.get(0))?)
    }
}
