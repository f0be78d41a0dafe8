//! What a job finds in its repository. Each brief tests that itself, and fails if it is not so.

use serde_json::Value;

use crate::site::{Site, WRITE, assert_holds, text};

/// The result of one job that must succeed, whose brief stops at the first command that fails.
#[track_caller]
fn job(site: &Site, brief: &str, flags: &str) -> Value {
    site.write("briefs/a.md", &format!("set -ex\n{brief}"));
    let job = site.batch(&format!("{WRITE} --restart --retries 0 {flags}"))["a"].take();
    assert_eq!(job["status"], "succeeded", "{job:#}");
    job
}

fn notes(job: &Value) -> String {
    job["result"]["notes"].to_string()
}

#[test]
fn ignored_files_are_copied_and_the_set_up_runs_first() {
    let site = Site::new(&[]);
    site.shell(
        "printf '.env\\n*.key\\nnode_modules\\n' >.gitignore; printf '\\357\\273\\277# ours\\r\\n*.key\\r\\n' >.worktreeinclude
         git add -A; git commit -qm ignores
         mkdir -p config node_modules/x; echo A=1 >.env; touch config/a.key node_modules/x/.env untracked
         ln -s ../home/.profile linked.key",
    );
    let job = job(
        &site,
        "grep A=1 .env >&2; test -e config/a.key; test -e installed
         test ! -e node_modules; test ! -e linked.key; test ! -e untracked
         : >.gitignore",
        "--copy ./.env --copy untracked --setup 'test -e .env && touch installed'",
    );
    assert_eq!(site.changed(&job), ".gitignore");
    assert_holds(&notes(&job), &["linked.key", "--copy untracked: no ignored file", "installed"]);

    let refused = site.batch(&format!("{WRITE} --restart --copy ../home"));
    assert_holds(text(&refused["a"]["detail"]), &["inside the repository"]);
    let failed = site.batch(&format!("{WRITE} --restart --setup 'echo no network; exit 3'"));
    assert!(failed["a"]["status"] == "refused" && failed["a"]["reason"] == "setup_failed");
    assert!(site.entries("longrein/worktrees").is_empty());
    let in_place = format!("run --brief ../briefs/a.md {WRITE}");
    for flag in ["--copy .env", "--base main"] {
        assert_holds(&site.said(&format!("{in_place} {flag}"), 2), &["--worktree"]);
        site.said(&format!("{in_place} {flag} --worktree --dry-run"), 0);
    }
}

#[test]
fn a_job_starts_at_its_base_and_reads_the_users_references() {
    let site = Site::new(&[]);
    site.shell(
        "git tag -am first v1; echo newer >notes.txt; git commit -qam newer
         git remote add origin https://user:hunter2hunter2@example.invalid/a.git
         git update-ref refs/remotes/origin/main HEAD; git remote set-head origin main",
    );
    let job = job(
        &site,
        "test $(git describe) = v1; test $(git show origin/HEAD:notes.txt) = newer
         test $(git remote get-url origin) = https://example.invalid/a.git; touch made",
        "--base v1",
    );
    assert_eq!(job["worktree"]["base"], site.git("rev-parse v1^{commit}"));
    assert_holds(
        &site.said(&format!("batch ../briefs {WRITE} --base v2"), 2),
        &["names no commit"],
    );
}

#[test]
fn the_repositorys_hooks_fire_on_the_workers_commits() {
    let hook = "printf '#!/bin/sh\\necho Hooked >>$1\\n' >$hook; chmod +x $hook";
    for install in [
        format!("hook=.git/hooks/commit-msg; {hook}"),
        format!(
            "hook=script; {hook}; git add script; git commit -qm x; ln -s ../../script .git/hooks/commit-msg"
        ),
        format!(
            "mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; hook=.husky/_/commit-msg; {hook}
             git config core.hooksPath .husky/_"
        ),
        format!(
            "mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; hook=.husky/_/husky.sh; {hook}
             echo '. .husky/_/husky.sh' >.husky/commit-msg; chmod +x .husky/commit-msg
             git add -A; git commit -qm husky; git config core.hooksPath .husky"
        ),
    ] {
        let site = Site::new(&[]);
        site.shell(&install);
        let job = job(&site, "touch own; git add -A; git commit -qm own", "");
        let branch = text(&job["worktree"]["branch"]);
        assert_holds(&site.git(&format!("log -1 {branch}")), &["Hooked"]);
        assert_eq!(site.changed(&job), "own");
    }
}

#[test]
fn a_sparse_shallow_and_partial_clone_stays_so() {
    let site = Site::new(&[]);
    site.shell(
        "mkdir app other; echo a >app/a; echo b >other/b; git add -A; git commit -qm folders
         git config uploadpack.allowFilter true; cd ..; mv work upstream
         git clone -q --depth 1 --filter=blob:none --sparse file://$PWD/upstream work
         git -C work sparse-checkout set app",
    );
    let job = job(
        &site,
        "test $(basename $PWD) = app; test ! -e ../other; test -z \"$(git status -s)\"
         test $(git rev-list --count HEAD) = 1
         echo more >>a; git commit -qam own; mkdir ../new; touch ../new/c",
        "--cwd app",
    );
    assert_eq!(site.changed(&job), "app/a\nnew/c");
    assert_holds(&notes(&job), &["partial clone"]);
}

#[test]
fn submodules_come_from_the_local_copies() {
    let site = Site::new(&[]);
    site.shell(
        "git clone -q . ../lib; git -C ../lib commit -q --allow-empty -m second
         for name in lib absent; do git -c protocol.file.allow=always submodule -q add ../lib $name; done
         git commit -qm modules; git submodule -q deinit absent; rm -rf ../lib",
    );
    let bumped = job(
        &site,
        "test -e lib/notes.txt; test -z \"$(git status -s)\"; git -C lib checkout -q HEAD^",
        "",
    );
    assert_eq!(site.changed(&bumped), "lib");
    assert_holds(&notes(&bumped), &["submodule absent is empty"]);

    site.write("briefs/a.md", "touch made; echo changed >lib/notes.txt");
    let edited = &site.batch(&format!("{WRITE} --restart"))["a"];
    assert_holds(text(&edited["detail"]), &["changed the submodule lib"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn large_files_have_their_contents_both_ways() {
    let site = Site::new(&[]);
    site.shell(
        "git lfs install; git lfs track '*.bin'; echo large >a.bin; echo lost >lost.bin
         git add -A; git commit -qm large
         find .git/lfs/objects -name $(sha256sum lost.bin | cut -c1-64) -delete",
    );
    let job = job(
        &site,
        "test $(cat a.bin) = large; rm a.bin; git checkout -q a.bin; test $(cat a.bin) = large
         echo own >own.bin; git add own.bin; git commit -qm own; echo changed >a.bin",
        "",
    );
    assert_eq!(site.changed(&job), "a.bin\nown.bin");
    assert_holds(&notes(&job), &["only pointers", "lost.bin"]);
    let branch = text(&job["worktree"]["branch"]);
    assert_holds(&site.git(&format!("show {branch}:a.bin")), &["oid sha256:"]);
    site.git(&format!("merge -q {branch}"));
    assert_eq!(site.read("work/a.bin") + &site.read("work/own.bin"), "changed\nown\n");
}

#[test]
fn init_shows_a_table_and_writes_it_when_told() {
    let site = Site::new(&[]);
    assert_holds(&site.said("init", 2), &["no project"]);
    site.shell("mkdir pkg; touch go.mod pkg/a_test.go");
    assert_holds(&site.said("init --cwd pkg", 0), &["go test ./...", "--apply"]);
    assert_eq!(site.read("work/longrein.toml"), "");
    site.said("init --cwd pkg --apply", 0);
    assert_holds(&site.read("work/longrein.toml"), &["[project]", "protect = [\"*_test.go\"]"]);

    site.write("briefs/a.md", "touch made");
    let job = &site.batch(&format!("{WRITE} --check no-such-tool"))["a"];
    assert_holds(text(&job["detail"]), &["longrein init"]);
}
