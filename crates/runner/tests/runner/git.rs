//! In the sandbox a worker can commit, and cannot change what git runs.

use longrein_core::Exit;

use crate::site::{Site, finish, ready, this_test_again};

const REPOSITORY: &str = "git init -q; git commit -q --allow-empty -m start; ";
const LINKED: &str = "cd ..; mv project main; git -C main worktree add -q ../project; \
                      git -C main worktree add -q ../sibling";
const COMMIT: &str =
    "echo work >file && git add -A && git commit -qm work 2>/tmp/said && ! test -s /tmp/said";

#[tokio::test]
async fn commits_work_and_hooks_and_config_are_frozen() {
    let submodule = "cd ..; mv project source; git init -q parent; git -C parent -c \
        protocol.file.allow=always submodule -q add ~/source inner; ln -s parent/inner project";
    let per_worktree = "git config extensions.worktreeConfig true";
    for before in [":", "rm -r .git/hooks", per_worktree, LINKED, submodule] {
        let site = Site::new();
        site.host(&format!("{REPOSITORY} {before}"));
        let listing =
            "ls -A . $(git rev-parse --git-common-dir) | grep -vx 'file\\|index\\|COMMIT_EDITMSG'";
        let state = site.host(listing);
        let denied = [
            "git config core.fsmonitor true",
            "git config --worktree core.fsmonitor true",
            "h=$(git rev-parse --git-path hooks); mkdir -p $h; touch $h/pre-commit",
            "h=$(git rev-parse --git-path hooks); mv $h $h.old",
            "echo /tmp >$(git rev-parse --git-dir)/commondir",
            "echo /tmp >$(git rev-parse --git-common-dir)/commondir",
            "touch ~/main/.git/worktrees/sibling/commondir",
            "mv .git old",
            "echo 'gitdir: elsewhere' >.git",
        ];
        site.check(&[COMMIT], &denied).await;
        assert_eq!(site.host("git show --format='%an %s' --name-only"), "Worker work\n\nfile\n");
        assert_eq!(site.host(listing), state, "{before}");
    }
}

#[tokio::test]
async fn hooks_and_config_that_live_in_the_checkout_are_frozen_too() {
    let site = Site::new();
    site.host(&format!(
        "{REPOSITORY} mkdir -p 'my tools/hooks'; touch script shared; ln -s ../../script .git/hooks/post-merge; \
         printf '[Include] PATH = ../shared ; why\\r\\n' >>.git/config; \
         printf '\\357\\273\\277[core]\\r\\n\\thooksPath = \"my tools/hooks\"\\r\\n' >shared"
    ));
    let denied = ["touch my*/hooks/pre-commit", "mv my* other", "echo >script", "echo >shared"];
    site.check(&["touch 'my tools/other'", COMMIT], &denied).await;

    site.host("git config --global core.hooksPath .githooks");
    site.check(&[], &["mkdir -p .githooks; touch .githooks/pre-commit"]).await;

    site.host("rm -r .git/hooks; ln -s '../my tools/hooks' .git/hooks");
    assert!(site.start(&site.plan("true")).unwrap_err().detail.contains("hooks is a link"));
}

#[tokio::test]
async fn a_read_only_or_partial_workspace_only_reads_its_repository() {
    let mut site = Site::new();
    site.host(&format!("{REPOSITORY} {LINKED}; cd project; mkdir part; touch top; git add top"));
    let denied = ["git commit -qm work"];
    site.options.read_only_workspace = true;
    site.check(&["git log"], &denied).await;
    site.options.read_only_workspace = false;
    site.workspace.push("part");
    site.check(&["git diff --quiet", "touch new"], &[denied[0], "touch ../new", "git init"]).await;
    site.options.mount_rw.push(site.home.join("main/.git"));
    site.check(&denied, &["git config core.fsmonitor true"]).await;
}

#[tokio::test]
async fn a_pointer_opens_no_repository_that_does_not_point_back() {
    for pointer in ["~/main/.git", "~/main/.git/worktrees/sibling"] {
        let site = Site::new();
        site.host(&format!("{REPOSITORY} {LINKED}; echo gitdir: {pointer} >~/project/.git"));
        site.check(&["touch new"], &["test -e ~/main/.git"]).await;
    }
    let site = Site::new();
    site.host("git init -q ~; echo key >~/secret");
    site.check(&["touch new"], &["test -e ~/.git -o -e ~/secret"]).await;
}

#[tokio::test]
async fn a_placeholder_lasts_until_the_last_run_ends() {
    for (before, attempt) in [("", "git init -q"), (REPOSITORY, "echo x >.git/commondir")] {
        let site = Site::new();
        let listing = format!("{before} find . | sort");
        let state = site.host(&listing);
        let first = ready(site.start(&site.plan("echo ready; sleep 600")).unwrap()).await;
        let script = format!("echo ready; until rm go 2>&-; do sleep 0.01; done; ! {attempt}");
        let second = ready(site.start(&site.plan(&script)).unwrap()).await;
        drop(first);
        site.host("test ! -e .git/HEAD || git log; touch go");
        assert_eq!(finish(second).await.ending, Ok(Exit::Code(0)));
        assert_eq!(site.host("find . | sort"), state);
    }
}

#[tokio::test]
async fn a_dead_runs_placeholder_is_harmless_and_the_next_run_removes_it() {
    let mut site = Site::new();
    if let Some(workspace) = std::env::var_os("LONGREIN_TEST_WORKSPACE") {
        site.workspace = workspace.into();
        return std::mem::forget(site.start(&site.plan("true")).unwrap());
    }
    site.host(REPOSITORY);
    let dead = this_test_again("LONGREIN_TEST_WORKSPACE", &site.workspace).output().unwrap();
    assert!(dead.status.success());
    site.host("test -e .git/commondir; git worktree add -q ../other; git gc -q; git fsck");
    site.check(&[COMMIT], &[]).await;
    assert!(!site.workspace.join(".git/commondir").exists());
}
