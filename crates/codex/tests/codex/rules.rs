//! Runs the plan's own hook on payloads. The commands in them are only ever text.

use std::fs::{self, File};
use std::process::Command;

use longrein_codex::Codex;
use longrein_codex::core::{Provider, Staged};
use serde_json::json;

use crate::{host, request};

const ALLOWED: &str = "";
const UNAPPROVED: &str = "no rule approves";
const DENIED: &str = "a deny rule stops";

fn check(allow: &[&str], deny: &[&str], tool: &str, cases: &[(&str, &str)]) {
    let scratch = tempfile::Builder::new().prefix("it's a folder").tempdir().unwrap();
    let plan = Codex.plan(&request(allow, deny), &host(scratch.path())).unwrap();
    for file in &plan.files {
        match file {
            Staged::File { path, contents } => fs::write(path, contents).unwrap(),
            folder => fs::create_dir(folder.path()).unwrap(),
        }
    }
    let hooks = plan.args.iter().find(|arg| arg.starts_with("hooks.PreToolUse=")).unwrap();
    let hooks: toml::Table = hooks.parse().unwrap();
    let hook = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    for (command, expected) in cases {
        let payload = json!({"cwd": "/w.s", "tool_name": tool, "tool_input": {"command": command}});
        let path = scratch.path().join("payload");
        fs::write(&path, payload.to_string()).unwrap();
        let input = File::open(path).unwrap();
        let ran = Command::new("sh").args(["-c", hook]).stdin(input).output().unwrap();
        let reason = String::from_utf8_lossy(&ran.stderr);
        let code = if *expected == ALLOWED { 0 } else { 2 };
        assert!(
            ran.status.code() == Some(code) && reason.contains(expected),
            "{command}: {reason}"
        );
        if *expected == UNAPPROVED {
            assert!(reason.contains(&json!(command).to_string()), "{command}: {reason}");
        }
    }
}

#[test]
fn only_reading_needs_no_rule() {
    let reads = [
        "cat 'a b.md' | head -n 5",
        "cd src && rg -n \"a|b>c\" . 2>/dev/null",
        "rg 'fn main\\(\\) \\{$' -g '*.rs'",
        "nl -ba é.rs | sed -n '1,80p;90,$p'",
        "find . \\( -name '*.rs' \\) | sort",
        "git log --oneline 2>&1\nls # it's a comment",
    ];
    check(&[], &[], "Bash", &reads.map(|command| (command, ALLOWED)));
    let others = [
        "touch a",
        "cat a > b",
        "cat a; touch b",
        "cat a & touch b",
        "cat \"$(touch b)\"",
        "cat `touch b`",
        "cat <(touch b)",
        "cat a # '\ntouch b # '",
        "cat <<E\n'\nE\ntouch b # '",
        "echo \"'\" > b \"'\"",
        "echo \\' > b \\'",
        "echo \\\\; touch b",
        "sed -i s/a/b/ c",
        "sed -n '1p; w b' a",
        "find . -delete",
        "rg --pr''e sh a",
        "sort -o b a",
        "git diff --output=b",
        "git push",
        "PATH=. cat a",
        "./cat a",
    ];
    check(&[], &[], "Bash", &others.map(|command| (command, UNAPPROVED)));
}

#[test]
fn each_command_of_a_list_needs_a_rule() {
    check(
        &["Bash(git *)", "Bash(make test)", "Bash(c++ a.c)", "Bash(mv a b && mv c d)"],
        &[],
        "Bash",
        &[
            ("git", ALLOWED),
            ("git commit -m 'a; b' && make  test | tail", ALLOWED),
            ("git diff > out 2>&1", ALLOWED),
            ("c++ a.c", ALLOWED),
            ("mv a b && mv c d", ALLOWED),
            ("c++ abc", UNAPPROVED),
            ("gitleaks", UNAPPROVED),
            ("make test install", UNAPPROVED),
            ("git status; make", UNAPPROVED),
            ("git add $(make)", UNAPPROVED),
        ],
    );
}

#[test]
fn a_deny_rule_outranks_an_allow() {
    let denied = [
        "rm a",
        "ls && rm a",
        "A=1 env /bin/rm a",
        "'rm' a",
        "echo $(rm a)",
        "if true; then rm a; fi",
        "git  push origin",
        "cat secret",
    ];
    let deny = ["Bash(rm *)", "Bash(git push *)", "Bash(cat secret)"];
    check(&["Bash"], &deny, "Bash", &denied.map(|command| (command, DENIED)));
    let others = ["rmdir a", "echo 'a; rm b'", "git pull", "echo $(date) > a"];
    check(&["Bash"], &deny, "Bash", &others.map(|command| (command, ALLOWED)));
}

#[test]
fn a_deny_rule_protects_paths() {
    check(
        &[],
        &["Edit(src/**)", "Edit(*.lock)"],
        "apply_patch",
        &[
            ("*** Add File: docs/src/a\n+*** Add File: src/a", ALLOWED),
            ("*** Add File: /wxs/src/a", ALLOWED),
            ("*** Add File: b\n+b\n*** Delete File: /w.s/src/deep/a", DENIED),
            ("*** Update File: a\n*** Move to: ./b/c/../../src//a", DENIED),
            ("*** Update File: deep/Cargo.lock\r\n", DENIED),
        ],
    );
}
