//! What a real account and a real service do that the default rehearsal does not.

use serde_json::json;

use crate::site::{assert_problem, enclosed, said};
use crate::user::User;

const OPENAI: &str = "You exceeded your current quota, please check your plan and billing details.";

fn rehearse(user: &User, script: &str, flags: &str) -> serde_json::Value {
    user.write("script.toml", script);
    user.run(&format!("--rehearse ../script.toml {flags}"))
}

fn user(id: &str) -> User {
    User::new(id, "[[step]]\nsay = 'Unused.'")
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn an_empty_account_is_not_tried_again() {
    if !enclosed() {
        return;
    }
    for (id, status, message) in [
        ("claude-code", 400, "Your credit balance is too low to access the Anthropic API."),
        ("codex", 402, OPENAI),
        ("copilot", 402, "You have no quota."),
        ("gemini", 400, "Your prepayment credits are depleted."),
        ("grok", 403, "Your team has either used all available credits or reached its limit."),
    ] {
        let script = format!("[[step]]\nfail = {status}\nsay = '{message}'\ntimes = 'always'");
        let result = rehearse(&user(id), &script, "");
        assert_problem(&result, "out_of_credit", "");
        assert_eq!(result["retryable"], false);
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn grok_and_copilot_work_over_the_responses_api() {
    if !enclosed() {
        return;
    }
    let script = "[[step]]\nsay = 'First this.'\nshell = 'touch made'\n\
        [[step]]\nthink = 'Hm.'\nsay = \"One line.\\nAnother.\"";
    let flags = "--model scripted-responses --sandbox workspace-write --allow Bash";
    for id in ["grok", "copilot"] {
        let user = user(id);
        let result = rehearse(&user, script, flags);
        assert_eq!(result["answer"], "One line.\nAnother.", "{result}");
        assert_eq!((&result["changed_files"], &result["drift"]), (&json!(["made"]), &json!([])));
        let log =
            format!("longrein/runs/{}/model-requests.jsonl", result["run_id"].as_str().unwrap());
        assert!(user.site.read(&log).contains(r#""path":"/v1/responses","errand":false"#));

        let filtered = "[[step]]\nsay = 'Half an'\nfail = 'refusal'\ntimes = 'always'";
        assert_eq!(rehearse(&user, filtered, flags)["status"], "failed", "{id}");
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn the_result_names_another_model_that_answered() {
    if !enclosed() {
        return;
    }
    let mut user = User::new("claude-code", "[[step]]\nsay = 'Yes.'\ntimes = 2");
    user.export(&[
        "ANTHROPIC_BASE_URL={url}",
        "ANTHROPIC_API_KEY=k",
        "ANTHROPIC_DEFAULT_OPUS_MODEL=our-model",
    ]);
    assert_eq!(user.run("--model opus")["answered_by"], json!(["our-model"]));
    assert_eq!(user.run("").get("answered_by"), None);
    assert_problem(&user.run("--model auto"), "bad_request", "name one with --model");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn gemini_waits_for_a_slow_reader() {
    if !enclosed() {
        return;
    }
    let user = user("gemini");
    let slowly = "#!/bin/sh\n[ $# -gt 1 ] || exec gemini \"$@\"\n\
        gemini \"$@\" | { read -r first; echo \"$first\"; sleep 5; cat; }\n";
    user.write("bin/slowly", slowly);
    user.write("work/package.json", "{ broken by an earlier turn");
    let answer: String = (0..40_000).map(|number| format!("{number} ")).collect();
    let result = rehearse(&user, &format!("[[step]]\nsay = '{answer}'"), "--bin slowly");
    assert!(result["answer"] == answer, "{}", result["detail"]);
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn qualify_has_the_model_read_edit_and_run_a_command() {
    if !enclosed() {
        return;
    }
    for id in ["claude-code", "codex", "grok"] {
        let output =
            user(id).command(&format!("qualify {id} --rehearse --preset code")).output().unwrap();
        let shown = said(&output);
        assert!(output.status.success() && shown.contains("pass  runs a command"), "{shown}");
        assert!(!shown.contains("effort low"), "{shown}");
    }
    // A model that only talks.
    let mut user = User::new("claude-code", "[[step]]\nsay = 'claude-code-smoke-ok'\ntimes = 2");
    user.export(&["ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY=k"]);
    let shown =
        said(&user.command("qualify claude-code --model m --preset code").output().unwrap());
    assert!(shown.contains("FAIL  edits a file") && shown.contains("pass  exits 0"), "{shown}");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn codex_may_ask_after_a_command_that_has_ended() {
    if !enclosed() {
        return;
    }
    let script = "[[step]]\ntool = { name = 'write_stdin', input = { session_id = 4711 } }\n\
        [[step]]\nsay = 'Done.'";
    let result = rehearse(&user("codex"), script, "--allow Bash");
    assert_eq!(result["answer"], "Done.", "{result}");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_projects_mcp_server_follows_it_into_a_worktree() {
    if !enclosed() {
        return;
    }
    let user = user("claude-code");
    let server = json!({"mcpServers": {"ours": {"command": "true"}}});
    let project = user.site.root.join("work").display().to_string();
    user.write("home/.claude.json", &json!({"projects": {project: server}}).to_string());
    let flags = "--worktree --sandbox workspace-write --allow 'Mcp(ours__*)'";
    let result = rehearse(&user, "[[step]]\nsay = 'Done.'", flags);
    assert_eq!(result["mcp_servers"], json!(["ours"]), "{result}");
}
