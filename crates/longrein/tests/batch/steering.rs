use serde_json::Value;

use crate::site::{Site, WRITE, assert_holds, enclosed, said, statuses, text, wait_until};

#[test]
fn one_job_of_a_live_batch_is_watched_and_cancelled() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&[
        ("a", "tool 'make all' 'echo half >notes.txt'; count a >/dev/null; await never"),
        ("b", "echo final >notes.txt"),
    ]);
    let batch = site.spawn(&format!("batch ../briefs {WRITE} --jobs 1"));
    wait_until(|| site.count("a") == 1);
    let jobs = site.jobs("report ../briefs");
    assert_eq!((text(&jobs["a"]["state"]), text(&jobs["b"]["state"])), ("running", "queued"));
    assert_holds(&site.said("report ../briefs", 1), &["1 running, 1 queued"]);
    let runs: Value = serde_json::from_str(&site.said("runs --json", 0)).unwrap();
    assert_eq!(runs[0]["job"], "a");
    assert_holds(&site.said("runs diff a", 0), &["-draft\n+half\n"]);

    let follower = site.spawn("runs follow a");
    assert_holds(&site.said("runs cancel a", 0), &["interrupted"]);
    let followed = follower.wait_with_output().unwrap();
    assert_eq!(followed.status.code(), Some(1));
    assert_holds(&said(&followed), &["make all", "interrupted"]);

    assert_eq!(batch.wait_with_output().unwrap().status.code(), Some(1));
    assert_eq!(statuses(&site.jobs("report ../briefs")), "a=failed b=succeeded");
    assert_eq!(site.count("a"), 1);
    assert_holds(&site.said("runs cancel b", 2), &["is not running"]);
    assert_holds(&site.said("runs diff b", 0), &["+final"]);
    assert_holds(&site.said("runs follow b", 0), &["succeeded"]);
}

#[test]
fn a_job_that_waits_for_a_retry_is_queued_for_as_long_as_the_batch_lives() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&[("a", "kill -9 $$")]);
    let mut batch = site.spawn("batch ../briefs --backoff 10m");
    let told = || said(&site.command("report ../briefs").output().unwrap());
    wait_until(|| told().contains("succeeded, 1 queued;") && told().contains("crashed"));
    batch.kill().and_then(|()| batch.wait()).unwrap();
    wait_until(|| told().contains("succeeded, 1 failed;"));
}

#[test]
fn a_run_in_place_has_a_diff_of_its_own_work() {
    let site = Site::new(&[(
        "a",
        "echo final >notes.txt; echo worker >>edited; echo new >made; rm gone; printf '\\0' >binary",
    )]);
    site.shell("echo 1 | tee edited >gone; git add -A; git commit -qm more; echo user >>edited");
    site.said(&format!("run --brief ../briefs/a.md {WRITE}"), 0);
    site.shell("echo later >>made; git add -A; git commit -qm later; git reset -q --hard HEAD^");
    let diff = site.said("runs diff last", 0);
    assert_holds(&diff, &["-draft\n+final\n", " user\n+worker\n", "b/binary differ"]);

    site.write("work.patch", &diff);
    site.shell("echo user >>edited; git apply --exclude binary ../work.patch; test ! -e gone");
    assert_eq!(site.read("work/made") + &site.read("work/edited"), "new\n1\nuser\nworker\n");
}

#[test]
fn a_killed_batch_is_not_called_running() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&[("a", "count a >/dev/null; await never"), ("b", ":")]);
    let mut batch = site.spawn("batch ../briefs --jobs 1");
    wait_until(|| site.count("a") == 1);
    batch.kill().and_then(|()| batch.wait()).unwrap();
    wait_until(|| site.jobs("report ../briefs")["a"]["state"] == "killed");
    assert_holds(&site.said("report ../briefs", 1), &["1 skipped, 1 killed"]);
    assert_holds(&site.said("runs follow a", 1), &["interrupted"]);
}

#[test]
fn notify_hears_every_ending_and_changes_none() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&[("a", ":"), ("b", "fail broken")]);
    let heard = || serde_json::from_str::<Value>(&site.read("home/news")).unwrap();
    let notify = r#"--notify 'cat >"$HOME/news"; echo no hook >&2; exit 3'"#;
    let told = site.said(&format!("run --brief ../briefs/a.md {notify}"), 0);
    assert_holds(&told, &["--notify command exited with code 3: no hook"]);
    assert_eq!(heard()["answer"], "done");
    site.said(&format!("run --brief ../briefs/none.md {notify}"), 2);
    assert_eq!(heard()["status"], "refused");

    site.said(&format!("batch ../briefs --retries 0 {notify}"), 1);
    assert_eq!(
        (&heard()["succeeded"], &heard()["results"][1]["status"]),
        (&1.into(), &"failed".into())
    );
    site.said(&format!("batch ../nowhere {notify}"), 2);
    assert_eq!(heard()["status"], "refused");

    let slow = "run --brief ../briefs/a.md --notify 'sleep 600' --notify-timeout 100ms";
    assert_holds(&site.said(slow, 0), &["--notify-timeout"]);
    site.write("work/longrein.toml", "[run]\nnotify = 'touch ran'");
    assert_holds(&site.said("run --brief ../briefs/a.md", 2), &["cannot set `notify`"]);
    assert!(!site.root.join("work/ran").exists());
}

#[test]
fn a_report_has_what_a_reviewer_needs() {
    let site =
        Site::new(&[("a", r#"tool "cat $PWD/notes.txt" 'echo final >notes.txt' # Finish <it>."#)]);
    site.said(&format!("run --brief ../briefs/a.md {WRITE} --worktree --check true --html ../a.html --markdown ../a.md"), 0);
    assert_holds(
        &site.read("a.html"),
        &[
            "Finish &lt;it&gt;.",
            "Round 1",
            "<code>cat notes.txt</code>",
            "Check passed",
            "git merge longrein/",
            "--continue 2",
            ">+final<",
        ],
    );
    assert_holds(&site.read("a.md"), &["succeeded", "git merge longrein/", "<pre>done</pre>"]);
    site.said("runs show last --html ../again.html", 0);
    assert_eq!(site.read("again.html"), site.read("a.html"));

    let check = "echo collected 3; echo 'E   assert 1 == 2'; seq 400; exit 1";
    let table =
        site.said(&format!("batch ../briefs {WRITE} --check \"{check}\" --junit ../a.xml"), 1);
    assert_holds(
        table.lines().find(|line| line.starts_with("a ")).unwrap(),
        &["`: E assert 1 == 2"],
    );
    assert_holds(
        site.read("a.xml").lines().find(|line| line.starts_with("<testsuite ")).unwrap(),
        &[" time="],
    );
}

#[test]
fn a_report_follows_no_link_that_the_worker_made() {
    let site = Site::new(&[("a", r#"ln -s "$HOME/.profile" report.html"#)]);
    let told = site.said(&format!("run --brief ../briefs/a.md {WRITE} --html report.html"), 1);
    assert_holds(&told, &["leads elsewhere"]);
    assert_eq!(site.read("home/.profile"), "");
}
