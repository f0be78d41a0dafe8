//! `longrein hooks install` and `uninstall`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::{Home, PROGRAM, finish};

pub(crate) const PROVIDERS: [&str; 7] =
    ["grok", "claude-code", "codex", "copilot", "gemini", "cursor", "vscode"];

impl Home {
    #[track_caller]
    pub(crate) fn apply(&self, verb: &str, provider: &str, scope: &str) -> String {
        let done =
            self.run(&format!("hooks {verb} --provider {provider} --scope {scope} --apply"), "");
        assert_eq!(done.code, 0, "{}", done.err);
        done.out
    }
}

#[test]
fn every_install_is_shown_first_made_once_and_undone_without_a_trace() {
    for (provider, scope) in PROVIDERS.iter().flat_map(|id| [(id, "user"), (id, "repo")]) {
        let home = Home::new();
        let empty = home.snapshot();
        let shown =
            home.run(&format!("hooks install --provider {provider} --scope {scope}"), "").out;
        assert!(shown.contains("--event before-tool") && shown.contains("--apply"), "{shown}");
        assert_eq!(home.snapshot(), empty);

        home.apply("install", provider, scope);
        let installed = home.snapshot();
        let names_this_machine = installed.values().flatten().any(|text| text.contains(PROGRAM));
        assert_eq!(names_this_machine, scope == "user");
        assert!(home.apply("install", provider, scope).contains("Nothing to change"));
        home.run(&format!("hooks uninstall --provider {provider} --scope {scope}"), "");
        assert_eq!(home.snapshot(), installed);

        home.apply("uninstall", provider, scope);
        assert_eq!(home.snapshot(), empty, "{provider} {scope}");
    }
}

#[test]
fn a_users_file_comes_back_byte_for_byte() {
    for text in [
        "",
        "{}",
        "{ }\n\n",
        "// only a comment",
        "{\r}\r",
        r#"{"env":{"API_KEY":"hunter2"},"hooks":{"Stop":[],"PreToolUse":[{"hooks":[{"command":"é"}]}]}}"#,
        "{\n\t\"hooks\": {}, // none yet\n}",
        "\u{feff}{\r\n  /* mine */ \"a\": 1\r\n}\r\n",
    ] {
        for (provider, file) in
            [("claude-code", ".claude/settings.json"), ("cursor", ".cursor/hooks.json")]
        {
            let home = Home::new();
            home.write(file, text);
            home.write(".claude/CLAUDE.md", text);
            let before = home.snapshot();
            assert!(!home.apply("install", provider, "user").contains("hunter2"));
            assert_eq!(
                home.snapshot().values().flatten().filter(|it| it.contains("hunter2")).count(),
                text.matches("hunter2").count() * 2
            );
            assert!(home.apply("install", provider, "user").contains("Nothing to change"));
            home.apply("uninstall", provider, "user");
            assert_eq!(home.snapshot(), before, "{text:?}");
        }
    }
}

#[test]
fn what_the_user_adds_in_between_is_kept() {
    let home = Home::new();
    home.apply("install", "claude-code", "repo");
    let file = "repo/.claude/settings.json";
    home.write(file, home.read(file).replacen('{', "{\n  \"model\": \"m\",", 1));
    home.write("repo/AGENTS.md", home.read("repo/AGENTS.md") + "Mine.\n");
    home.apply("uninstall", "claude-code", "repo");
    assert_eq!(home.read(file).parse::<Value>().unwrap(), json!({"model": "m"}));
    assert_eq!(home.read("repo/AGENTS.md"), "Mine.\n");
}

#[test]
fn the_instructions_stay_until_the_last_cli_goes() {
    let home = Home::new();
    let empty = home.snapshot();
    home.apply("install", "grok", "repo");
    home.apply("install", "codex", "repo");
    home.apply("uninstall", "grok", "repo");
    assert_eq!(home.read("repo/AGENTS.md").matches("`block-no-verify`").count(), 1);
    home.apply("uninstall", "codex", "repo");
    assert_eq!(home.snapshot(), empty);
}

#[test]
fn claude_code_gets_the_instructions_in_the_file_that_it_reads() {
    let home = Home::new();
    home.write("repo/CLAUDE.md", "Mine.\n");
    let before = home.snapshot();
    home.apply("install", "claude-code", "repo");
    assert!(home.read("repo/CLAUDE.md").contains("`block-no-verify`"));
    home.apply("uninstall", "claude-code", "repo");
    assert_eq!(home.snapshot(), before);
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let home = Home::new();
    home.write("dotfiles/gemini.json", "{}");
    let (real, link) =
        (home.root.join("dotfiles/gemini.json"), home.root.join(".gemini/settings.json"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(link.parent().unwrap()).unwrap();
    symlink(&real, &link).unwrap();
    for (verb, hooked) in [("install", true), ("uninstall", false)] {
        home.apply(verb, "gemini", "user");
        assert!(link.is_symlink());
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(home.read("dotfiles/gemini.json").contains("BeforeTool"), hooked);
    }
}

#[test]
fn a_repository_cannot_lead_its_instructions_into_another_file() {
    let home = Home::new();
    home.write(".bashrc", "# Mine.\n");
    symlink("../.bashrc", home.root.join("repo/AGENTS.md")).unwrap();
    assert!(home.apply("install", "grok", "repo").contains("links out of the repository"));
    assert_eq!(home.read(".bashrc"), "# Mine.\n");
}

#[test]
fn what_cannot_be_done_is_refused_and_nothing_is_touched() {
    let cases: [(_, _, &[u8], _); 7] = [
        ("install --provider codex", ".codex/hooks.json", b"{\"hooks\": ", "line 1"),
        ("uninstall --provider codex", ".codex/hooks.json", b"{\"hooks\": ", "line 1"),
        ("install --provider codex", ".codex/hooks.json", b"\xff\xfe{\0}\0", "UTF-8"),
        (
            "install --provider codex",
            ".codex/AGENTS.md",
            b"<!-- longrein:begin -->",
            "longrein:end",
        ),
        ("install --provider codex --scope plugin", "x", b"", "no plugin scope"),
        ("install --provider grok --scope plugin", "x", b"", "--bin"),
        ("install --provider warp", "x", b"", "no hook dialect"),
    ];
    for (arguments, file, contents, named) in cases {
        let home = Home::new();
        home.write(file, contents);
        let before = home.snapshot();
        let refused = home.run(&format!("hooks {arguments} --apply"), "");
        assert!(refused.code == 2 && refused.err.contains(named), "{}", refused.err);
        assert_eq!(home.snapshot(), before);
    }
}

/// Installs from an odd folder, then runs the line in each shell as each CLI hands over a payload.
fn check_the_installed_line(shells: &[&str]) {
    for scope in ["user", "repo"] {
        let home = Home::new();
        // A hard link, since a file that was just written may be too busy to run.
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let folder = scratch.path().join(r"it's $my \tools");
        let program = folder.join("longrein");
        fs::create_dir(&folder).unwrap();
        fs::hard_link(PROGRAM, &program).unwrap();
        let mut install = home.command(&program);
        install.args(["hooks", "install", "--provider", "grok", "--scope", scope, "--apply"]);
        assert_eq!(finish(install.env("GROK_HOME", home.root.join("g")), "").code, 0);

        let root = if scope == "user" { "g" } else { "repo/.grok" };
        let config: Value = home.read(&format!("{root}/hooks/longrein.json")).parse().unwrap();
        let line = config["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        let expect = |command: &str, code: i32, reply: &str| {
            let payload = json!({"toolInput": {"command": command}}).to_string();
            let document = format!("{line} <<'END'\n{payload}\nEND");
            for &shell in shells {
                // Fish has no here-documents.
                let ways = [(line, payload.as_str()), (&document, "")];
                for (script, input) in &ways[..if shell == "fish" { 1 } else { 2 }] {
                    let mut run = home.command("/usr/bin/env");
                    run.env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
                    let got = finish(run.args([shell, "-c", script]), input);
                    let case = format!("{shell} {script}: {}", got.err);
                    assert_eq!((got.code, got.out.is_empty()), (code, reply.is_empty()), "{case}");
                    assert!(got.out.contains(reply), "{case}");
                    assert_eq!(got.err.contains("the guard failed"), code == 2, "{case}");
                }
            }
        };
        expect("ls", 0, "");
        expect("git commit --no-verify", 0, "block-no-verify");
        fs::remove_file(&program).unwrap();
        expect("ls", 2, "");
        fs::write(&program, "").unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        expect("ls", 2, "");
    }
}

#[test]
fn the_installed_line_takes_any_payload_and_blocks_once_the_program_is_gone_or_empty() {
    check_the_installed_line(&["sh", "bash"]);
}

#[test]
#[ignore = "needs zsh and fish; run `cargo xtask test`"]
fn the_installed_line_works_in_zsh_and_fish() {
    check_the_installed_line(&["zsh", "fish"]);
}

#[test]
fn the_trust_step_is_named() {
    for (provider, scope, step) in [
        ("grok", "repo", "/hooks-trust"),
        ("codex", "user", "/hooks"),
        ("copilot", "repo", "--trust-folder"),
        ("gemini", "repo", "GEMINI_CLI_TRUST_WORKSPACE"),
    ] {
        assert!(Home::new().apply("install", provider, scope).contains(step), "{provider}");
    }
}

#[test]
fn the_plugin_is_enabled_under_the_name_that_a_fake_grok_reports() {
    let home = Home::new();
    // `sh plugin ...` runs the script named `plugin`, so no new file has to be executable.
    let fake = r#"case $1 in
        install) test -f "$2/plugin.json" && echo "[{\"name\":\"odd-name\",\"source\":\"$2\"}]" > list;;
        uninstall) echo '[]' > list;;
        list) read -r line < list; echo "$line"; exit;;
    esac && echo "$1 ${2##*/}" >> calls"#;
    home.write("repo/plugin", fake);
    home.write("repo/list", "[]\n");
    for verb in ["install", "install", "uninstall"] {
        home.apply(verb, "grok", "plugin --bin /bin/sh");
    }
    let calls = "install grok-plugin\nenable odd-name\nenable odd-name\nuninstall odd-name\n";
    assert_eq!(home.read("repo/calls"), calls);
    assert!(!home.root.join(".local").exists());
}

#[test]
fn what_cannot_be_rehearsed_is_not_verified() {
    for provider in ["cursor", "vscode"] {
        let home = Home::new();
        home.apply("install", provider, "user");
        let refused = home.run(&format!("hooks verify --json --provider {provider}"), "");
        assert!(refused.code == 2 && refused.err.contains("cannot be verified"), "{}", refused.err);
        assert_eq!(refused.json()["verified"], false);
    }
}
