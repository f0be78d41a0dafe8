//! Adding, replacing and forgetting claims, with the index and the guard's rules kept in step.

use rusqlite::params;

use super::{Claim, NewClaim, RuleRemoval, Scope, rules};
use crate::error::{Error, Result, invalid};
use crate::store::{USER_PACK, json};
use crate::words;
use crate::{Store, line};

impl Store {
    /// Stores a claim. The same text in the same pack renews the claim that is there.
    pub fn add(&self, claim: NewClaim) -> Result<Claim> {
        let claim = self.checked(claim)?;
        self.write(|| {
            let replaced = claim.supersedes.map(|id| self.claim(id)).transpose()?;
            if let Some(old) = &replaced {
                if old.superseded {
                    return invalid(format!("claim {} is already superseded", old.id));
                }
                self.retire(old, claim.rule_removal)?;
            }
            let pack = self.pack_for(claim.scope.or(replaced.as_ref().map(|old| old.scope)))?;
            let id = match self.twin(&claim.text, pack)?.filter(|twin| !twin.superseded) {
                Some(twin) => self.renew(&twin, &claim)?,
                None => self.insert(&claim, pack)?,
            };
            self.index(id)?;
            if claim.rule.is_some() || replaced.is_some_and(|old| old.rule.is_some()) {
                self.publish_rules()?;
            }
            self.claim(id)
        })
    }

    /// Deletes claims, all or none. One that they superseded does not come back.
    pub fn forget(&self, ids: &[i64], removal: RuleRemoval) -> Result<Vec<Claim>> {
        self.write(|| {
            let mut forgotten: Vec<Claim> = Vec::new();
            for &id in ids {
                if forgotten.iter().all(|claim| claim.id != id) {
                    let claim = self.claim(id)?;
                    self.retire(&claim, removal)?;
                    self.execute("DELETE FROM claims WHERE id = ?", [id])?;
                    forgotten.push(claim);
                }
            }
            self.publish_rules()?;
            Ok(forgotten)
        })
    }

    pub(crate) fn count_as_used(&self, ids: &[i64]) -> Result<()> {
        let sql = "UPDATE claims SET uses = min(uses + 1, 1000000) \
                   WHERE id IN (SELECT value FROM json_each(?))";
        self.write(|| self.execute(sql, [json(&ids)]).map(drop))
    }

    pub(super) fn checked(&self, mut claim: NewClaim) -> Result<NewClaim> {
        claim.text = line::checked("claim", &claim.text, line::TEXT)?;
        claim.source = line::checked("source", &claim.source, line::LABEL)?;
        claim.rule =
            claim.rule.map(|rule| rules::checked(rule, &claim.text, &self.folder)).transpose()?;
        Ok(claim)
    }

    pub(super) fn pack_for(&self, scope: Option<Scope>) -> Result<i64> {
        match scope {
            Some(Scope::User) => Ok(USER_PACK),
            Some(Scope::Repo) if self.repository.is_none() => invalid(format!(
                "{} is in no git repository; go to one, or pass --scope user",
                self.folder.display()
            )),
            _ => self.ensure_local_pack(),
        }
    }

    /// The claim with this very text, by preference the one in force.
    pub(super) fn twin(&self, text: &str, pack: i64) -> Result<Option<Claim>> {
        let sql = "SELECT id FROM claims WHERE text = ? AND pack = ? ORDER BY superseded LIMIT 1";
        let id = self.rows(sql, params![text, pack], |row| row.get(0))?.pop();
        id.map(|id| self.claim(id)).transpose()
    }

    /// Leaves the claim out of the index.
    pub(super) fn insert(&self, claim: &NewClaim, pack: i64) -> Result<i64> {
        self.execute(
            "INSERT INTO claims (pack, text, words, source, date, standing, review, rule, supersedes) \
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                pack,
                claim.text,
                words::distinct(&claim.text).join(" "),
                claim.source,
                claim.date,
                claim.standing,
                claim.review,
                claim.rule.as_ref().map(json),
                claim.supersedes,
            ],
        )?;
        Ok(self.db.last_insert_rowid())
    }

    /// Leaves the claim out of the index.
    pub(super) fn renew(&self, old: &Claim, new: &NewClaim) -> Result<i64> {
        if changes_rule(old, new) {
            may_lose_rule(old, new.rule_removal)?;
        }
        // Saying a claim again is the review that was due.
        let review = new.review.as_ref().or(old.review.as_ref().filter(|_| !old.is_due()));
        self.unindex(old.id)?;
        self.execute(
            "UPDATE claims SET source = ?, date = ?, standing = standing OR ?, review = ?, \
             rule = coalesce(?, rule), supersedes = coalesce(?, supersedes) WHERE id = ?",
            params![
                new.source,
                new.date,
                new.standing,
                review,
                new.rule.as_ref().map(json),
                new.supersedes,
                old.id
            ],
        )?;
        Ok(old.id)
    }

    pub(super) fn retire(&self, claim: &Claim, removal: RuleRemoval) -> Result<()> {
        if !claim.superseded {
            may_lose_rule(claim, removal)?;
            self.unindex(claim.id)?;
            self.execute("UPDATE claims SET superseded = 1 WHERE id = ?", [claim.id])?;
        }
        Ok(())
    }
}

pub(super) fn changes_rule(old: &Claim, new: &NewClaim) -> bool {
    new.rule.is_some() && new.rule.clone().map(|rule| rules::named(rule, old.id)) != old.rule
}

fn may_lose_rule(claim: &Claim, removal: RuleRemoval) -> Result<()> {
    match (&claim.rule, removal) {
        (Some(_), RuleRemoval::Refuse) => Err(Error::CarriesRule(claim.id)),
        _ => Ok(()),
    }
}
