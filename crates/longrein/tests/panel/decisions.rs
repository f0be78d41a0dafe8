//! Filing a decision, voting, and running members on a fake CLI.

use super::*;

const RUN: &str = "panel run 1 --provider fake --model m --allow-unqualified";
pub(super) const RETRY: &str = r#"echo '{"choice": "Retry", "reason": "it is idempotent"}'"#;

fn vote(home: &Home, member: &str, choice: &str) -> Outcome {
    home.run(&format!("panel vote 1 --member {member} --choice {choice} --reason 'why {member}'"))
}

/// What followed each attempt of `member`.
pub(super) fn course(result: &Value, member: &str) -> String {
    let attempts = result["attempts"].as_array().unwrap().iter();
    let steps = attempts.filter(|it| it["member"] == member);
    let steps =
        steps.map(|it| if it["voted"] == true { "voted" } else { it["next"].as_str().unwrap() });
    steps.collect::<Vec<_>>().join(" ")
}

#[test]
fn ballots_stay_sealed_until_one_has_voted() {
    let home = Home::new();
    home.run(OPEN).check(0, "Decision 1");
    home.run(OPEN).check(0, "Decision 1").check(0, "open already");
    vote(&home, "skeptic", "fail").check(0, "recorded");
    vote(&home, "skeptic", "retry").check(2, "final");
    for (peek, code) in [
        ("panel consensus 1", 1),
        ("panel consensus 1 --member operator --json", 1),
        ("panel brief operator 1", 0),
        ("panel list", 0),
    ] {
        assert!(!home.run(peek).check(code, "operator").out.contains("why skeptic"), "{peek}");
    }
    vote(&home, "operator", "retry");
    home.run("panel consensus 1 --member operator").check(1, "why skeptic");
    vote(&home, "maintainer", "retry");
    home.run("panel consensus 1").check(0, "Decided: retry").check(0, "skeptic (dissent)");
}

#[test]
fn a_tie_or_too_few_ballots_is_no_decision() {
    for (second, outcome) in [("fail", "a tie"), ("neither", "1 of the 2 ballots")] {
        let home = Home::new();
        home.run(OPEN);
        vote(&home, "skeptic", "retry");
        vote(&home, "operator", second);
        home.run("panel consensus 1 --close").check(1, outcome).check(1, "Missing: maintainer");
    }
}

#[test]
fn a_persona_of_the_users_reaches_the_brief() {
    let home = Home::new();
    home.write(".config/longrein/personas/Lawyer.MD", "\u{feff}Read the licences.\r\n");
    home.run(&format!("{OPEN} --member judge")).check(2, "use lawyer, maintainer");
    home.run(&format!("{OPEN} --member lawyer")).check(0, "Missing: lawyer");
    let vote = "longrein panel vote 1 --member lawyer";
    home.run("panel brief lawyer 1").check(0, "\nRead the licences.\n").check(0, vote);
    home.run("panel brief skeptic 1").check(2, "no member");
}

#[test]
fn the_policy_decides_what_follows_a_members_ending() {
    let crash = format!("{RETRY}; exit 3");
    let once = format!("mkdir ~/shared/once && kill -9 $$; {RETRY}");
    for (skeptic, flags, expected) in [
        (&*once, "", "restart voted"),
        (&crash, "", "restart restart restart give-up"),
        (&crash, "--policy temporary", "stop"),
        ("echo I am not sure", "", "stop"),
        (r#"echo '{"choice": "both", "reason": "r"}'"#, "", "stop"),
        ("echo I am not sure", "--policy permanent", "restart restart restart give-up"),
    ] {
        let home = Home::new();
        home.fake(&format!(
            "if [ $LONGREIN_PANEL_MEMBER = skeptic ]; then {skeptic}; else {RETRY}; fi"
        ));
        home.run(OPEN);
        let result = home.run(&format!("{RUN} {flags} --json")).check(0, "decided").json();
        assert_eq!(course(&result, "skeptic"), expected, "{skeptic} {flags}");
        assert_eq!(course(&result, "operator"), "voted");
        assert_eq!(result["votes"][0], if expected.ends_with("voted") { 3 } else { 2 });
    }
}

#[test]
fn members_cannot_write_and_can_sit_on_other_models() {
    let home = Home::new();
    home.fake(
        r#"touch written; echo "{\"choice\": \"fail\", \"reason\": \"on $3 $(grep -c fact $2)\"}""#,
    );
    home.write("repo/context", "A fact.");
    home.run(OPEN);
    let seated = home.run(&format!("{RUN} --seat skeptic=fake:big --context context"));
    seated.check(0, "skeptic: on big").check(0, "operator: on m 1");
    assert!(!home.root.join("repo/written").exists());
}

#[test]
fn a_panel_that_hangs_ends_at_its_timeout_with_no_decision() {
    let home = Home::new();
    home.fake("sleep 600");
    home.run(OPEN);
    home.run(&format!("{RUN} --timeout 1s")).check(1, "0 of the 2 ballots").check(1, "timeout");
}

#[test]
fn a_panel_that_cannot_start_stays_open() {
    let home = Home::new();
    home.fake(RETRY);
    home.run(OPEN);
    home.run("panel run 1").check(2, "has no provider");
    home.run("panel run 1 --provider fake --model m").check(2, "unqualified");
    home.run(&format!("{RUN} --seat sceptic=fake")).check(2, "no persona");
    finish(home.command(PROGRAM, RUN).env("LONGREIN_PANEL_MEMBER", "x")).check(2, "a member");
    home.write("repo/longrein.toml", "[panel]\nbin = './mine'");
    home.run(RUN).check(2, "can only say");
    home.write("repo/longrein.toml", "");
    home.run(RUN).check(0, "Decided: retry");
    home.run(RUN).check(2, "closed");
}
