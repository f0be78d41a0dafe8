//! What goes into a worker and what comes out.

use std::time::Duration;

use longrein_core::{Exit, LaunchPlan, Reason};
use longrein_runner::{Enclosure, Output, Worker, command_line, witness_files};

use crate::site::{Site, environment, finish, shell, start, write};

#[tokio::test]
async fn output_and_exit() {
    for (script, stdout, stderr, exit) in [
        ("echo out; echo err >&2; exit 3", "out\n", "err\n", Exit::Code(3)),
        ("cat; printf 'no newline'", "no newline", "", Exit::Code(0)),
        ("kill -SEGV $$", "", "", Exit::Signal(11)),
        ("exit 139", "", "", Exit::Code(139)),
        ("exec >&- 2>&-; sleep 0.1; exit 4", "", "", Exit::Code(4)),
    ] {
        let ran = finish(start(&shell(script, "/"))).await;
        assert_eq!(
            (&*ran.stdout, &*ran.stderr, ran.ending),
            (stdout, stderr, Ok(exit)),
            "{script}"
        );
    }
}

#[tokio::test]
async fn a_large_input_and_output_do_not_deadlock() {
    let text = "0123456789abcdef".repeat(200_000);
    for (script, echoed) in [("cat", &*text), ("true", ""), ("exec <&-; sleep 0.1", "")] {
        let mut plan = shell(script, "/");
        plan.stdin = Some(text.clone());
        let ran = finish(start(&plan)).await;
        assert!(ran.stdout == echoed && ran.ending == Ok(Exit::Code(0)), "{script}");
    }
}

#[tokio::test]
async fn input_stays_open_for_a_plan_with_messages() {
    let mut plan = shell("read -r word; echo $word; wc -c", "/");
    plan.messages.push("for the driver".into());
    let mut worker = start(&plan);
    worker.send(b"ready\n");
    let mut worker = crate::site::ready(worker).await;
    worker.send(&[b'x'; 300_000]);
    worker.close_input();
    assert_eq!(finish(worker).await.stdout.trim(), "300000");
}

#[tokio::test]
async fn a_cancelled_wait_loses_nothing() {
    let mut worker = start(&shell("for n in 1 2 3; do sleep 0.02; echo $n; done", "/"));
    let mut printed = Vec::new();
    loop {
        match tokio::time::timeout(Duration::from_millis(1), worker.next()).await {
            Ok(Output::Bytes(_, bytes)) => printed.extend_from_slice(bytes),
            Ok(Output::Ended(_)) => break,
            Err(_) => {}
        }
    }
    assert_eq!(printed, b"1\n2\n3\n");
    assert!(matches!(worker.next().await, Output::Ended(Ok(Exit::Code(0)))));
}

#[tokio::test]
async fn nothing_of_the_caller_is_inherited() {
    // `dup` leaves close-on-exec off.
    let _leaky = rustix::io::dup(std::fs::File::open("/dev/null").unwrap()).unwrap();
    let site = Site::new();
    for enclosure in [Enclosure::None, site.enclosure()] {
        let run = async |program: &str, args: &[&str]| {
            let mut plan = LaunchPlan::new(program, &site.workspace);
            plan.push(args.iter().copied());
            finish(Worker::start(&plan, &environment(), &enclosure).unwrap()).await.stdout
        };
        assert_eq!(run("/bin/sh", &["-c", "ls /proc/$$/fd; :"]).await, "0\n1\n2\n");
        assert_eq!(run("/bin/readlink", &["/proc/self/fd/0"]).await, "/dev/null\n");
        let variables = run("/usr/bin/env", &["-u", "PWD"]).await;
        assert_eq!(variables, "PATH=/usr/local/bin:/usr/bin:/bin\n");
        // The test harness ignores SIGPIPE. The C library keeps signals 32 and 33 to itself.
        let masks = run("/bin/grep", &["-E", "^Sig(Blk|Ign)", "/proc/self/status"]).await;
        let masks = masks.lines().map(|line| u64::from_str_radix(&line[8..], 16).unwrap());
        assert_eq!(masks.map(|mask| mask & !(3 << 31)).collect::<Vec<_>>(), [0, 0]);
    }
}

#[tokio::test]
async fn a_terminal_only_when_asked_for() {
    let site = Site::new();
    let script =
        "head -c 1000000 /dev/zero >/dev/tty && ! test -t 1 && ! test -t 2 && stty size </dev/tty";
    for enclosure in [Enclosure::None, site.enclosure()] {
        for (pty, stdout) in [(true, "40 120\n"), (false, "")] {
            let mut plan = site.plan(script);
            plan.pty = pty;
            let ran = finish(Worker::start(&plan, &site.env, &enclosure).unwrap()).await;
            assert_eq!(ran.stdout, stdout, "{ran:?}");
        }
    }
}

#[tokio::test]
async fn a_failed_start_names_its_cause() {
    let site = Site::new();
    write(site.root.join("plain"), "text");
    write(site.root.join("orphan"), "#!/no/such/interpreter\n");
    for (program, cwd, reason, words) in [
        ("absent", "home", Reason::BinaryMissing, "--bin"),
        ("plain", "home", Reason::BinaryUnusable, "Permission denied"),
        ("orphan", "home", Reason::BinaryUnusable, "interpreter"),
        ("/bin/true", "absent", Reason::BadRequest, "--cwd"),
    ] {
        let plan = LaunchPlan::new(site.root.join(program), site.root.join(cwd));
        let problem = Worker::start(&plan, &site.env, &Enclosure::None).unwrap_err();
        assert!(problem.reason == reason && problem.detail.contains(words), "{problem:?}");
    }
}

#[test]
fn a_plain_plan_needs_no_bubblewrap() {
    let mut site = Site::new();
    site.options.already_isolated = true;
    for enclosure in [Enclosure::None, site.enclosure()] {
        let argv = command_line(&site.plan("true"), &[].into(), &enclosure).unwrap();
        assert_eq!(argv, ["/bin/sh", "-c", "true"]);
    }
}

#[test]
fn witnesses_are_regular_files_in_order() {
    let site = Site::new();
    site.host("mkdir -p b a/deep a/dir.log; touch b/1.log a/2.log a/[x].log a/deep/3.log a/2.logs");
    site.host("ln -s 2.log a/link.log; mkfifo a/fifo.log");
    for (pattern, expected) in [
        ("*/*.log", &["a/2.log", "a/[x].log", "b/1.log"][..]),
        ("a/[x].log", &["a/[x].log"]),
        ("a/*.*s", &["a/2.logs"]),
        ("absent/*", &[]),
    ] {
        let expected: Vec<_> = expected.iter().map(|path| site.workspace.join(path)).collect();
        assert_eq!(witness_files(&site.workspace.join(pattern)), expected);
    }
}
