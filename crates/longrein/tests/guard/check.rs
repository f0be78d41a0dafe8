//! `longrein check` and `hooks matrix`.

use serde_json::json;

use crate::Home;

#[test]
fn the_exit_code_and_the_json_agree() {
    let home = Home::new();
    let allowed = home.run("check --json ls", "");
    assert_eq!(
        (allowed.code, allowed.json()),
        (0, json!({"decision": "allow", "rule": null, "reason": null}))
    );
    for (command, decision, rule) in
        [("git push -f", "ask", "git-force-push"), ("git commit -n", "deny", "block-no-verify")]
    {
        let stopped = home.run("check --json -", command);
        assert_eq!(
            (stopped.code, &stopped.json()["decision"], &stopped.json()["rule"]),
            (1, &json!(decision), &json!(rule))
        );
        assert!(home.run("check -", command).out.starts_with(&format!("{decision} ({rule}): ")));
    }
}

#[test]
fn examples_are_tried() {
    let home = Home::new();
    let rule = |example: &str| {
        format!(
            "[[guard.rules]]\nid = 'no-apply'\nlevel = 'deny'\nreason = 'Plan only.'\n\
             commands = ['terraform apply']\nexamples = ['{example}']"
        )
    };
    for (text, code, said) in [
        (rule("env terraform apply"), 0, "1 of 1"),
        (rule("terraform plan"), 1, "no-apply should match: terraform plan"),
        (String::new(), 0, "Nothing was checked"),
        ("[guard".into(), 2, "line 1"),
    ] {
        home.write("repo/longrein.toml", text);
        let outcome = home.run("check --examples", "");
        let all = outcome.out + &outcome.err;
        assert!(outcome.code == code && all.contains(said), "{all}");
    }
}

#[test]
fn the_matrix_has_a_row_for_every_provider() {
    let matrix = Home::new().run("hooks matrix --json", "").json();
    let ids: Vec<_> =
        matrix["rows"].as_array().unwrap().iter().map(|row| &row["provider"]).collect();
    assert_eq!(
        ids,
        [
            "grok",
            "claude-code",
            "codex",
            "copilot",
            "gemini",
            "cursor",
            "vscode",
            "opencode",
            "warp"
        ]
    );
}

#[test]
fn an_unquoted_command_is_refused_rather_than_judged_by_its_first_word() {
    let refused = Home::new().run("check git push -f", "");
    assert!(refused.code == 2 && refused.err.contains("quote the command"), "{}", refused.err);
}
