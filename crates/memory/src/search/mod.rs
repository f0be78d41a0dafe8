//! Finding claims: for someone who asks, for a prompt, and for a failure.
//!
//! A search that someone asked for returns the best there is. The other two run in a hook, unasked,
//! so their work is bounded and they return nothing unless a claim fits.

mod index;
mod query;

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::error::Result;
use crate::words;
use crate::{Claim, Store};
use index::Term;
use query::Query;

/// The most words whose index entries are read for one hook.
const WORDS_READ: usize = 48;
/// The most claims that are compared with the text word by word.
const SHORTLIST: usize = 40;

/// What a claim must share with a text to be passed on.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Topic,
    StandingWithTwoWords,
}

impl Store {
    /// The claims in force that share a word with `text`, best first.
    pub fn search(&self, text: &str, limit: usize) -> Result<Vec<Claim>> {
        let _snapshot = self.db.unchecked_transaction()?;
        let terms = self.terms(&Query::new(text).words, false)?;
        let ids = self.ranked(terms.iter().flatten(), None, limit)?;
        ids.into_iter().map(|id| self.claim(id)).collect()
    }

    /// The claims that are about what `prompt` is about, best first.
    pub(crate) fn for_prompt(&self, prompt: &str, limit: usize) -> Result<Vec<Claim>> {
        self.fitting(&Query::new(prompt), Fit::Topic, limit)
    }

    /// Standing claims that share two content words with a failure.
    pub(crate) fn for_failure(&self, texts: [&str; 2], limit: usize) -> Result<Vec<Claim>> {
        let text = texts.map(|text| query::ends(text, query::READ_BYTES / 2)).join("\n");
        self.fitting(&Query::new(&text), Fit::StandingWithTwoWords, limit)
    }

    fn fitting(&self, query: &Query, fit: Fit, limit: usize) -> Result<Vec<Claim>> {
        let _snapshot = self.db.unchecked_transaction()?;
        let standing_only = fit == Fit::StandingWithTwoWords;
        let count = |terms: &Vec<Term>| terms.iter().map(|term| term.claims).sum::<usize>();
        let total = count(&self.terms(&[String::new()], standing_only)?[0]);
        let terms = self.terms(&query.words, standing_only)?;
        let counts: Vec<usize> = terms.iter().map(count).collect();
        let weights = query.weights(&counts, total);

        // A common word costs the most to read and says the least, so the rare ones go first.
        let mut order: Vec<usize> = (0..terms.len()).filter(|&word| counts[word] > 0).collect();
        order.sort_by_cached_key(|&word| {
            counts[word] * if query.is_at_an_end(word) { 1 } else { 16 }
        });
        let allowance = 3000 + total / 4;
        let mut left = allowance;
        let mut read = Vec::new();
        let mut shares: HashMap<i64, f32> = HashMap::new();
        for word in order {
            if read.len() < WORDS_READ && (counts[word] <= left || read.is_empty()) {
                let pull = query.pull(word, &weights);
                for term in &terms[word] {
                    for id in self.holders(term, allowance)? {
                        *shares.entry(id).or_default() += pull;
                    }
                }
                left = left.saturating_sub(counts[word]);
                read.push(word);
            }
        }

        let mut shortlist: Vec<_> = shares.into_iter().collect();
        if shortlist.len() > SHORTLIST {
            // The bits of positive floats sort as the numbers do.
            shortlist
                .select_nth_unstable_by_key(SHORTLIST, |&(id, sum)| Reverse((sum.to_bits(), id)));
            shortlist.truncate(SHORTLIST);
        }
        let mut words_of = self.db.prepare_cached("SELECT words FROM claims WHERE id = ?")?;
        let (mut ids, mut shared_words) = (Vec::new(), Vec::new());
        for (id, _) in shortlist {
            let words: String = words_of.query_row([id], |row| row.get(0))?;
            let shared = query.shared(&words);
            let fits = match fit {
                Fit::Topic => query.is_about(&words, &shared, &weights),
                Fit::StandingWithTwoWords => query.shares_two(&shared),
            };
            if fits {
                ids.push(id);
                shared_words.extend(shared);
            }
        }
        if ids.len() > 1 {
            read.retain(|word| shared_words.contains(word));
            ids = self.ranked(read.iter().flat_map(|&word| &terms[word]), Some(&ids), limit)?;
        }
        ids.into_iter().map(|id| self.claim(id)).collect()
    }
}
