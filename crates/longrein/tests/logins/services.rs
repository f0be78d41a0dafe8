//! A run reaches the service that the bare CLI would, with the same login, or is refused.

use crate::site::{assert_problem, enclosed, said};
use crate::user::User;

const ANSWER: &str = "[[step]]\nsay = 'Reached.'\ntimes = 9";
const SECRET: &str = "made-up-7f3a9c1e5b2d";
const HELPER: (&str, &str) = ("home/token.sh", "#!/bin/sh\necho made-up-7f3a9c1e5b2d\n");

/// The CLI's own sandbox, and the boundary of a preset, which hides the home folder.
const SANDBOXES: [&str; 2] = ["", "--preset code --require-changes=false"];

fn user(id: &str, variables: &[&str], files: &[(&str, &str)]) -> User {
    let mut user = User::new(id, ANSWER);
    user.export(variables);
    for (path, contents) in files {
        user.write(path, contents);
    }
    user
}

/// In each sandbox, one request holds all of `signs`. Returns the results.
#[track_caller]
fn assert_sent(user: &User, signs: &[&str]) -> Vec<serde_json::Value> {
    let run = |flags| {
        let before = user.service.heads().len();
        let result = user.run(flags);
        let heads = &user.service.heads()[before..];
        let sent = heads.iter().any(|head| signs.iter().all(|sign| head.contains(sign)));
        assert!(sent, "{flags}: no {signs:?} in {heads:#?}\n{result}");
        result
    };
    SANDBOXES.map(run).into()
}

#[track_caller]
fn assert_reaches(user: &User, signs: &[&str]) {
    for result in assert_sent(user, signs) {
        assert_eq!(result["answer"], "Reached.", "{result}");
    }
}

#[track_caller]
fn assert_doctor_says(user: &User, words: &str) {
    let report = said(&user.command("doctor").output().unwrap());
    assert!(report.contains(words) && !report.contains(SECRET), "{report}");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn claude_code_on_a_cloud_sends_nothing_to_anthropic() {
    if !enclosed() {
        return;
    }
    let profile =
        "[work]\naws_access_key_id = AKIDMADEUP\naws_secret_access_key = made-up-secret\n";
    let bedrock = user(
        "claude-code",
        &[
            "CLAUDE_CODE_USE_BEDROCK=1",
            "ANTHROPIC_BEDROCK_BASE_URL={url}/bedrock",
            "AWS_PROFILE=work",
            "AWS_REGION=eu-west-1",
            "AWS_EC2_METADATA_DISABLED=true",
            "ANTHROPIC_API_KEY=the-other-login",
        ],
        &[("home/.aws/credentials", profile)],
    );
    // The stand-in cannot speak Bedrock's stream, so it turns the signed request down.
    for result in
        assert_sent(&bedrock, &["post /bedrock/model/", "credential=akidmadeup/", "/eu-west-1/"])
    {
        assert_problem(&result, "provider_error", "400");
        assert!(result["notes"].to_string().contains("gets your AWS credentials"), "{result}");
    }
    assert!(!bedrock.service.heads().concat().contains("anthropic.com"));
    assert_doctor_says(&bedrock, "/bedrock, with your AWS credentials");

    let vertex = [
        "CLAUDE_CODE_USE_VERTEX=1",
        "CLAUDE_CODE_SKIP_VERTEX_AUTH=1",
        "ANTHROPIC_VERTEX_BASE_URL={url}/vertex",
        "ANTHROPIC_VERTEX_PROJECT_ID=our-project",
        "CLOUD_ML_REGION=europe-west1",
    ];
    let path = "post /vertex/projects/our-project/locations/europe-west1/";
    assert_reaches(&user("claude-code", &vertex, &[]), &[path]);

    let settings =
        r#"{"env":{"CLAUDE_CODE_USE_FOUNDRY":1,"ANTHROPIC_FOUNDRY_BASE_URL":"{url}/foundry"}}"#;
    let key = ["ANTHROPIC_FOUNDRY_API_KEY=made-up-7f3a9c1e5b2d"];
    let foundry = user("claude-code", &key, &[("home/.claude/settings.json", settings)]);
    assert_reaches(&foundry, &["post /foundry/", SECRET]);
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn claude_code_keeps_a_gateway_its_headers_and_its_login() {
    if !enclosed() {
        return;
    }
    let gateway = ["ANTHROPIC_BASE_URL={url}/gateway", "ANTHROPIC_CUSTOM_HEADERS=X-Team: ours"];
    let settings = ("home/.claude/settings.json", r#"{"apiKeyHelper":"~/token.sh"}"#);
    assert_reaches(
        &user("claude-code", &gateway, &[settings, HELPER]),
        &["post /gateway/", "x-team: ours", SECRET],
    );

    let login = r#"{"claudeAiOauth":{"accessToken":"made-up-7f3a9c1e5b2d","expiresAt":4102444800000,"scopes":["user:inference"]}}"#;
    let subscriber = user("claude-code", &gateway, &[("home/.claude/.credentials.json", login)]);
    assert_reaches(&subscriber, &["post /gateway/", &format!("bearer {SECRET}")]);
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn cloud_credentials_stay_at_home_unless_the_cli_uses_that_cloud() {
    let user = user(
        "claude-code",
        &["AWS_SECRET_ACCESS_KEY=x", "ANTHROPIC_API_KEY=y"],
        &[("home/.aws/config", "")],
    );
    let plan = said(&user.run_command("--dry-run --sandbox external").output().unwrap());
    assert!(plan.contains("ANTHROPIC_API_KEY") && !plan.contains("AWS_SECRET"), "{plan}");
    assert!(!plan.contains("home/.aws"), "{plan}");

    user.write("work/.claude/settings.local.json", r#"{"env":{"CLAUDE_CODE_USE_BEDROCK":"1"}}"#);
    assert_problem(&user.run(""), "unsupported", "export CLAUDE_CODE_USE_BEDROCK");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn codex_keeps_its_provider_and_its_login() {
    if !enclosed() {
        return;
    }
    let config = "model_provider = 'ours'\n[model_providers.ours]\nname = 'Ours'\n\
        base_url = '{url}/ours/v1'\nenv_key = 'OUR_GATEWAY'\nenv_http_headers = { X-Team = 'TEAM' }";
    let files = [("home/.codex/config.toml", config)];
    let own = user("codex", &["OUR_GATEWAY=made-up-7f3a9c1e5b2d", "TEAM=ours"], &files);
    assert_reaches(&own, &["post /ours/v1/responses", "x-team: ours", SECRET]);
    assert_doctor_says(&own, "/ours/v1, with OUR_GATEWAY");
    assert_problem(&user("codex", &[], &files).run(""), "signed_out", "set OUR_GATEWAY");

    let config = "model_provider = 'ours'\n[model_providers.ours]\nname = 'Ours'\n\
        base_url = '{url}/ours/v1'\nrequires_openai_auth = true";
    let login = ("home/.codex/auth.json", r#"{"OPENAI_API_KEY":"made-up-7f3a9c1e5b2d"}"#);
    assert_reaches(
        &user("codex", &[], &[("home/.codex/config.toml", config), login]),
        &["post /ours/", SECRET],
    );

    let keyring = user(
        "codex",
        &[],
        &[("home/.codex/config.toml", "cli_auth_credentials_store = 'keyring'")],
    );
    assert_problem(&keyring.run("--sandbox external"), "signed_out", "keyring");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn copilot_keeps_its_provider_its_proxy_and_its_login() {
    if !enclosed() {
        return;
    }
    let variables = [
        "HTTPS_PROXY=",
        "COPILOT_OFFLINE=true",
        "COPILOT_PROVIDER_BASE_URL=http://gateway.invalid/v1",
        "COPILOT_PROVIDER_API_KEY_COMMAND=~/token.sh",
        "COPILOT_PROVIDER_HEADERS=X-Team: ours",
        "COPILOT_PROVIDER_WIRE_MODEL=our-deployment",
    ];
    let proxy = ("home/.copilot/settings.json", "// Mine.\n{\"proxyUrl\":\"{url}\"}");
    let own = user("copilot", &variables, &[proxy, HELPER]);
    assert_reaches(&own, &["host: gateway.invalid", "x-team: ours", SECRET]);
    assert_doctor_says(&own, "gateway.invalid/v1, with COPILOT_PROVIDER_API_KEY_COMMAND");

    let hosts = "github.com:\n    user: somebody\n    oauth_token: made-up-7f3a9c1e5b2d\n";
    let gh = user("copilot", &[], &[("home/.config/gh/hosts.yml", hosts)]);
    assert_doctor_says(&gh, "with the login of `gh`");
    let plan = said(&gh.run_command("--dry-run --sandbox external --model auto").output().unwrap());
    assert!(plan.contains(r#""--model","auto""#) && plan.contains("home/.config/gh"), "{plan}");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn gemini_keeps_its_gateway_and_its_cloud() {
    if !enclosed() {
        return;
    }
    let saved = "# Ours\r\nexport GOOGLE_GEMINI_BASE_URL=\"{url}/gateway\"\r\n\
        GEMINI_API_KEY=made-up-7f3a9c1e5b2d # the team's\r\nGEMINI_CLI_CUSTOM_HEADERS='X-Team: ours'\r\n";
    let gateway = user("gemini", &[], &[("home/.gemini/.env", saved)]);
    assert_reaches(&gateway, &["post /gateway/", "x-team: ours", SECRET]);
    assert_doctor_says(&gateway, "/gateway, with GEMINI_API_KEY");

    let vertex = [
        "GOOGLE_GENAI_USE_VERTEXAI=true",
        "GOOGLE_VERTEX_BASE_URL={url}/vertex",
        "GOOGLE_API_KEY=made-up-7f3a9c1e5b2d",
    ];
    assert_reaches(&user("gemini", &vertex, &[]), &["post /vertex/", SECRET]);
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn grok_keeps_its_gateway_and_a_models_own_key() {
    if !enclosed() {
        return;
    }
    let config = "[model.scripted]\nmodel = 'scripted'\nmodel_provider = 'ours'\nenv_key = ['UNSET', 'OUR_GATEWAY']\n\
        [model_providers.ours]\nbase_url = '{url}/ours/v1'\nenv_http_headers = { X-Team = 'TEAM' }";
    let variables =
        ["OUR_GATEWAY=made-up-7f3a9c1e5b2d", "TEAM=ours", "XAI_API_KEY=the-other-login"];
    let own = user("grok", &variables, &[("home/.grok/config.toml", config)]);
    assert_reaches(&own, &["post /ours/v1/", "x-team: ours", SECRET]);

    let variables = ["GROK_MODELS_BASE_URL={url}/company/v1", "XAI_API_KEY=made-up-7f3a9c1e5b2d"];
    let company = user(
        "grok",
        &variables,
        &[("home/.grok/config.toml", "[model.scripted]\nmodel = 'scripted'")],
    );
    assert_reaches(&company, &["post /company/v1/", SECRET]);
    assert_doctor_says(&company, "/company/v1, with XAI_API_KEY");
}
