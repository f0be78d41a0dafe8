use longrein_memory::{Date, Filter, Level, NewClaim, RuleRemoval, pack_rules};

use crate::{World, claim, deny, refused, texts};

#[test]
fn a_superseded_claim_is_history_only() {
    let world = World::new();
    let old = world.add("The cache port is 6379", |_| ());
    let new = world.add("The cache port is 6380", |claim| claim.supersedes = Some(old.id));
    let store = world.store();
    assert_eq!(store.search("cache ports", 9).unwrap(), std::slice::from_ref(&new));
    refused(
        store.add(claim("Again", |claim| claim.supersedes = Some(old.id))),
        "already superseded",
    );
    refused(store.forget(&[new.id, 77], RuleRemoval::Refuse), "no claim 77");
    assert_eq!(texts(&store), ["The cache port is 6380"]);
    store.forget(&[new.id, new.id], RuleRemoval::Refuse).unwrap();
    assert_eq!(store.search("cache", 9).unwrap(), []);
}

#[test]
fn saying_a_claim_again_is_its_review() {
    let world = World::new();
    let mut due = Filter::default();
    due.due = true;
    let first = world.add("Keys rotate", |claim| claim.review = Some(Date::today()));
    world.add("Not yet", |claim| claim.review = Date::on_or_in("2d").ok());
    assert_eq!(world.store().claims(due).unwrap(), std::slice::from_ref(&first));
    let again = world.add(" Keys\r\n rotate ", |claim| claim.standing = true);
    assert_eq!((again.id, again.standing), (first.id, true));
    assert_eq!(world.store().claims(due).unwrap(), []);
    assert_eq!(world.store().search("keys", 9).unwrap(), [again]);
}

#[test]
fn bad_claims_are_refused_by_cause() {
    type Adjust = fn(&mut NewClaim);
    fn rule(claim: &mut NewClaim) -> &mut longrein_memory::RuleConfig {
        claim.rule.insert(deny("git push").unwrap())
    }
    let cases: [(Adjust, &str); 9] = [
        (|claim| claim.text = " \n".into(), "claim is empty"),
        (|claim| claim.text = "x".repeat(1001), "shorten it to 1000"),
        (|claim| claim.text = "\x1b[2J".into(), "control character"),
        (|claim| claim.source = "\u{202e}x".into(), "control character"),
        (|claim| claim.supersedes = Some(4), "no claim 4"),
        (|claim| rule(claim).level = Level::Off, "`deny` or `ask`"),
        (|claim| rule(claim).commands.clear(), "matches nothing"),
        (|claim| rule(claim).commands.push("a | b".into()), "more than one command"),
        (|claim| rule(claim).examples.push("git pull".into()), "its example"),
    ];
    let world = World::new();
    for (adjust, naming) in cases {
        refused(world.store().add(claim("Fine", adjust)), naming);
    }
    assert!(texts(&world.store()).is_empty());
    for day in ["2027-02-30", "01/02/2027", "9999999y", ""] {
        refused(Date::on_or_in(day), "2027-03-01");
    }
}

#[test]
fn a_rule_goes_only_when_a_person_says_so() {
    let world = World::new();
    let ruled = world.add("Atlantis applies", |claim| claim.rule = deny("terraform apply"));
    let store = world.store();
    let rules = || pack_rules(&world.places, &[&world.repo]).unwrap();
    let before = rules();
    assert_eq!((&*before[0].id, &*before[0].reason), ("claim-1", "Atlantis applies"));

    let retiring = r#"{"text":"Atlantis applies","superseded":true}"#;
    refused(store.forget(&[ruled.id], RuleRemoval::Refuse), "--drop-rule");
    refused(
        store.add(claim("Apply away", |claim| claim.supersedes = Some(ruled.id))),
        "--drop-rule",
    );
    refused(
        store.add(claim("Atlantis applies", |claim| claim.rule = deny("other"))),
        "--drop-rule",
    );
    refused(store.import(retiring.as_bytes(), None, RuleRemoval::Refuse), "--drop-rule");
    world.add("Atlantis applies", |_| ());
    assert_eq!(rules(), before);

    store.forget(&[ruled.id], RuleRemoval::Allow).unwrap();
    assert_eq!(rules(), []);
}

#[test]
fn an_export_comes_back_whole_and_once() {
    let (from, to) = (World::new(), World::new());
    let first = from.add("Port 1", |claim| claim.standing = true);
    let second = from.add("Port 2", |claim| claim.supersedes = Some(first.id));
    from.add("Port 1", |claim| claim.supersedes = Some(second.id));
    from.add("No \"force\" — ever", |claim| claim.rule = deny("git push --force"));
    let export = from.store().export(None).unwrap();
    let as_saved_on_windows = format!("\u{feff}{}\r\n", export.replace('\n', "\r\n"));
    for added in [4, 0] {
        let done = to.store().import(as_saved_on_windows.as_bytes(), None, RuleRemoval::Refuse);
        assert_eq!(done.unwrap().added, added);
        assert_eq!(to.store().export(None).unwrap(), export);
    }
    assert_eq!(pack_rules(&to.places, &[&to.repo]).unwrap().len(), 1);
}

#[test]
fn an_import_carries_a_correction_to_a_store_that_has_the_old_claim() {
    let (from, to) = (World::new(), World::new());
    let old = from.add("Port 1", |_| ());
    let stale = from.store().export(None).unwrap();
    from.add("Port 2", |claim| claim.supersedes = Some(old.id));
    for export in [&stale, &from.store().export(None).unwrap(), &stale] {
        to.store().import(export.as_bytes(), None, RuleRemoval::Refuse).unwrap();
    }
    assert_eq!(texts(&to.store()), ["Port 2"]);
}

#[test]
fn one_bad_line_stops_an_import() {
    let store = World::new();
    for (line, naming) in [
        (r#"{"text":""}"#, "line 2: the claim is empty"),
        (r#"{"text":"x","rules":{}}"#, "line 2: unknown field `rules`"),
        (r#"{"text":"x","date":"1.2.2027"}"#, "line 2: \"1.2.2027\" is not a day"),
        (r#"{"version":2,"body":"x"}"#, "upgrade longrein"),
        ("[]", "line 2"),
    ] {
        let input = format!("{{\"text\":\"good\"}}\n{line}");
        refused(store.store().import(input.as_bytes(), None, RuleRemoval::Refuse), naming);
    }
    assert!(texts(&store.store()).is_empty());
}

#[test]
fn no_text_is_query_syntax() {
    let world = World::new();
    world.add("near the column filter", |_| ());
    for text in ["\"column", "column* OR", "terms:column", "NEAR(column", "-column ^ \0 '"] {
        assert_eq!(world.store().search(text, 9).unwrap().len(), 1, "{text}");
    }
}
