use std::process::Command;

use crate::machine::{FAKE, Machine, assert_detail, finish};

#[test]
fn each_fault_fails_and_leaves_no_skill() {
    let machine = Machine::approved();
    for (steps, flags, reason, detail) in [
        ("signed-out", &[][..], "signed_out", "WARP_API_KEY"),
        ("missing-skill", &[], "nonzero_exit", "not found"),
        ("report\nrun true", &[], "missing_terminal", "exited 0"),
        ("report\nprint Segmentation fault", &[], "malformed_output", "Segmentation fault"),
        ("report\nexit 1", &[], "nonzero_exit", "code 1"),
        ("exit 0", &[], "missing_terminal", "exited 0"),
        ("say Starting.\nrun kill -TERM $PPID\nreport", &[], "missing_terminal", "exited 0"),
        ("report\nsleep 120", &["--stall-timeout", "300ms"], "stall_timeout", "--stall-timeout"),
        ("report\nsleep 120", &["--timeout", "1s"], "timeout", "--timeout"),
        (
            "run true\nrun true\nreport",
            &["--max-tool-calls", "1"],
            "tool_limit",
            "--max-tool-calls",
        ),
    ] {
        assert_detail(&machine.check(steps, flags, &format!("failed {reason}")), detail);
        assert!(!machine.work(".agents").exists(), "{steps}");
    }
}

#[test]
fn a_silence_and_a_command_that_exits_non_zero_are_no_faults() {
    let result = Machine::approved().check("run false\nsleep 1\nreport", &[], "succeeded");
    assert_eq!(result["tool_calls"], 1);
}

#[test]
fn exit_0_on_term_is_no_success_even_after_a_report() {
    let machine = Machine::approved();
    let run = machine.start_and_hang();
    machine.shell(&format!("kill -TERM {}", run.id()));
    assert_eq!(finish(run, "failed interrupted")["exit_code"], 0);
    assert!(!machine.work(".agents").exists());
}

#[test]
fn the_fake_rejects_what_warp_lacks() {
    for extra in ["--sandbox", "--effort", "--yolo", "--model", "cloud", "--prompt"] {
        let mut fake = Command::new("sh");
        fake.args([FAKE, "agent", "run", "--output-format", "json", "--model", "m"]);
        fake.args(["--skill", "no/such/skill"]).env("HOME", env!("CARGO_TARGET_TMPDIR"));
        assert_eq!(fake.output().unwrap().status.code(), Some(1), "the skill is missing");
        assert_eq!(fake.arg(extra).output().unwrap().status.code(), Some(2), "{extra}");
    }
}
