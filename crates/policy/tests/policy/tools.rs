//! File tools, and decisions that depend on what is on the disk.

use std::fs;
use std::os::unix::fs::symlink;

use longrein_policy::{Context, Policy, ToolCall};

const GUARD: &str = "deny protect-guard";
const PIN: &str = "deny pin-github-actions";
const WORKFLOW: &str = ".github/workflows/ci.yml";
const SETTINGS: &str = r#"{"model": "a", "hooks": {"PreToolUse": [
  {"matcher": "*", "hooks": [{"type": "command", "command": "longrein hook", "timeout": 10}]}]}}"#;

/// Checks calls in a home under the temporary folder, with the guard installed.
fn check(cases: &[(ToolCall, &str)]) {
    let root = tempfile::tempdir().unwrap();
    let home = root.path().join("home");
    for (path, text) in [
        (".claude/settings.json", SETTINGS),
        (".codex/config.toml", "model = 'a'\n[hooks.state.k]\ntrusted_hash = 'sha256:1'\n"),
        (".ssh/work", "key"),
        ("project/.claude/settings.json", r#"{"disableAllHooks": false}"#),
        (
            "project/.github/workflows/ci.yml",
            "steps:\r\n  - uses: old/one@v1\r\n  - uses: a/b@0123456789abcdef0123456789abcdef01234567\r\n",
        ),
        ("project/.git/hooks/pre-commit", "make lint"),
        ("project/longrein.toml", ""),
        ("project/Makefile", ""),
    ] {
        fs::create_dir_all(home.join(path).parent().unwrap()).unwrap();
        fs::write(home.join(path), text).unwrap();
    }
    symlink(&home, home.join("project/up")).unwrap();
    symlink(home.join(".ssh/work"), home.join("project/notes")).unwrap();
    let mut context = Context::new(&home, home.join("project"));
    context.temp.push(root.path().into());
    context.protected.push(root.path().join("state"));
    context.variables.push(("GROK_HOME".into(), root.path().join("grok").display().to_string()));
    for (call, expected) in cases {
        assert_eq!(
            crate::outcome(&Policy::default().decide(call, &context)),
            *expected,
            "{call:?}"
        );
    }
}

fn write(path: &str, content: &str) -> ToolCall {
    ToolCall::Write { path: path.into(), content: content.into() }
}

fn edit(path: &str, old: &str, new: &str) -> ToolCall {
    ToolCall::Edit { path: path.into(), old: old.into(), new: new.into() }
}

fn patch(body: &str) -> ToolCall {
    ToolCall::Patch { text: format!("*** Begin Patch\n{body}\n*** End Patch\n") }
}

fn other(name: &str, path: &str) -> ToolCall {
    ToolCall::Other { name: name.into(), paths: vec![path.into()] }
}

#[test]
fn settings_may_change_while_the_guard_stays() {
    let user = "~/.claude/settings.json";
    check(&[
        (edit(user, r#""model": "a""#, r#""model": "b""#), "allow"),
        (write(user, &SETTINGS.replace("\"a\"", "\"b\"")), "allow"),
        (edit("~/.codex/config.toml", "'a'", "'b'"), "allow"),
        (ToolCall::shell("rm -rf .claude"), "allow"),
        (write(user, r#"{"model": "a"}"#), GUARD),
        (edit(user, "\"*\"", "\"Nothing\""), GUARD),
        (edit(user, "10", "0"), GUARD),
        (edit(user, "\"a\",", "\"a\""), GUARD),
        (edit(user, "text that is not there", "x"), GUARD),
        (edit(".claude/settings.json", "false", "true"), GUARD),
        (write(".Claude/Settings.json", "\u{feff}{\r\n\"disableAllHooks\":\r\n true}"), GUARD),
        (edit("~/.codex/config.toml", "sha256:1", "sha256:2"), GUARD),
        (write("../../state/approvals/grok.json", "{}"), GUARD),
        (write("../../grok/hooks/longrein.json", "{}"), GUARD),
        (ToolCall::Delete { path: "longrein.toml".into() }, GUARD),
        (patch("*** Delete File: longrein.toml"), GUARD),
        (patch("*** Update File: a\n*** Move to: longrein.toml"), GUARD),
    ]);
}

#[test]
fn only_a_newly_unpinned_action_is_denied() {
    check(&[
        (write(WORKFLOW, "name: x\nsteps:\n  - uses: old/one@v1\n"), "allow"),
        (edit(WORKFLOW, "steps:\n", "name: x\nsteps:\n"), "allow"),
        (
            patch(&format!(
                "*** Update File: {WORKFLOW}\n@@\n   - uses: old/one@v1\n+  - run: make"
            )),
            "allow",
        ),
        (edit(WORKFLOW, "v1", "v2"), PIN),
        (write(WORKFLOW, "steps:\r- uses: new/one@v1\r"), PIN),
        (edit(WORKFLOW, "0123456789abcdef0123456789abcdef01234567", "main"), PIN),
        (write(WORKFLOW, "\u{feff}- uses:\r\n    'new/one@v1'\r\n"), PIN),
        (edit(".github/workflows/absent.yml", "a/b@abc", "a/b@v1"), PIN),
        (patch(&format!("*** Update File: {WORKFLOW}\n@@\n steps:\n+  - uses: new/one@v1")), PIN),
    ]);
}

#[test]
fn links_and_wildcards_are_followed() {
    check(&[
        (ToolCall::shell("rm -rf up"), "allow"),
        (ToolCall::shell("rm -rf up/"), "deny destructive-delete"),
        (ToolCall::shell("rm -rf ../other"), "deny destructive-delete"),
        (ToolCall::shell("rm *.toml"), GUARD),
        (ToolCall::shell("git checkout Makefile"), "ask git-discard-work"),
        (ToolCall::shell("cp other .git/hooks/pre-commit"), "deny block-no-verify"),
        (ToolCall::Read { path: "notes".into() }, "ask read-secrets"),
    ]);
}

#[test]
fn every_kind_of_call_is_judged() {
    let argv = |words: &[&str]| ToolCall::Argv {
        argv: words.iter().map(|word| word.to_string()).collect(),
        cwd: None,
    };
    check(&[
        (argv(&["bash", "-lc", "git commit -n"]), "deny block-no-verify"),
        (argv(&["echo", "a; git commit -n"]), "allow"),
        (ToolCall::shell("\u{feff}git commit -n\r\n"), "deny block-no-verify"),
        (
            ToolCall::Shell { command: "rm -rf x".into(), cwd: Some("..".into()) },
            "deny destructive-delete",
        ),
        (ToolCall::Read { path: ".env".into() }, "ask read-secrets"),
        (ToolCall::Read { path: ".env*".into() }, "ask read-secrets"),
        (ToolCall::Read { path: "*.toml".into() }, "allow"),
        (ToolCall::Read { path: "longrein.toml".into() }, "allow"),
        (write(".env", "A=1"), "allow"),
        (other("mcp__fs__read_file", "longrein.toml"), "allow"),
        (other("mcp__fs__readFile", ".env"), "ask read-secrets"),
        (other("mcp__fs__move_file", "longrein.toml"), GUARD),
        (other("frobnicate", "longrein.toml"), GUARD),
    ]);
}
