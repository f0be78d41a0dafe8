//! Jobs that need others, and the merge of a batch's branches.

use serde_json::Value;

use crate::site::{Site, WRITE, assert_holds, said, statuses, text};

/// A plan of jobs, each a name, more keys and a script. The script ends before the answers of the
/// jobs that it needs, which follow it in the brief.
fn plan(site: &Site, jobs: &[(&str, &str, &str)]) {
    let job = |(name, keys, script): &(&str, &str, &str)| {
        let brief = format!("count {name} >/dev/null; {script}; answer 'By {name}.'");
        format!("[[job]]\nname = '{name}'\n{keys}\nbrief-text = '''{brief} '''\n")
    };
    site.write("plan.toml", &jobs.iter().map(job).collect::<String>());
}

/// The line about the merge. The exit code and the summary must agree with `green`.
#[track_caller]
fn integration(site: &Site, line: &str, green: bool) -> Value {
    let output = site.command(&format!("{line} --json")).output().unwrap();
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let mut lines: Vec<_> = lines.map(Result::unwrap).collect();
    assert_eq!(output.status.code(), Some(i32::from(!green)), "{}", said(&output));
    assert_eq!(lines.pop().unwrap()["status"] == "succeeded", green);
    lines.pop().filter(|line| line["type"] == "integration").unwrap()
}

#[test]
fn a_job_starts_from_the_work_and_the_answers_of_those_it_needs() {
    let site = Site::new(&[]);
    let review = "needs = ['a', 'b']\nsandbox = 'read-only'";
    plan(
        &site,
        &[
            ("last", "needs = ['review', 'idea']", "grep '^By' $brief >heard"),
            ("review", review, "test -e a -a -e b || fail unseen"),
            ("idea", "sandbox = 'read-only'", ":"),
            ("a", "", "touch a"),
            ("b", "", "touch b"),
        ],
    );
    let jobs = site.jobs(&format!("batch ../plan.toml {WRITE}"));
    assert_eq!(site.changed(&jobs["last"]), "a\nb\nheard", "{jobs:#}");
    let heard = format!("show {}:heard", text(&jobs["last"]["worktree"]["branch"]));
    assert_eq!(site.git(&heard), "By review.\nBy idea.");
    assert!(jobs["idea"]["worktree"].is_null() && jobs["review"]["worktree"]["branch"].is_null());
    site.git("fsck --strict");
}

#[test]
fn what_needs_a_job_is_skipped_and_rerun_with_it() {
    let site = Site::new(&[]);
    let with = |first| {
        let rest = [("b", "needs = ['a']", "cp a b"), ("c", "needs = ['b']", ":"), ("d", "", ":")];
        plan(&site, &[&[("a", "", first)], &rest[..]].concat());
        site.jobs(&format!("batch ../plan.toml {WRITE} --resume"))
    };
    assert_eq!(statuses(&with("echo 1 >a")), "a=succeeded b=succeeded c=succeeded d=succeeded");
    let broken = with("fail broken");
    assert_eq!(statuses(&broken), "a=failed b=skipped c=skipped d=succeeded");
    assert_holds(text(&broken["c"]["detail"]), &["the job a did not succeed"]);
    assert_eq!(statuses(&site.jobs("report ../plan.toml")), statuses(&broken));
    let mended = with("echo 2 >a");
    assert_eq!(site.git(&format!("show {}:b", text(&mended["b"]["worktree"]["branch"]))), "2");
    with("echo 2 >a");
    assert_eq!(["a", "b", "c", "d"].map(|name| site.count(name)), [3, 2, 2, 1]);
}

#[test]
fn needs_that_cannot_be_met_are_refused() {
    let site = Site::new(&[]);
    let conflicting = [("a", "", "echo a >notes.txt"), ("b", "", "echo b >notes.txt")];
    plan(&site, &[&conflicting[..], &[("c", "needs = ['a', 'b']", ":")]].concat());
    let job = &site.jobs(&format!("batch ../plan.toml {WRITE}"))["c"];
    assert!(job["reason"] == "unmerged" && site.count("c") == 0, "{job}");

    plan(
        &site,
        &[
            ("a", "needs = ['b']\ntimeout = 'soon'", ":"),
            ("b", "needs = ['a', 'z']", ":"),
            ("c", "", ":"),
            ("d", "needs = ['c']\nworktree = false", ":"),
        ],
    );
    let said = site.said(&format!("batch ../plan.toml {WRITE} --dry-run"), 2);
    assert_holds(&said, &["cycle: a → b → a", "unknown job `z`", "soon", "job d: with `worktree"]);
}

#[test]
fn branches_that_conflict_or_turn_the_checks_red_are_left_out() {
    let site = Site::new(&[]);
    plan(
        &site,
        &[
            ("a", "check = ['test -e ready -a ! -e rival']", "echo a >notes.txt"),
            ("clash", "", "echo clash >notes.txt"),
            ("after", "needs = ['idle']", "touch after"),
            ("idle", "needs = ['clash']", ":"),
            ("rival", "", "touch rival"),
            ("b", "", "touch b"),
        ],
    );
    let batch = format!("batch ../plan.toml {WRITE} --setup 'touch ready'");
    for taken in ["main", "main/x", "a..b"] {
        assert_holds(
            &site.said(&format!("{batch} --integrate {taken}"), 2),
            &["name a new branch"],
        );
    }
    assert_eq!(site.count("a"), 0);

    let merge = integration(&site, &format!("{batch} --integrate night"), false);
    assert_eq!(merge["merged"], serde_json::json!(["a", "b"]));
    let left_out = merge["left_out"].as_array().unwrap().iter();
    let left_out: Vec<_> = left_out.map(|job| [text(&job["name"]), text(&job["reason"])]).collect();
    assert_eq!(left_out, [["clash", "unmerged"], ["after", "unmerged"], ["rival", "check_failed"]]);
    assert_eq!(site.git("diff --name-only main night"), "b\nnotes.txt");
    assert!(site.entries("longrein/worktrees").is_empty());

    // The branch is the batch's own until the user moves it.
    let again = format!("{batch} --integrate night --resume");
    assert_holds(&site.said(&again, 1), &["merged 2 jobs", "left out rival: check_failed"]);
    site.git("branch -f night main");
    site.said(&again, 2);
}

#[test]
fn shards_keep_connected_jobs_together_and_merge_in_another_clone() {
    let site = Site::new(&[]);
    let names: Vec<_> = (0..8).map(|number| format!("j{number}")).collect();
    let keys = |number: usize| match number % 4 {
        0 => String::new(),
        _ => format!("needs = ['j{}']", number - 1),
    };
    let jobs: Vec<_> = (0..8).map(|n| (keys(n), format!("touch {}", names[n]))).collect();
    let jobs = names.iter().zip(&jobs).map(|(name, (keys, script))| (&**name, &**keys, &**script));
    plan(&site, &jobs.collect::<Vec<_>>());
    for shard in 1..=3 {
        site.said(&format!("batch ../plan.toml {WRITE} --shard {shard}/3 --state ../s/{shard}"), 0);
    }
    site.shell("cd ..; mv work ran; git clone -q --no-local --single-branch ran work");
    let unfetched = integration(&site, "report ../s --integrate night", false);
    assert_holds(text(&unfetched["left_out"][0]["detail"]), &["fetch the branch"]);
    site.git("fetch -q origin refs/heads/longrein/*:refs/heads/longrein/*");
    integration(&site, "report ../s --integrate night", true);
    assert_eq!(site.git("diff --name-only main night"), names.join("\n"));
}
