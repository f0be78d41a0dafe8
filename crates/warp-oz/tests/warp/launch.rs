use longrein_warp_oz::Warp;
use longrein_warp_oz::core::{
    Access, HostFacts, Mount, Provider, Reason, Rehearse, Report, Request, Sandbox, Staged,
};

fn request() -> Request {
    let mut request = Request::new("m-1".parse().unwrap(), "Do it.".parse().unwrap(), "/work dir");
    request.sandbox = Sandbox::External;
    request
}

fn host() -> HostFacts {
    HostFacts::new("run-1".parse().unwrap(), "/bin/oz".into(), "/home/u".into(), "/scratch".into())
}

#[test]
fn the_brief_travels_as_a_skill_named_by_path() {
    let plan = Warp::default().plan(&request(), &host()).unwrap();
    let skill = ".agents/skills/longrein-brief-run-1/SKILL.md";
    assert_eq!(
        plan.args.join("|"),
        format!(
            "agent|run|--output-format|json|--model|m-1|--cwd|/work dir|--skill|{skill}|--no-snapshot"
        )
    );
    let [Staged::File { path, contents }] = plan.files.as_slice() else { panic!("{plan:?}") };
    assert_eq!(path, &request().workspace.join(skill));
    assert!(contents.starts_with("---\nname: \"longrein-brief-run-1\"\ndescription: "));
    assert!(contents.ends_with("\nDo it.\n") && plan.stdin.is_none() && plan.pty);
}

#[test]
fn the_sandbox_shows_only_warps_own_folders() {
    let mut host = host();
    host.env.insert("XDG_STATE_HOME".into(), "/state".into());
    let expected = [
        Mount::new("/state/warp-terminal", Access::Writable),
        Mount::new("/home/u/.config/warp-terminal", Access::ReadOnly),
    ];
    assert_eq!(Warp::default().plan(&request(), &host).unwrap().needs, expected);
}

#[test]
fn a_brief_is_neither_front_matter_nor_a_command() {
    for brief in ["/plan it", " \n/plan it", "---\nname: other\n---\n/plan", "a\r\n---\r\nb"] {
        let skill = Warp::default().skill(&host().id, &brief.parse().unwrap()).unwrap();
        let (front, body) = skill.contents.split_once("\n---\n").unwrap();
        assert_eq!(front.lines().count(), 3);
        assert!(body.starts_with(char::is_alphabetic) && body.contains(brief), "{body}");
    }
}

#[test]
fn a_name_that_is_too_long_is_refused_and_never_shortened() {
    let aiwg = Warp::with_skill_prefix("aiwg-brief-").unwrap();
    for (warp, longest) in [(Warp::default(), 48), (aiwg, 52)] {
        let skill = |length| warp.skill(&"a".repeat(length).parse().unwrap(), &request().brief);
        assert_eq!(skill(longest).unwrap().name.len(), 63);
        assert!(skill(longest + 1).unwrap_err().detail.ends_with(&format!("at most {longest}")));
    }
}

#[test]
fn a_bad_prefix_is_refused() {
    for prefix in ["", "-a", "Brief-", "../a", "a:b", "a\"", &"a".repeat(63)] {
        assert_eq!(Warp::with_skill_prefix(prefix).unwrap_err().reason, Reason::BadRequest);
    }
}

#[test]
fn what_warp_cannot_honour_is_refused_with_the_fix() {
    type Change = fn(&mut Request);
    let cases: [(Change, &str); 9] = [
        (|it| it.sandbox = Sandbox::ReadOnly, "--sandbox external"),
        (|it| it.sandbox = Sandbox::WorkspaceWrite, "--sandbox external"),
        (|it| it.effort = Some("low".into()), "--effort"),
        (|it| it.allow.push("Read".parse().unwrap()), "--allow"),
        (|it| it.deny.push("Bash".parse().unwrap()), "--deny"),
        (|it| it.guard = Some("/bin/longrein".into()), "--guard"),
        (|it| it.rehearse = Some(Rehearse::default()), "--rehearse"),
        (|it| it.report = Report::Schema("{}".into()), "--schema"),
        (|it| it.model = "auto-genius".parse().unwrap(), "model list"),
    ];
    for (change, fix) in cases {
        let mut request = request();
        change(&mut request);
        let problem = Warp::default().plan(&request, &host()).unwrap_err();
        assert!(problem.reason == Reason::Unsupported && problem.detail.contains(fix), "{problem}");
    }
}
