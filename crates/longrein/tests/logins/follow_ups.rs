//! A conversation goes on in the user's own home, where each CLI keeps it elsewhere than in a
//! rehearsal.

use crate::site::{assert_problem, enclosed, result};
use crate::user::User;

const TWO_TURNS: &str = "[[step]]\nsay = 'I fed the otter.'\n\
    [[step]]\nwhen = 'I fed the otter.'\nsay = 'And the heron.'\n";

fn signed_in(id: &str, script: &str) -> User {
    let mut user = User::new(id, script);
    match id {
        "claude-code" => user.export(&["ANTHROPIC_BASE_URL={url}", "ANTHROPIC_API_KEY=made-up"]),
        "codex" => user.write(
            "home/.codex/config.toml",
            "model_provider = 'ours'\nmodel_providers.ours = { name = 'ours', base_url = '{url}/v1' }",
        ),
        "copilot" => user.export(&["COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL={url}/v1"]),
        "gemini" => user.export(&["GOOGLE_GEMINI_BASE_URL={url}", "GEMINI_API_KEY=made-up"]),
        _ => user.write(
            "home/.grok/config.toml",
            "model.scripted = { model = 'scripted', base_url = '{url}/v1', api_key = 'made-up' }",
        ),
    }
    user
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn each_cli_continues_in_its_own_sandbox_and_under_a_preset() {
    if !enclosed() {
        return;
    }
    for id in ["claude-code", "codex", "copilot", "gemini", "grok"] {
        let user = signed_in(id, &TWO_TURNS.repeat(2));
        for flags in ["", "--preset review"] {
            let first = user.run(flags);
            assert_eq!(first["answer"], "I fed the otter.", "{id} {flags}: {first}");
            let second =
                result(&mut user.command("run --json --continue last --brief ../work/brief.md"));
            assert_eq!(second["answer"], "And the heron.", "{id} {flags}: {second}");
            assert_eq!(second["session_id"], first["session_id"]);
        }
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_follow_up_can_leave_out_the_checks_of_the_project() {
    if !enclosed() {
        return;
    }
    let user = signed_in("claude-code", TWO_TURNS);
    user.write("work/longrein.toml", "[project]\ncheck = ['false']\n");
    assert_problem(
        &user.run("--preset review --check true"),
        "check_failed",
        "--no-project-checks",
    );
    let line = "run --json --continue last --no-project-checks --brief ../work/brief.md";
    let second = result(&mut user.command(line));
    assert_eq!(second["answer"], "And the heron.", "{second}");
    assert_eq!(second["checks"][0]["command"], "true");
}

/// A wrapper of the user's may pass a CLI's own cap, and each CLI then ends in its own way.
#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_native_cap_is_no_success_and_one_that_never_trips_is_not_relied_on() {
    if !enclosed() {
        return;
    }
    let turns = r#"echo '{"model":{"maxSessionTurns":2}}' >/tmp/cap.json; export GEMINI_CLI_SYSTEM_DEFAULTS_PATH=/tmp/cap.json"#;
    for (id, program, before, flags, reason) in [
        ("grok", "grok", "", "--max-turns 2", "turn_limit"),
        ("claude-code", "claude", "", "--max-turns 2", "turn_limit"),
        ("gemini", "gemini", turns, "", "turn_limit"),
        ("copilot", "copilot", "", "--max-ai-credits 30", "budget_spent"),
    ] {
        let user = signed_in(id, "[[step]]\nread = 'brief.md'\nwait = '200ms'\ntimes = 'always'");
        let real = user.site.root.join("bin").join(program);
        let wrapper = format!("#!/bin/sh\n{before}\nexec {} {flags} \"$@\"\n", real.display());
        user.write("bin/capped", &wrapper);
        let cap = if id == "copilot" { "--max-tokens 20000" } else { "" };
        assert_problem(&user.run(&format!("--bin ../bin/capped {cap}")), reason, "");
    }
}
