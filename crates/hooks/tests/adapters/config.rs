//! Editing the text of a configuration.

use longrein_hooks::{Dialect, Entry, HookCommand, is_guard_plugin};
use serde_json::{Value, json};

fn hook() -> HookCommand {
    HookCommand::new("/my tools/longrein")
}

#[test]
fn each_cli_gets_its_own_layout() {
    let start = r#"/bin/sh -c 'test -s "$(command -v "$0")" && "$0" "$@" || { echo the guard failed >&2; exit 2; }'"#;
    let line = |id| format!("{start} '/my tools/longrein' hook --dialect {id} --event before-tool");
    let handler = |id, timeout| json!({"type": "command", "command": line(id), "timeout": timeout});
    let copilot = json!({"type": "command", "bash": line("copilot"), "timeoutSec": 10});
    for (dialect, expected) in [
        (Dialect::Grok, json!({"hooks": {"PreToolUse": [{"hooks": [handler("grok", 10)]}]}})),
        (
            Dialect::Gemini,
            json!({"hooks": {"BeforeTool": [{"hooks": [handler("gemini", 10_000)]}]}}),
        ),
        (Dialect::Copilot, json!({"version": 1, "hooks": {"preToolUse": [copilot]}})),
        (Dialect::Cursor, json!({"version": 1, "hooks": {"preToolUse": [handler("cursor", 10)]}})),
        (Dialect::VsCode, json!({"hooks": {"PreToolUse": [handler("vscode", 10)]}})),
    ] {
        let mut config: Value = dialect.add_hooks("", &hook()).unwrap().parse().unwrap();
        let events = config["hooks"].as_object_mut().unwrap();
        events.retain(|_, list| list.to_string().contains("before-tool"));
        assert_eq!(config, expected);
    }
}

#[test]
fn adding_is_idempotent_and_removing_undoes_it() {
    let theirs = "{\n  // mine\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \
                  \"longrein hook && say done\"}]}\n    ]\n  }\n}\n";
    for before in [theirs.to_owned(), format!("\u{feff}{}", theirs.replace('\n', "\r\n"))] {
        let old = Dialect::Codex.add_hooks(&before, &HookCommand::new("/old/lr")).unwrap();
        let once = Dialect::Codex.add_hooks(&before, &hook()).unwrap();
        assert_eq!(Dialect::Codex.add_hooks(&once, &hook()).unwrap(), once);
        assert_eq!(Dialect::Codex.add_hooks(&old, &hook()).unwrap(), once);
        assert_eq!(Entry::find_all(&once).unwrap().len(), 8);
        assert_eq!(
            once.matches('\r').count() > 0,
            once.matches("\r\n").count() == once.matches('\n').count()
        );
        assert_eq!(Entry::remove_all(&once).unwrap(), before);
    }
}

#[test]
fn a_plugin_holds_its_hooks_and_goes_with_them() {
    let plugin = Dialect::OpenCode.add_hooks("", &hook()).unwrap();
    assert!(plugin.contains("tool.execute.before"));
    assert_eq!(Dialect::OpenCode.add_hooks(&plugin, &hook()).unwrap(), plugin);
    assert_eq!(Entry::find_all(&plugin).unwrap().len(), 2);
    assert_eq!(Entry::remove_all(&plugin).unwrap(), "");
    assert!(Dialect::OpenCode.add_hooks("export const Theirs = 1;", &hook()).is_err());
}

#[test]
fn a_shared_group_keeps_its_other_handlers() {
    let text = r#"{"hooks":{"Stop":[{"hooks":[{"command":"longrein hook"},{"command":"x"}]}]}}"#;
    let left: Value = serde_json::from_str(&Entry::remove_all(text).unwrap()).unwrap();
    assert_eq!(left, json!({"hooks": {"Stop": [{"hooks": [{"command": "x"}]}]}}));
}

#[test]
fn a_file_of_another_shape_is_refused() {
    for (text, named) in [
        ("{\"a\": 1", "line 1"),
        ("{\"a\": 1 \"b\": 2}", "line 1"),
        ("[]", "not a JSON object"),
        (r#"{"hooks": []}"#, "`hooks`"),
        (r#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop`"),
        (r#"{"hooks": {}, "hooks": {}}"#, "twice"),
        (&"[".repeat(100_000), "not valid JSON"),
    ] {
        let error = Dialect::Grok.add_hooks(text, &hook()).unwrap_err().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn an_odd_path_stays_one_word_and_names_no_variable() {
    let program = "/it's $HOME/`x` \"${y}\"/longrein";
    let text = Dialect::Grok.add_hooks("", &HookCommand::new(program)).unwrap();
    assert!(!text.contains("$H") && !text.contains("${"), "{text}");
    assert_eq!(Entry::find_all(&text).unwrap()[0].program, program);
}

#[test]
fn only_the_installed_plugin_passes_for_the_guard() {
    let guard = Dialect::OpenCode.add_hooks("", &hook()).unwrap();
    assert!(is_guard_plugin(&guard) && is_guard_plugin(&guard.replace('\n', "\r\n")));
    assert!(!is_guard_plugin(&format!("{guard}run();")));
    assert!(!is_guard_plugin(&guard.replacen('{', "run() || {", 1)));
}
