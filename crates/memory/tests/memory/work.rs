use longrein_memory::{Conversation, Stop, Store};

use crate::{World, prompt, refused, tool};

fn tracked(world: &World, id: &str) -> Conversation {
    world.talk(id, |settings| settings.track_work = true)
}

fn stop(talk: &Conversation) -> Option<String> {
    talk.stopping(Stop::TurnEnded).unwrap()
}

#[test]
fn untracked_work_is_nudged_once_and_blocked_once_a_turn() {
    let world = World::new();
    let talk = tracked(&world, "s");
    assert_eq!(prompt(&talk, "Fix it"), "");
    assert_eq!(stop(&talk), None, "no tool was used");
    assert!(tool(&talk, "ls", "", false).contains("longrein work open"));
    assert_eq!(tool(&talk, "ls", "", false), "");
    assert_eq!(talk.stopping(Stop::Shutdown).unwrap(), None);
    assert_eq!(talk.stopping(Stop::AfterBlock).unwrap(), None);
    assert!(stop(&talk).is_some());
    tool(&talk, "ls", "", false);
    assert_eq!(stop(&talk), None);

    prompt(&talk, "Next");
    tool(&talk, "ls", "", false);
    assert!(stop(&talk).is_some());
    assert!(!Store::path(&world.places).exists());
}

#[test]
fn with_tracking_off_nothing_is_asked() {
    let world = World::new();
    world.store();
    let talk = world.talk("s", |_| ());
    assert_eq!((tool(&talk, "ls", "", false), stop(&talk)), (String::new(), None));
}

#[test]
fn a_receipt_ties_an_item_to_the_conversation_that_saw_it_first() {
    let world = World::new();
    let (talk, other) = (tracked(&world, "s"), tracked(&world, "other"));
    let receipt = world.store().open_work("Fix login", true, "ada").unwrap();
    let as_json = serde_json::to_string(&receipt).unwrap();
    assert_eq!((tool(&talk, "", &as_json, false), stop(&talk)), (String::new(), None));
    assert!(tool(&other, "cat log", &receipt.to_string(), false).contains("no work item"));
    assert!(stop(&other).is_some());

    prompt(&talk, "Go on");
    tool(&talk, "ls", "", false);
    assert!(stop(&talk).unwrap().contains("longrein work note 1"));

    talk.compacted().unwrap();
    assert_eq!(prompt(&talk, "Go on"), "");
    assert!(tool(&talk, "ls", "", false).contains("1: Fix login"));
    assert_eq!(tool(&talk, "ls", "", false), "");

    let receipt = world.store().close_work(1, None, "ada").unwrap();
    tool(&talk, "", &receipt.to_string(), false);
    assert_eq!(stop(&talk), None);
    talk.compacted().unwrap();
    assert!(!tool(&talk, "ls", "", false).contains("Fix login"));
}

#[test]
fn a_silenced_command_counts_only_if_its_step_happened() {
    for (command, counts) in [
        ("longrein work take 1 >/dev/null", true),
        ("cd src && \"/opt/my tools/longrein\" work take $id>/dev/null", true),
        ("longrein work take 2", false),
        ("longrein work close 1", false),
        ("longrein work list", false),
    ] {
        let world = World::new();
        world.store().open_work("Fix login", false, "ada").unwrap();
        world.store().take_work(1, "ada").unwrap();
        let talk = tracked(&world, "s");
        tool(&talk, command, "", false);
        assert_eq!(stop(&talk).is_none(), counts, "{command}");
    }
}

#[test]
fn a_closed_item_keeps_its_notes_and_takes_no_more() {
    let world = World::new();
    let store = world.store();
    store.open_work("Fix login", false, "ada").unwrap();
    assert_eq!(store.take_work(1, "bo").unwrap().item.holder.unwrap(), "bo");
    store.note_work(1, "Found it", "bo").unwrap();
    store.close_work(1, Some("Fixed"), "bo").unwrap();
    refused(store.take_work(1, "ada"), "was closed");
    refused(store.note_work(2, "x", "ada"), "no work item 2");
    assert_eq!(store.work_items(false).unwrap(), []);
    assert_eq!(store.work_items(true).unwrap()[0].notes.len(), 2);
}
