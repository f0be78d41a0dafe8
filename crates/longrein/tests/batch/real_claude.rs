//! Conversations that go on in a job's repository, on the real Claude Code and a scripted model.

use serde_json::Value;

use crate::site::{Site, assert_holds, enclosed, text};

fn site() -> Site {
    let site = Site::new(&[("a", "Do it.")]);
    let vendor = std::env::var("LONGREIN_VENDOR_DIR").expect("`cargo xtask test` sets this");
    site.write(
        "longrein/longrein.toml",
        &format!("[run]\nprovider = 'claude-code'\nbin = '{vendor}/bin/claude'\n"),
    );
    site.write(
        "work/longrein.toml",
        "[project]\nsetup = ['touch ready']\ncheck = ['test -e ready -a ! -e bad']",
    );
    site
}

/// Writes a script with a turn for each command.
fn script(site: &Site, name: &str, commands: &[&str]) {
    let turn = |command| format!("[[step]]\nshell = '{command}'\n[[step]]\nsay = 'Done.'\n");
    site.write(&format!("{name}.toml"), &commands.iter().map(turn).collect::<String>());
}

#[test]
#[ignore = "needs the real Claude Code"]
fn a_follow_up_adds_to_the_branch() {
    if !enclosed() {
        return;
    }
    let site = site();
    let run = |flags: &str, command, code| {
        script(&site, "turn", &[command]);
        let line = format!("run --json --brief ../briefs/a.md --rehearse ../turn.toml {flags}");
        let said = site.said(&line, code);
        serde_json::Deserializer::from_str(&said).into_iter::<Value>().next().unwrap().unwrap()
    };
    let first = run("--worktree --preset code --repair 0", "touch one", 0);
    let follow_up = format!("--continue {}", text(&first["run_id"]));
    // This one makes the repository again, and the next finds it kept.
    assert_eq!(run(&follow_up, "cp one two; touch bad", 1)["reason"], "check_failed");
    let last = run(&follow_up, "mv bad three", 0);
    assert_eq!(last["worktree"]["branch"], first["worktree"]["branch"]);
    assert_eq!(site.changed(&last), "one\nthree\ntwo");
    assert!(site.entries("longrein/worktrees").is_empty());
}

#[test]
#[ignore = "needs the real Claude Code"]
fn a_conflict_goes_back_to_its_worker() {
    if !enclosed() {
        return;
    }
    let site = site();
    script(&site, "a", &["echo a >notes.txt; git commit -qam own"]);
    script(&site, "b", &["echo b >notes.txt", "sed -i /^[\\<=\\>]/d notes.txt"]);
    let job = |name| {
        format!("[[job]]\nname = '{name}'\nbrief-text = 'Do it.'\nrehearse = '{name}.toml'\n")
    };
    site.write("plan.toml", &(job("a") + &job("b")));
    let said = site.said("batch ../plan.toml --preset code --integrate night", 0);
    assert_holds(&said, &["merged 2 jobs", "after repairs by b"]);
    assert_eq!(site.git("show night:notes.txt"), "a\nb");
    assert_eq!(site.git("branch --no-merged night"), "");
}
