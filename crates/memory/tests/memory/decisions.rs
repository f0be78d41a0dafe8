use longrein_memory::{NewDecision, Outcome};

use crate::{World, refused};

fn new(question: &str, options: &str, members: &str) -> NewDecision {
    let list = |text: &str| text.split_whitespace().map(String::from).collect();
    NewDecision::new(question, list(options), list(members))
}

#[test]
fn ballots_are_counted() {
    let decided = |choice: &str| Outcome::Decided(choice.into());
    let world = World::new();
    let store = world.store();
    // One letter for each member's choice; a dash casts no ballot.
    for (choices, outcome, dissent, missing) in [
        ("aaa", decided("a"), "", ""),
        ("abB", decided("b"), "m0", ""),
        ("a-a", decided("a"), "", "m1"),
        ("ab-", Outcome::Tie, "", "m2"),
        ("abc", Outcome::Tie, "", ""),
        ("a--", Outcome::NoQuorum, "", "m1 m2"),
        ("---", Outcome::NoQuorum, "", "m0 m1 m2"),
    ] {
        let id = store.open_decision(&new("Which?", "a b c", "m0 m1 m2")).unwrap().0.id;
        for (n, choice) in choices.chars().enumerate().filter(|&(_, choice)| choice != '-') {
            store.vote(id, &format!("m{n}"), &choice.to_string(), "because").unwrap();
        }
        let tally = store.close_decision(id).unwrap();
        let against: Vec<_> = tally.dissent.iter().map(|ballot| &*ballot.member).collect();
        assert_eq!(tally.outcome, outcome, "{choices}");
        assert_eq!((&*against.join(" "), &*tally.decision.missing.join(" ")), (dissent, missing));
    }
}

#[test]
fn ballots_are_sealed_until_you_cast_yours_and_final_after() {
    let world = World::new();
    let store = world.store();
    let id = store.open_decision(&new("Which?", "a b", "x y z")).unwrap().0.id;
    store.vote(id, "x", "a", "cheaper").unwrap();
    for viewer in [None, Some("y"), Some("stranger")] {
        refused(store.tally(id, viewer), "still to vote: y, z");
    }
    assert_eq!(store.tally(id, Some("x")).unwrap().votes, [1, 0]);
    refused(store.vote(id, "X", "b", "second thoughts"), "a ballot is final");
    refused(store.vote(id, "stranger", "b", "why not"), "no member");
    refused(store.vote(id, "y", "c", "neither"), "no option");
    refused(store.vote(id, "y", "b", ""), "reason is empty");
    store.close_decision(id).unwrap();
    refused(store.vote(id, "y", "a", "now that I have seen it"), "is closed");
}

#[test]
fn a_lead_that_can_still_change_is_no_decision() {
    let world = World::new();
    let store = world.store();
    let id = store.open_decision(&new("Which?", "a b", "v w x y z")).unwrap().0.id;
    for (member, choice) in [("v", "a"), ("w", "a"), ("x", "b")] {
        store.vote(id, member, choice, "because").unwrap();
    }
    assert_eq!(store.tally(id, Some("v")).unwrap().outcome, Outcome::Open);
}

#[test]
fn an_open_decision_is_reused() {
    let world = World::new();
    let store = world.store();
    let (first, filed) = store.open_decision(&new("Which one?", "a b", "x y")).unwrap();
    assert!(filed);
    assert_eq!(store.open_decision(&new("which  ONE?", "B a", "x y")).unwrap(), (first, false));
    refused(store.open_decision(&new("Which one?", "a c", "x y")), "other options");
    refused(store.open_decision(&new("Other?", "a", "x")), "from 2 to 32 options");
    refused(store.open_decision(&new("Other?", "a b", "x X")), "given twice");
}
