//! Whether a claim is about what a prompt is about.
//!
//! BM25 orders claims but has no scale, so it cannot say that none fits. This measures how much of
//! a claim and of one sentence of the prompt the two share. The constants are tuned on
//! `tests/memory/prompts/tune-*.tsv`.

use std::collections::{HashMap, HashSet};

use super::words;

/// How much of a text is read: half from its start and half from its end.
pub(super) const READ_BYTES: usize = 6 << 10;
/// A longer sentence counts as several.
const PASSAGE_WORDS: usize = 24;
const EVERYDAY_WEIGHT: f32 = 0.25;
/// A claim that explains itself at length is no less about its topic.
const HEAVIEST_CLAIM: f32 = 10.0;
const EVERYDAY_SHARE: f32 = 0.02;
const PADDING: f32 = 300.0;
/// The weight of a prompt that is a few words.
const TERSE: f32 = 2.5;
/// The least overlap: the shared weight over the geometric mean of the two texts' weights.
const ENOUGH: f32 = 0.17;
/// The most claims that chance alone would give the same shared words.
const UNLIKELY: f32 = 0.04;
/// A claim that holds this much of the whole prompt fits, however common the words.
const MOST: f32 = 0.55;
/// Each doubling of a prompt gives chance more room, and raises the bar by this much.
const PER_DOUBLING: f32 = 0.02;

#[derive(Default)]
pub(super) struct Query {
    pub(super) words: Vec<String>,
    places: HashMap<String, usize>,
    /// The words of each sentence, as places in `words`.
    passages: Vec<Vec<usize>>,
    /// Words that stand side by side, the lower place first.
    pairs: HashSet<(usize, usize)>,
}

impl Query {
    pub(super) fn new(text: &str) -> Self {
        let mut query = Self::default();
        let text = ends(text, READ_BYTES);
        for sentence in text.split(['\n', '?', '!', '。']).flat_map(|line| line.split(". ")) {
            for chunk in words::all(sentence).chunks(PASSAGE_WORDS) {
                let mut passage: Vec<usize> = chunk.iter().map(|word| query.place(word)).collect();
                query.pairs.extend(passage.windows(2).map(|two| pair(two[0], two[1])));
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

    /// Weighs the words, given that `counts` of `total` claims hold each.
    pub(super) fn weights(&self, counts: &[usize], total: usize) -> Weights {
        let total = total as f32;
        // A pack of three claims does not show that a word in all three is common.
        let padded = total + PADDING;
        let words = self.words.iter().zip(counts).map(|(word, &count)| {
            let share = count.max(1) as f32 / padded;
            let odds = if words::is_everyday(word) { share.max(EVERYDAY_SHARE) } else { share };
            (prior(word) * -share.ln() / padded.ln(), odds)
        });
        let (says, odds) = words.unzip();
        Weights { says, odds, total }
    }

    /// How far a word lifts a claim towards the shortlist.
    pub(super) fn pull(&self, word: usize, weights: &Weights) -> f32 {
        weights.says[word] * if self.is_at_an_end(word) { 2.0 } else { 1.0 }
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

    /// Whether the words `both` are likely used here in the claim's sense. Two plain words must
    /// stand side by side in both texts, name the claim's subject or be half of what this text is
    /// about. One plain word must be the subject, and all that this text is about.
    fn in_one_sense(&self, claim: &str, both: &[usize]) -> bool {
        let topical = |word: &&String| !words::is_everyday(word);
        let shared = both.iter().map(|&word| &self.words[word]).filter(topical);
        if shared.clone().any(|word| words::is_specific(word)) {
            return true;
        }
        let (shared, all) = (shared.count(), self.words.iter().filter(topical).count());
        let places = || claim.split(' ').map(|word| self.place_among(word, both));
        let mut neighbours = places().zip(places().skip(1)).filter_map(|(a, b)| a.zip(b));
        match both.len() {
            1 => all == 1 && self.names_the_subject(claim, both),
            _ => {
                shared >= 3
                    || shared * 2 >= all
                    || (shared == 2 && self.names_the_subject(claim, both))
                    || neighbours.any(|(a, b)| self.pairs.contains(&pair(a, b)))
            }
        }
    }

    /// A claim opens with its subject.
    fn names_the_subject(&self, claim: &str, both: &[usize]) -> bool {
        let subject = claim.split(' ').find(|word| !words::is_everyday(word));
        subject.and_then(|word| self.place_among(word, both)).is_some()
    }

    fn place_among(&self, word: &str, some: &[usize]) -> Option<usize> {
        self.places.get(word).copied().filter(|place| some.contains(place))
    }

    pub(super) fn is_about(&self, claim: &str, shared: &[usize], weights: &Weights) -> bool {
        let claim_weight = claim.split(' ').map(prior).sum::<f32>().min(HEAVIEST_CLAIM);
        let whole: f32 = weights.says.iter().sum();
        let overlaps = |both: &[usize], text_weight: f32, bar: f32| {
            self.names_a_topic(both)
                && weights.sum(both) >= bar * (claim_weight * text_weight).sqrt()
                && self.in_one_sense(claim, both)
        };
        let sentences = self.passages.len() as f32;
        // In a large pack some claim shares two words with anything.
        let beyond_chance = |both: &[usize]| weights.by_chance(both) * sentences <= UNLIKELY;
        let in_a_sentence = |passage: &Vec<usize>| {
            let both: Vec<usize> = shared.iter().copied().filter(|w| passage.contains(w)).collect();
            let bar = ENOUGH + PER_DOUBLING * sentences.log2();
            both.len() >= 2 && beyond_chance(&both) && overlaps(&both, weights.sum(passage), bar)
        };
        let in_the_whole = match shared {
            // One word is a topic only when the prompt has hardly another.
            [_] => whole <= TERSE && weights.by_chance(shared) <= 1.0,
            _ => beyond_chance(shared) || weights.sum(shared) >= MOST * whole,
        };
        (in_the_whole && overlaps(shared, whole, ENOUGH)) || self.passages.iter().any(in_a_sentence)
    }
}

/// What the pack says about each word of a query.
pub(super) struct Weights {
    /// How much the word says, from 1 down to nearly 0.
    says: Vec<f32>,
    /// How likely any one claim is to hold it.
    odds: Vec<f32>,
    total: f32,
}

impl Weights {
    fn sum(&self, words: &[usize]) -> f32 {
        words.iter().map(|&word| self.says[word]).sum()
    }

    /// How many claims would hold all of `words` if words fell at random.
    fn by_chance(&self, words: &[usize]) -> f32 {
        words.iter().map(|&word| self.odds[word]).product::<f32>() * self.total
    }
}

fn pair(one: usize, other: usize) -> (usize, usize) {
    (one.min(other), one.max(other))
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
