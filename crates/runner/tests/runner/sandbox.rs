//! What a worker can read and write inside bubblewrap.

use std::fs;
use std::os::unix::net::UnixListener;
use std::path::Path;

use longrein_core::{Access, Exit, LaunchPlan, Mount, Reason};
use longrein_runner::{Staging, check_bubblewrap, command_line};

use crate::site::{Site, finish, in_pid_namespace, write};

/// The second is outside every private folder, unless the build itself is in one.
const PARENTS: [&str; 2] = ["/tmp", env!("CARGO_TARGET_TMPDIR")];
/// How the Grok CLI starts its own sandbox.
const NESTED: &str = "bwrap --cap-drop ALL --bind / / --dev-bind /dev /dev --proc /proc true";

#[tokio::test]
async fn only_the_workspace_is_open() {
    for parent in PARENTS {
        let mut site = Site::under(parent);
        site.host("echo key >~/secret; ln -s ~/secret escape; ln -s project ~/by-link");
        let _other = Staging::create(&[], &site.workspace, &site.scratch.with_file_name("other"));
        let _own = Staging::create(&[], &site.workspace, &site.scratch).unwrap();
        let private = format!("/tmp/{}-private", site.root.file_name().unwrap().display());
        for workspace in ["project", "by-link"] {
            site.workspace = site.home.join(workspace);
            let allowed = [
                &format!("cd ~/{workspace} && echo new >made"),
                &format!("touch {private} ~/forgotten"),
                "touch ~/state/run-1/note",
                "test $$ -lt 10 && test -z \"$(find /run -type s)\"",
                "test ! -e /etc/resolv.conf -a ! -L /etc/resolv.conf || cat /etc/resolv.conf",
                NESTED,
            ];
            let denied = [
                "cat ~/secret",
                "cat escape",
                "test -e ~/state/other -o -e ~/state/run-1.journal",
                "test -w /etc -o -w /usr/bin -o -w /var -o -w /proc/sys/kernel/core_pattern",
            ];
            site.check(&allowed, &denied).await;
        }
        assert_eq!(site.host("cat made; ls ~/state/run-1"), "new\nnote\n");
        assert!(!Path::new(&private).exists() && !site.home.join("forgotten").exists());
    }
}

#[tokio::test]
async fn the_request_and_the_plan_open_more() {
    let mut site = Site::new();
    site.host(
        "cd; mkdir ro rw login settings; echo text | tee ro/f login/token settings/f project/f",
    );
    site.options.read_only_workspace = true;
    site.options.mount_ro.push(site.home.join("ro"));
    site.options.mount_rw.push(site.home.join("rw"));
    let needs =
        [("login", Access::Writable), ("settings", Access::ReadOnly), ("none", Access::Writable)];
    let needs = needs.map(|(name, access)| Mount::new(site.home.join(name), access));
    site.check_with(
        |plan| plan.needs = needs.to_vec(),
        &["cat f ~/ro/f ~/settings/f ~/login/token", "touch ~/rw/new ~/login/new"],
        &[
            "touch new",
            "touch ~/ro/new",
            "touch ~/settings/new",
            "test -e ~/none",
            "mount -o remount,bind,rw \"$PWD\"; touch new",
        ],
    )
    .await;
    site.host("test -e ~/rw/new -a -e ~/login/new");
}

#[tokio::test]
async fn restrictions_hold_in_both_enclosures() {
    for already_isolated in [true, false] {
        let mut site = Site::new();
        site.options.already_isolated = already_isolated;
        site.host(
            "cd; mkdir -p cli/plugins dotfiles; echo real | tee cli/plugins/p cli/key dotfiles/rc; \
             ln -s ../dotfiles/rc cli/rc; echo stand-in >other",
        );
        let at = |name| site.home.join(name);
        let adjust = |plan: &mut LaunchPlan| {
            plan.needs.push(Mount::new(at("cli"), Access::Writable));
            plan.restrictions = vec![
                Mount::new(at("cli/plugins"), Access::Hidden),
                Mount::new(at("cli/key"), Access::Hidden),
                Mount::new(at("cli/absent"), Access::Hidden),
                Mount::new(at("project"), Access::ReadOnly),
                Mount::replaced(at("cli/rc"), at("other")),
            ];
        };
        let allowed = [
            "cat ~/cli/key && test -z \"$(cat ~/cli/key; ls ~/cli/plugins)\"",
            "grep stand-in ~/cli/rc",
            "touch ~/cli/new && test $$ -lt 10",
            NESTED,
        ];
        let denied =
            ["touch new", "touch ~/cli/plugins/new", "echo >~/cli/rc", "test -e ~/cli/absent"];
        site.check_with(adjust, &allowed, &denied).await;
        assert_eq!(site.host("cat ~/cli/key ~/cli/rc"), "real\nreal\n");
    }
}

#[tokio::test]
async fn a_program_in_the_hidden_home_runs_with_its_package_and_interpreter() {
    let mut site = Site::new();
    let modules = site.home.join("npm/node_modules");
    write(site.home.join("runtime/bin/interpreter"), "#!/bin/sh\ncat ~/runtime/lib/part; . \"$1\"");
    write(site.home.join("runtime/lib/part"), "runtime\n");
    write(site.home.join("runtime/login"), "secret\n");
    write(modules.join("dependency/part"), "dependency\n");
    let script =
        "#!/usr/bin/env -S interpreter\ncat ~/npm/node_modules/dependency/part ~/runtime/login";
    write(modules.join("cli/main"), script);
    site.host(
        "mkdir ~/links; ln -s ../npm/node_modules/cli/main ~/links/cli; ln -s ~/runtime tools",
    );
    let path = format!("{0}:{0}/project/tools:{0}/runtime/bin:/usr/bin:/bin", site.home.display());
    site.env.insert("PATH".into(), path.into());
    let plan = LaunchPlan::new(site.home.join("links/cli"), &site.workspace);
    let ran = finish(site.start(&plan).unwrap()).await;
    assert_eq!(ran.stdout, "runtime\ndependency\n", "{ran:?}");
}

#[tokio::test]
async fn cargo_tests_a_crate_with_a_downloaded_dependency() {
    let mut site = Site::new();
    write(site.home.join(".cargo/credentials.toml"), "token");
    write(site.home.join(".cargo/config.toml"), "# settings");
    let hidden = ["grep token ~/.cargo/credentials.toml", "touch ~/.cargo/new"];
    site.check(&["cat ~/.cargo/config.toml"], &hidden).await;

    // The real home, toolchain and registry, where `hex` is since this crate depends on it.
    site.home = std::env::home_dir().unwrap();
    let passed = ["HOME", "PATH", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    site.env = std::env::vars_os().filter(|(name, _)| passed.iter().any(|p| name == p)).collect();
    let manifest = "[package]\nname = 'sample'\nedition = '2021'\n[dependencies]\nhex = '0.4'\n";
    write(site.workspace.join("Cargo.toml"), manifest);
    write(
        site.workspace.join("src/lib.rs"),
        "#[test] fn t() { assert_eq!(hex::encode([1]), \"01\") }",
    );
    site.host("cargo generate-lockfile --offline");
    site.check(&["cargo test --lib | grep '1 passed'"], &[]).await;
    site.options.read_only_workspace = true;
    site.check(&["CARGO_TARGET_DIR=/tmp/target cargo test --lib | grep '1 passed'"], &[]).await;
}

#[tokio::test]
async fn a_socket_is_reachable_only_where_mounted() {
    // Other tests' sandboxes must not list a socket that is about to go away.
    if !in_pid_namespace() {
        return;
    }
    for parent in PARENTS {
        let mut site = Site::under(parent);
        let socket = site.root.join("s");
        let _listener = UnixListener::bind(&socket).unwrap();
        let is_socket = format!("test -S {}", socket.display());
        site.check(&[], &[&is_socket]).await;
        site.options.mount_ro.push(socket);
        site.check(&[&is_socket], &[]).await;
    }
}

#[tokio::test]
async fn the_workers_exit_is_told_from_bubblewraps() {
    let site = Site::new();
    for (script, exit) in [
        ("echo 'bwrap: no permission' >&2; exit 1", Exit::Code(1)),
        ("kill -SEGV $$", Exit::Signal(11)),
        ("exit 145", Exit::Code(145)),
    ] {
        assert_eq!(finish(site.start(&site.plan(script)).unwrap()).await.ending, Ok(exit));
    }
    let absent = LaunchPlan::new(site.home.join("absent"), &site.workspace);
    let mut unmountable = site.plan("true");
    unmountable.restrictions.push(Mount::replaced(site.home.join(".identity"), "/absent".into()));
    for (plan, reason) in
        [(absent, Reason::BinaryUnusable), (unmountable, Reason::SandboxUnavailable)]
    {
        let problem = finish(site.start(&plan).unwrap()).await.ending.unwrap_err();
        assert!(problem.reason == reason && problem.detail.contains("absent"), "{problem:?}");
        assert!(!problem.detail.contains("Docker"), "{problem:?}");
    }
}

#[tokio::test]
async fn a_missing_or_forbidden_bubblewrap_comes_with_the_remedy() {
    let mut site = Site::new();
    site.env.insert("PATH".into(), site.root.clone().into());
    let missing = check_bubblewrap(&site.env).await.unwrap_err();
    assert!(missing.detail.contains("apt-get install bubblewrap"), "{missing}");
    assert_eq!(site.start(&site.plan("true")).unwrap_err(), missing);

    // A fake, for a machine that forbids namespaces.
    write(site.root.join("bwrap"), "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1");
    let forbidden = check_bubblewrap(&site.env).await.unwrap_err();
    assert_eq!([missing.reason, forbidden.reason], [Reason::SandboxUnavailable; 2]);
    for words in ["No permissions", "seccomp=unconfined", "apparmor_restrict", "--already-isolated"]
    {
        assert!(forbidden.detail.contains(words), "{forbidden}");
    }
}

#[test]
fn a_command_line_creates_nothing_and_refuses_bad_paths() {
    let mut site = Site::new();
    let refusal =
        |site: &Site| command_line(&site.plan("true"), &site.env, &site.enclosure()).err();
    assert_eq!(refusal(&site), None);
    assert!(fs::read_dir(&site.workspace).unwrap().count() == 0 && !site.scratch.exists());
    site.options.mount_rw.push("/absent".into());
    assert!(refusal(&site).unwrap().detail.starts_with("--mount-rw /absent"));
    site.workspace = site.home.clone();
    assert!(refusal(&site).unwrap().detail.contains("is the home folder"));
}

#[tokio::test]
async fn a_plan_can_make_the_machine_read_only() {
    let mut site = Site::new();
    site.options.already_isolated = true;
    let project = site.home.join("project");
    let adjust = |plan: &mut LaunchPlan| {
        plan.restrictions =
            vec![Mount::new("/", Access::ReadOnly), Mount::new(&project, Access::Writable)];
    };
    site.check_with(adjust, &["touch new", "echo >/dev/null", "ls ~"], &["touch ~/new"]).await;
}
