//! The runners file.

use super::*;

const RUN: &str = "run --provider fake --model m --brief brief --allow-unqualified --json";

#[test]
fn a_harness_is_judged_by_its_exit_code_and_says_so() {
    for (body, code, field, expected) in [
        ("cat $2; echo $3", 0, "answer", "$(id) {cwd}\nm"),
        ("echo done; exit 1", 1, "reason", "nonzero_exit"),
        ("true", 1, "reason", "empty_answer"),
    ] {
        let home = Home::new();
        home.fake(body);
        home.write("repo/brief", "$(id) {cwd}\n");
        let ran = home.run(&format!("{RUN} --sandbox external"));
        let result = ran.check(code, "judged by exit code only").json();
        assert_eq!(result[field], expected);
        assert_eq!(result["open_risks"][0], "exit-code-only");
        home.run(RUN).check(2, "--sandbox external");
        home.run(&format!("{RUN} --sandbox external --deny Read")).check(2, "cannot see");
    }
}

#[test]
fn a_mistake_in_the_file_is_named() {
    for (text, named) in [
        ("name = 'Codex'\nheadless = ['codex']", "another name"),
        ("name = 'a'\nheadless = ['sh', '-c', 'cat {prompt_file}']", "whole argument"),
        ("name = 'a'\nheadless = ['a', '{prompt}']", "whole argument"),
        ("name = 'a'\nheadless = ['{cwd}']", "after the program"),
        ("name = '../a'", "a name is"),
        ("name = 'a'\nskill = 'x'", "line 3"),
        ("name = 'a'\n[[harness]]\nname = 'A'", "twice"),
    ] {
        let home = Home::new();
        home.write(RUNNERS, format!("\u{feff}[[harness]]\r\n{text}"));
        home.run("supervise x --provider grok --exit crash --at 0").check(2, named);
    }
}

#[test]
fn a_harness_is_onboarded_in_its_own_places() {
    let home = Home::new();
    let places =
        "config = '~/.o/c.json'\nskills = '~/.o/s'\nhooks = '~/.o/c.json'\nmarker = 'mine'";
    home.write("repo/runners.toml", format!("[[harness]]\nname = 'o'\n{places}"));
    home.run("onboard --provider o").check(2, "no CLI");
    let moved = "[[harness]]\nname = 'grok'\nagents = '~/elsewhere'";
    home.write(RUNNERS, format!("{}\n{moved}", home.read("repo/runners.toml")));
    let before = home.snapshot();
    home.run("onboard --provider o --apply").check(0, "no place in o for its agents");
    assert!(["PreToolUse", "mcpServers"].iter().all(|key| home.read(".o/c.json").contains(key)));
    assert!(home.read(".o/s/longrein/SKILL.md").contains("longrein panel open"));
    home.run("agents --provider grok").check(0, "elsewhere/longrein-skeptic.md");
    home.run("agents --provider grok --remove");
    home.run("onboard --provider o --apply --remove");
    assert_eq!(home.snapshot(), before);
    home.write(".o/c.json", r#"{"servers": ["mine"]}"#);
    home.run("onboard --provider o").check(0, "Kept your own MCP entry");
}

#[test]
fn a_batch_says_which_jobs_were_judged_by_exit_code() {
    let home = Home::new();
    home.fake("echo done");
    home.write("briefs/a.md", "Go.");
    let flags = "--provider fake --model m --allow-unqualified --sandbox external \
                 --read-only-workspace --markdown ../summary.md";
    home.run(&format!("batch ../briefs {flags}")).check(0, "(1 judged by exit code only)");
    assert!(home.read("summary.md").contains("fake m (judged by exit code only)"));
}
