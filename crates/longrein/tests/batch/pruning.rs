use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::site::{Site, WRITE, assert_holds, enclosed, wait_until};

#[test]
fn runs_are_pruned_by_age_count_and_size() {
    let site =
        Site::new(&["a", "b", "c", "d", "e"].map(|name| (name, "head -c 100000 /dev/zero >&2")));
    site.batch("--jobs 1");
    site.write("longrein/runs/never-opened/draft", "");
    let mut runs = site.entries("longrein/runs");
    runs.sort();
    for (run, days) in runs.iter().zip([40, 4, 3, 2, 1, 1]) {
        let then = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
        File::open(run).unwrap().set_modified(then).unwrap();
    }
    for (flags, left) in [
        ("--keep 0 --dry-run", 0..6),
        ("", 1..5),
        ("--older-than 84h", 2..5),
        ("--keep 2", 3..5),
        ("--max-size 0.15MiB", 4..5),
    ] {
        site.said(&format!("runs prune {flags}"), 0);
        let mut found = site.entries("longrein/runs");
        found.sort();
        assert_eq!(found, runs[left], "{flags}");
    }
    assert_holds(&site.said("runs prune --max-size big", 2), &["500M"]);
}

#[test]
fn what_is_live_stays_and_what_a_kill_left_goes() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&[("a", "touch part; count a >/dev/null; await never")]);
    let left = || {
        ["runs", "batches", "worktrees", "scratch"]
            .map(|at| !site.entries(&format!("longrein/{at}")).is_empty())
    };
    let mut batch = site.spawn(&format!("batch ../briefs {WRITE}"));
    wait_until(|| site.count("a") == 1);
    site.said("runs prune --keep 0 --batches --worktrees", 0);
    assert_eq!(left(), [true; 4]);

    batch.kill().and_then(|()| batch.wait()).unwrap();
    assert_holds(&site.said("runs prune --keep 0", 0), &["--worktrees prunes them too"]);
    assert_eq!(left(), [false, true, true, false]);
    site.said("runs prune --keep 0 --batches --worktrees", 0);
    assert_eq!((left(), site.git("worktree list").lines().count()), ([false; 4], 1));
}
