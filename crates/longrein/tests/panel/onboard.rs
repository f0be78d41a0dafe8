//! Onboarding keeps what the user wrote, and removal leaves no trace.

use super::*;

const GROK: &str = ".grok/config.toml";

/// Onboards twice and removes. Returns `path` as it was in between.
#[track_caller]
fn round_trip(home: &Home, id: &str, path: &str) -> String {
    let (before, onboard) = (home.snapshot(), format!("onboard --provider {id}"));
    home.run(&onboard).check(0, "Nothing was written");
    assert_eq!(home.snapshot(), before);
    home.run(&format!("{onboard} --apply")).check(0, "Done");
    let (between, text) = (home.snapshot(), home.read(path));
    home.run(&format!("{onboard} --apply")).check(0, "Nothing to change");
    home.run(&format!("{onboard} --remove")).check(0, "Nothing was written");
    assert_eq!(home.snapshot(), between);
    home.run(&format!("{onboard} --remove --apply")).check(0, "Done");
    assert_eq!(home.snapshot(), before);
    text
}

#[test]
fn toml_as_people_save_it() {
    for text in [
        "",
        "#:schema x\n# only comments",
        "\u{feff}# mine\r\n[ui]\r\ntheme = 'dark' # why\r\n\r\n# closing\r\n",
        "a = 1\r\nb = '''\nx\r\n# y'''\n[mcp_servers.other]\ncommand = 'o'\n[z]\nk = 1",
        "mcp_servers.other.command = 'o'\nui.theme = 'dark'\n",
        "[mcp_servers]\n[ui]\n",
    ] {
        let home = Home::new();
        home.write(GROK, text);
        let edited = round_trip(&home, "grok", GROK);
        let added = edited.strip_prefix(text).unwrap_or_else(|| panic!("{edited}"));
        assert!(added.contains("[mcp_servers.longrein]") && added.contains("[ui.status_line]"));
        assert!(!text.contains('\r') || !added.replace("\r\n", "").contains('\n'), "{added:?}");
    }
    for text in ["mcp_servers = { o = { command = 'o' } }\nui = {}\n", "a.x = 1\nb = 2\na.y = 3\n"]
    {
        let home = Home::new();
        home.write(GROK, text);
        assert!(round_trip(&home, "grok", GROK).contains("LONGREIN_GENERATION"));
    }
}

#[test]
fn json_as_people_save_it() {
    for (id, path, key) in [
        ("claude-code", ".claude/settings.json", "statusLine"),
        ("claude-code", ".claude.json", "mcpServers"),
        ("copilot", ".copilot/mcp-config.json", "mcpServers"),
        ("gemini", ".gemini/settings.json", "mcpServers"),
    ] {
        for text in ["", r#"{"mcpServers":{}}"#, "\u{feff}{\r\n\t// mine\r\n\t\"a\": 1,\r\n}"] {
            let home = Home::new();
            home.write(path, text);
            let edited = round_trip(&home, id, path);
            assert!(edited.contains(key) && edited.contains("longrein"), "{edited}");
            assert_eq!(edited.contains("\t// mine\r\n"), text.contains("mine"));
        }
    }
}

#[test]
fn an_empty_home_is_empty_again() {
    for (id, agent) in [
        ("grok", ".grok/agents/longrein-skeptic.md"),
        ("claude-code", ".claude/agents/longrein-skeptic.md"),
        ("codex", ".codex/agents/longrein-skeptic.toml"),
        ("copilot", ".copilot/agents/longrein-skeptic.agent.md"),
        ("gemini", ".gemini/agents/longrein-skeptic.md"),
    ] {
        let home = Home::new();
        let agent = round_trip(&home, id, agent);
        assert!(agent.contains("You are the skeptic"));
        assert_eq!(agent.contains("\ncapabilityMode: execute\n"), id == "grok");
        let before = home.snapshot();
        home.run(&format!("hooks install --provider {id} --apply")).check(0, "Done");
        home.run(&format!("onboard --provider {id} --apply")).check(0, "Done");
        home.run(&format!("onboard --provider {id} --apply --remove")).check(0, "Done");
        assert_eq!(home.snapshot(), before);
    }
}

#[test]
fn what_is_the_users_stays_theirs() {
    let home = Home::new();
    let own =
        "[ui.status_line]\ncommand = 'longrein statusline'\n[mcp_servers.longrein]\ncommand = 'x'";
    home.write(GROK, own);
    home.write(".grok/agents/longrein-skeptic.md", "Mine.");
    home.write(".grok/skills/longrein/SKILL.md", "");
    assert_eq!(home.run("onboard --provider grok").out.matches("Kept your own").count(), 4);
    assert_eq!(round_trip(&home, "grok", GROK), own);
    assert_eq!(round_trip(&home, "grok", ".grok/agents/longrein-skeptic.md"), "Mine.");
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let home = Home::new();
    home.write("dotfiles/grok", "a = 1\n");
    home.write(".grok/other", "");
    let real = home.root.join("dotfiles/grok");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&real, home.root.join(GROK)).unwrap();
    assert!(round_trip(&home, "grok", "dotfiles/grok").contains("mcp_servers"));
    assert!(home.root.join(GROK).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn one_bad_file_leaves_every_file_alone() {
    for (id, path, text, named) in [
        ("grok", GROK, "a = 1\nkey = sk-secret", "line 2"),
        ("grok", GROK, "ui = 3", "table"),
        ("claude-code", ".claude.json", "{", "not valid JSON"),
        ("copilot", ".copilot/mcp-config.json", r#"{"mcpServers":[]}"#, "not an object"),
        ("copilot", ".copilot/mcp-config.json", r#"{"mcpServers":{},"mcpServers":{}}"#, "twice"),
        ("warp", "other", "", "Warp has no hooks"),
    ] {
        let home = Home::new();
        home.write(path, text);
        let before = home.snapshot();
        let refused = home.run(&format!("onboard --provider {id} --apply")).check(2, named);
        assert!(!refused.err.contains("sk-secret"));
        assert_eq!(home.snapshot(), before);
    }
}

#[test]
fn an_upgrade_bumps_the_generation_and_later_edits_survive() {
    let home = Home::new();
    home.run("onboard --provider grok --apply");
    let older = home.read(GROK).replace(&format!("\"{}\"", env!("CARGO_PKG_VERSION")), "\"0.0.1\"");
    let older = older.replace("args =", "enabled = false\nargs =");
    home.write(GROK, format!("a = 1\n# above\n{older}[z]\nk = 2\n"));
    home.run("onboard --provider grok --apply").check(0, "Done");
    let text = home.read(GROK);
    assert!(
        text.contains("LONGREIN_GENERATION = \"2\"") && text.contains("enabled = false"),
        "{text}"
    );
    home.run("onboard --provider grok --apply --remove");
    assert_eq!(home.read(GROK), "a = 1\n# above\n[z]\nk = 2\n");
}

#[test]
fn an_agent_goes_with_its_persona() {
    let (home, persona) = (Home::new(), ".config/longrein/personas/lawyer.md");
    home.write(persona, "a: \"b\" --- #c");
    home.run("agents --provider grok").check(0, "Done");
    let agent = ".grok/agents/longrein-lawyer.md";
    assert!(home.read(agent).contains(r#"description: "Panel member: a: \"b\" -\u002d- #c""#));
    fs::remove_file(home.root.join(persona)).unwrap();
    home.run("agents --provider grok").check(0, "Done");
    assert!(!home.root.join(agent).exists());
}

#[test]
fn what_version_1_onboarded_is_removed_and_a_newer_ledger_is_refused() {
    const LEDGER: &str = ".local/state/longrein/installs.json";
    let home = Home::new();
    home.write(GROK, "# mine\ntheme = \"dark\"");
    let before = home.snapshot();
    let stored = include_str!("stored-v1/onboarded-home.json");
    for (path, text) in serde_json::from_str::<BTreeMap<String, String>>(stored).unwrap() {
        home.write(&path, text.replace("/home/ada", home.root.to_str().unwrap()));
    }
    let ledger = home.read(LEDGER);
    home.write(LEDGER, ledger.replace(r#""version":1"#, r#""version":2"#));
    home.run("onboard --provider grok --remove --apply").check(2, "upgrade");
    home.write(LEDGER, ledger);
    home.run("onboard --provider grok --remove --apply").check(0, "Done");
    assert_eq!(home.snapshot(), before);
}

#[test]
fn installers_at_once_lose_nothing() {
    let lines = [
        "onboard --provider claude-code --apply",
        "hooks install --provider claude-code --apply",
        "hooks install --provider codex --apply",
    ];
    for _ in 0..10 {
        let home = Home::new();
        home.write(".claude/settings.json", "{ \"theme\": \"dark\" }\n");
        let before = home.snapshot();
        home.write(".claude/.settings.json.longrein-draft", "what a killed install left");
        std::thread::scope(|scope| {
            for line in lines {
                let home = &home;
                scope.spawn(move || home.run(line).check(0, ""));
            }
        });
        for line in lines {
            home.run(line).check(0, "Nothing to change");
        }
        home.run("onboard --provider claude-code --remove --apply").check(0, "Done");
        home.run("hooks uninstall --provider codex --apply").check(0, "Done");
        assert_eq!(home.snapshot(), before);
    }
}
