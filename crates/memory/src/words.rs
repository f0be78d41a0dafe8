//! From text to content words: lower case, stemmed, without the words that carry no topic.
//!
//! The index stores what this module returns, so a change to the stems needs a migration.

use std::collections::HashSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

/// Anything longer is a hash or an encoded blob.
const LONGEST: usize = 48;

const FILLER: &str = "about above after again all already also always am an and another any \
    anything are aren as at be because been before being below between both but by can cannot \
    could couldn did didn do does doesn doing don done down during each either else even ever \
    every everything few for from further had has hasn have haven having he hello her here hi him \
    his how if in instead into is isn it its itself just let ll many may maybe me might more most \
    much must my never no nor not nothing now of off ok okay on once one only onto or other our out \
    over own per please re really same shall she should so some something still such sure than \
    thank thanks that the their them then there these they this those through to too under until \
    up us ve very via was wasn we were what when where whether which while who why will with \
    within without won would yes yet you your";

/// Stems that turn up in any talk about software. A small pack cannot show that by counting.
const EVERYDAY: &str = "add app back bad best better break bug call case chang check code come \
    command creat current data day error exampl explain fail file find first fix folder function \
    get give go goe good got help implement issu keep know last like line list live look made make \
    method move name need new next number old open part problem project put quick read remov repo \
    result return right run say see seem set show small start stop take tell test thing think three \
    time today tri two type updat use user valu want way work write wrong";

type Set = LazyLock<HashSet<&'static str>>;
static FILLER_SET: Set = LazyLock::new(|| FILLER.split(' ').collect());
static EVERYDAY_SET: Set = LazyLock::new(|| EVERYDAY.split(' ').collect());
/// Stems of plain words. Most have several senses, so sharing one is weak evidence of a topic.
static PLAIN_SET: Set = LazyLock::new(|| include_str!("plain.txt").split_whitespace().collect());

/// The content words of `text`, each once, in order.
pub(crate) fn distinct(text: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    all(text).into_iter().filter(|word| seen.insert(word.clone())).collect()
}

pub(super) fn all(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut words = Vec::new();
    let mut push = |word: &str| {
        if (2..=LONGEST).contains(&word.len()) && !FILLER_SET.contains(word) {
            words.push(stemmer.stem(word).into_owned());
        }
    };
    for token in text.to_lowercase().split(|c: char| !c.is_alphanumeric()) {
        token.split(is_unspaced).for_each(&mut push);
        // Where a script has no spaces, pairs of characters stand in for words.
        for run in token.split(|c| !is_unspaced(c)).filter(|run| !run.is_empty()) {
            let run: Vec<char> = run.chars().collect();
            run.windows(2).for_each(|pair| push(&String::from_iter(pair)));
        }
    }
    words
}

pub(super) fn is_everyday(word: &str) -> bool {
    EVERYDAY_SET.contains(word) || (word.len() < 3 && word.bytes().all(|b| b.is_ascii_digit()))
}

/// A name or a term of art, which means the same wherever it stands.
pub(super) fn is_specific(word: &str) -> bool {
    !is_everyday(word) && !PLAIN_SET.contains(word) && !word.bytes().all(|b| b.is_ascii_digit())
}

/// Thai, kana and Han.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_content_words() {
        for (text, words) in [
            ("Why aren't the Migrations running?", "migrat run"),
            ("DATABASE_URL=\"x\" NEAR(db*)", "databas url near db"),
            ("Größe ÜBER größe", "größe über"),
            ("用pnpm安装依赖", "pnpm 安装 装依 依赖"),
            ("a I ... --", ""),
        ] {
            assert_eq!(distinct(text).join(" "), words);
        }
    }
}
