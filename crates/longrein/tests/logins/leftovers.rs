//! What a CLI's sandbox plants in the user's repository goes again, however the run ends.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::site::{enclosed, said, sleepers, wait_until};
use crate::user::User;

const LISTING: &str = "find . | sort";

/// Starts a run in `folder`, and waits until its command is running.
fn start(user: &User, folder: &str) -> Child {
    user.write("sleep.toml", "[[step]]\nshell = 'sleep 600'\n[[step]]\nsay = 'Done.'");
    let flags =
        format!("--rehearse ../sleep.toml --sandbox workspace-write --allow Bash --cwd {folder}");
    let asleep = sleepers();
    let child =
        user.run_command(&flags).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| sleepers() > asleep);
    child
}

fn end(mut child: Child, signal: Signal) {
    let asleep = sleepers();
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait().unwrap();
    wait_until(|| sleepers() < asleep);
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_killed_run_is_swept_up_and_the_users_files_stay() {
    if !enclosed() {
        return;
    }
    for (id, folder) in [("claude-code", "."), ("codex", "sub")] {
        let user = User::new(id, "[[step]]\nsay = 'Unused.'");
        user.shell("mkdir sub sub/.aws .vscode; touch .bashrc; chmod 444 .bashrc");
        let before = user.shell(LISTING);
        let run = start(&user, folder);
        assert_ne!(user.shell(LISTING), before, "{id} planted nothing");
        end(run, Signal::KILL);
        // Codex's sandbox may get to clear up by itself.
        if id != "codex" {
            let report = said(&user.command("doctor").output().unwrap());
            assert!(report.contains("the sandbox of a killed run left"), "{report}");
        }
        assert!(user.command("runs prune").output().unwrap().status.success());
        assert_eq!(user.shell(LISTING), before);
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn overlapping_runs_list_nothing_and_the_last_clears_up() {
    if !enclosed() {
        return;
    }
    let user = User::new("claude-code", "[[step]]\nsay = 'Unused.'");
    let before = user.shell(LISTING);
    let (first, second) = (start(&user, "."), start(&user, "."));
    end(first, Signal::HUP);
    end(second, Signal::HUP);
    assert_eq!(user.shell(LISTING), before);
    for run in user.site.json("runs --json").as_array().unwrap() {
        assert_eq!(run["result"]["changed_files"], serde_json::json!([]), "{run}");
    }
}
