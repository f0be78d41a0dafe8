//! Keeps the values of credentials out of records, events and verdicts.
//!
//! Output is cut, wrapped and streamed before it reaches us, so the search is for every long
//! piece of a secret, not for the whole. Only free text is masked, and always visibly.

mod events;
mod file;
mod json;
mod pieces;
#[cfg(test)]
mod tests;
mod values;
mod variables;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use longrein_core::{Provider, Request};
use serde_json::Value;

pub(crate) use self::events::EventMask;
pub(crate) use self::file::MaskedFile;
use self::pieces::Pieces;
use crate::Dispatcher;

const MASK: &str = "[masked]";

/// Masking a shorter value would garble ordinary text.
const MIN_BYTES: usize = 6;
/// Any piece of a secret that is this long is masked.
const PIECE_BYTES: usize = 12;
/// So is one of this length that mixes letters and digits, since words do not.
const MIXED_PIECE_BYTES: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Each secret as it is, and as it stands in a JSON string.
    spellings: Arc<[String]>,
    /// Finds their pieces; `None` when there is no secret.
    finder: Option<AhoCorasick>,
}

impl Dispatcher {
    /// The secrets that a worker given this request could learn.
    pub(crate) fn secrets(&self, provider: &dyn Provider, request: &Request) -> Secrets {
        let profile = provider.profile();
        // A service that cannot be had refuses the run.
        let service = self.service(profile, request).unwrap_or_default();
        Secrets::new(variables::secret_values(&self.env, &request.env, profile, &service))
    }
}

impl Secrets {
    fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut spellings, mut patterns) = (BTreeSet::new(), BTreeSet::new());
        for value in values.into_iter().map(str::trim).filter(|value| value.len() >= MIN_BYTES) {
            // A JSON line can quote another, as the arguments of a tool call do.
            for spelling in [value.to_owned(), escaped(value), escaped(&escaped(value))] {
                patterns.extend(long_pieces(spelling.as_bytes()).map(<[u8]>::to_vec));
                spellings.insert(spelling);
            }
            // A diff or a numbered listing puts something before each line.
            let lines = value.lines().map(str::trim);
            let short = lines.filter(|line| (MIN_BYTES..PIECE_BYTES).contains(&line.len()));
            patterns.extend(short.map(|line| line.as_bytes().to_vec()));
        }
        let finder = (!patterns.is_empty())
            .then(|| AhoCorasick::new(patterns).expect("an environment fits in an automaton"));
        Self { spellings: spellings.into_iter().collect(), finder }
    }

    fn is_empty(&self) -> bool {
        self.finder.is_none()
    }

    /// Whether a whole secret is in `text`.
    pub(crate) fn occur_in(&self, text: &str) -> bool {
        self.spellings.iter().any(|secret| text.contains(secret))
    }

    /// Whether an argument holds a secret that cannot be there by chance. A password such as
    /// `postgres` is also the name of folders.
    pub(crate) fn is_given_away_by(&self, argument: &str) -> bool {
        let is_word = |secret: &str| {
            secret.len() < PIECE_BYTES && secret.bytes().all(|byte| byte.is_ascii_lowercase())
        };
        self.spellings.iter().any(|secret| !is_word(secret) && argument.contains(secret))
    }

    /// The last `bytes` of `text`, cut after it is masked, so that the cut uncovers nothing.
    pub(crate) fn masked_end(&self, text: &str, bytes: usize) -> String {
        let mut masked = self.mask(text);
        masked.split_off(masked.ceil_char_boundary(masked.len().saturating_sub(bytes)))
    }

    /// `text` with `[masked]` for each secret, and for each long piece of one.
    pub(crate) fn mask(&self, text: &str) -> String {
        Pieces::default().mask_text(self, text)
    }

    /// The stretches of `bytes` that are pieces of secrets, in order and apart from each other.
    fn find(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut stretches: Vec<Range<usize>> = Vec::new();
        let Some(finder) = self.finder.as_ref().filter(|_| bytes.len() >= MIN_BYTES) else {
            return stretches;
        };
        // Matches come in the order of their ends.
        for found in finder.find_overlapping_iter(bytes) {
            let mut start = found.start();
            while let Some(touching) = stretches.pop_if(|last| last.end >= start) {
                start = start.min(touching.start);
            }
            stretches.push(start..found.end());
        }
        stretches
    }

    /// Whether `bytes` ends with the start of a secret that is still too short to be found.
    fn may_follow(&self, bytes: &[u8]) -> bool {
        self.spellings.iter().any(|secret| {
            let lengths = 1..secret.len().min(PIECE_BYTES);
            lengths.into_iter().any(|length| bytes.ends_with(&secret.as_bytes()[..length]))
        })
    }
}

fn long_pieces(secret: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = MIXED_PIECE_BYTES..=secret.len();
    let mixed = ends.filter_map(|end| {
        let piece = &secret[end - MIXED_PIECE_BYTES..end];
        let is_mixed =
            piece.iter().any(u8::is_ascii_digit) && piece.iter().any(u8::is_ascii_alphabetic);
        // In a stream such a piece is found first, and must take the secret's start with it.
        is_mixed.then(|| [piece, if end < PIECE_BYTES { &secret[..end] } else { piece }])
    });
    // The indentation inside a secret is in every other text too.
    let mostly_blank = |piece: &[u8]| {
        let blanks = piece.iter().filter(|byte| byte.is_ascii_whitespace()).count();
        2 * blanks > PIECE_BYTES
    };
    let any = secret.windows(PIECE_BYTES.min(secret.len()));
    any.filter(move |piece| !mostly_blank(piece)).chain(mixed.flatten())
}

/// `text` as it stands between the quotes of a JSON string.
fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
