//! Whether a claim is about what a prompt is about.
//!
//! BM25 orders claims but has no scale, so it cannot say that none fits. This measures how much of
//! a claim and of one sentence of the prompt the two share. The constants are tuned on
//! `tests/memory/prompts/tune.tsv`.

use std::collections::HashMap;

use super::words;

/// How much of a text is read: half from its start and half from its end.
pub(super) const READ_BYTES: usize = 6 << 10;
/// A longer sentence counts as several.
const PASSAGE_WORDS: usize = 24;
const EVERYDAY_WEIGHT: f32 = 0.25;
/// A claim that explains itself at length is no less about its topic.
const HEAVIEST_CLAIM: f32 = 10.0;
const ENOUGH: f32 = 0.21;
/// Each doubling of a prompt gives chance more room, and raises the bar by this much.
const PER_DOUBLING: f32 = 0.02;

pub(super) struct Query {
    pub(super) words: Vec<String>,
    places: HashMap<String, usize>,
    /// The words of each sentence, as places in `words`.
    passages: Vec<Vec<usize>>,
}

impl Query {
    pub(super) fn new(text: &str) -> Self {
        let mut query = Self { words: Vec::new(), places: HashMap::new(), passages: Vec::new() };
        let text = ends(text, READ_BYTES);
        for sentence in text.split(['\n', '?', '!', '。']).flat_map(|line| line.split(". ")) {
            for chunk in words::all(sentence).chunks(PASSAGE_WORDS) {
                let mut passage: Vec<usize> = chunk.iter().map(|word| query.place(word)).collect();
                passage.sort_unstable();
                passage.dedup();
                query.passages.push(passage);
            }
        }
        query
    }

    fn place(&mut self, word: &str) -> usize {
        *self.places.entry(word.to_owned()).or_insert_with(|| {
            self.words.push(word.to_owned());
            self.words.len() - 1
        })
    }

    /// People put what they want before or after what they paste.
    pub(super) fn is_at_an_end(&self, word: usize) -> bool {
        let mut ends = self.passages.iter().take(2).chain(self.passages.iter().rev().take(2));
        ends.any(|passage| passage.contains(&word))
    }

    /// How much each word says, from 1 down to nearly 0, when `counts` of `total` claims hold it.
    pub(super) fn weights(&self, counts: &[usize], total: usize) -> Vec<f32> {
        // A pack of three claims does not show that a word in all three is common.
        let total = total as f32 + 50.0;
        let rarity = |count: usize| (total / count.max(1) as f32).ln() / total.ln();
        self.words.iter().zip(counts).map(|(word, &count)| prior(word) * rarity(count)).collect()
    }

    /// How far a word lifts a claim towards the shortlist.
    pub(super) fn pull(&self, word: usize, weights: &[f32]) -> f32 {
        weights[word] * if self.is_at_an_end(word) { 2.0 } else { 1.0 }
    }

    /// Which of this text's words are among a claim's.
    pub(super) fn shared(&self, claim: &str) -> Vec<usize> {
        claim.split(' ').filter_map(|word| self.places.get(word).copied()).collect()
    }

    /// Two words, of which one is more than "error" or "file", which any failure has.
    pub(super) fn shares_two(&self, shared: &[usize]) -> bool {
        shared.len() >= 2 && self.names_a_topic(shared)
    }

    fn names_a_topic(&self, shared: &[usize]) -> bool {
        shared.iter().any(|&word| !words::is_everyday(&self.words[word]))
    }

    pub(super) fn is_about(&self, claim: &str, shared: &[usize], weights: &[f32]) -> bool {
        let claim_weight = claim.split(' ').map(prior).sum::<f32>().min(HEAVIEST_CLAIM);
        let weigh = |words: &[usize]| words.iter().map(|&word| weights[word]).sum::<f32>();
        let reaches = |passage: &[usize], least_words: usize, bar: f32| {
            let both: Vec<usize> = shared.iter().copied().filter(|w| passage.contains(w)).collect();
            both.len() >= least_words
                && self.names_a_topic(&both)
                && weigh(&both) >= bar * (claim_weight * weigh(passage)).sqrt()
        };
        let whole: Vec<usize> = (0..self.words.len()).collect();
        let bar = ENOUGH + PER_DOUBLING * (self.passages.len() as f32).log2();
        // One word is a topic only when the prompt has hardly another.
        let least_words = if weigh(&whole) <= 2.5 { 1 } else { 2 };
        reaches(&whole, least_words, ENOUGH)
            || self.passages.iter().any(|passage| reaches(passage, 2, bar))
    }
}

fn prior(word: &str) -> f32 {
    if words::is_everyday(word) { EVERYDAY_WEIGHT } else { 1.0 }
}

/// At most `limit` bytes of `text`, taken from its two ends.
pub(super) fn ends(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let half = limit / 2 - 1;
    let (head, tail) = (text.floor_char_boundary(half), text.ceil_char_boundary(text.len() - half));
    format!("{}\n{}", &text[..head], &text[tail..])
}
