//! What a crate outside this workspace does: define a provider, register it, and hold it to the
//! contract. Run it with `cargo run -p longrein-conformance --example outside`.

mod parrot;

use std::process::ExitCode;

use longrein_conformance::{Row, Suite, Tally};
use longrein_core::Registry;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/outside/fixtures");

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // A program that also wants the built-in providers starts from `longrein::providers()`.
    let mut registry = Registry::default();
    registry.register(parrot::Parrot);

    let mut tally = Tally::default();
    println!("{}", Row::HEADING);
    for provider in registry.iter() {
        let mut suite = Suite::new(provider.as_ref(), FIXTURES, |row| {
            println!("{row}");
            tally.add(row);
        });
        suite.fixtures();
        suite.contract().await;
    }
    println!("{tally}");
    if tally.holds() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn the_provider_keeps_the_contract() {
    assert_eq!(main(), ExitCode::SUCCESS);
}
