use std::{fs, thread};

use longrein_memory::{Error, NewDecision, Outcome, Scope, Store, pack_rules};

use crate::{World, claim, deny, prompt, refused, texts};

fn from_dump(world: &World, then: &str) {
    let path = Store::path(&world.places);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let db = rusqlite::Connection::open(path).unwrap();
    db.execute_batch(include_str!("stored-v1/store.sql")).unwrap();
    db.execute_batch(then).unwrap();
}

#[test]
fn a_version_1_store_still_works() {
    let world = World::new();
    from_dump(&world, "");
    let store = Store::open(&world.places, "/".as_ref()).unwrap();
    let found = store.search("which port has staging?", 5).unwrap();
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].text, "The staging database listens on port 5433.");
    assert_eq!((found[0].supersedes, found[0].standing, found[0].is_due()), (Some(1), true, true));
    assert_eq!(
        pack_rules(&world.places, &[&world.repo]).unwrap()[0].commands,
        ["terraform destroy"]
    );
    assert_eq!(store.work_items(false).unwrap()[0].notes[0].text, "Found the cause");
    store.vote(1, "bo", "sqlite", "No server").unwrap();
    assert_eq!(store.tally(1, None).unwrap().outcome, Outcome::Decided("sqlite".into()));
    store.forget(&[found[0].id], Default::default()).unwrap();
    assert_eq!(store.search("staging", 5).unwrap(), []);
    assert_eq!(store.add(claim("New", |_| ())).unwrap().id, 4);
}

#[test]
fn a_version_1_export_still_imports() {
    let (world, export) = (World::new(), include_str!("stored-v1/export.jsonl"));
    let done = world.store().import(export.as_bytes(), None, Default::default()).unwrap();
    assert_eq!((done.added, done.rules, texts(&world.store()).len()), (4, 1, 3));
    let port = world.store().claim(2).unwrap();
    assert_eq!((port.supersedes, port.standing, port.is_due()), (Some(1), true, true));
    assert_eq!(world.store().claim(4).unwrap().scope, Scope::Repo);
    assert_eq!(pack_rules(&world.places, &[]).unwrap()[0].writes, ["*.tfstate"]);
}

#[test]
fn version_1_files_beside_the_store_are_read_and_newer_ones_are_not() {
    let world = World::new();
    from_dump(&world, "");
    let beside = |name: &str| Store::path(&world.places).with_file_name(name);
    let newer = |text: &str| text.replace(r#""version":1"#, r#""version":2"#);

    let rules = include_str!("stored-v1/rules.json");
    for (copy, command) in [(rules, "terraform apply"), (&newer(rules), "terraform destroy")] {
        fs::write(beside("rules.json"), copy).unwrap();
        assert_eq!(pack_rules(&world.places, &[&world.repo]).unwrap()[0].commands, [command]);
    }

    let ask = "Connect to the staging database";
    assert!(prompt(&world.talk("other", |_| ()), ask).contains("5433"));
    let told = include_str!("stored-v1/conversation.json");
    let file = beside("conversations/043a718774c572bd8a25adbeb1bfcd5c");
    fs::write(&file, told).unwrap();
    assert_eq!(prompt(&world.talk("s", |_| ()), ask), "");
    fs::write(&file, newer(told)).unwrap();
    refused(world.talk("s", |_| ()).prompted(ask), "upgrade longrein");
}

#[test]
fn a_newer_store_is_refused_and_left_alone() {
    let world = World::new();
    from_dump(&world, "PRAGMA user_version = 99");
    let before = fs::read(Store::path(&world.places)).unwrap();
    refused(Store::open(&world.places, &world.repo), "upgrade longrein");
    assert!(matches!(pack_rules(&world.places, &[&world.repo]), Err(Error::Newer { .. })));
    assert_eq!(fs::read(Store::path(&world.places)).unwrap(), before);
}

#[test]
fn rules_outlast_damage_to_either_copy_and_never_vanish_in_silence() {
    let world = World::new();
    world.add("Atlantis applies", |claim| claim.rule = deny("terraform apply"));
    let db = Store::path(&world.places);
    let copy = db.with_file_name("rules.json");
    let rules = || pack_rules(&world.places, &[&world.repo]).map(|rules| rules.len());

    let whole = fs::read(&copy).unwrap();
    fs::write(&copy, "{").unwrap();
    assert_eq!(rules().unwrap(), 1);
    fs::write(&db, "not a database, though long enough to be read as one").unwrap();
    refused(rules(), "store.db");
    fs::write(&db, "").unwrap();
    refused(rules(), "rules.json");
    fs::remove_file(&db).unwrap();
    refused(rules(), "rules.json");
    fs::write(&copy, whole).unwrap();
    assert_eq!(rules().unwrap(), 1);
    // A store made afresh must not wipe the rules of the one that was lost.
    refused(Store::open(&world.places, &world.repo), "rules.json");
    assert_eq!(rules().unwrap(), 1);
}

#[test]
fn worktrees_share_a_pack_and_other_repositories_do_not() {
    let world = World::new();
    let root = world.scratch.path();
    for folder in ["repo/.git/worktrees/linked", "linked/src", "other/.git"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    fs::write(root.join("linked/.git"), "gitdir: ../repo/.git/worktrees/linked\n").unwrap();
    fs::write(root.join("repo/.git/worktrees/linked/commondir"), "../..\n").unwrap();
    world.add("mine everywhere", |claim| claim.scope = Some(Scope::User));
    let local = world.add("mine here", |claim| claim.rule = deny("make clean"));
    for (folder, shared) in [("repo", true), ("linked/src", true), ("other", false), ("", false)] {
        let store = Store::open(&world.places, &root.join(folder)).unwrap();
        let seen = usize::from(shared);
        assert_eq!(texts(&store).len(), 1 + seen, "{folder}");
        assert_eq!(store.search("mine", 9).unwrap().len(), 1 + seen, "{folder}");
        assert_eq!(store.claim(local.id).is_ok(), shared, "{folder}");
        assert_eq!(
            pack_rules(&world.places, &[&root.join(folder)]).unwrap().len(),
            seen,
            "{folder}"
        );
    }
}

#[test]
fn racing_writers_create_one_store_and_file_one_decision() {
    let world = World::new();
    let new = NewDecision::new("Which?", vec!["a".into(), "b".into()], vec!["x".into()]);
    let write = |n: usize| {
        world.add(&format!("claim {n}"), |claim| claim.rule = deny(&format!("tool{n}")));
        world.store().open_decision(&new).unwrap().1
    };
    let filed = thread::scope(|scope| {
        let writers: Vec<_> = (0..16).map(|n| scope.spawn(move || write(n))).collect();
        writers.into_iter().map(|writer| usize::from(writer.join().unwrap())).sum::<usize>()
    });
    assert_eq!((filed, texts(&world.store()).len()), (1, 16));
    assert_eq!(pack_rules(&world.places, &[&world.repo]).unwrap().len(), 16);
}
