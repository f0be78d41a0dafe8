//! The model-labelled commands under `cases/`.
//!
//! A line `== OUTCOME` labels the commands below it, one a line, with `⏎` for a line end.

use std::fs;

pub(crate) fn cases() -> Vec<(String, String)> {
    let mut cases = Vec::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/policy/cases");
    for file in fs::read_dir(folder).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let mut expected = "";
        for line in text.lines().filter(|line| !line.is_empty()) {
            match line.strip_prefix("== ") {
                Some(outcome) => expected = outcome,
                None => cases.push((line.replace('⏎', "\n"), expected.to_owned())),
            }
        }
    }
    cases.sort();
    cases
}

#[test]
fn each_command_gets_its_label() {
    let cases = cases();
    let wrong: Vec<String> = cases
        .iter()
        .map(|(command, expected)| (command, expected, crate::decide(command)))
        .filter(|(_, expected, got)| *expected != got)
        .map(|(command, expected, got)| format!("{command:?}: {got}, not {expected}"))
        .collect();
    assert!(cases.len() > 300);
    assert!(wrong.is_empty(), "{} of {} wrong:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
}
