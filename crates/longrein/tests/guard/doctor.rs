//! The findings about installed hooks.

use std::fs;
use std::path::Path;

use longrein_guard::{FindingKind, FindingKind::*, Site, findings};
use longrein_settings::Places;

use crate::{Home, PROGRAM};

/// The installs to make, the files to write after them, and the findings with their files.
#[track_caller]
fn check(installs: &[(&str, &str)], files: &[(&str, &str)], expected: &[(FindingKind, &str)]) {
    let home = Home::new();
    installs.iter().for_each(|(provider, scope)| drop(home.apply("install", provider, scope)));
    files.iter().for_each(|(path, text)| home.write(path, text));
    let mut site = Site::new(
        &home.root,
        home.root.join("repo"),
        Places::under(home.root.join(".local/state/longrein")),
    );
    site.variables
        .push(("PATH".into(), Path::new(PROGRAM).parent().unwrap().display().to_string()));
    let found = findings(&site);
    let found: Vec<_> = found.iter().map(|it| (it.kind, it.path.clone())).collect();
    let expected: Vec<_> =
        expected.iter().map(|&(kind, path)| (kind, home.root.join(path))).collect();
    assert_eq!(found, expected);
}

#[test]
fn a_sound_install_has_none() {
    check(&[], &[("repo/.claude/settings.json", r#"{"disableAllHooks": true}"#)], &[]);
    check(&[("claude-code", "user"), ("codex", "repo"), ("gemini", "user")], &[], &[]);
}

#[test]
fn duplicates_through_other_files() {
    check(
        &[("grok", "user"), ("claude-code", "user")],
        &[],
        &[(Duplicate, ".claude/settings.json")],
    );
    check(&[("grok", "user"), ("cursor", "repo")], &[], &[(Duplicate, "repo/.cursor/hooks.json")]);
    let both = [("copilot", "user"), ("copilot", "repo")];
    check(&both, &[], &[(Duplicate, "repo/.github/hooks/longrein.json")]);
}

#[test]
fn guarding_two_clis_is_no_problem_to_the_doctor() {
    let home = Home::new();
    home.apply("install", "grok", "user");
    home.apply("install", "claude-code", "user");
    let report = home.run("doctor --json", "").json();
    let hooks = report["findings"].as_array().unwrap().iter().filter(|it| it["subject"] == "hooks");
    assert_eq!(hooks.map(|it| &it["status"]).collect::<Vec<_>>(), ["notice"]);
}

#[test]
fn a_hook_that_outlives_an_uninstall() {
    check(&[("cursor", "user")], &[(".grok/config.toml", "")], &[(Leftover, ".cursor/hooks.json")]);
    let home = Home::new();
    home.apply("install", "cursor", "user");
    home.apply("install", "grok", "user");
    assert!(home.apply("uninstall", "grok", "user").contains("uninstall --provider cursor"));
}

#[test]
fn hooks_that_another_program_took_out() {
    let file = ".claude/settings.json";
    for rewritten in ["", r#"{"model": "m"}"#, r#"{"statusLine": {"command": "longrein status"}}"#]
    {
        check(&[("claude-code", "user")], &[(file, rewritten)], &[(Removed, file)]);
    }
    // A file that needs no restoring is remembered too, until the user uninstalls.
    let home = Home::new();
    home.write(file, "{\n  \"model\": \"m\"\n}\n");
    home.apply("install", "claude-code", "user");
    fs::remove_file(home.root.join(file)).unwrap();
    assert!(home.run("doctor", "").out.contains("is gone"));
    home.apply("uninstall", "claude-code", "user");
    assert!(!home.run("doctor", "").out.contains("is gone"));
}

#[test]
fn a_repository_that_turns_hooks_off() {
    for (provider, path, text) in [
        ("claude-code", "repo/.claude/settings.local.json", r#"{"disableAllHooks": true}"#),
        ("codex", "repo/.codex/config.toml", "[features]\r\nhooks = false"),
        ("copilot", "repo/.github/copilot/settings.json", r#"{"disableAllHooks": true}"#),
        ("gemini", "repo/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}} // x"#),
    ] {
        check(&[(provider, "user")], &[(path, text)], &[(TurnedOff, path)]);
    }
}

#[test]
fn a_hook_that_cannot_fire() {
    let file = ".codex/hooks.json";
    let hooks = |event, program| {
        format!(r#"{{"hooks": {{"{event}": [{{"hooks": [{{"command": "{program} hook"}}]}}]}}}}"#)
    };
    for (text, kind) in [
        (hooks("PreToolUse", "/gone/longrein"), MissingProgram),
        (hooks("Stop", "longrein"), NotLoaded),
        (format!("\u{feff}{}", hooks("PreToolUse", "longrein")), NotLoaded),
        (hooks("PreToolUse", "longrein") + "// a comment", NotLoaded),
        (hooks("PreToolUse", "longrein") + "}", NotLoaded),
    ] {
        check(&[], &[(file, &text)], &[(kind, file)]);
    }
    check(&[], &[("repo/longrein.toml", "[guard")], &[(BrokenRules, "repo/longrein.toml")]);
}
