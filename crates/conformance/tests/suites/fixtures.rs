use std::fs;

use longrein_conformance::{Outcome, Row, Suite};

use crate::assert_fails;
use crate::parrot::Parrot;

const STREAM: &str = "{\"event\":\"say\",\"text\":\"Hi\"}\n{\"event\":\"done\"}\n";
const LABEL: &str = r#"version = 1
origin = "synthetic"
exit-code = 0
status = "succeeded"
answer = "Hi"
"#;

fn rows(files: &[(&str, &str)]) -> Vec<Row> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut rows = Vec::new();
    Suite::new(&Parrot, folder.path(), |row| rows.push(row)).fixtures();
    rows
}

#[test]
fn a_case_passes_however_it_was_saved() {
    let resave = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (stream, label) = (resave(STREAM), resave(LABEL));
    let rows = rows(&[("lines/a/stdout", &stream), ("lines/a/case.toml", &label), ("fake/p", "")]);
    let outcomes: Vec<_> = rows.iter().map(|row| row.outcome).collect();
    assert_eq!(outcomes, [Outcome::Passed; 2], "{rows:?}");
}

#[test]
fn a_wrong_or_flawed_label_fails() {
    let success = "status = \"succeeded\"\nanswer = \"Hi\"";
    for (good, bad, saying) in [
        ("\"Hi\"", "\"Ho\"", "succeeded with \"Hi\""),
        ("exit-code = 0", "signal = 9", "crashed"),
        ("exit-code = 0", "", "`exit-code` or `signal`"),
        ("exit-code", "exit_code", "unknown field"),
        ("answer = \"Hi\"", "", "give `answer`"),
        (success, "status = \"failed\"", "name the `reason`"),
        (success, "status = \"failed\"\nreason = \"timeout\"", "expected timeout"),
        ("synthetic", "recorded", "recorded-from"),
        ("version = 1", "version = 2", "upgrade"),
        ("version = 1", "version = 1\ndrift = [\"x\"]", "drift"),
        ("version = 1", "version = 1\ndetail = \"x\"", "detail"),
        ("version = 1", "version = 1\nusage.input_tokens = 1", "input_tokens"),
    ] {
        let rows =
            rows(&[("lines/a/stdout", STREAM), ("lines/a/case.toml", &LABEL.replace(good, bad))]);
        assert_fails(&rows, "fixture/lines/a", saying);
    }
}

#[test]
fn missing_pieces_fail() {
    assert_fails(&rows(&[]), "fixture/every-format", "no cases");
    assert_fails(&rows(&[("lines/a/stdout", STREAM)]), "fixture/lines/a", "case.toml");
    assert_fails(&rows(&[("lines/a/case.toml", LABEL)]), "fixture/lines/a", "`stdout`");
}

#[test]
fn another_grammar_must_be_rejected() {
    let check = |stream, label| rows(&[("old/a/stdout", stream), ("old/a/case.toml", label)]);
    let failing = LABEL.replace("succeeded", "failed").replace("answer", "about");
    assert_fails(&check(STREAM, LABEL), "fixture/old/a", "no format of the profile");
    assert_fails(&check(STREAM, &failing), "fixture/old/a", "read as lines");
    assert_eq!(check("Hi\n", &failing)[1].outcome, Outcome::Passed);
}
