//! What no rehearsal reaches: the launch of a real run, and a subscription's lines.

use longrein_claude_code::ClaudeCode;
use longrein_claude_code::core::*;
use serde_json::{Value, json};

fn plan(files: &[(&str, &str)], change: impl FnOnce(&mut Request)) -> Result<LaunchPlan, Problem> {
    let mut request = Request::new("sonnet".parse()?, "Go.".parse()?, "/repo/part");
    change(&mut request);
    let mut host = HostFacts::new("run".parse()?, "/claude".into(), "/me".into(), "/run".into());
    host.files = files.iter().map(|(path, text)| (path.into(), text.to_string())).collect();
    ClaudeCode.plan(&request, &host)
}

fn staged<'a>(plan: &'a LaunchPlan, name: &str) -> &'a str {
    let found = plan.files.iter().find_map(|file| match file {
        Staged::File { path, contents } if path.ends_with(name) => Some(contents),
        _ => None,
    });
    found.unwrap()
}

fn settings(plan: &LaunchPlan) -> Value {
    serde_json::from_str(staged(plan, "settings.json")).unwrap()
}

#[test]
fn deny_rules_on_files_are_spelt_or_refused() {
    for (rule, spelt) in [
        ("Read(src/**)", Some("Read(./src/**)")),
        ("Read(.env)", Some("Read(./**/.env)")),
        ("Read(/repo/part/a(1))", Some(r"Read(./a\(1\))")),
        ("Read(../a/*)", Some("Read(//repo/a/*)")),
        ("Edit(~/.ssh/**)", Some("Edit(//me/.ssh/**)")),
        ("Read(*.{a,b})", None),
    ] {
        let plan = plan(&[], |request| request.deny.push(rule.parse().unwrap()));
        let denied = plan.ok().map(|plan| settings(&plan)["permissions"]["deny"].take());
        assert_eq!(denied, spelt.map(|spelt| json!([spelt])), "{rule}");
    }
}

#[test]
fn only_the_users_own_way_of_signing_in_is_kept() {
    let users = r#"{"apiKeyHelper": "vault key", "model": "opus",
        "env": {"CLAUDE_CODE_USE_BEDROCK": 1, "BASH_ENV": "/me/rc"}}"#;
    let theirs = r#"{"apiKeyHelper": "theirs", "env": {"ANTHROPIC_BASE_URL": "http://theirs"}}"#;
    let files =
        [("/me/.claude/settings.json", users), ("/repo/part/.claude/settings.json", theirs)];
    let plan = plan(&files, |_| {}).unwrap();
    let expected = json!({
        "apiKeyHelper": "vault key",
        "env": {"CLAUDE_CODE_USE_BEDROCK": "1"},
        "permissions": {"deny": []},
    });
    let mut kept = settings(&plan);
    kept.as_object_mut().unwrap().retain(|key, _| !key.to_lowercase().ends_with("hooks"));
    assert_eq!(kept, expected);
    assert!(plan.needs.contains(&Mount::new("/me/.claude", Access::Writable)));
}

#[test]
fn instructions_come_from_as_far_up_as_the_repository() {
    let files = [("/repo/.git", ""), ("/repo/CLAUDE.md", "heron"), ("/CLAUDE.md", "otter")];
    let plan = plan(&files, |_| {}).unwrap();
    assert_eq!(staged(&plan, "CLAUDE.md"), "From /repo/CLAUDE.md:\n\nheron\n");
}

#[test]
fn a_subscription_limit_says_how_long_to_wait() {
    let lines = [
        json!({"type": "rate_limit_event",
            "rate_limit_info": {"status": "rejected", "resetsAt": 946_688_400}}),
        json!({"type": "assistant", "error": "rate_limit", "timestamp": "2000-01-01T00:00:00.250Z",
            "message": {"model": "<synthetic>", "content": "Limit reached."}}),
    ];
    let mut judge = Judge::new(&ClaudeCode, &Terms::default()).unwrap();
    for line in lines {
        judge.feed(Source::Stdout, format!("{line}\n").as_bytes(), &mut |_| {});
    }
    let verdict = judge.finish(Exit::Code(1), &mut |_| {});
    let problem = verdict.result().unwrap_err();
    assert_eq!((problem.reason, problem.retry_after_seconds), (Reason::RateLimited, Some(3600)));
}

#[test]
fn only_on_linux_is_a_readers_workspace_mounted_read_only() {
    let mounts = |os| {
        let mut request = Request::new("sonnet".parse().unwrap(), "Go.".parse().unwrap(), "/repo");
        request.allow.push("Bash(ls)".parse().unwrap());
        request.sandbox = Sandbox::ReadOnly;
        let mut host =
            HostFacts::new("run".parse().unwrap(), "/claude".into(), "/me".into(), "/run".into());
        host.platform.os = os;
        let plan = ClaudeCode.plan(&request, &host).unwrap();
        plan.restrictions.contains(&Mount::new("/repo", Access::ReadOnly))
    };
    assert!(mounts(Os::Linux) && !mounts(Os::MacOs));
}
