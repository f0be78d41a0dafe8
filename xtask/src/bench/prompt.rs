//! The hook on a prompt, which searches the pack of claims.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use super::figure::Figure;
use super::hook::HOOK;
use super::measure::{race, time, time_reading};
use super::site::Site;
use crate::workspace::root;

/// Each size of pack, with its target.
const PACKS: [(usize, &str, f64, &str); 2] =
    [(10_000, "10,000", 10.0, "at most 10 ms"), (100_000, "100,000", 50.0, "at most 50 ms")];

const VOCABULARY: usize = 50_000;
const CLAIM: &str = "The staging ledger replica listens on port 5433 behind pgbouncer.";
const QUESTION: &str = "Which port does the staging ledger replica listen on?";

pub(super) fn measure(site: &Site) -> Result<Vec<Figure>> {
    site.make_repository(1)?;
    let prose = RefCell::new(Prose::new()?);
    let conversations = Cell::new(0);
    let prompt = |sentences: usize| {
        let mut text: String =
            (0..sentences).map(|_| prose.borrow_mut().sentence() + " ").collect();
        text.push_str(QUESTION);
        // A conversation is told a claim only once.
        let session = format!("s{}", conversations.replace(conversations.get() + 1));
        let payload = json!({
            "hook_event_name": "UserPromptSubmit",
            "session_id": session,
            "cwd": site.workspace(),
            "prompt": text,
        });
        let payload = site.write("payload", &payload.to_string())?;
        let ran = time_reading(&mut site.longrein(HOOK), &payload)?;
        ensure!(ran.stdout.contains(CLAIM), "{text:?} did not get its claim: {}", ran.stdout);
        Ok(ran.ms)
    };

    time(site.longrein("memory add").arg(CLAIM))?;
    let (mut figures, mut stored) = (Vec::new(), 1);
    for (size, name, limit, target) in PACKS {
        let claim = |_| format!("{}\n", json!({"text": prose.borrow_mut().sentence()}));
        let claims = site.write("claims", &(stored..size).map(claim).collect::<String>())?;
        time(site.longrein("memory import").arg(claims))?;
        stored = time(&mut site.longrein("memory export"))?.stdout.lines().count();
        ensure!(stored == size, "the pack holds {stored} claims, not {size}");

        let [short, long] = race(101, [&|| prompt(2), &|| prompt(30)])?;
        for (words, ms) in [(40, short), (500, long)] {
            let what = format!("{name} claims, a prompt of {words} words");
            figures.push(Figure::new(what, format!("{ms:.1} ms")).target(target, ms <= limit));
        }
    }
    Ok(figures)
}

/// Seeded sentences whose words follow Zipf's law, as those of real text do.
struct Prose {
    /// The manual's words, most frequent first, and then invented ones as the rare names.
    words: Vec<String>,
    /// The running sum of the words' weights.
    weights: Vec<f64>,
    chance: fastrand::Rng,
}

impl Prose {
    fn new() -> Result<Self> {
        let mut counts = BTreeMap::<String, usize>::new();
        for page in ["run", "guard", "rules", "batch", "memory", "sandbox", "panels"] {
            let text = fs::read_to_string(root().join(format!("docs/{page}.md")))?.to_lowercase();
            let words = text.split(|c: char| !c.is_ascii_alphabetic()).filter(|at| !at.is_empty());
            words.for_each(|word| *counts.entry(word.into()).or_default() += 1);
        }
        let mut words: Vec<_> = counts.keys().cloned().collect();
        words.sort_by_key(|word| std::cmp::Reverse(counts[word]));
        let mut chance = fastrand::Rng::with_seed(1);
        words.resize_with(VOCABULARY, || {
            (0..chance.usize(5..11)).map(|_| chance.lowercase()).collect()
        });
        let weights = (1..=VOCABULARY).scan(0.0, |sum, rank| {
            *sum += 1.0 / rank as f64;
            Some(*sum)
        });
        Ok(Self { words, weights: weights.collect(), chance })
    }

    fn sentence(&mut self) -> String {
        let length = self.chance.usize(8..25);
        let word = |_| {
            let drawn = self.chance.f64() * self.weights[VOCABULARY - 1];
            self.words[self.weights.partition_point(|sum| *sum < drawn)].as_str()
        };
        (0..length).map(word).collect::<Vec<_>>().join(" ") + "."
    }
}
