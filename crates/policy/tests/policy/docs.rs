//! `docs/rules.md` agrees with the code.

use std::fs;

use longrein_policy::{GuardConfig, Policy};

use crate::{MAX_COMMAND_BYTES, MAX_NESTING};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");

#[test]
fn the_page_is_fresh_and_its_example_works() {
    let page = fs::read_to_string(PAGE).unwrap();
    let between = |start, end| page.split_once(start).unwrap().1.split_once(end).unwrap().0;

    let rows =
        between("## Built-in rules", "## Your own").lines().filter(|line| line.starts_with("| `"));
    let listed: Vec<String> = rows.map(|row| row.split('|').take(3).collect()).collect();
    let rules = Policy::default().rules();
    let built_in: Vec<_> =
        rules.iter().map(|rule| format!(" `{}`  {} ", rule.id, rule.level.name())).collect();
    assert_eq!(listed, built_in);
    assert!(page.contains(&format!("| {} MiB |", MAX_COMMAND_BYTES >> 20)));
    assert!(page.contains(&format!("| {MAX_NESTING} levels")));

    let example: toml::Table = between("```toml", "```").parse().unwrap();
    let config: GuardConfig = example["guard"].clone().try_into().unwrap();
    let results =
        Policy::new(&config, &GuardConfig::default()).unwrap().check_examples(&crate::context());
    assert!(!results.is_empty() && results.iter().all(|result| result.passed), "{results:?}");
}
