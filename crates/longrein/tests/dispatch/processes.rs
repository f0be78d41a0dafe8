use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::site::{Site, assert_problem, enclosed, result, sleepers, wait_until};

const STRAY: &str = "setsid sleep 600 & ";

#[test]
fn nothing_survives_an_end_or_a_deadline() {
    if !enclosed() {
        return;
    }
    assert_eq!(Site::new(&format!("{STRAY}say ok; end")).run("")["answer"], "ok");
    assert_eq!(sleepers(), 0);
    let tool = r#"echo '{"type":"tool_call","toolCallId":"1","toolName":"grep"}'"#;
    for (behaviour, flags, reason, words) in [
        ("sleep 600", "--start-timeout 200ms", "start_timeout", "--start-timeout"),
        ("say 'All done'; sleep 600", "--stall-timeout 200ms", "stall_timeout", "--stall-timeout"),
        ("while say more; do :; done", "--timeout 300ms", "timeout", "--timeout"),
        (&format!("{tool}; sleep 600"), "--max-tool-calls 0", "tool_limit", "--max-tool-calls"),
        // A worker that answers TERM with a perfect stream and exit 0 has still failed.
        (
            "trap 'end; exit 0' TERM; say ok; sleep 600 & wait",
            "--stall-timeout 200ms",
            "stall_timeout",
            "",
        ),
    ] {
        let site = Site::new(&format!("{STRAY}{behaviour}"));
        assert_problem(&site.run(flags), reason, words);
        assert_eq!(sleepers(), 0, "{behaviour}");
        assert_problem(&result(&mut site.command("judge --json --run last")), reason, words);
    }
}

#[test]
fn nothing_survives_a_signal_to_longrein() {
    if !enclosed() {
        return;
    }
    for (signal, code, status) in [
        (Signal::INT, Some(130), "failed"),
        (Signal::TERM, Some(143), "failed"),
        (Signal::HUP, Some(129), "failed"),
        (Signal::KILL, None, "abandoned"),
    ] {
        let site = Site::new(&format!("{STRAY}sleep 600"));
        let mut child = site.run_command("").stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| sleepers() == 2);
        assert_eq!(site.json("runs --json")[0]["status"], "running");
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), code);
        wait_until(|| sleepers() == 0);
        assert_eq!(site.json("runs --json")[0]["status"], status);
        assert_problem(&result(&mut site.command("judge --json --run last")), "interrupted", "");

        site.fake("1.0.41", "say ok; end");
        site.run("");
        assert_eq!(site.root.join("longrein/scratch").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_run_under_nohup_outlasts_a_hangup() {
    if !enclosed() {
        return;
    }
    let site = Site::new(r#"until [ -e "$0.go" ]; do sleep 0.05; done; say ok; end"#);
    let (run, mut nohup) = (site.run_command(""), Command::new("nohup"));
    nohup.arg(run.get_program()).args(run.get_args()).current_dir(site.root.join("work"));
    let child = nohup.env_clear().envs(site.env()).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| sleepers() > 0);
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    site.write("bin/grok.go", "");
    assert_eq!(child.wait_with_output().unwrap().stdout, b"ok\n");
}

#[test]
fn a_broken_pipe_ends_the_worker_and_is_no_success() {
    if !enclosed() {
        return;
    }
    for (behaviour, flags) in
        [("say a; sleep 600", "--events"), ("say a; end", ""), ("say a; end", "--json")]
    {
        let site = Site::new(&format!("{STRAY}{behaviour}"));
        let (_, closed) = std::io::pipe().unwrap();
        let status =
            site.run_command(flags).stderr(closed.try_clone().unwrap()).stdout(closed).status();
        assert_eq!((status.unwrap().code(), sleepers()), (Some(1), 0), "{flags}");
    }
}

#[test]
fn term_ends_a_run_whose_answer_nobody_reads() {
    if !enclosed() {
        return;
    }
    let site = Site::new("say \"$(head -c 400000 /dev/zero | tr '\\0' x)\"; end");
    let mut run = site.run_command("");
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    wait_until(|| child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn a_full_disk_ends_the_worker_and_is_no_success() {
    if !enclosed() {
        return;
    }
    let site = Site::new(&format!(
        "{STRAY}say \"$(head -c 400000 /dev/zero | tr '\\0' x)\"; end; sleep 600"
    ));
    let (run, runs) = (site.run_command("--json"), site.root.join("longrein/runs"));
    std::fs::create_dir_all(&runs).unwrap();
    let mut small = Command::new("bwrap");
    small.args(["--dev-bind", "/", "/", "--size", "65536", "--tmpfs"]).arg(runs);
    small.arg(run.get_program()).args(run.get_args()).env_clear().envs(site.env());
    assert_problem(&result(small.current_dir(site.root.join("work"))), "record_failed", "No space");
    assert_eq!(sleepers(), 0);
}
