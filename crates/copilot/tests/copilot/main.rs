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
fn rules_are_spelt_or_refused() {
    let cases: &[(&[&str], &[&str], Option<&str>)] = &[
        (&["Bash(make *)"], &[], Some("--allow-tool=shell(make:*)")),
        (&["Bash(git commit *)"], &[], Some("--allow-tool=shell(git commit:*)")),
        (&["Read(../docs/**)"], &[], Some("--add-dir=/docs")),
        (&[], &["Edit(./src/**)"], Some("--deny-tool=write(/repo/src/**)")),
        (&[], &["Mcp(notes__*)"], Some("--deny-tool=notes")),
        (&["Bash(make)"], &[], None),
        (&["Bash(make test *)"], &[], None),
        (&["Read(/etc/*.conf)"], &[], None),
        (&["Edit(~/notes/**)"], &[], None),
        (&["Mcp(notes__search)"], &[], None),
        (&[], &["Bash(git * --force)"], None),
        (&[], &["Read(*.{a,b})"], None),
        (&["Bash(make *)"], &["Read(.env)"], None),
    ];
    for (allow, deny, flag) in cases {
        match (plan(&[], allow, deny), flag) {
            (Ok(plan), Some(flag)) => assert!(plan.args.iter().any(|arg| arg == flag), "{flag}"),
            (Err(problem), None) => assert_eq!(problem.reason, Reason::Unsupported),
            (plan, _) => panic!("{allow:?} {deny:?}: {plan:?}"),
        }
    }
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
