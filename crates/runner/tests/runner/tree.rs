//! No descendant survives, and no other process is touched. Each test has its own PID namespace.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use longrein_core::{Access, Exit, Mount, Reason};
use longrein_runner::{Enclosure, Worker};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::site::{
    Site, eventually, finish, in_pid_namespace, ready, shell, start, this_test_again,
};

/// Leaves a child, a child in its own session, a double fork, a stopped child and a deep chain.
const STRAYS: &str = "sleep 600 & setsid sleep 600 & (setsid sh -c 'trap \"\" TERM; sleep 600' &); \
    sleep 600 & kill -STOP $!; setsid sh -c 'setsid sh -c \"setsid sleep 600; :\"; :' & ";

/// The names of the namespace's processes, zombies included, but for its init and this test.
fn others() -> Vec<String> {
    let ids = fs::read_dir("/proc").unwrap().flatten();
    ids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok())
        .filter(|&id| id != 1 && id != std::process::id())
        .filter_map(|id| Some(fs::read_to_string(format!("/proc/{id}/comm")).ok()?.trim().into()))
        .collect()
}

fn wait_for_strays() {
    eventually("strays", || others().iter().filter(|name| *name == "sleep").count() >= 4);
}

#[tokio::test]
async fn none_survive_an_exit_a_timeout_or_a_drop() {
    if !in_pid_namespace() {
        return;
    }
    let site = Site::new();
    for enclosure in [Enclosure::None, site.enclosure()] {
        let begin = async |rest: &str| {
            let plan = site.plan(&format!("{STRAYS} {rest}"));
            let worker = ready(Worker::start(&plan, &site.env, &enclosure).unwrap()).await;
            wait_for_strays();
            worker
        };
        let worker = begin("echo ready; until rm go 2>&-; do sleep 0.01; done").await;
        fs::write(site.workspace.join("go"), "").unwrap();
        assert_eq!(finish(worker).await.ending, Ok(Exit::Code(0)));
        assert_eq!(others(), [""; 0]);

        let mut worker = begin("trap '' TERM; echo ready; sleep 600").await;
        worker.terminate(Duration::from_secs(600));
        worker.terminate(Duration::from_millis(50));
        assert_eq!(finish(worker).await.ending, Ok(Exit::Signal(9)));
        assert_eq!(others(), [""; 0]);

        drop(begin("echo ready; sleep 600").await);
        eventually("the tree is gone", || others().is_empty());
    }
}

#[tokio::test]
async fn none_survive_by_forking_and_exiting() {
    if !in_pid_namespace() {
        return;
    }
    // Each chain is bounded, in case the warden misses it.
    for hop in ["", "POSIX::setsid();"] {
        let hopper =
            format!("perl -MPOSIX -e 'for (1..20000) {{ fork and exit; {hop} }} sleep 600'");
        let script = format!("setsid {hopper}; setsid {hopper}; sleep 0.05");
        let ran = finish(start(&shell(&script, "/"))).await;
        assert_eq!((ran.ending, &*ran.stderr), (Ok(Exit::Code(0)), ""));
        assert_eq!(others(), [""; 0]);
    }
}

#[tokio::test]
async fn none_survive_in_a_crowd() {
    if in_pid_namespace() {
        let crowd = "perl -MPOSIX -e 'for (1..1500) { fork or setsid(), sleep(600), exit }'";
        assert_eq!(finish(start(&shell(crowd, "/"))).await.ending, Ok(Exit::Code(0)));
        assert_eq!(others(), [""; 0]);
    }
}

#[tokio::test]
async fn none_survive_the_caller() {
    const CALLER: &str = "LONGREIN_TEST_CALLER";
    if std::env::var_os(CALLER).is_some() {
        finish(start(&shell(&format!("{STRAYS} sleep 600"), "/"))).await;
    } else if in_pid_namespace() {
        for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
            for send in [kill_process, kill_process_group] {
                let mut command = this_test_again(CALLER, "1");
                let mut caller = command.process_group(0).stdout(Stdio::null()).spawn().unwrap();
                wait_for_strays();
                send(Pid::from_child(&caller), signal).unwrap();
                eventually("the tree is gone", || others().len() <= 1);
                assert!(!caller.wait().unwrap().success());
                assert_eq!(others(), [""; 0]);
            }
        }
    }
}

#[tokio::test]
async fn the_program_itself_gets_term() {
    if !in_pid_namespace() {
        return;
    }
    let site = Site::new();
    let plain = site.plan(
        "trap 'sleep 0.2; echo tidied; exit 7' TERM; echo ready; while :; do sleep 0.05; done",
    );
    let mut restricted = plain.clone();
    restricted.restrictions.push(Mount::new(&site.workspace, Access::ReadOnly));
    for (plan, enclosure) in
        [(&plain, Enclosure::None), (&restricted, Enclosure::None), (&plain, site.enclosure())]
    {
        let mut worker = ready(Worker::start(plan, &site.env, &enclosure).unwrap()).await;
        worker.terminate(Duration::from_secs(60));
        let ran = finish(worker).await;
        assert_eq!((&*ran.stdout, ran.ending), ("tidied\n", Ok(Exit::Code(7))));
    }
}

#[tokio::test]
async fn a_killed_warden_is_never_a_clean_exit() {
    if !in_pid_namespace() {
        return;
    }
    // The stray keeps the pipes open, and keeps writing.
    let ran = finish(start(&shell("setsid yes & kill -KILL $PPID; exit 0", "/"))).await;
    assert_eq!(ran.ending.unwrap_err().reason, Reason::CleanupFailed);
    let ran = finish(start(&shell("kill -TERM $PPID; kill -HUP $PPID; kill -INT 0", "/"))).await;
    assert_eq!(ran.ending, Ok(Exit::Signal(2)));
}

#[test]
fn many_runs_share_a_process_and_leave_its_other_children_alone() {
    if !in_pid_namespace() {
        return;
    }
    let mut running = Command::new("sleep").arg("600").spawn().unwrap();
    let mut exited = Command::new("sh").args(["-c", "exit 42"]).spawn().unwrap();
    let threads = (0..8).map(|thread| {
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.unwrap();
            let codes = thread * 15..thread * 15 + 15;
            let runs = codes.map(|code| {
                let plan =
                    shell(&format!("setsid sleep 600 & sleep 0.2; echo {code}; exit {code}"), "/");
                (code, runtime.block_on(async { start(&plan) }))
            });
            (runs.collect::<Vec<_>>(), runtime)
        })
    });
    // The threads that started the workers have ended by now, which must not end the workers.
    for thread in threads.collect::<Vec<_>>() {
        let (runs, runtime) = thread.join().unwrap();
        for (code, worker) in runs {
            let ran = runtime.block_on(finish(worker));
            assert_eq!((ran.stdout, ran.ending), (format!("{code}\n"), Ok(Exit::Code(code))));
        }
    }
    assert_eq!(exited.wait().unwrap().code(), Some(42));
    assert_eq!(others(), ["sleep"]);
    assert_eq!(running.try_wait().unwrap(), None);
    running.kill().unwrap();
    running.wait().unwrap();
}
