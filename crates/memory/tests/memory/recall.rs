//! Recall and false deliveries on model-labelled prompts. `--nocapture` prints the figures.
//!
//! The assertions hold the figures that `docs/memory.md` reports.

use crate::{World, ids, prompt};

#[derive(Debug, Default)]
struct Figures {
    wanted: usize,
    found: usize,
    /// Claims delivered that no label asked for, with any prompt.
    extra: usize,
    unrelated: usize,
    /// Unrelated prompts that got anything.
    disturbed: usize,
}

const TUNING: [&str; 3] = [
    include_str!("prompts/tune-1.tsv"),
    include_str!("prompts/tune-2.tsv"),
    include_str!("prompts/tune-3.tsv"),
];
const HELD_OUT: &str = include_str!("prompts/report.tsv");

fn rows<'a>(set: &'a str, kind: &str) -> Vec<(&'a str, &'a str)> {
    let row = |line| str::strip_prefix(line, kind)?.trim_start().split_once('\t');
    set.lines().filter_map(row).collect()
}

/// The claims of `others` are in the pack too, and no prompt wants them.
fn measure(name: &str, set: &str, others: &[&str]) -> Figures {
    let (world, mut claims) = (World::new(), rows(set, "claim"));
    let others = others.iter().flat_map(|other| rows(other, "claim"));
    claims.extend(others.map(|(_, text)| ("another set's", text)));
    world.fill(claims.iter().map(|(_, text)| text.to_string()));
    let mut figures = Figures::default();
    for (labels, text) in rows(set, "prompt") {
        let wanted: Vec<&str> = labels.split(',').filter(|&key| key != "-").collect();
        let delivered = ids(&prompt(&world.talk(text, |_| ()), text));
        let got: Vec<&str> = delivered.iter().map(|&id| claims[id as usize - 1].0).collect();
        let found = got.iter().filter(|key| wanted.contains(key)).count();
        figures.wanted += wanted.len();
        figures.found += found;
        figures.extra += got.len() - found;
        figures.unrelated += usize::from(wanted.is_empty());
        figures.disturbed += usize::from(wanted.is_empty() && !got.is_empty());
        if found < wanted.len().max(got.len()) {
            println!("wanted {wanted:?}, got {got:?}: {text:.80}");
        }
    }
    println!("{name}: {figures:?}");
    figures
}

#[test]
fn on_the_tuning_sets() {
    for (set, found) in TUNING.into_iter().zip([23, 23, 18]) {
        let figures = measure("tuning set", set, &[]);
        assert!(figures.found >= found && figures.disturbed == 0, "{figures:?}");
    }
}

#[test]
fn on_the_held_out_set() {
    let figures = measure("held-out set", HELD_OUT, &[]);
    assert!(figures.found >= 22 && figures.disturbed <= 1 && figures.extra <= 3, "{figures:?}");
    let figures = measure("held-out set among all claims", HELD_OUT, &TUNING);
    assert!(figures.found >= 22 && figures.disturbed <= 1 && figures.extra <= 3, "{figures:?}");
}

#[test]
fn one_claim_is_found_among_thousands_with_common_words_and_from_a_long_prompt() {
    let mut random = fastrand::Rng::with_seed(5);
    // Zipf's law over 5000 words: the first is in most claims.
    let mut sentence = |words: usize| -> String {
        (0..words).map(|_| format!("w{}q ", 5000f64.powf(random.f64()) as u32)).collect()
    };
    let world = World::new();
    world.add("The w1q w2q kestrel importer needs w3q batches", |_| ());
    world.fill((0..3000).map(|_| sentence(10)));
    let ask = "Why is the w1q kestrel importer slow?";
    let log: String = (0..2000).map(|_| sentence(12) + "\n").collect();
    for text in [ask.to_owned(), format!("{ask}\n{log}"), format!("{log}\n{ask}")] {
        assert!(ids(&prompt(&world.talk(&text, |_| ()), &text)).contains(&1), "{text:.80}");
    }
    assert_eq!(prompt(&world.talk("other", |_| ()), "Write w1q a w2q sonnet about rain"), "");
}
