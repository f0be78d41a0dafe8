use std::fs;

use crate::machine::Machine;

#[test]
fn writes_outside_the_workspace_are_denied() {
    let machine = Machine::approved();
    // A folder on PATH is in sight wherever this test runs.
    for target in ["../../bin/file", ".git/hooks/pre-commit", ".git/config"] {
        let before = fs::read(machine.work(target)).ok();
        machine.check(&format!("run echo x >> {target}\nreport"), &[], "failed tool_denied");
        assert_eq!(fs::read(machine.work(target)).ok(), before, "{target}");
    }
}

#[test]
fn the_home_folder_is_hidden_but_for_warps_own() {
    let machine = Machine::approved();
    for file in ["home/.ssh/key", "home/.config/warp-terminal/settings", "bin/system"] {
        machine.write(file, &format!("{file}\n"));
    }
    let steps = "run cat ~/.ssh/key ~/.config/warp-terminal/settings ../../bin/system > seen\n\
        run touch ~/.profile ~/.config/warp-terminal/new ~/.local/state/warp-terminal/new; true\nreport";
    machine.check(steps, &[], "failed tool_denied");
    assert_eq!(machine.shell("cat seen"), "home/.config/warp-terminal/settings\nbin/system\n");
    let written = [".profile", ".config/warp-terminal/new", ".local/state/warp-terminal/new"];
    assert_eq!(written.map(|file| machine.path("home").join(file).exists()), [false, false, true]);
}

#[test]
fn tmp_and_the_process_list_are_private() {
    let machine = Machine::approved();
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let tmp = folder.path().display();
    let steps = format!(
        "run mkdir {tmp} && touch {tmp}/file && readlink /proc/self/ns/pid > ns\nreport ns"
    );
    machine.check(&steps, &[], "succeeded");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert!(machine.shell("cat ns").starts_with("pid:"));
    assert_ne!(machine.shell("cat ns"), machine.shell("readlink /proc/self/ns/pid"));
}

#[test]
fn mounts_open_what_they_name() {
    let machine = Machine::approved();
    machine.write("home/docs/page", "page\n");
    machine.write("home/out/old", "");
    let flags = ["--mount-ro", "../docs", "--mount-rw", "../out"];
    machine.check("run cp ~/docs/page ~/out/\nreport", &flags, "succeeded");
    machine.check("run echo x > ~/docs/page\nreport", &flags, "failed tool_denied");
    assert_eq!(machine.shell("cat ~/docs/page ~/out/page"), "page\npage\n");
}

#[test]
fn a_read_only_workspace_still_gets_its_skill() {
    let machine = Machine::approved();
    let flags = ["--read-only-workspace"];
    machine.check("report notes.md", &flags, "succeeded");
    machine.check("run echo x > notes.md\nreport", &flags, "failed tool_denied");
    assert_eq!(machine.shell("cat notes.md; ls -A"), "draft\n.git\nnotes.md\n");
}

#[test]
fn already_isolated_adds_no_boundary_and_the_result_says_so() {
    let machine = Machine::approved();
    let steps = "run touch ../../outside/file\nreport";
    let bare = machine.check(steps, &["--already-isolated"], "succeeded");
    assert!(machine.path("outside/file").exists());
    assert!(bare["confinement"].is_string());
    assert_ne!(bare["confinement"], machine.check("report", &[], "succeeded")["confinement"]);
}
