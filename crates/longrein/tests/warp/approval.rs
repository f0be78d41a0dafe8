use crate::machine::{Machine, assert_detail, printed};

#[test]
fn refused_then_qualified_then_approved_then_succeeded() {
    let machine = Machine::new();
    let work = "run echo final > notes.md\nreport notes.md";
    assert_detail(&machine.check(work, &[], "refused unqualified"), "longrein qualify warp");
    assert!(!machine.approve().status.success(), "there is no evidence yet");

    let qualify = machine.qualify();
    let shown = printed(&qualify);
    assert!(qualify.status.success(), "{shown}");
    assert!(shown.contains(r#"{"type":"agent","text":"warp-smoke-ok\n"}"#), "{shown}");
    assert!(shown.contains("the field `text` of line 2"), "{shown}");
    machine.check(work, &[], "refused unqualified");
    assert_eq!(machine.shell("cat notes.md"), "draft\n");

    assert!(machine.approve().status.success());
    let result = machine.check(work, &[], "succeeded");
    assert_eq!(machine.shell("cat notes.md"), "final\n");
    assert_eq!(result["qualified"], true);
    assert_eq!(result["changed_files"], serde_json::json!(["notes.md"]));
    assert!(result["open_risks"].as_array().unwrap().contains(&"no-terminal-marker".into()));
}

#[test]
fn allow_unqualified_keeps_the_output_but_gives_no_answer() {
    let machine = Machine::new();
    let result = machine.check("report", &["--allow-unqualified"], "failed contract_unsupported");

    let again = ["judge", "--json", "--run", result["run_id"].as_str().unwrap()];
    let judged = printed(&machine.longrein(&again).output().unwrap());
    assert!(judged.contains("contract_unsupported"), "{judged}");
    machine.shell("grep -rqF fake-conversation --include=stdout ~/.local");
}

#[test]
fn evidence_that_does_not_fit_cannot_be_approved() {
    for steps in [
        "print warp-smoke-ok",
        r#"print {"message":"warp-smoke-ok"}"#,
        r#"print {"type":"assistant","text":"warp-smoke-ok"}"#,
        "say something else",
        "say warp-smoke-ok\nsay something else",
        "say warp-smoke-ok\nrun true",
        "say warp-smoke-ok\nprint garbage",
        "say warp-smoke-ok\nexit 1",
        "signed-out",
    ] {
        let machine = Machine::new();
        machine.fake_plays(steps);
        assert_eq!(machine.qualify().status.code(), Some(1), "{steps}");
        assert!(!machine.approve().status.success(), "{steps}");
        machine.check("report", &[], "refused unqualified");
    }
}

#[test]
fn an_approval_holds_for_one_version() {
    let machine = Machine::approved();
    machine.shell("cd ../../bin && sed s/v0.0.fake/v0.1.fake/ warp-terminal > new");
    machine.shell("cd ../../bin && chmod +x new && mv new warp-terminal");
    assert_detail(&machine.check("report", &[], "refused unqualified"), "0.1.fake");
    machine.check("report", &["--allow-unqualified"], "failed contract_unsupported");
}

#[test]
fn the_binary_may_be_called_oz() {
    let machine = Machine::approved();
    machine.shell("mv ../../bin/warp-terminal ../../bin/oz");
    machine.check("report", &[], "succeeded");
}

#[test]
fn what_warp_cannot_honour_starts_nothing() {
    let machine = Machine::approved();
    machine.write("outside/schema.json", "{}");
    for (flags, fix) in [
        (&["--sandbox", "read-only"][..], "external"),
        (&["--sandbox", "workspace-write"], "external"),
        (&["--effort", "low"], "effort"),
        (&["--deny", "Bash"], "--deny"),
        (&["--rehearse"], "rehears"),
        (&["--schema", "../../outside/schema.json"], "--schema"),
    ] {
        assert_detail(&machine.check("run touch ran", flags, "refused unsupported"), fix);
    }
    assert_eq!(machine.shell("ls -A"), ".git\nnotes.md\n");
}
