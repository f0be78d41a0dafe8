//! The FTS5 index, and the counts that say what reading a word of it will cost.
//!
//! Each pack has two shelves, for its standing claims and for the rest. A term is a word marked
//! with its shelf, so a search never reads the entries of another repository.

use rusqlite::params;

use crate::Store;
use crate::error::Result;
use crate::store::{USER_PACK, json};

/// A word as one shelf knows it.
pub(super) struct Term {
    /// The FTS5 query for it. Words are alphanumeric, so none can escape its quotes.
    pub(super) query: String,
    pub(super) claims: usize,
}

impl Store {
    pub(crate) fn index(&self, id: i64) -> Result<()> {
        self.reindex(id, "INSERT INTO claim_index (rowid, terms) VALUES (?, ?)", 1)
    }

    pub(crate) fn unindex(&self, id: i64) -> Result<()> {
        let sql = "INSERT INTO claim_index (claim_index, rowid, terms) VALUES ('delete', ?, ?)";
        self.reindex(id, sql, -1)
    }

    fn reindex(&self, id: i64, sql: &str, change: i64) -> Result<()> {
        let (shelf, words): (i64, String) = self
            .db
            .prepare_cached("SELECT pack * 2 + standing, words FROM claims WHERE id = ?")?
            .query_row([id], |row| row.try_into())?;
        let terms: String =
            words.split_whitespace().map(|word| format!("{shelf}x{word} ")).collect();
        self.execute(sql, params![id, terms])?;
        let mut count = self.db.prepare_cached(
            "INSERT INTO word_counts VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET claims = claims + ?3",
        )?;
        for word in words.split_whitespace().chain([""]) {
            count.execute(params![word, shelf, change])?;
            if change < 0 {
                self.execute("DELETE FROM word_counts WHERE word = ? AND claims = 0", [word])?;
            }
        }
        Ok(())
    }

    /// For each of `words`, its terms on the shelves that can be seen from here.
    pub(super) fn terms(&self, words: &[String], standing_only: bool) -> Result<Vec<Vec<Term>>> {
        let pack = self.local_pack()?.unwrap_or(USER_PACK);
        let sql = "SELECT wanted.key, shelf, claims \
                   FROM json_each(?) AS wanted CROSS JOIN word_counts ON word = wanted.value \
                   WHERE shelf / 2 IN (0, ?) AND shelf % 2 >= ?";
        let mut terms: Vec<Vec<Term>> = words.iter().map(|_| Vec::new()).collect();
        let found: Vec<(u32, i64, u32)> =
            self.rows(sql, params![json(&words), pack, standing_only], |row| row.try_into())?;
        for (at, shelf, claims) in found {
            let query = format!("\"{shelf}x{}\"", words[at as usize]);
            terms[at as usize].push(Term { query, claims: claims as usize });
        }
        Ok(terms)
    }

    /// The newest `limit` claims that hold a term.
    pub(super) fn holders(&self, term: &Term, limit: usize) -> Result<Vec<i64>> {
        let sql = "SELECT rowid FROM claim_index WHERE claim_index MATCH ? ORDER BY rowid DESC";
        let mut find = self.db.prepare_cached(sql)?;
        let ids = find.query_map([&term.query], |row| row.get(0))?;
        Ok(ids.take(limit).collect::<Result<_, _>>()?)
    }

    /// Claims that hold any of `terms`, best first: by BM25, raised by use.
    pub(super) fn ranked<'a>(
        &self,
        terms: impl Iterator<Item = &'a Term>,
        among: Option<&[i64]>,
        limit: usize,
    ) -> Result<Vec<i64>> {
        let query = terms.map(|term| term.query.as_str()).collect::<Vec<_>>().join(" OR ");
        if query.is_empty() {
            return Ok(Vec::new());
        }
        // BM25 is negative here. Use can add half at most, so it never buries a better match.
        // The `+` keeps SQLite from running the whole query again for each id.
        let sql = "SELECT id FROM claim_index CROSS JOIN claims ON id = claim_index.rowid \
                   WHERE claim_index MATCH ?1 \
                   AND (?2 IS NULL OR +claim_index.rowid IN (SELECT value FROM json_each(?2))) \
                   ORDER BY bm25(claim_index) * (1 + 0.5 * uses / (uses + 3.0)), id DESC LIMIT ?3";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.rows(sql, params![query, among.map(|ids| json(&ids)), limit], |row| row.get(0))
    }
}
