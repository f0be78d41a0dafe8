use std::process::Stdio;

use longrein_memory::{Stop, ToolResult};

use crate::Desk;

#[test]
fn looking_creates_nothing() {
    let desk = Desk::new();
    for args in [
        &["memory", "list"][..],
        &["memory", "search", "x"],
        &["memory", "export"],
        &["work", "list"],
    ] {
        assert_eq!(desk.ok(args), "");
    }
    assert_eq!(desk.ok(&["statusline"]), "ada · no work item · 0 due\n");
    assert!(desk.run(&["work", "take", "1"], "").unwrap_err().contains("nothing is stored yet"));
    assert!(!desk.places().state().exists());
}

#[test]
fn a_claim_is_added_found_moved_and_forgotten() {
    let (desk, other) = (Desk::new(), Desk::new());
    let line =
        "[1] Staging is on port 5433 (ada, 2020-01-02; due for review) [repo, review 2020-02-01]\n";
    let add =
        ["memory", "add", "Staging is on port 5433", "--date=2020-01-02", "--review=2020-02-01"];
    assert_eq!(desk.ok(&add), line);
    desk.ok(&["memory", "add", "I like tabs", "--scope", "user", "--standing"]);
    assert_eq!(desk.ok(&["memory", "search", "which", "ports?"]), line);
    assert_eq!(desk.ok(&["memory", "list", "--due"]), line);

    let export = desk.ok(&["memory", "export", "--scope", "repo"]);
    assert!(other.run(&["memory", "import"], &export).unwrap().starts_with("Added: 1."));
    assert_eq!(other.ok(&["memory", "list"]), line);

    desk.ok(&["memory", "forget", "1"]);
    assert_eq!(desk.ok(&["memory", "search", "port"]), "");
}

#[test]
fn mistakes_are_named() {
    let desk = Desk::new();
    desk.ok(&["memory", "add", "Atlantis applies", "--deny", "terraform apply"]);
    for (args, naming) in [
        (&["memory", "forget", "1"][..], "--drop-rule"),
        (&["memory", "forget", "9"], "no claim 9"),
        (&["memory", "add", "x", "--deny", "a", "--ask", "b"], "either denies or asks"),
        (&["memory", "add", "x", "--example", "a"], "add --deny or --ask"),
        (&["memory", "add", "x", "--review", "soon"], "a span like 30d"),
        (&["memory", "import", "absent.jsonl"], "absent.jsonl"),
        (&["work", "close", "3"], "no work item 3"),
    ] {
        let problem = desk.run(args, "").unwrap_err();
        assert!(problem.contains(naming), "{problem}");
    }
    desk.ok(&["memory", "forget", "1", "--drop-rule"]);
}

#[test]
fn processes_that_start_together_lose_no_write() {
    let desk = Desk::new();
    let start = |n: usize| {
        let text = format!("entry {n}");
        let args =
            if n.is_multiple_of(2) { ["memory", "add", &text] } else { ["work", "open", &text] };
        desk.command(&args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in (0..40).map(start).collect::<Vec<_>>() {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(desk.ok(&["memory", "search", "entry", "--limit", "99"]).lines().count(), 20);
    assert_eq!(desk.ok(&["work", "list"]).lines().count(), 20);
}

#[test]
fn what_work_take_prints_ties_the_item_to_a_conversation() {
    let desk = Desk::new();
    let status = |id| desk.run(&["statusline"], &format!("{{\"session_id\":\"{id}\"}}\n")).unwrap();
    desk.ok(&["work", "open", "Fix login"]);
    let talk = desk.tracked("seen");
    talk.tool_finished(ToolResult::new("", &desk.ok(&["work", "take", "1"]), false)).unwrap();
    assert_eq!(talk.stopping(Stop::TurnEnded).unwrap(), None);
    assert_eq!(status("seen"), "ada · #1 Fix login · 0 due\n");

    desk.ok(&["work", "open", "Fix logout", "--take", "--conversation", "named"]);
    assert_eq!(status("named"), "ada · #2 Fix logout · 0 due\n");

    desk.ok(&["work", "close", "1", "Done"]);
    let first = desk.ok(&["work", "list", "--all", "--json"]);
    let first: serde_json::Value = serde_json::from_str(first.lines().next().unwrap()).unwrap();
    assert_eq!(first["notes"][0]["text"], "Done");
}

#[test]
fn a_closed_standard_output_is_no_failure() {
    let desk = Desk::new();
    desk.ok(&["memory", "add", "Something"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command(&["memory", "list"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_not_called_damage() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        r#""$0" memory add 'A fact' && cat /dev/zero >"$HOME/filler"; "$0" memory add 'More'"#;
    let mut small = std::process::Command::new("bwrap");
    small.args(["--dev-bind", "/", "/", "--size", "1048576", "--tmpfs"]).arg(folder.path());
    small.args(["sh", "-c", script, env!("CARGO_BIN_EXE_longrein")]).current_dir(folder.path());
    let output = small.env_clear().env("HOME", folder.path()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("its disk has room") && !said.contains("aside"), "{said}");
}
