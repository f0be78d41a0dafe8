use longrein_gemini::Gemini;
use longrein_gemini::core::{HostFacts, LaunchPlan, Problem, Provider, Request, Sandbox, Staged};
use serde_json::Value;

fn plan(files: &[(&str, &str)], change: impl FnOnce(&mut Request)) -> Result<LaunchPlan, Problem> {
    let mut request = Request::new("gemini-2.5-pro".parse()?, "Go.".parse()?, "/work");
    request.sandbox = Sandbox::WorkspaceWrite;
    change(&mut request);
    let mut host = HostFacts::new("run".parse()?, "/gemini".into(), "/home".into(), "/own".into());
    host.files.extend(files.iter().map(|&(path, text)| (path.into(), text.into())));
    Gemini.plan(&request, &host)
}

fn settings(plan: &LaunchPlan) -> Value {
    let staged = plan.files.iter().find(|file| file.path().ends_with("settings.json"));
    let Some(Staged::File { contents, .. }) = staged else { panic!("{plan:?}") };
    contents.parse().unwrap()
}

#[test]
fn the_login_is_kept_and_what_grants_is_not() {
    let users = "\u{feff}{ // mine\r\n\"security\": {\"auth\": {\"selectedType\": \"oauth-personal\"}, \
                 \"folderTrust\": {\"enabled\": false}}, \"tools\": {\"allowed\": [\"all\"]} }";
    let files = [("/home/.gemini/settings.json", users)];
    let plan = plan(&files, |_| {}).unwrap();
    let settings = settings(&plan);
    assert_eq!(settings["security"]["auth"]["selectedType"], "oauth-personal");
    assert!(
        settings["security"]["folderTrust"].is_null() && settings["tools"]["allowed"].is_null()
    );
    let (path, target) = ("/own/home/.gemini/oauth_creds.json", "/home/.gemini/oauth_creds.json");
    assert!(plan.files.contains(&Staged::Link { path: path.into(), target: target.into() }));
    assert!(plan.needs.iter().any(|mount| mount.path.ends_with(target)));
}

#[test]
fn only_a_mention_that_gemini_would_attach_is_escaped() {
    for (brief, sent) in [
        ("/init", " /init"),
        ("@a.md and @a.md.", r"\@a.md and \@a.md."),
        ("(@a.md:3), @/work/a.md#L2", r"(\@a.md:3), \@/work/a.md#L2"),
        (r#"@b/../a.md @a\.md @"a.md""#, r#"\@b/../a.md \@a\.md \@"a.md""#),
        (r"é@b.md, @@ -1 +1 @@, \@a.md @", r"é@b.md, @@ -1 +1 @@, \@a.md @"),
    ] {
        let plan = plan(&[("/work/a.md", "")], |request| request.brief = brief.parse().unwrap());
        assert_eq!(plan.unwrap().stdin.unwrap(), sent);
    }
}

#[test]
fn what_cannot_be_kept_is_refused() {
    let check = |files: &[(&str, &str)], change: &dyn Fn(&mut Request), cause: &str| {
        let problem = plan(files, change).unwrap_err();
        assert!(problem.detail.contains(cause) && !problem.detail.contains("hush"), "{problem}");
    };
    check(&[], &|request| request.allow.push("Mcp(a__b)".parse().unwrap()), "--mcp-config");
    check(&[], &|request| request.model = "flash".parse().unwrap(), "pick the model");
    let effort = |request: &mut Request| {
        (request.model, request.effort) = ("gemma-4".parse().unwrap(), Some("low".into()));
    };
    check(&[], &effort, "--effort");
    check(&[("/etc/gemini-cli/policies", "company.toml")], &|_| {}, "/etc/gemini-cli");
    check(
        &[("/home/.gemini/settings.json", "{\n\"key\": hush }")],
        &|_| {},
        "settings.json, line 2",
    );
}
