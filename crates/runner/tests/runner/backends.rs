//! What each back end makes of one description, and the caches of a preset's machine.

use std::fs;

use longrein_core::{Access, Backend, Exit, Mount, Problem, Reason};
use longrein_runner::{Boundary, Caches, Enclosure, Worker, command_line, prove};

use crate::site::{Site, finish, write};

const LINUX: [Backend; 2] = [Backend::Bubblewrap, Backend::Landlock];

fn boundary(site: &Site, backend: Backend) -> Boundary {
    fs::create_dir_all(&site.scratch).unwrap();
    let mut boundary = Boundary::new(site.home.clone(), site.scratch.clone(), site.options.clone());
    boundary.backend = backend;
    boundary
}

async fn run(
    site: &Site,
    around: &Boundary,
    needs: &[Mount],
    script: &str,
) -> Result<Exit, Problem> {
    let mut plan = site.plan(script);
    plan.needs = needs.into();
    let enclosure = Enclosure::Boundary(around.clone().into());
    finish(Worker::start(&plan, &site.env, &enclosure)?).await.ending
}

async fn check(site: &Site, around: &Boundary, needs: &[Mount], allowed: &[&str], denied: &[&str]) {
    for script in allowed.iter().chain(denied) {
        let succeeded = run(site, around, needs, script).await.unwrap() == Exit::Code(0);
        assert_eq!(succeeded, allowed.contains(script), "{}: {script}", around.backend);
    }
}

#[tokio::test]
async fn a_back_end_that_lets_a_read_through_is_not_used() {
    let mut site = Site::new();
    for backend in LINUX {
        assert_eq!(prove(backend, &site.env, &site.scratch).await.unwrap().backend, backend);
    }
    // A fake that starts the program, and confines nothing.
    let fake = "#!/bin/bash\nwhile [ \"$1\" != --chdir ]; do shift; done; shift 3\n\
                \"$@\"; echo '{\"exit-code\": 0}' >&3";
    write(site.root.join("bin/bwrap"), fake);
    site.env.insert("PATH".into(), site.root.join("bin").into());
    let problem = prove(Backend::Bubblewrap, &site.env, &site.scratch).await.unwrap_err();
    assert_eq!(problem.reason, Reason::SandboxUnavailable);
    assert!(problem.detail.contains("read a file that it should hide"), "{problem}");
    assert!(!site.scratch.exists());
}

#[tokio::test]
async fn landlock_confines_writes_and_hides_the_home_folder() {
    for parent in ["/tmp", env!("CARGO_TARGET_TMPDIR")] {
        let mut site = Site::under(parent);
        write(site.home.join("secret"), "private");
        write(site.root.join("shown/file"), "kept");
        site.options.mount_ro.push(site.root.join("shown"));
        site.host("git init -q");
        let allowed = [
            "mkdir -p a/b && echo x > a/b/f && mv a/b/f a/f && git add -A && git commit -qm x",
            "git log -1 --format=%an | grep Worker",
            "echo x > ~/own && echo x > \"$(mktemp)\" && echo x > /dev/null",
            "cat ../../shown/file",
        ];
        let denied = [
            "cat ../secret",
            "ls ..",
            "touch ../new",
            "echo x > ../../shown/file",
            "kill -0 $PPID",
        ];
        check(&site, &boundary(&site, Backend::Landlock), &[], &allowed, &denied).await;

        site.options.read_only_workspace = true;
        check(&site, &boundary(&site, Backend::Landlock), &[], &["cat a/f"], &["touch new"]).await;
    }
}

#[tokio::test]
async fn under_landlock_a_change_to_gits_hooks_or_config_is_undone_and_fails() {
    for script in [
        "git config core.pager x",
        "echo x > .git/hooks/pre-commit",
        "rm -r .git/hooks; ln -s .. .git/hooks",
        "echo .. > .git/commondir",
        "mv .git elsewhere; ln -s elsewhere .git",
    ] {
        let site = Site::new();
        site.host("git init -q; echo true > .git/hooks/post-commit");
        let state =
            "ls .git/hooks; cat .git/config .git/hooks/*; test ! -e .git/commondir -a ! -L .git";
        let before = site.host(state);
        let problem =
            run(&site, &boundary(&site, Backend::Landlock), &[], script).await.unwrap_err();
        assert_eq!(problem.reason, Reason::ProtectedChanged, "{script}");
        assert!(problem.detail.contains(".undone-1"), "{problem}");
        assert_eq!(site.host(state), before, "{script}");
    }
}

#[tokio::test]
async fn a_cache_takes_writes_that_last_and_never_reach_the_users() {
    for (backend, overlays) in [(LINUX[0], true), (LINUX[0], false), (LINUX[1], false)] {
        let mut site = Site::under(env!("CARGO_TARGET_TMPDIR"));
        let overlays = overlays && prove(backend, &site.env, &site.scratch).await.unwrap().overlays;
        write(site.home.join(".cargo/registry/cache/r/slug-1.0.0.crate"), "crate");
        write(site.home.join(".cargo/registry/index/r/config.json"), "{}");
        write(site.home.join(".cargo/credentials.toml"), "token");
        write(
            site.workspace.join("Cargo.lock"),
            "version = 4\n[[package]]\nname = \"slug\"\nversion = \"1.0.0\"\n",
        );
        let state = "find ../.cargo -type f | sort | xargs cat";
        let before = site.host(state);

        let mut around = boundary(&site, backend);
        let caches = Caches::new(&site.env, &site.home, site.scratch.join("machine"), overlays);
        caches.create(&site.workspace).unwrap();
        caches.set_variables(&site.env.clone(), &mut site.env);
        around.caches = Some(caches);
        let allowed = [
            "cd $CARGO_HOME/registry; grep crate cache/r/*; echo x | tee new cache/r/*",
            "grep x $CARGO_HOME/registry/new",
            "mkdir -p $GOCACHE/a",
        ];
        check(&site, &around, &[], &allowed, &["grep token ../.cargo/credentials.toml"]).await;
        assert_eq!(site.host(state), before, "{backend}");
    }
}

#[tokio::test]
async fn a_login_can_be_renewed_beside_settings_that_cannot_be_changed() {
    let site = Site::new();
    let folder = site.home.join(".cli");
    for name in ["auth.json", "settings.json", "status.sh"] {
        write(folder.join(name), "kept");
    }
    let mut plan = site.plan("");
    plan.keep_login(&folder.join("auth.json"), &["settings.json", "hooks"]);
    assert_eq!(plan.needs[0].access, Access::Renewable);
    let renew =
        ["cd ~/.cli; mkdir auth.lock; echo new > a.tmp; mv a.tmp auth.json; rmdir auth.lock"];
    let change = ["echo x > ~/.cli/settings.json", "rm ~/.cli/status.sh", "touch ~/.cli/hooks/x"];
    check(&site, &boundary(&site, Backend::Bubblewrap), &plan.needs, &renew, &change).await;
    assert_eq!(
        site.host("cd ../.cli; ls; cat auth.json"),
        "auth.json\nsettings.json\nstatus.sh\nnew\n"
    );
}

/// Seatbelt cannot run here. This reads its profile as macOS documents it: the last rule that
/// holds a path decides.
#[test]
fn the_seatbelt_profile_opens_and_closes_what_the_others_do() {
    let mut site = Site::new();
    site.workspace = site.home.join("a \") (allow default");
    fs::create_dir(&site.workspace).unwrap();
    site.host("git init -q");
    let enclosure = Enclosure::Boundary(boundary(&site, Backend::Seatbelt).into());
    let argv = command_line(&site.plan("true"), &site.env, &enclosure).unwrap();
    let argv: Vec<_> = argv.iter().map(|word| word.to_str().unwrap()).collect();
    let [program, parameters @ .., "-p", profile, "--", "/bin/sh", "-c", "true"] = &argv[..] else {
        panic!("{argv:?}");
    };
    assert_eq!(*program, "/usr/bin/sandbox-exec");
    assert_eq!(profile.matches("(allow default").count(), 1, "a path is read as the profile");
    assert_eq!(profile.matches('(').count(), profile.matches(')').count());

    let permits = |operation: &str, path: &std::path::Path| {
        let mut permitted = true;
        for (name, folder) in parameters.iter().filter_map(|word| word.split_once('=')) {
            let filter = format!("(subpath (param \"{name}\"))");
            for (end, _) in profile.match_indices(&filter).filter(|_| path.starts_with(folder)) {
                let rule = profile[..end].rsplit('(').next().unwrap();
                if rule.contains(operation) {
                    permitted = rule.starts_with("allow");
                }
            }
        }
        permitted
    };
    for (path, reads, writes) in [
        (site.workspace.join("src/a.rs"), true, true),
        (site.workspace.join(".git/objects/ab"), true, true),
        (site.workspace.join(".git/config"), true, false),
        (site.workspace.join(".git/hooks/pre-commit"), true, false),
        (site.workspace.join(".git/commondir"), true, false),
        (site.scratch.join("file"), true, true),
        (site.scratch.with_file_name("run-2"), false, false),
        (site.home.join(".gitconfig"), true, false),
        (site.home.join(".ssh/id"), false, false),
        ("/etc/hosts".into(), true, false),
        ("/tmp/file".into(), true, true),
    ] {
        let found = (permits("file-read-data", &path), permits("file-write*", &path));
        assert_eq!(found, (reads, writes), "{}", path.display());
    }
}
