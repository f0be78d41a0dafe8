//! What no rehearsal reaches: the launch of a real run, refused rules and GitHub's limits.

use longrein_copilot::Copilot;
use longrein_copilot::core::*;

fn plan(files: &[(&str, &str)], allow: &[&str], deny: &[&str]) -> Result<LaunchPlan, Problem> {
    let mut request = Request::new("model".parse()?, "Go.".parse()?, "/repo");
    request.sandbox = Sandbox::WorkspaceWrite;
    request.allow = allow.iter().map(|rule| rule.parse().unwrap()).collect();
    request.deny = deny.iter().map(|rule| rule.parse().unwrap()).collect();
    let mut host = HostFacts::new("run".parse()?, "/copilot".into(), "/me".into(), "/run".into());
    host.files = files.iter().map(|(path, text)| (path.into(), text.to_string())).collect();
    Copilot.plan(&request, &host)
}

#[test]
fn a_launch_with_no_gate_grants_nothing() {
    let launch = plan(&[], &["Bash", "Read"], &[]).unwrap();
    assert!(
        !launch.args.iter().any(|arg| arg.starts_with("--allow") || arg.starts_with("--add-dir"))
    );
    let denies = |file: &Staged| matches!(file, Staged::File { contents, .. } if contents.contains("exit 2"));
    assert!(launch.files.iter().any(denies));
    assert_eq!(plan(&[], &["Mcp(notes__search)"], &[]).unwrap_err().reason, Reason::Unsupported);
}

#[test]
fn the_private_home_has_the_login_and_no_trust() {
    let config =
        "\u{feff}// Managed.\r\n{\"copilotTokens\": {\"a\": \"b\"}, \"trustedFolders\": [\"/\"]}";
    let plan = plan(&[("/me/.copilot/config.json", config)], &[], &[]).unwrap();
    let contents = r#"{"copilotTokens":{"a":"b"}}"#.into();
    assert!(
        plan.files.contains(&Staged::File { path: "/run/.copilot/config.json".into(), contents })
    );
}

#[test]
fn a_rate_limit_says_how_long_to_wait() {
    let line = r#"{"type":"session.error","data":{"errorType":"rate_limit","message":"Try again in 2 hours 5 minutes."}}"#;
    let mut judge = Judge::new(&Copilot, &Terms::default()).unwrap();
    judge.feed(Source::Stdout, line.as_bytes(), &mut |_| {});
    let verdict = judge.finish(Exit::Code(1), &mut |_| {});
    assert_eq!(verdict.result().unwrap_err().retry_after_seconds, Some(7500));
}
