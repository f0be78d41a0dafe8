//! The rules that claims carry.

use std::path::Path;
use std::{env, io};

use longrein_policy::{Context, Level, Policy, RuleConfig};
use longrein_settings::Places;

use crate::error::{Error, Result, invalid};
use crate::store::published::{FILE_NAME, PackRule, orphaned, read, write};
use crate::store::{self, json, json_column, repository};
use crate::{Store, line};

const MAX_RULE_BYTES: usize = 16 << 10;

/// The rules in force in any of `folders`, for [`Policy::add_rule`]. Creates no store.
///
/// An error means that there may be rules and they cannot be read: the caller must not allow.
pub fn pack_rules(places: &Places, folders: &[&Path]) -> Result<Vec<RuleConfig>> {
    let home = store::home(places);
    let path = home.join(FILE_NAME);
    // Looking inside the folder tells one that is missing from one that may not be entered.
    match home.join(".").metadata().map_err(|cause| (cause.kind(), cause)) {
        Err((io::ErrorKind::NotFound | io::ErrorKind::NotADirectory, _)) => return Ok(Vec::new()),
        Err((_, cause)) => return Err(Error::file(&home)(cause)),
        Ok(_) => {}
    }
    let rules = match read(&path) {
        Some(rules) => rules,
        None => match Store::glance(places, &home)? {
            Some(store) => store.rules()?,
            // A store that was created a moment ago has written its copy.
            None if path.exists() => read(&path).ok_or_else(|| orphaned(&path))?,
            None => Vec::new(),
        },
    };
    let needs_key = rules.iter().any(|entry| entry.repository.is_some());
    let here: Vec<_> = folders.iter().filter(|_| needs_key).map(|at| repository::key(at)).collect();
    let applies = |entry: &PackRule| entry.repository.is_none() || here.contains(&entry.repository);
    Ok(rules.into_iter().filter(applies).map(|entry| entry.rule).collect())
}

impl Store {
    /// Call inside a write, whose lock keeps an older copy from landing after a newer one.
    pub(super) fn publish_rules(&self) -> Result<()> {
        write(&self.home.join(FILE_NAME), self.rules()?)
    }

    fn rules(&self) -> Result<Vec<PackRule>> {
        let sql = "SELECT claims.id, repository, rule FROM claims JOIN packs ON packs.id = pack \
                   WHERE rule IS NOT NULL AND NOT superseded ORDER BY claims.id";
        self.rows(sql, [], |row| {
            Ok(PackRule { repository: row.get(1)?, rule: named(json_column(row, 2)?, row.get(0)?) })
        })
    }
}

/// A rule is known by its claim, so it can neither collide with nor stand in for another rule.
pub(super) fn named(mut rule: RuleConfig, claim: i64) -> RuleConfig {
    rule.id = format!("claim-{claim}");
    rule
}

/// A rule that the guard could not load would stop every tool, so it never gets in.
pub(super) fn checked(mut rule: RuleConfig, text: &str, folder: &Path) -> Result<RuleConfig> {
    if !matches!(rule.level, Level::Ask | Level::Deny) {
        return invalid("a claim's rule has the level `deny` or `ask`");
    }
    if json(&rule).len() > MAX_RULE_BYTES {
        return invalid("the rule is larger than 16 KiB; split it over several claims");
    }
    rule.id = "claim".to_owned();
    let reason = if rule.reason.is_empty() { text } else { &rule.reason };
    rule.reason = line::checked("rule's reason", reason, line::TEXT)?;
    let mut policy = Policy::default();
    policy.add_rule(rule.clone()).map_err(|error| Error::Invalid(error.to_string()))?;
    let context = Context::new(env::home_dir().unwrap_or_default(), folder.to_owned());
    match policy.check_examples(&context).into_iter().find(|example| !example.passed) {
        Some(example) if example.should_match => {
            invalid(format!("the rule does not match its example {:?}", example.command))
        }
        Some(example) => {
            invalid(format!("the rule matches its counter-example {:?}", example.command))
        }
        None => Ok(rule),
    }
}
