//! Staged files appear, stay out of git, and go without taking anything else along.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use longrein_core::{Reason, Staged};
use longrein_runner::Staging;

use crate::site::{Site, this_test_again, write};

fn file(path: PathBuf) -> Staged {
    Staged::File { path, contents: "---\n/plan the brief\n".into() }
}

fn stage(site: &Site, run: &str, path: &str) -> Staging {
    let scratch = site.scratch.with_file_name(run);
    Staging::create(&[file(site.workspace.join(path))], &site.workspace, &scratch).unwrap()
}

/// Every name under the site, and the contents of its ignore files.
fn snapshot(site: &Site) -> String {
    site.host(
        "cd ~; find . ! -name state ! -path '*/objects/*' ! -name index | sort; \
         find . -type f \\( -name .gitignore -o -name exclude \\) | sort | xargs -r cat",
    )
}

/// Stages a file in a process that then dies with no clean-up. False in that process's parent.
fn dies_after_staging() -> bool {
    let Some(home) = std::env::var_os("LONGREIN_TEST_HOME").map(PathBuf::from) else {
        return false;
    };
    let files = ["project/new/folder/brief.md", "project/top.md", "state/dead/brief"];
    let files = files.map(|path| file(home.join(path)));
    std::mem::forget(Staging::create(&files, &home.join("project"), &home.join("state/dead")));
    true
}

fn leave_a_dead_run(site: &Site) {
    assert!(this_test_again("LONGREIN_TEST_HOME", &site.home).output().unwrap().status.success());
    assert!(site.workspace.join("new/folder/brief.md").exists());
}

fn sweep(site: &Site) {
    Staging::create(&[], &site.workspace, &site.scratch).unwrap().remove().unwrap();
}

#[test]
fn git_never_sees_a_staged_file_and_nothing_stays() {
    let linked = "cd ..; mv project main; cd main; git commit -q --allow-empty -m start; \
                  git worktree add -q ../project; cd ../project; git add -A";
    for (before, path) in [
        (":", ".agents/skills/one/SKILL.md"),
        (":", "brief [1]*.md "),
        ("mkdir docs", "docs/brief.md"),
        ("mkdir docs; printf 'a\\r\\nb' >docs/.gitignore", "docs/brief.md"),
        ("printf 'no-newline' >.git/info/exclude", "brief.md"),
        ("echo '!*.md' >.gitignore", "new/brief.md"),
        ("mkdir real; ln -s real .agents", ".agents/skills/one/SKILL.md"),
        (linked, ".agents/skills/one/SKILL.md"),
        (linked, "brief.md"),
    ] {
        let site = Site::new();
        site.host(&format!("git init -q; {before}"));
        let status = "git add -A; git status --porcelain";
        let (listed, state) = (site.host(status), snapshot(&site));
        let staging = stage(&site, "run", path);
        assert_eq!(site.host(status), listed, "{before}");
        site.host("git clean -qfd");
        assert_eq!(
            fs::read_to_string(site.workspace.join(path)).unwrap(),
            "---\n/plan the brief\n"
        );
        staging.remove().unwrap();
        assert_eq!(snapshot(&site), state, "{before}");
    }
}

#[test]
fn the_workers_own_files_stay_and_git_sees_them() {
    let site = Site::new();
    site.host("git init -q");
    let staging = stage(&site, "run", "a/b/brief.md");
    let status = site.host("touch a/b/work; git add -A; git status --porcelain");
    assert_eq!(status, "A  a/b/work\n");
    drop(staging);
    assert_eq!(site.host("find a"), "a\na/b\na/b/work\n");
}

#[test]
fn concurrent_runs_share_folders_and_the_last_removes_them() {
    let site = Site::new();
    site.host("git init -q");
    let state = snapshot(&site);
    let first = stage(&site, "first", "a/b/first.md");
    let second = stage(&site, "second", "a/b/second.md");
    drop(first);
    assert_eq!(
        site.host("ls a/b ../state/second; git status --porcelain").matches(".md").count(),
        1
    );
    assert_eq!(site.host("git status --porcelain"), "");
    drop(second);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let site = &site;
            scope.spawn(move || {
                for path in ["a/b/N/f", "a/N", "N"].repeat(5) {
                    let path = path.replace('N', &thread.to_string());
                    let staging = stage(site, &format!("run-{thread}"), &path);
                    assert!(site.workspace.join(path).is_file());
                    staging.remove().unwrap();
                }
            });
        }
    });
    assert_eq!(snapshot(&site), state);
}

#[test]
fn a_refusal_changes_nothing() {
    let site = Site::new();
    site.host("echo mine >taken; mkdir ../outside; ln -s ../outside out; ln -s ../new dangling");
    let state = snapshot(&site);
    let (workspace, scratch) = (&site.workspace, &site.scratch);
    let link = Staged::Link { path: scratch.join("link"), target: site.home.join("outside") };
    for (refused, words) in [
        (file(workspace.join("taken")), "exists already"),
        (file(workspace.join("dangling")), "exists already"),
        (file(workspace.join("taken/below")), "Not a directory"),
        (file(workspace.join("out/brief")), "leaves the workspace"),
        (file(workspace.join("../outside/brief")), "outside the workspace"),
        (file(workspace.join("two\nlines")), "control character"),
        (file(scratch.join("link/brief")), "is a link"),
        (Staged::Folder { path: workspace.join("folder") }, "only files"),
    ] {
        let files = [file(workspace.join("a/first")), link.clone(), refused];
        let problem = Staging::create(&files, workspace, scratch).unwrap_err();
        assert!(
            problem.reason == Reason::StagingFailed && problem.detail.contains(words),
            "{problem}"
        );
        assert_eq!(snapshot(&site), state, "{problem}");
    }
    assert_eq!(site.host("cat taken"), "mine\n");
}

#[test]
fn the_scratch_folder_is_filled_and_removed_without_following_links() {
    let site = Site::new();
    site.host(
        "mkdir -p ../real/sub; cd ../real; echo 1 >sub/a; echo 2 >b; ln -s b c; ln -s . loop",
    );
    let state = snapshot(&site);
    let (real, at) = (site.home.join("real"), |name| site.scratch.join(name));
    let files = [
        Staged::Mirror { path: at("mirror"), of: real.clone(), except: vec!["b".into()] },
        file(at("mirror/b")),
        Staged::Mirror { path: at("bare"), of: real.join("absent"), except: vec![] },
        Staged::Copy { path: at("copy"), from: real.clone() },
        Staged::Copy { path: at("no-copy"), from: real.join("absent") },
        Staged::Link { path: at("deep/link"), target: real.clone() },
        Staged::Link { path: at("no-link"), target: real.join("absent") },
        Staged::Folder { path: at("folder") },
    ];
    let staging = Staging::create(&files, &site.workspace, &site.scratch).unwrap();
    assert_eq!(site.scratch.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(
        site.host("cd ../state/run-1; find * -printf '%p:%y\\n' | sort | xargs"),
        "bare:d copy/b:f copy/c:f copy/sub/a:f copy/sub:d copy:d deep/link:l deep:d folder:d \
         mirror/b:f mirror/c:l mirror/loop:l mirror/sub:l mirror:d\n"
    );
    let twin = Staging::create(&[], &site.workspace, &site.scratch).unwrap_err();
    assert!(twin.detail.contains("exists already") && at("folder").exists());
    site.host("chmod 0 ../state/run-1/copy/sub");
    staging.remove().unwrap();
    assert_eq!(snapshot(&site), state);
}

#[test]
fn a_folder_swapped_for_a_link_redirects_no_removal() {
    let site = Site::new();
    write(site.home.join("victim/brief.md"), "mine");
    let staging = stage(&site, "run", "a/brief.md");
    site.host("rm -r a; ln -s ../victim a");
    staging.remove().unwrap();
    assert_eq!(site.host("cat ../victim/brief.md"), "mine");
}

#[test]
fn a_dead_run_is_swept_and_a_live_one_is_not() {
    if dies_after_staging() {
        return;
    }
    let site = Site::new();
    site.host("git init -q");
    let _live = stage(&site, "live", "live/brief.md");
    let state = snapshot(&site);
    leave_a_dead_run(&site);
    sweep(&site);
    assert_eq!(snapshot(&site), state);

    leave_a_dead_run(&site);
    write(site.workspace.join("top.md"), "now the user's");
    sweep(&site);
    assert_eq!(site.host("cat top.md"), "now the user's");
}

#[test]
fn a_journal_alone_deletes_nothing() {
    if dies_after_staging() {
        return;
    }
    let site = Site::new();
    leave_a_dead_run(&site);
    // The journal now lists the same names and contents in another folder.
    site.host("mkdir -p ../victims/new/folder; cp top.md ../victims; cp top.md ../victims/new/folder/brief.md");
    let bytes = |text: &str| format!("{:?}", text.as_bytes()).replace([' ', '[', ']'], "");
    let shared: &Path = site.scratch.parent().unwrap();
    let honest = fs::read_to_string(shared.join("dead.journal")).unwrap();
    let edited = honest.replace(&bytes("project"), &bytes("victims"));
    assert_ne!(edited, honest);
    for name in ["dead.journal", "..journal", "...journal", "link.journal"] {
        write(shared.join(name), &edited);
    }
    write(shared.join("newer.journal"), "longrein staging 2\n");
    site.host("cd ../state; mkdir newer unlisted; ln -s ../victims link; mkfifo fifo.journal");
    let listing = "find ../victims ../state/newer ../state/unlisted | sort";
    let before = site.host(listing);
    sweep(&site);
    assert_eq!(site.host(listing), before);
    assert!(!shared.join("dead").exists());
}
