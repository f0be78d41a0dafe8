use serde_json::json;

use crate::machine::{Machine, assert_detail};

#[test]
fn the_worker_is_asked_for_claims_with_or_without_the_flag() {
    let machine = Machine::approved();
    for flags in [&[][..], &["--claims"]] {
        machine.check("run cp .agents/skills/*/SKILL.md copy\nreport", flags, "succeeded");
        machine.shell("grep -q sha256 copy && rm copy");
        machine.check("say Done.", flags, "failed claims_invalid");
    }
}

#[test]
fn claims_that_disagree_with_the_disk_fail() {
    let machine = Machine::approved();
    machine.write("outside/file", "outside\n");
    machine.shell("ln -s notes.md link && ln -s ../../outside door");
    for file in ["never-made", "link", "door/file", machine.path("outside/file").to_str().unwrap()]
    {
        let result =
            machine.check(&format!("report {file}"), &["--claims"], "failed claims_invalid");
        assert_detail(&result, file);
    }
    let report = json!({
        "version": 1, "status": "success", "summary": "Done.", "claims": [], "checks": [],
        "limitations": [], "artifacts": [{"path": "notes.md", "digest": format!("sha256:{:064}", 0)}],
    });
    assert_detail(
        &machine.check(&format!("say {report}"), &[], "failed claims_invalid"),
        "notes.md",
    );
}

#[test]
fn a_check_catches_a_worker_that_did_nothing() {
    let machine = Machine::approved();
    let flags = ["--check", "grep -q final notes.md"];
    let idle = machine.check("report", &flags, "failed check_failed");
    assert_eq!(idle["changed_files"], json!([]));
    machine.check("run echo final > notes.md\nreport notes.md", &flags, "succeeded");
}

#[test]
fn a_check_is_confined_like_the_worker() {
    let machine = Machine::approved();
    machine.write("home/.ssh/key", "key");
    for check in ["touch ../../outside/file", "cat ~/.ssh/key"] {
        machine.check("report", &["--check", check], "failed check_failed");
    }
    assert!(!machine.path("outside/file").exists());
}
