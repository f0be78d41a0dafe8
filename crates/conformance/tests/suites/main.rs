//! A suite is only worth its failures: each test hands one a flaw that it must report.

mod contract;
mod fixtures;
#[path = "../../examples/outside/parrot.rs"]
mod parrot;
mod scenarios;

use longrein_conformance::{Outcome, Row};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/outside/fixtures");

#[track_caller]
fn assert_fails(rows: &[Row], check: &str, saying: &str) {
    let row = rows.iter().find(|row| row.check == check);
    let failed = row.is_some_and(|it| it.outcome == Outcome::Failed && it.detail.contains(saying));
    assert!(failed, "{check} should fail saying {saying:?}: {row:?}");
}
