use std::path::Path;

use serde_json::Value;

use crate::site::{Site, WRITE, assert_holds, statuses, text};

#[test]
fn work_is_committed_or_kept_and_the_checkout_is_untouched() {
    let site = Site::new(&[
        ("edits", "echo final >notes.txt; mkdir new; touch new/file build.log; rm .gitignore"),
        (
            "commits",
            "touch own; git add own; git -c user.name=w -c user.email=w commit -qm own; touch rest",
        ),
        ("fails", "echo half >notes.txt; fail broken"),
        ("idle", ":"),
        ("ignored", "touch only.log"),
    ]);
    site.write("work/notes.txt", "the user's own\n");
    let before = (site.git("status --porcelain"), site.git("rev-parse HEAD"));
    let jobs = site.batch(WRITE);
    assert_eq!((site.git("status --porcelain"), site.git("rev-parse HEAD")), before);
    assert_eq!(site.read("work/notes.txt"), "the user's own\n");

    let work = |job: &str, field: &str| &jobs[job]["worktree"][field];
    let changed = |job| site.git(&format!("diff --name-only main {}", text(work(job, "branch"))));
    assert_eq!(changed("edits"), ".gitignore\nbuild.log\nnew/file\nnotes.txt");
    assert_eq!(changed("commits"), "own\nrest");
    assert!(work("fails", "branch").is_null() && work("fails", "commit").is_null());
    assert_eq!(
        site.git(&format!("-C {} status --short", text(work("fails", "path")))),
        "M notes.txt"
    );
    assert!(jobs["idle"]["status"] == "succeeded" && work("idle", "branch").is_null());
    assert!(Path::new(text(work("ignored", "path"))).join("only.log").exists());
    assert_eq!(site.entries("longrein/worktrees").len(), 2);
}

#[test]
fn nothing_that_a_worker_planted_is_run() {
    let plant = r#"
        trap=$HOME/trap; printf '#!/bin/sh\necho "$0" >>%s/sprung\ncat\n' $HOME >$trap; chmod +x $trap
        common=$(git rev-parse --git-common-dir)
        (cd lib && git init -q && echo '* filter=x' >.gitattributes && git add . &&
         git -c user.name=w -c user.email=w commit -qm x && git update-index --cacheinfo 100644,$(git hash-object .gitattributes),.gitattributes)
        git update-index --cacheinfo 160000,$(git -C lib rev-parse HEAD),lib
        git -c user.name=w -c user.email=w commit -qm lib
        git config extensions.worktreeConfig true
        for scope in --worktree --global --file=lib/.git/config --local; do
            for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external gpg.program hook.x.command; do
                git config $scope $key $trap
            done
            git config $scope commit.gpgsign true; git config $scope hook.x.event reference-transaction
        done
        for hook in pre-commit post-commit post-checkout post-index-change reference-transaction; do
            ln -s $trap $common/hooks/$hook
        done
        echo '* filter=x diff=x' | tee .gitattributes >$common/info/attributes"#;
    let site = Site::new(&[("a", plant), ("b", "echo final >notes.txt; rm -rf .git")]);
    site.git(&format!("update-index --add --cacheinfo 160000,{},lib", site.git("rev-parse HEAD")));
    std::fs::create_dir(site.root.join("work/lib")).unwrap();
    site.commit();
    let jobs = site.batch(&format!("{WRITE} --jobs 1"));
    assert_eq!(statuses(&jobs), "a=succeeded b=succeeded", "{jobs}");
    assert_holds(&jobs["a"]["result"]["notes"].to_string(), &["submodule lib"]);
    assert_eq!(site.read("home/sprung"), "");
    site.git(&format!("-C {} status", text(&jobs["a"]["worktree"]["path"])));
    assert_ne!(site.read("home/sprung"), "", "an ordinary git springs the trap");
}

#[test]
fn a_job_whose_commit_cannot_be_made_has_failed() {
    let cases = [
        (
            "nested",
            "git init -q inner; cd inner; git -c user.name=w -c user.email=w commit -q --allow-empty -m x",
            "a repository itself",
        ),
        ("filtered", "echo '*.key filter=crypt' >.gitattributes; touch a.key", "filter `crypt`"),
    ];
    let site = Site::new(&cases.map(|(name, brief, _)| (name, brief)));
    site.git("config filter.crypt.clean cat");
    let jobs = site.batch(WRITE);
    for (name, _, words) in cases {
        let job = &jobs[name];
        assert!(job["status"] == "failed" && job["result"]["answer"].is_null(), "{job}");
        assert_holds(text(&job["detail"]), &["cannot be committed", words]);
        assert!(Path::new(text(&job["worktree"]["path"])).is_dir());
    }
    assert!(!site.said("runs", 0).contains("succeeded"));
}

#[test]
fn many_worktrees_are_made_at_once_by_two_processes() {
    let names: Vec<_> = (0..24).map(|n| n.to_string()).collect();
    let site = Site::new(&names.iter().map(|name| (name.as_str(), "touch x")).collect::<Vec<_>>());
    let shards =
        [1, 2].map(|at| site.spawn(&format!("batch ../briefs {WRITE} -j 24 --shard {at}/2")));
    for output in shards.map(|shard| shard.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(site.git("branch --no-merged").lines().count(), 24);
    assert_eq!(site.git("worktree list").lines().count(), 1);
}

#[test]
fn one_run_gets_a_worktree_too() {
    let site = Site::new(&[("a", "# Add a file\necho $TOKEN >made")]);
    site.write("work/sub/file", "");
    let line =
        format!("run --worktree --brief ../briefs/a.md --cwd sub {WRITE} --env TOKEN --json");
    assert_holds(&site.said(&line, 2), &["not in the last commit"]);
    site.commit();
    site.git("config user.name 'Test Identity'");
    let output = site.command(&line).env("TOKEN", "hunter2hunter2").output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    let shown = site
        .git(&format!("show --name-only --format=%an:%s {}", text(&result["worktree"]["branch"])));
    assert_eq!(shown, "Test Identity:Add a file\n\nsub/made");
    assert_holds(text(&result["worktree"]["diff"]), &["+[masked]"]);

    site.said(&format!("{line} --bin ./absent"), 2);
    assert_eq!(site.git("branch").lines().count(), 2);
    assert!(site.entries("longrein/worktrees").is_empty() && site.git("status --short").is_empty());
}

#[test]
fn a_branch_in_the_way_is_found_before_anything_starts() {
    let site = Site::new(&[("a", "touch x")]);
    site.git("branch longrein");
    assert_holds(&site.said(&format!("batch ../briefs {WRITE}"), 2), &["rename that branch"]);
}
