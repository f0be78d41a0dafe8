//! The hook's part, with members on a fake CLI that waits to be let go.

use serde_json::json;

use super::decisions::RETRY;
use super::*;

const QUESTION: &str = "Which is right: retry or fail?";
const ON: &str = "[panel]\nautomatic = true\nallow-unqualified = true\ntimeout = '2m'\n";

fn seated(settings: &str) -> Home {
    let home = Home::new();
    home.fake(&format!("until [ -e ~/shared/go ]; do sleep 0.1; done; {RETRY}"));
    home.write(CONFIG, format!("{ON}{settings}"));
    home
}

fn hook(home: &Home, event: &str, text: &str) -> Command {
    let payload = json!({
        "hook_event_name": event, "session_id": "s", "cwd": home.root.join("repo"),
        "prompt": text, "last_assistant_message": text,
    });
    let mut command = home.command(PROGRAM, "hook --dialect claude-code");
    command.write_stdin(payload.to_string());
    command
}

fn prompt(home: &Home, text: &str) -> Outcome {
    finish(&mut hook(home, "UserPromptSubmit", text))
}

fn stop(home: &Home, text: &str) -> Outcome {
    finish(&mut hook(home, "Stop", text)).check(0, "")
}

#[test]
fn a_question_opens_one_panel_and_an_early_pick_is_blocked_once() {
    let home = seated("provider = 'fake'\nmodel = 'm'");
    // The hook's pipes close while the members are still held.
    prompt(&home, QUESTION).check(0, "panel consensus 1 --wait");
    prompt(&home, QUESTION).check(0, "another machine");
    assert_eq!(home.run("panel list").out.matches("Decision").count(), 1);
    home.run("panel run 1").check(2, "are running");
    stop(&home, "Retry.").check(0, r#""decision":"block""#);
    assert_eq!(stop(&home, "Retry.").out, "");
    home.write("shared/go", "");
    let result = home.run("panel consensus 1 --wait").check(0, "Decided: retry");
    assert_eq!(result.err.matches("voted").count(), 3);
    assert_eq!(home.read(".local/state/longrein/panels/1.lock"), "");
}

#[test]
fn after_the_vote_only_a_contrary_pick_is_blocked() {
    for (message, blocked) in [("The panel chose retry over fail.", false), ("Fail.", true)] {
        let home = seated("provider = 'fake'\nmodel = 'm'");
        home.write("shared/go", "");
        prompt(&home, QUESTION);
        home.run("panel consensus 1 --wait").check(0, "Decided");
        assert_eq!(stop(&home, message).out.contains("block"), blocked);
    }
}

#[test]
fn a_panel_that_cannot_start_is_reported_and_blocks_nothing() {
    let home = seated("provider = 'fake'");
    assert!(prompt(&home, QUESTION).check(0, "has no model").out.contains("could not start"));
    assert_eq!(stop(&home, "Retry.").out, "");

    let home = seated("provider = 'fake'\nmodel = 'm'\nbin = './absent'");
    prompt(&home, QUESTION);
    home.run("panel consensus 1 --wait").check(1, "binary_missing");
    assert_eq!(stop(&home, "Retry.").check(0, "binary_missing").out, "");
}

#[test]
fn nothing_else_opens_one() {
    let home = seated("provider = 'fake'\nmodel = 'm'");
    assert_eq!(prompt(&home, "Rename the parser.").out, "");
    let mut in_member = hook(&home, "UserPromptSubmit", QUESTION);
    assert_eq!(finish(in_member.env("LONGREIN_PANEL_MEMBER", "skeptic")).out, "");
    home.write("repo/longrein.toml", "[panel]\nautomatic = false");
    assert_eq!(prompt(&home, QUESTION).out, "");
    home.write(CONFIG, "[panel]\nprovider = 'fake'\nmodel = 'm'");
    home.write("repo/longrein.toml", "[panel]\nautomatic = true");
    assert_eq!(prompt(&home, QUESTION).out, "");
    home.run("panel list").check(0, "no decision is open");
}
