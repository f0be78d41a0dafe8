use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::site::{Site, WRITE, assert_holds, enclosed, statuses, text, wait_until};

fn succeeded_runs(site: &Site) -> usize {
    site.said("runs --limit 0", 0).matches(" succeeded ").count()
}

#[test]
fn an_interrupted_batch_reports_and_resumes() {
    if !enclosed() {
        return;
    }
    for (signal, code, stands) in
        [(Signal::INT, Some(130), "failed"), (Signal::KILL, None, "unfinished")]
    {
        let site = Site::new(&[
            ("a", "count a >/dev/null"),
            ("b", "[ -e part ] && fail dirty; touch part; count b >/dev/null; await go"),
            ("c", ":"),
        ]);
        let mut batch = site.spawn(&format!("batch ../briefs {WRITE} --jobs 1"));
        wait_until(|| site.count("b") == 1);
        assert_holds(
            &site.said(&format!("batch ../briefs {WRITE} --resume"), 2),
            &["another process"],
        );
        kill_process(Pid::from_child(&batch), signal).unwrap();
        assert_eq!(batch.wait().unwrap().code(), code);
        assert_eq!(
            statuses(&site.jobs("report ../briefs")),
            format!("a=succeeded b={stands} c=skipped")
        );

        site.write("home/go", "");
        let jobs = site.batch(&format!("{WRITE} --resume"));
        assert_eq!(statuses(&jobs), "a=succeeded b=succeeded c=succeeded");
        assert_eq!((site.count("a"), site.count("b")), (1, 2));
        assert!(site.entries("longrein/worktrees").is_empty());
    }
}

#[test]
fn a_success_that_was_not_yet_stored_is_not_run_again() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&[("a", "tool make 'touch made'; count a >/dev/null; await go")]);
    // This git holds the batch between the run's verdict and its commit.
    let slow = "case $* in *commit-tree*) touch $HOME/held; until [ -e $HOME/on ]; do sleep 0.02; done; exit 1; esac";
    site.write("bin/git", &format!("#!/bin/sh\n{slow}\nPATH=${{PATH#*:}} exec git \"$@\"\n"));
    site.shell("chmod +x ../bin/git; touch ../home/go");
    let mut batch = site.command(&format!("batch ../briefs {WRITE}"));
    let path = format!("{}/bin:/usr/local/bin:/usr/bin:/bin", site.root.display());
    let mut batch = batch.env("PATH", path).spawn().unwrap();
    wait_until(|| site.root.join("home/held").exists());
    batch.kill().and_then(|()| batch.wait()).unwrap();
    site.write("home/on", "");

    let job = &site.batch(&format!("{WRITE} --resume --html ../report.html"))["a"];
    assert_eq!((text(&job["status"]), site.count("a")), ("succeeded", 1));
    assert_eq!(
        site.git(&format!("diff --name-only main {}", text(&job["worktree"]["branch"]))),
        "made"
    );
    assert_holds(&site.read("report.html"), &["<code>make</code>"]);
}

#[test]
fn a_kill_at_any_moment_loses_and_repeats_nothing() {
    if !enclosed() {
        return;
    }
    let names: Vec<_> = (0..30).map(|n| n.to_string()).collect();
    let site = Site::new(&names.iter().map(|name| (name.as_str(), "touch x")).collect::<Vec<_>>());
    for round in 0..25 {
        let mut batch = site.spawn(&format!("batch ../briefs {WRITE} --resume -j 3"));
        let known = site.entries("longrein/worktrees");
        wait_until(|| {
            site.entries("longrein/worktrees") != known || batch.try_wait().unwrap().is_some()
        });
        std::thread::sleep(Duration::from_millis(round * 7));
        batch.kill().and_then(|()| batch.wait()).unwrap();
    }
    for job in site.batch(&format!("{WRITE} --resume")).as_object().unwrap().values() {
        assert_eq!(job["status"], "succeeded", "{job}");
        assert_eq!(
            site.git(&format!("rev-list --count main..{}", text(&job["worktree"]["branch"]))),
            "1"
        );
    }
    assert_eq!((succeeded_runs(&site), site.git("branch").lines().count()), (30, 31));
    // A KILL between a worker's end and its verdict leaves finished work, which is never deleted.
    for kept in site.entries("longrein/worktrees") {
        assert!(kept.join("x").exists(), "{} holds no work", kept.display());
    }
    assert!(site.entries("work/.git/worktrees").is_empty());
}

#[test]
fn a_job_runs_again_when_what_it_asks_has_changed() {
    let site = Site::new(&[("a", "count a >x"), ("b", "count b >x")]);
    site.batch(WRITE);
    site.write("briefs/b.md", "count b >y");
    let said = site.said(&format!("batch ../briefs {WRITE} --resume --timeout 5m --allow Read"), 0);
    assert_holds(&said, &["b has changed", "/b+2"]);
    assert_eq!((site.count("a"), site.count("b"), site.git("branch").lines().count()), (1, 2, 4));

    site.git("clone -q . ../other");
    for (round, flags) in ["--model other", "--model other --cwd ../other"].into_iter().enumerate()
    {
        site.batch(&format!("{WRITE} --resume {flags}"));
        assert_eq!(site.count("a"), round + 2);
    }
}

#[test]
fn starting_over_earlier_results_loses_nothing() {
    let site = Site::new(&[("a", "answer run-$(count a)"), ("b", "touch half; fail broken")]);
    let flags = format!("{WRITE} --state ../state");
    site.batch(&flags);
    assert_holds(&site.said(&format!("batch ../briefs {flags}"), 2), &["--resume", "--restart"]);
    assert_holds(
        &site.said(&format!("batch ../briefs {flags} --resume --shard 1/2"), 2),
        &["shard 1/1"],
    );
    site.batch(&format!("{flags} --resume"));
    assert_eq!(site.batch(&format!("{flags} --restart"))["a"]["result"]["answer"], "run-2");
    assert_eq!(site.jobs("report ../state/earlier")["a"]["result"]["answer"], "run-1");
    let kept = site.entries("longrein/worktrees");
    assert!(kept.len() == 3 && kept.iter().all(|worktree| worktree.join("half").exists()));
}

#[test]
fn results_that_have_lost_their_manifest_are_still_earlier_results() {
    let site = Site::new(&[("a", "answer run-$(count a)")]);
    site.batch("--state ../state");
    std::fs::remove_file(site.root.join("state/batch.json")).unwrap();
    assert_holds(&site.said("batch ../briefs --state ../state", 2), &["has run before"]);
    assert_eq!(site.batch("--state ../state --restart")["a"]["result"]["answer"], "run-2");
    assert_holds(&site.said("batch ../briefs --state ../state --resume", 0), &["run again: 1"]);
}

#[test]
fn a_kill_during_the_check_leaves_no_success_and_no_old_report() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&[("a", "[ -e $HOME/go ] || touch slow")]);
    site.write("junit.xml", "last night's successes");
    let check = "[ -e slow ] && touch checking && sleep 60; false";
    let flags = format!("{WRITE} --check '{check}' --junit ../junit.xml");
    let mut batch = site.spawn(&format!("batch ../briefs {flags}"));
    wait_until(|| site.entries("longrein/worktrees").iter().any(|at| at.join("checking").exists()));
    batch.kill().and_then(|()| batch.wait()).unwrap();
    assert_eq!(site.read("junit.xml"), "");

    site.write("home/go", "");
    assert_eq!(site.batch(&format!("{flags} --resume"))["a"]["reason"], "check_failed");
}
