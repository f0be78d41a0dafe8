use longrein_codex::Codex;
use longrein_codex::core::{LaunchPlan, McpServer, Problem, Provider, Reason};

use crate::{host, request};

fn plan_with(config: &str) -> Result<LaunchPlan, Problem> {
    let mut host = host("/scratch".as_ref());
    host.files.insert("/home/.codex/config.toml".into(), config.into());
    host.service.keys.extend(["OWN_KEY".to_owned()]);
    Codex.plan(&request(&[], &[]), &host)
}

#[test]
fn the_login_is_kept_and_what_grants_is_not() {
    let config = "cli_auth_credentials_store = 'keyring'\nmodel_provider = 'own'\n\
                  sandbox_mode = 'danger-full-access'\n\
                  [model_providers.own]\nenv_key = 'OWN_KEY'\n\
                  [model_providers.unused]\nexperimental_bearer_token = 'hush'\n";
    let plan = plan_with(config).unwrap();
    let line = plan.args.join(" ");
    for kept in
        [r#"cli_auth_credentials_store="keyring""#, r#"env_key = "OWN_KEY""#, r#""OWN_KEY"]"#]
    {
        assert!(line.contains(kept), "{kept}: {line}");
    }
    assert!(!line.contains("danger") && !line.contains("hush"), "{line}");
    assert!(plan.env.is_empty(), "CODEX_HOME stays the user's");
    assert_eq!(plan_with(&format!("\u{feff}{}", config.replace('\n', "\r\n"))).unwrap(), plan);
}

#[test]
fn a_secret_in_the_settings_is_refused_and_not_shown() {
    for entry in [
        "experimental_bearer_token = 'hush'",
        "http_headers = { Authorization = 'hush' }",
        "query_params = { key = 'hush' }",
        "base_url = 'https://me:hush@example.com'",
        "broken = hush",
    ] {
        let config = format!("model_provider = 'own'\n[model_providers.own]\n{entry}");
        let problem = plan_with(&config).unwrap_err();
        assert!(problem.detail.contains("config.toml") && !problem.detail.contains("hush"));
    }
}

#[test]
fn a_servers_secrets_stay_off_the_command_line() {
    let plan = |server: McpServer| {
        let mut host = host("/scratch".as_ref());
        host.mcp_servers.insert("notes".into(), server);
        Codex.plan(&request(&["Mcp(notes__*)"], &[]), &host)
    };
    let pair = |key: &str| [(key.to_owned(), "hush".to_owned())].into();
    let http = |token_variable| McpServer::Http {
        url: "https://example.com".into(),
        headers: pair("Authorization"),
        token_variable,
    };
    let started =
        McpServer::Stdio { command: "notes".into(), args: vec!["hush".into()], env: pair("KEY") };
    for server in [started, http(Some("TOKEN".into()))] {
        assert!(!plan(server).unwrap().args.join(" ").contains("hush"));
    }
    assert_eq!(plan(http(None)).unwrap_err().reason, Reason::Unsupported);
}
