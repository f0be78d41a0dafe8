//! Claims as JSON lines, to back up, review in git or move to another machine.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use longrein_policy::RuleConfig;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::edit::changes_rule;
use super::{Claim, Filter, NewClaim, RuleRemoval, Scope};
use crate::error::{Error, Result, invalid};
use crate::store::json;
use crate::{Date, Store};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 128 << 20;
/// From this many new claims on, merging the index repays its cost in faster searches.
const WORTH_MERGING: usize = 1000;

/// What an import did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// Claims that are new.
    pub added: usize,
    /// Lines whose text was in its pack already.
    pub known: usize,
    /// Lines that carry a rule in force.
    pub rules: usize,
}

#[derive(Serialize)]
struct Exported<'a> {
    version: u32,
    #[serde(flatten)]
    claim: &'a Claim,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<u32>,
}

/// Unknown keys are refused, since a misspelt `rule` would otherwise vanish in silence.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Record {
    version: u32,
    id: Option<i64>,
    scope: Option<Scope>,
    text: String,
    source: Option<String>,
    date: Option<Date>,
    standing: bool,
    review: Option<Date>,
    rule: Option<RuleConfig>,
    supersedes: Option<i64>,
    superseded: bool,
    uses: u32,
}

impl Claim {
    /// The claim as one line of an export.
    pub fn to_json(&self) -> String {
        json(&Exported { version: VERSION, claim: self })
    }
}

impl Store {
    /// The user's and this repository's claims, or those of one `scope`, with their history.
    pub fn export(&self, scope: Option<Scope>) -> Result<String> {
        let claims = self.claims(Filter { scope, due: false, history: true })?;
        Ok(claims.iter().map(|claim| claim.to_json() + "\n").collect())
    }

    /// Adds the claims of an export, all or none. `scope` overrides each line's own.
    pub fn import(
        &self,
        input: impl Read,
        scope: Option<Scope>,
        removal: RuleRemoval,
    ) -> Result<Imported> {
        let mut records = parse(input)?;
        // Ids in the file mean nothing here, except that a line refers back to another by one.
        let mut replaced = HashSet::new();
        for (_, record) in records.iter_mut().rev() {
            record.superseded |= record.id.is_some_and(|id| replaced.remove(&id));
            replaced.extend(record.supersedes);
        }
        self.write(|| {
            let mut import =
                Import { scope, removal, ids: HashMap::new(), done: Imported::default() };
            for (at, record) in records {
                self.import_one(record, &mut import).map_err(|error| match error {
                    Error::Invalid(problem) => Error::Invalid(format!("line {at}: {problem}")),
                    other => other,
                })?;
            }
            if import.done.added >= WORTH_MERGING {
                self.execute("INSERT INTO claim_index (claim_index) VALUES ('optimize')", [])?;
            }
            self.publish_rules()?;
            Ok(import.done)
        })
    }

    fn import_one(&self, record: Record, import: &mut Import) -> Result<()> {
        let claim = self.checked(NewClaim {
            text: record.text,
            source: record.source.unwrap_or_else(|| "import".to_owned()),
            date: record.date.unwrap_or_else(Date::today),
            scope: import.scope.or(record.scope),
            standing: record.standing,
            review: record.review,
            rule: record.rule,
            // An id that no earlier line has belongs to a claim that was forgotten since.
            supersedes: record.supersedes.and_then(|id| import.ids.get(&id).copied()),
            rule_removal: import.removal,
        })?;
        let pack = self.pack_for(claim.scope)?;
        // A text can be superseded and later hold again, so its date or its line tells which is meant.
        let twin = self.twin(&claim.text, pack)?.filter(|twin| {
            let revived = twin.superseded && !record.superseded;
            let this_file = || import.ids.values().any(|&id| id == twin.id);
            !(revived && (claim.date > twin.date || this_file()))
        });
        let id = match twin {
            Some(twin) => {
                if record.superseded && !record_outlived(&twin, &claim) {
                    self.retire(&twin, import.removal)?;
                } else if !record.superseded && !twin.superseded && is_news(&twin, &claim) {
                    self.index(self.renew(&twin, &claim)?)?;
                }
                import.done.known += 1;
                twin.id
            }
            None => {
                let id = self.insert(&claim, pack)?;
                let sql = "UPDATE claims SET superseded = ?, uses = ? WHERE id = ?";
                self.execute(sql, params![record.superseded, record.uses, id])?;
                if !record.superseded {
                    self.index(id)?;
                }
                import.done.added += 1;
                id
            }
        };
        import.done.rules += usize::from(claim.rule.is_some() && !record.superseded);
        import.ids.extend(record.id.map(|theirs| (theirs, id)));
        Ok(())
    }
}

struct Import {
    scope: Option<Scope>,
    removal: RuleRemoval,
    /// From the file's ids to the store's.
    ids: HashMap<i64, i64>,
    done: Imported,
}

/// The store took the text up again after the line was written.
fn record_outlived(twin: &Claim, line: &NewClaim) -> bool {
    twin.date > line.date || (twin.supersedes.is_some() && line.supersedes.is_none())
}

fn is_news(twin: &Claim, line: &NewClaim) -> bool {
    line.date > twin.date || (line.standing && !twin.standing) || changes_rule(twin, line)
}

/// Each record with its line number.
fn parse(input: impl Read) -> Result<Vec<(usize, Record)>> {
    let text = match longrein_settings::read_bounded(input, MAX_BYTES).map(String::from_utf8) {
        Ok(Ok(text)) => text,
        Ok(Err(cause)) => return invalid(format!("cannot read the claims as UTF-8 text: {cause}")),
        Err(cause) if cause.kind() == std::io::ErrorKind::FileTooLarge => {
            return invalid("an import holds at most 128 MiB; split the file");
        }
        Err(cause) => return invalid(format!("cannot read the claims: {cause}")),
    };
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
    lines
        .filter(|(_, line)| !line.trim().is_empty())
        .map(|(at, line)| Ok((at, record(at, line)?)))
        .collect()
}

fn record(at: usize, line: &str) -> Result<Record> {
    let newer = |found| Error::Newer { what: format!("line {at}"), found, known: VERSION };
    if !line.trim_start().starts_with('{') {
        return invalid(format!("line {at}: write each claim as one JSON object on one line"));
    }
    match serde_json::from_str::<Record>(line) {
        Ok(record) if record.version > VERSION => Err(newer(record.version)),
        Ok(record) => Ok(record),
        Err(cause) => match serde_json::from_str(line) {
            Ok(Versioned { version: Some(found) }) if found > VERSION => Err(newer(found)),
            _ => {
                let cause = cause.to_string().replace(" at line 1 column ", " at column ");
                invalid(format!(
                    "line {at}: {cause}; write each claim as one JSON object on one line"
                ))
            }
        },
    }
}
