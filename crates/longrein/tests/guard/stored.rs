//! What version 0.1 wrote, frozen in `stored-v1`: an audit log, and a home with every CLI's hooks
//! installed in both scopes, with its ledger. Never regenerate these.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::install::PROVIDERS;
use crate::{Home, PROGRAM};

const STATE: &str = ".local/state/longrein";

/// The frozen home, moved to where this test's home and program are.
fn installed() -> Home {
    let home = Home::new();
    let files: BTreeMap<String, String> =
        serde_json::from_str(include_str!("stored-v1/installed-home.json")).unwrap();
    for (path, text) in files {
        home.write(&path.replace("project/", "repo/"), text.replace("/opt/bin/longrein", PROGRAM));
    }
    let ledger = include_str!("stored-v1/installs.json")
        .replace("/home/me/project", "/home/me/repo")
        .replace("/home/me", home.root.to_str().unwrap());
    home.write(&format!("{STATE}/installs.json"), ledger);
    home
}

fn for_every_install(home: &Home, verb: &str) {
    for provider in PROVIDERS {
        home.apply(verb, provider, "user");
        home.apply(verb, provider, "repo");
    }
}

#[test]
fn the_audit_log_opens_whole() {
    let (home, log) = (Home::new(), include_str!("stored-v1/audit.jsonl"));
    home.write(&format!("{STATE}/audit.jsonl"), log);
    let records =
        |text: &str| text.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    assert_eq!(records(&home.run("audit --json", "").out), records(log));
}

#[test]
fn an_uninstall_restores_the_users_files_with_or_without_a_renewal_before_it() {
    for renewed in [false, true] {
        let home = installed();
        if renewed {
            for_every_install(&home, "install");
        }
        for_every_install(&home, "uninstall");
        let left: Vec<String> = home.snapshot().into_values().flatten().collect();
        let originals = [
            "{\n\t\"model\": \"opus\",\n\t\"hooks\": {}\n}\n",
            "{ // mine\r\n  \"theme\": \"dark\"\r\n}",
            "# Notes\n",
        ];
        assert_eq!(left, originals);
    }
}

#[test]
fn the_doctor_says_to_install_again_and_that_replaces_each_line() {
    let home = installed();
    let report = home.run("doctor --json", "").out;
    for provider in PROVIDERS {
        for scope in ["user", "repo"] {
            let fix = format!(
                "renew it, run `longrein hooks install --provider {provider} --scope {scope}"
            );
            assert!(report.contains(&fix), "{fix}: {report}");
        }
    }
    for_every_install(&home, "install");
    assert!(!home.run("doctor --json", "").out.contains("An earlier longrein"));
    assert_eq!(home.read(".cursor/hooks.json").matches("before-tool").count(), 1);
}

#[test]
fn the_doctor_misses_hooks_that_are_gone() {
    let home = installed();
    home.write(".claude/settings.json", "{}");
    assert!(home.run("doctor --json", "").out.contains("for Claude Code, and is gone"));
}
