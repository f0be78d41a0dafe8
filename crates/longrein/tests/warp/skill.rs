use std::fs;

use crate::machine::{Machine, brief, finish, wait_for};

#[test]
fn the_skill_is_never_committed_and_is_gone_afterwards() {
    let machine = Machine::approved();
    machine.shell("git worktree add -q ../linked");
    let steps =
        "run ls .agents/skills/*/SKILL.md > seen && git add -A && git commit -qm work\nreport seen";
    for folder in [".", "../linked"] {
        machine.check(steps, &["--cwd", folder], "succeeded");
        let shell = |script| machine.shell(&format!("cd {folder} && {script}"));
        assert!(shell("cat seen").starts_with(".agents/skills/longrein-brief-"));
        assert_eq!(shell("git ls-tree -r --name-only HEAD"), "notes.md\nseen\n");
        assert_eq!(shell("git status --short --ignored; ls -A"), ".git\nnotes.md\nseen\n");
    }
}

#[test]
fn the_workspaces_own_skills_stay() {
    let machine = Machine::approved();
    machine.write("home/work/.agents/skills/mine/SKILL.md", "mine");
    machine.check("report", &[], "succeeded");
    assert_eq!(machine.shell("find .agents -mindepth 3"), ".agents/skills/mine/SKILL.md\n");
    assert_eq!(machine.shell("ls -A .agents/skills; git status --short"), "mine\n?? .agents/\n");
}

#[test]
fn a_brief_arrives_whole_and_as_text() {
    let machine = Machine::approved();
    let steps = brief("run cp .agents/skills/*/SKILL.md copy\nreport copy");
    for start in ["/plan it\n", "---\nname: other\n---\n/plan\n", &"Grüße $HOME\n".repeat(30_000)]
    {
        let text = format!("{start}{steps}");
        finish(machine.start(&text, &[]), "succeeded");
        assert!(fs::read_to_string(machine.work("copy")).unwrap().contains(&text));
    }
}

#[test]
fn no_skill_is_written_through_a_link_that_leaves_the_workspace() {
    let machine = Machine::approved();
    machine.shell("ln -s ../../outside .agents");
    machine.check("report", &[], "refused staging_failed");
    assert_eq!(machine.shell("ls -A ../../outside"), "");
}

#[test]
fn a_run_leaves_a_live_runs_skill_and_sweeps_a_killed_ones() {
    let machine = Machine::approved();
    let mut first = machine.start_and_hang();
    machine.check("report", &[], "succeeded");
    assert_eq!(machine.shell("ls .agents/skills/*/SKILL.md").lines().count(), 1);

    first.kill().unwrap();
    // Returns once nothing holds the run's pipes.
    first.wait_with_output().unwrap();
    machine.check("report", &[], "succeeded");
    assert!(!machine.work(".agents").exists());
}

#[test]
fn the_run_that_made_the_folders_may_end_first() {
    let machine = Machine::approved();
    let runs = ["a", "b"].map(|name| {
        let steps =
            format!("run touch {name}; until [ -e {name}-go ]; do sleep 0.02; done\nreport");
        let run = machine.start(&brief(&steps), &[]);
        wait_for(&machine.work(name));
        (name, run)
    });
    for (name, run) in runs {
        machine.shell(&format!("touch {name}-go"));
        finish(run, "succeeded");
    }
    assert!(!machine.work(".agents").exists());
}
