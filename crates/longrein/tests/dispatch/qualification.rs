use crate::site::{Site, assert_problem, result, said};

const RUN: &str = "run --json --provider grok --model m --brief brief.md";
const APPROVE: &str = "approve grok --reviewer 'automated test'";

fn code(site: &Site, line: &str) -> i32 {
    site.command(line).output().unwrap().status.code().unwrap()
}

#[test]
fn only_an_approval_of_live_evidence_qualifies_and_only_that_version() {
    let site = Site::new("say grok-smoke-ok; end");
    assert_problem(&result(&mut site.command(RUN)), "unqualified", "longrein qualify grok --model");
    assert_eq!((code(&site, "qualify grok --rehearse"), code(&site, APPROVE)), (0, 2));
    assert_eq!(code(&site, "qualify grok --model m"), 0);
    assert_problem(&result(&mut site.command(RUN)), "unqualified", "nobody");

    assert_eq!((code(&site, "approve grok --reviewer ' '"), code(&site, APPROVE)), (2, 0));
    assert_eq!(result(&mut site.command(RUN))["qualified"], true);
    assert_eq!(site.json("profiles grok --json")["qualified"], true);

    let mut ci = site.command(RUN);
    ci.env("LONGREIN_HOME", site.root.join("ci"))
        .env("LONGREIN_APPROVALS", site.root.join("longrein/approvals"));
    assert_eq!(result(&mut ci)["qualified"], true);

    site.fake("1.0.50", "say ok; end");
    site.write(
        "longrein/approvals/grok-1.0.50.json",
        &site.read("longrein/approvals/grok-1.0.41.json"),
    );
    assert_problem(
        &result(&mut site.command(RUN)),
        "unqualified",
        "1.0.50 is installed, but 1.0.41 is approved",
    );
    assert_eq!(site.json("profiles grok --json")["qualified"], false);
}

#[test]
fn evidence_with_a_failed_check_cannot_be_approved_even_when_edited() {
    for behaviour in ["say other-words; end", "say grok-smoke-ok", "say grok-smoke-ok; end; exit 1"]
    {
        let site = Site::new(behaviour);
        assert_eq!((code(&site, "qualify grok --model m"), code(&site, APPROVE)), (1, 2));
        let path = "longrein/evidence/grok/1.0.41.live.json";
        site.write(path, &site.read(path).replace("\"passed\": false", "\"passed\": true"));
        assert!(said(&site.command(APPROVE).output().unwrap()).contains("cannot be approved"));
    }
}

#[test]
fn an_approval_is_carried_to_an_update_only_once_the_scenarios_pass() {
    let site = Site::new("say grok-smoke-ok; end");
    let run = |version: &str| {
        site.fake(version, "say ok; end");
        result(&mut site.command(RUN))
    };
    assert_eq!(code(&site, "qualify grok --model m"), 0);
    assert_eq!(code(&site, &format!("{APPROVE} --accept-updates")), 0);
    assert_problem(&run("1.0.100"), "unqualified", "longrein qualify grok --rehearse");

    // The fake fails the smoke. It cannot pass scenarios, so the library records those.
    assert_eq!(code(&site, "qualify grok --rehearse"), 1);
    assert_problem(&run("1.0.100"), "unqualified", "it failed the smoke test");
    let places = longrein::dispatch::Places::under(site.root.join("longrein"));
    let dispatcher = longrein::Dispatcher::new(places, site.env());
    for version in ["1.0.100", "1.0.9", "2.0.0", "1.1.0-beta"] {
        let version = version.to_owned().try_into().unwrap();
        dispatcher.record_scenarios("grok", &version, 40, Vec::new()).unwrap();
    }
    let carried = run("1.0.100");
    assert_eq!((&carried["answer"], &carried["qualified"]), (&"ok".into(), &false.into()));
    assert!(carried["notes"].to_string().contains("grok 1.0.41 was carried to 1.0.100"));
    for version in ["1.0.9", "2.0.0", "1.1.0-beta"] {
        assert_problem(&run(version), "unqualified", "but 1.0.41 is approved");
    }

    assert_eq!(code(&site, APPROVE), 0);
    assert_problem(&run("1.0.100"), "unqualified", "but 1.0.41 is approved");
}
