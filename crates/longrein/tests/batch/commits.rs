//! What a job's commit holds, and what is never lost.

use std::path::Path;

use serde_json::{Value, json};

use crate::site::{Site, WRITE, assert_holds, statuses, text};

fn kept(job: &Value, name: &str) -> bool {
    Path::new(text(&job["worktree"]["path"])).join(name).exists()
}

fn notes(job: &Value) -> String {
    job["result"]["notes"].to_string()
}

#[test]
fn the_users_repository_gains_a_branch_and_nothing_else() {
    let site = Site::new(&[]);
    site.shell("echo stashed >notes.txt; git stash -q; git branch other; echo private >untracked");
    let theirs = site.root.join("work").display().to_string();
    let brief = format!(
        "exec 3>&1 >&2; git stash; git stash pop; touch own; git add own; git commit -m own
         git update-ref refs/heads/main HEAD; git tag mine; git config user.name Worker
         git -C {theirs} switch other; cp {theirs}/untracked seen; touch {theirs}/.git/objects/x
         exec >&3"
    );
    site.write("briefs/a.md", &brief);
    let files = "find . -type f -not -path './.git/objects/??/*' | sort | xargs sha1sum";
    let before = site.shell(files);
    let job = &site.batch(WRITE)["a"];
    assert_eq!(site.changed(job), "own");
    assert_eq!(site.shell(&format!("{files} | grep -v refs/heads/longrein/")), before);
    site.git("fsck --strict");
}

#[test]
fn what_the_set_up_and_the_checks_made_is_not_committed() {
    let site = Site::new(&[
        ("plain", "echo work >made; answer 'Made a file.'"),
        ("adds-all", "echo work >made; git add -A; git commit -qm own"),
        ("forces", "echo work >made; git add -Af; git commit -qm own"),
    ]);
    let setup = "mkdir deps; cd deps; touch $(seq 120); cd ..; touch lock; echo x >>.gitignore";
    let check = "ln -sfn /usr node_modules; echo formatted >notes.txt";
    let jobs = site.batch(&format!("{WRITE} --setup '{setup}' --check '{check}'"));
    for job in jobs.as_object().unwrap().values() {
        assert_eq!(site.changed(job), "made\nnotes.txt", "{job:#}");
        assert_holds(&notes(job), &["the checks changed in notes.txt"]);
        let history =
            format!("log --format= --name-only main..{}", text(&job["worktree"]["branch"]));
        assert!(!site.git(&history).contains("lock"));
    }
    let message = format!("log -1 --format=%B {}", text(&jobs["plain"]["worktree"]["branch"]));
    assert!(site.git(&message).starts_with("plain\n\nMade a file.\n\nWorker: grok m\n"));
}

#[test]
fn a_worker_that_committed_everything_has_its_summary_in_that_commit() {
    let own = "touch made; git add -A; git commit -qm Own -m Why. --trailer Fixes:7 \
               --author 'Model <model@example.invalid>'; answer 'Made a file.'";
    let site = Site::new(&[("own", own), ("theirs", "git merge -q other")]);
    site.shell(
        "git switch -qc other; touch more; git add -A; git commit -qm x; git switch -q main",
    );
    let jobs = site.batch(WRITE);
    let branch = text(&jobs["own"]["worktree"]["branch"]);
    let log = site.git(&format!("log --format=%an%n%B main..{branch}"));
    let run = text(&jobs["own"]["result"]["run_id"]);
    assert_eq!(
        log,
        format!("Model\nOwn\n\nWhy.\n\nMade a file.\n\nFixes: 7\nWorker: grok m\nRun: {run}")
    );
    assert_eq!(jobs["theirs"]["worktree"]["commit"], site.git("rev-parse other"));
}

#[test]
fn dependencies_that_the_worker_changed_are_installed_anew_for_the_checks() {
    let site = Site::new(&[
        ("patched", "touch made; echo mended >node_modules/a/index.js"),
        ("undeclared", "touch made; mkdir node_modules/b; echo mended >node_modules/b/index.js"),
        ("declared", "echo mended >wanted; echo mended >node_modules/a/index.js"),
        ("cached", "echo mended >made; mkdir node_modules/.cache; touch node_modules/.cache/a"),
    ]);
    site.shell("echo node_modules >.gitignore; echo broken >wanted; git add -A; git commit -qm x");
    let setup = "mkdir node_modules node_modules/a && cp wanted node_modules/a/index.js";
    let check = "grep -rqs mended node_modules made";
    let jobs = site.batch(&format!("{WRITE} --setup '{setup}' --check '{check}'"));
    let expected = "cached=succeeded declared=succeeded patched=failed undeclared=failed";
    assert_eq!(statuses(&jobs), expected, "{jobs:#}");
    assert_holds(text(&jobs["patched"]["detail"]), &["installed node_modules anew"]);
    assert_holds(&notes(&jobs["declared"]), &["installed node_modules anew"]);
    assert!(!notes(&jobs["cached"]).contains("anew"));
}

#[test]
fn the_checks_pass_on_what_is_committed() {
    let site = Site::new(&[
        ("ignored", "touch made needed.log"),
        ("forced", "touch needed.log; git add -f needed.log"),
        ("secret", "touch made; echo KEY=1 >.env"),
        ("reformatted", "touch made fragile"),
    ]);
    let flags = "--check 'test -e needed.log -o -e .env -o -e fragile' \
                 --check '! test -s fragile' --check '! test -e fragile || echo x >fragile'";
    let jobs = site.batch(&format!("{WRITE} {flags}"));
    assert_eq!(statuses(&jobs), "forced=succeeded ignored=failed reformatted=failed secret=failed");
    assert_eq!(site.changed(&jobs["forced"]), "needed.log");
    for (job, file) in [("ignored", "needed.log"), ("secret", ".env")] {
        assert_holds(text(&jobs[job]["detail"]), &["ran without these files", file]);
        assert!(kept(&jobs[job], file));
    }
}

#[test]
fn what_the_commit_leaves_out_is_kept_and_named() {
    let site = Site::new(&[
        ("secret", "touch made .env.example; echo KEY=1 >.env; git add -A; git commit -qm own"),
        ("generated", "sleep 0.05; echo mended >generated; touch made"),
        ("stash", "echo half >notes.txt; git stash -q; touch made"),
        (
            "branch",
            "git switch -qc idea; git commit -q --allow-empty -m x; git switch -q -; touch made",
        ),
    ]);
    let jobs = site.batch(&format!("{WRITE} --setup 'touch generated'"));
    for (name, words) in [
        ("secret", "secret: .env"),
        ("stash", "stash"),
        ("generated", "set up: generated"),
        ("branch", "branch idea"),
    ] {
        assert_holds(&notes(&jobs[name]), &[words]);
        assert!(kept(&jobs[name], "made") && site.changed(&jobs[name]).ends_with("made"));
    }
    assert!(kept(&jobs["secret"], ".env"));
    assert!(!site.git("log --all --name-only --format=").lines().any(|name| name == ".env"));
}

#[test]
fn an_unfinished_merge_is_no_success() {
    let ours = "exec 3>&1 >&2; echo ours >notes.txt; git commit -am ours";
    let site = Site::new(&[
        ("merge", &format!("{ours}; git merge other; exec >&3")),
        ("rebase", &format!("{ours}; git rebase other; exec >&3")),
        ("stash", &format!("echo x >notes.txt; git stash -q; {ours}; git stash pop; exec >&3")),
        (
            "done",
            &format!("{ours}; git merge other; echo both >notes.txt; git commit -am x; exec >&3"),
        ),
    ]);
    site.shell(
        "git switch -qc other; echo theirs >notes.txt; git commit -qam x; git switch -q main",
    );
    let jobs = site.batch(WRITE);
    for name in ["merge", "rebase", "stash"] {
        assert_eq!(jobs[name]["reason"], "unmerged", "{:#}", jobs[name]);
        assert!(kept(&jobs[name], "notes.txt") && jobs[name]["worktree"]["branch"].is_null());
    }
    site.git(&format!(
        "merge-base --is-ancestor other {}",
        text(&jobs["done"]["worktree"]["branch"])
    ));
}

#[test]
fn a_finished_attempt_outlives_its_fallback() {
    let site = Site::new(&[("a", "touch by-$model")]);
    let job = &site.batch(&format!("{WRITE} --check 'test -e by-n' --fallback grok:n"))["a"];
    assert_eq!(site.changed(job), "by-n");
    assert!(site.entries("longrein/worktrees")[0].join("by-m").exists());
}

/// Version 0.1.0 gave each job a linked worktree, and was killed here before its commits.
#[test]
fn linked_worktrees_still_resume_and_prune() {
    let site = Site::new(&[("a", "touch made; count a >/dev/null"), ("b", "touch half; fail no")]);
    site.batch(&format!("{WRITE} --state ../state"));
    site.shell("git branch -D $(git branch --list 'longrein/*'); rm -r ../longrein/worktrees/* ../longrein/ledgers");
    for name in ["a", "b"] {
        let file = format!("state/results/{name}.json");
        let attempt =
            serde_json::from_str::<Value>(&site.read(&file)).unwrap()["attempts"][0].take();
        let (path, branch) =
            (text(&attempt["worktree"]["path"]), text(&attempt["worktree"]["branch"]));
        site.shell(&format!("git worktree add -qb {branch} {path}; touch {path}/linked"));
        let repository = json!({
            "common": site.root.join("work/.git"), "prefix": "", "base": site.git("rev-parse main"),
            "settings": ["user.name=longrein", "user.email=longrein@localhost"], "filters": [],
        });
        let pending = json!({
            "run_id": attempt["run_id"], "started_at": attempt["started_at"],
            "fingerprint": attempt["fingerprint"],
            "worktree": { "repository": repository, "path": path, "branch": branch },
        });
        site.write(&file, &json!({ "version": 1, "attempts": [], "pending": pending }).to_string());
    }
    let jobs = site.batch(&format!("{WRITE} --state ../state --resume"));
    assert_eq!((site.changed(&jobs["a"]), site.count("a")), ("linked".into(), 1));
    assert_eq!(site.git("worktree list").lines().count(), 2);
    site.said("runs prune --keep 0 --worktrees", 0);
    assert_eq!(site.git("worktree list").lines().count(), 1);
    assert!(
        site.entries("longrein/worktrees").is_empty()
            && site.entries("longrein/ledgers").is_empty()
    );
}
