//! `docs/rules.md` agrees with the code. `UPDATE_DOCS=1` rewrites its table of rules.

use std::{env, fs};

use longrein_policy::{GuardConfig, Policy};

use crate::{MAX_COMMAND_BYTES, MAX_NESTING};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md");

#[test]
fn the_page_is_fresh_and_its_example_works() {
    let page = fs::read_to_string(PAGE).unwrap();
    let between = |start, end| page.split_once(start).unwrap().1.split_once(end).unwrap().0;

    let mut table = "\n| rule | level | what the model is told |\n|---|---|---|\n".to_owned();
    for rule in Policy::default().rules() {
        table += &format!("| `{}` | {} | {} |\n", rule.id, rule.level.name(), rule.reason);
    }
    let written = between("<!-- generated: rules -->", "<!-- end -->");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page.replacen(written, &table, 1)).unwrap();
    } else {
        assert_eq!(written, table, "run this test with UPDATE_DOCS=1");
    }
    assert!(page.contains(&format!("| {} MiB |", MAX_COMMAND_BYTES >> 20)));
    assert!(page.contains(&format!("| {MAX_NESTING} levels")));

    let example: toml::Table = between("```toml", "```").parse().unwrap();
    let config: GuardConfig = example["guard"].clone().try_into().unwrap();
    let results =
        Policy::new(&config, &GuardConfig::default()).unwrap().check_examples(&crate::context());
    assert!(!results.is_empty() && results.iter().all(|result| result.passed), "{results:?}");
}
