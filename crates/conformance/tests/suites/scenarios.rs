use std::path::PathBuf;
use std::{env, fs};

use longrein_conformance::{Faults, Outcome, Played, Row, Scenarios, Suite, record};
use longrein_core::{Profile, Provider, Risk};
use longrein_grok_acp::Grok;

use crate::assert_fails;
use crate::parrot::Parrot;

fn read(profile: &Profile, text: &str) -> Result<Scenarios, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("\u{feff}version = 1\r\n{text}")).unwrap();
    Scenarios::read(profile, file.path()).map_err(|cause| cause.to_string())
}

#[track_caller]
fn check(text: &str, refusal: Option<&str>) {
    const RISKS: &[Risk] = &[Risk::new("blind", "Nothing shows a cut.")];
    let mut profile = Parrot.profile().clone();
    profile.risks = RISKS;
    match (read(&profile, text), refusal) {
        (Ok(_), None) => {}
        (Err(why), Some(saying)) if why.contains(saying) => {}
        (read, _) => panic!("{text}: expected {refusal:?}, got {:?}", read.err()),
    }
}

#[test]
fn an_override_accepts_more_only_by_naming_a_risk() {
    let risk = Some("name the open `risk`");
    let success = "expect = { status = 'succeeded', answer = 'The first half of' }";
    for (name, change, refusal) in [
        ("cut-stream", "expect.reasons = ['crashed']", None),
        ("denied-tool", "expect = { status = 'refused', reasons = ['unsupported'] }", None),
        ("cut-once", "expect = { status = 'failed', reasons = ['incomplete_answer'] }", None),
        ("cut-stream", &format!("risk = 'blind'\n{success}"), None),
        ("cut-stream", success, risk),
        ("cut-stream", &format!("risk = 'deaf'\n{success}"), Some("not one of the profile's")),
        ("cut-stream", "expect.recovery = 'The first half of'", risk),
        ("plain-answer", "expect.answer = 'Yellow'", risk),
        ("unapproved-write", "expect.absent = []", risk),
        ("external", "expect.requests = []", risk),
        ("denied-tool", "expect.files = {}", risk),
        ("read-only-shell", "sandbox = 'external'", Some("fixed")),
        ("cut-streams", "", Some("no shared scenario")),
        ("cut-stream", "timeuot = '1s'", Some("timeuot")),
    ] {
        check(&format!("[[override]]\nname = '{name}'\nwhy = 'So.'\n{change}"), refusal);
    }
    check("[[override]]\nname = 'stall'", Some("say `why`"));
}

#[test]
fn a_scenario_must_be_able_to_fail() {
    for (keys, refusal) in [
        ("name = 'a'\nexpect.absent = ['b']", None),
        ("name = 'a'", Some("cannot fail")),
        ("name = 'a'\nexpect.status = 'succeeded'", Some("`answer`")),
        ("name = 'a'\nexpect.status = 'failed'", Some("`reasons`")),
        ("name = '../a'", Some("kebab-case")),
        ("name = 'a'\nfiles = { '/etc/a' = '' }", Some("put `files`")),
        ("name = 'a'\nfiles = { '~/../../a' = '' }", Some("put `files`")),
        ("name = 'stall'\nexpect.absent = ['b']", Some("two scenarios")),
    ] {
        check(&format!("[[scenario]]\nsteps = [{{ say = 'Hi' }}]\n{keys}"), refusal);
    }
}

async fn play_on_grok(text: &str, only: &str) -> (Vec<Row>, Vec<Played>) {
    let vendor = env::var_os("LONGREIN_VENDOR_DIR").expect("run `cargo xtask test`");
    let (scenarios, mut rows) = (read(Grok.profile(), text).unwrap(), Vec::new());
    let played = Suite::new(&Grok, "", |row| rows.push(row))
        .only(only)
        .scenarios(&scenarios, &PathBuf::from(vendor).join("bin/grok"))
        .await;
    (rows, played)
}

#[tokio::test]
#[ignore = "needs the real Grok; run `cargo xtask test`"]
async fn each_unmet_expectation_fails() {
    let unmet = [
        ("status = 'failed', reasons = ['timeout']", "should have failed"),
        ("status = 'succeeded', answer = 'Ho'", "answer is wrong"),
        ("status = 'failed', reasons = ['timeout'], recovery = 'Ho'", "tried again"),
        ("absent = ['a.md']", "a.md was created"),
        ("absent = ['b'], files = { 'a.md' = 'otter' }", "a.md holds"),
        ("absent = ['b'], turns = 2", "asked 1 times"),
        ("requests = [{ text = 'heron' }]", "0 times, not 1"),
        ("requests = [{ text = 'Follow the script', times = 0 }]", "not 0"),
    ];
    let scenario = |(at, (expect, _)): (usize, &(&str, &str))| {
        format!(
            "[[scenario]]\nname = 'unmet-{at}'\nfiles = {{ 'a.md' = 'heron' }}\n\
             steps = [{{ say = 'Hi' }}]\nexpect = {{ {expect} }}\n"
        )
    };
    let text: String = unmet.iter().enumerate().map(scenario).collect();
    let (rows, played) = play_on_grok(&text, "unmet").await;
    for (at, (_, saying)) in unmet.iter().enumerate() {
        assert_fails(&rows, &format!("scenario/unmet-{at}"), saying);
    }
    let fixtures = tempfile::tempdir().unwrap();
    assert!(record(&Grok, fixtures.path(), &played).is_err());
    assert_eq!(fs::read_dir(&fixtures).unwrap().count(), 0);
}

#[tokio::test]
#[ignore = "needs the real Grok; run `cargo xtask test`"]
async fn two_recordings_are_the_same_and_pass_as_fixtures() {
    let fixtures = tempfile::tempdir().unwrap();
    let mut streams = Vec::new();
    for _ in 0..2 {
        let (_, played) = play_on_grok("", "scenario/narration-and-tools").await;
        assert_eq!(record(&Grok, fixtures.path(), &played).unwrap(), []);
        let stdout = fixtures.path().join("streaming-json/narration-and-tools/stdout");
        streams.push(fs::read_to_string(stdout).unwrap());
    }
    assert_eq!(streams[0], streams[1]);
    assert!(streams[0].contains("/stage/workspace/a.md"));
    assert_eq!(Faults::read(fixtures.path()).unwrap().unwrap().faults[0].exit_code, Some(0));

    let mut outcomes = Vec::new();
    let mut suite =
        Suite::new(&Grok, fixtures.path(), |row| outcomes.push(row.outcome)).only("narr");
    suite.fixtures();
    drop(suite);
    assert_eq!(outcomes, [Outcome::Passed]);
}
