use std::fs::{self, File};
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use longrein_memory::{Conversation, Date, Settings, Store, pack_rules, status_line};
use longrein_settings::ConfigFile;

use crate::{World, ids, prompt, refused, tool};

const STAGING: &str = "The staging database listens on port 5433";
const ASK: &str = "Connect to the staging database";

fn age_files(world: &World, by: Duration) {
    let folder = Store::path(&world.places).with_file_name("conversations");
    for entry in fs::read_dir(folder).unwrap() {
        File::open(entry.unwrap().path()).unwrap().set_modified(SystemTime::now() - by).unwrap();
    }
}

#[test]
fn with_no_store_nothing_is_touched() {
    let world = World::new();
    assert!(Conversation::join(&world.places, &world.repo, "s", Settings::default()).is_none());
    assert_eq!(pack_rules(&world.places, &[&world.repo]).unwrap(), []);
    let status = status_line(&world.places, &world.repo, r#"{"session_id":"s"}"#, "ada");
    assert_eq!(status.unwrap(), "ada · no work item · 0 due");
    assert!(!world.places.state().exists());
}

#[test]
fn a_claim_is_delivered_once_in_each_conversation() {
    let world = World::new();
    world.add(STAGING, |_| ());
    let talk = world.talk("../s", |_| ());
    talk.prompted(ASK).unwrap();
    let told: Vec<String> = thread::scope(|scope| {
        let tools: Vec<_> = (0..12).map(|_| scope.spawn(|| tool(&talk, "ls", "", false))).collect();
        tools.into_iter().map(|tool| tool.join().unwrap()).collect()
    });
    assert_eq!(told.concat().matches(STAGING).count(), 1);
    assert_eq!(prompt(&talk, ASK), "");
    assert_eq!(ids(&prompt(&world.talk("other", |_| ()), ASK)), [1]);
    assert_eq!(prompt(&world.talk("off", |settings| settings.deliver = false), ASK), "");
}

#[test]
fn an_unrelated_prompt_gets_nothing_even_from_the_turn_before() {
    let world = World::new();
    world.add(STAGING, |_| ());
    let talk = world.talk("s", |_| ());
    talk.prompted(ASK).unwrap();
    assert_eq!(prompt(&talk, "Write a haiku"), "");
    assert_eq!(ids(&prompt(&talk, ASK)), [1]);
}

#[test]
fn the_budget_holds_and_cuts_no_claim() {
    let world = World::new();
    world.fill((0..5).map(|n| format!("{STAGING} {n} {} end", ".".repeat(700))));
    let talk = world.talk("s", |_| ());
    for count in [2, 2, 1, 0] {
        let told = prompt(&talk, ASK);
        assert!(told.len() <= 2000);
        assert_eq!((ids(&told).len(), told.matches(" end (").count()), (count, count));
    }
}

#[test]
fn a_failure_brings_up_to_three_standing_claims_that_share_two_words() {
    let world = World::new();
    world.add("A linker failure about openssl is passing news", |_| ());
    world.add("The linker is mold", |claim| claim.standing = true);
    world.add("An error in a file is bad", |claim| claim.standing = true);
    let error = "error: linker cannot find file libssl (openssl)";
    assert_eq!(tool(&world.talk("s", |_| ()), "cargo build", error, true), "");
    for n in 0..4 {
        world.add(&format!("For cargo, openssl needs step{n}"), |claim| claim.standing = true);
    }
    let talk = world.talk("s", |_| ());
    assert_eq!(tool(&talk, "cargo build", error, false), "");
    assert_eq!(ids(&tool(&talk, "cargo build", error, true)), [7, 6, 5]);
    assert_eq!(tool(&talk, "cargo build", error, true), "");
}

#[test]
fn a_claim_that_fits_the_prompt_and_the_failure_comes_once() {
    let world = World::new();
    world.add(STAGING, |claim| claim.standing = true);
    let talk = world.talk("s", |_| ());
    talk.prompted(ASK).unwrap();
    assert_eq!(ids(&tool(&talk, "psql staging", "port closed", true)), [1]);
}

#[test]
fn compaction_counts_eight_and_the_end_counts_the_rest() {
    let world = World::new();
    world.fill((0..10).map(|n| format!("Topic{n} needs gadget{n}")));
    let talk = world.talk("s", |_| ());
    let uses = || (1..=10).map(|id| world.store().claim(id).unwrap().uses).collect::<Vec<_>>();
    for n in 0..10 {
        assert_eq!(ids(&prompt(&talk, &format!("topic{n} gadget{n}"))), [n + 1]);
    }
    // A CLI that runs another's hook files fires each event twice.
    talk.compacted().and_then(|()| talk.compacted()).unwrap();
    assert_eq!(uses(), [0, 0, 1, 1, 1, 1, 1, 1, 1, 1]);
    assert_eq!(ids(&prompt(&talk, "topic9 gadget9")), [10]);
    talk.ended().and_then(|()| talk.ended()).unwrap();
    assert_eq!(uses(), [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
    assert_eq!(ids(&prompt(&talk, "topic9 gadget9")), [10]);
}

#[test]
fn use_raises_rank() {
    let world = World::new();
    world.fill(["Redis cache alpha", "Redis cache gamma"].map(String::from));
    assert_eq!(ids(&prompt(&world.talk("before", |_| ()), "redis cache")), [2, 1]);
    let talk = world.talk("s", |_| ());
    assert_eq!(ids(&prompt(&talk, "alpha")), [1]);
    talk.ended().unwrap();
    assert_eq!(ids(&prompt(&world.talk("after", |_| ()), "redis cache")), [1, 2]);
}

#[test]
fn a_stale_conversation_expires() {
    let world = World::new();
    world.add(STAGING, |_| ());
    let old = world.talk("old", |_| ());
    prompt(&old, ASK);
    for (days, told_again) in [(6, false), (8, true)] {
        age_files(&world, Duration::from_secs(days * 86_400));
        prompt(&world.talk("new", |_| ()), "hello");
        assert_eq!(!prompt(&old, ASK).is_empty(), told_again);
    }
}

#[test]
fn a_caller_can_queue_a_note_and_keep_a_value_for_the_turn() {
    let world = World::new();
    let talk = world.talk("s", |settings| settings.track_work = true);
    talk.tell("Wait").and_then(|()| talk.tell("Wait")).unwrap();
    assert_eq!(talk.take_context().unwrap().unwrap(), "Wait");
    talk.keep("a", "1").and_then(|()| talk.keep("b", "2")).unwrap();
    assert_eq!((talk.take("a").unwrap(), talk.take("a").unwrap()), (Some("1".into()), None));
    talk.prompted("next").unwrap();
    assert_eq!(talk.take("b").unwrap(), None);
}

#[test]
fn the_status_line_is_cached_for_each_conversation() {
    let world = World::new();
    let status = |id: &str| {
        let payload = serde_json::json!({ "session_id": id, "cwd": world.repo }).to_string();
        status_line(&world.places, Path::new("/"), &payload, "a\x1bda").unwrap()
    };
    let receipt = world.store().open_work("Fix login", true, "ada").unwrap();
    world.talk("s", |_| ()).credit(&receipt).unwrap();
    assert_eq!(status("s"), "a da · #1 Fix login · 0 due");
    world.add("Keys rotate", |claim| claim.review = Some(Date::today()));
    assert_eq!(status("other"), "a da · no work item · 1 due");
    age_files(&world, Duration::ZERO);
    assert_eq!(status("s"), "a da · #1 Fix login · 0 due");
    age_files(&world, Duration::from_secs(16));
    assert_eq!(status("s"), "a da · #1 Fix login · 1 due");
}

#[test]
fn a_repository_only_tightens_the_settings() {
    let file = |text: &str| ConfigFile::parse(Path::new("f.toml"), text.into()).unwrap();
    let resolve = |user, repository| Settings::resolve(Some(&file(user)), Some(&file(repository)));
    let settings = resolve(
        "[memory]\ndeliver = false\nmax-claims = 9",
        "[memory]\ndeliver = true\nbudget = 9000\nmax-claims = 7",
    );
    let settings = settings.unwrap();
    assert_eq!((settings.deliver, settings.budget, settings.max_claims), (false, 2000, 7));
    refused(resolve("[memory]\nbudget = 5", ""), "from 1500 to 9000");
    refused(resolve("", "[work]\ntrak = true"), "unknown field `trak`");
}
