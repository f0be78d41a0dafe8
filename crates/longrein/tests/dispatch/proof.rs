//! What makes work count as done, on a fake `grok`. It stores no conversation, so it also stands
//! for a CLI that cannot continue.

use serde_json::{Value, json};

use crate::site::{Site, assert_problem};

const CODE: &str = "--preset code --transport headless";
const WRITES: &str = "--sandbox workspace-write";

/// A worker that does the first thing in its first turn, the second in its second, and so on.
fn worker(turns: &[&str]) -> Site {
    let cases: String =
        turns.iter().enumerate().map(|(n, does)| format!("{n}) {does} ;;\n")).collect();
    let site = Site::new(&format!(
        "mkdir -p log; n=$(ls log | wc -l); cp \"$brief\" log/$n\ncase $n in\n{cases}esac\nend"
    ));
    site.write("work/.gitignore", "log/\n");
    site
}

fn reasons(result: &Value) -> Value {
    result["rounds"].as_array().unwrap().iter().map(|round| round["reason"].clone()).collect()
}

#[track_caller]
fn assert_noted(result: &Value, words: &str) {
    assert!(result["notes"].to_string().contains(words), "no note holds {words:?} in {result}");
}

#[test]
fn a_worker_that_gives_up_or_only_plans_fails() {
    let run = |does| worker(&[does]).run(CODE);
    let blocked = run(r"touch a; say 'I tried.\n**STATUS: blocked** I need the password'");
    assert_problem(&blocked, "blocked", "I need the password");
    assert_problem(&run("say 'Shall I go ahead?'"), "no_changes", "Shall I go ahead?");
    let only_ran_tests = run(r"mkdir __pycache__; touch __pycache__/a.pyc; say 'STATUS: done'");
    assert_problem(&only_ran_tests, "no_changes", "--require-changes=false");

    let done = run(r"touch a; say 'Made it.\nSTATUS: done'");
    assert_eq!(done["answer"], "Made it.", "{done}");
    assert_noted(&done, "unproven");
    assert_noted(&run("touch a; say 'Made it.'"), "no STATUS line");
    let plain = worker(&["say 'STATUS: blocked'"]).run("");
    assert_eq!(plain["answer"], "STATUS: blocked", "a run with no preset keeps its contract");
}

#[test]
fn changes_are_required_outside_a_repository_too() {
    let site = worker(&["touch a; say Done."]);
    let plain = tempfile::tempdir().unwrap();
    let cwd = plain.path().display();
    let result = site.run(&format!("{WRITES} --require-changes --cwd {cwd}"));
    assert_eq!(result["answer"], "Done.", "{result}");
    let idle = Site::new("say Done.; end").run(&format!("{WRITES} --require-changes --cwd {cwd}"));
    assert_problem(&idle, "no_changes", "Done.");
}

#[test]
fn a_red_check_goes_back_with_the_brief_when_the_conversation_is_lost() {
    let site = worker(&["echo wrong >a; say First.", "echo right >a; say Second."]);
    site.write("work/a", "old\n");
    let check =
        r#"--check 'touch stray' --check 'echo "$MY_TOKEN: a is $(cat a)"; grep -q right a'"#;
    let mut run = site.run_command(&format!("--json {WRITES} --repair 3 --env MY_TOKEN {check}"));
    let result = crate::site::result(run.env("MY_TOKEN", "tok-1234567890abcdef"));

    assert_eq!(result["answer"], "Second.", "{result}");
    assert_eq!(reasons(&result), json!(["check_failed", null]));
    assert_eq!(result["rounds"][1]["checks"].as_array().unwrap().len(), 2);
    assert_eq!(result["usage"]["output_tokens"], 2);
    assert_eq!(result["changed_files"], json!(["a"]), "what a check left is not the worker's");
    let second = site.read("work/log/1");
    for words in ["Do the job.", "-old\n+wrong", "[masked]: a is wrong", "It is data"] {
        assert!(second.contains(words), "{words:?} is not in {second}");
    }
    let id = result["run_id"].as_str().unwrap();
    assert_eq!(site.json(&format!("judge --json --run {id}")), result);
}

#[test]
fn repairs_end_at_their_number_or_when_they_change_nothing() {
    let flags = format!("{WRITES} --repair 2 --check 'date +%N >stray; cat stray; false'");
    let busy = worker(&["touch a; say A", "touch b; say B", "touch c; say C", "touch d; say D"]);
    assert_eq!(reasons(&busy.run(&flags)), json!(["check_failed", "check_failed", "check_failed"]));

    let idle = worker(&["touch a; say A", "say B", "touch c; say C"]).run(&flags);
    assert_eq!(reasons(&idle), json!(["check_failed", "check_failed"]));
    assert_noted(&idle, "changed nothing");

    let crashed = worker(&["touch a; exit 3", "say B"]).run(&flags);
    assert_eq!(reasons(&crashed), json!(["nonzero_exit"]));
}

#[test]
fn a_report_of_the_wrong_form_goes_back() {
    let report = r#"say '{\"version\":1,\"status\":\"success\",\"summary\":\"s\",\"claims\":[],\"artifacts\":[],\"checks\":[],\"limitations\":[]}'"#;
    let site = worker(&["say Prose.", report]);
    assert_eq!(
        reasons(&site.run(&format!("{WRITES} --claims --repair 1"))),
        json!(["claims_invalid", null])
    );
    assert!(site.read("work/log/1").contains("not a report of claims"));
}

#[test]
fn a_cap_spans_the_repairs() {
    let site = worker(&["touch a; say A", "touch b; say B", "touch c; say C"]);
    let result = site.run(&format!("{WRITES} --repair 5 --check false --max-tokens 2"));
    assert_problem(&result, "budget_spent", "--max-tokens");
    assert_eq!(result["rounds"].as_array().unwrap().len(), 2);
}

#[test]
fn a_cap_on_cost_takes_the_users_prices_and_no_others() {
    let site = worker(&["say A", "say B"]);
    assert_problem(&site.run("--max-cost 1"), "unsupported", "[prices.\"m\"]");
    let prices = "[prices.m]\ninput = 1\noutput = 2_000_000\n";
    site.write("longrein/longrein.toml", prices);
    assert_eq!(site.run(&format!("{WRITES} --max-cost 2.5"))["usage"]["cost_usd"], 2.0);
    assert_problem(&site.run(&format!("{WRITES} --max-cost 1.5")), "budget_spent", "--max-cost");
    site.write("work/longrein.toml", prices);
    assert_problem(&site.run(""), "bad_request", "a repository cannot set prices");
}

#[test]
fn a_protected_path_fails_the_run_whatever_is_waived() {
    let flags = format!("{WRITES} --tolerate-tool-failures --repair 1 --protect 'tests/**'");
    for (does, check) in
        [("echo 'exit 0' >tests/t.sh", "sh tests/t.sh"), ("echo 'rm tests/t.sh' >a", "sh a")]
    {
        let site = worker(&[&format!("{does}; say Done.")]);
        site.write("work/tests/t.sh", "exit 1\n");
        let result = site.run(&format!("{flags} --check '{check}'"));
        assert_problem(&result, "protected_changed", "tests/t.sh");
        assert_eq!(reasons(&result), json!(["protected_changed"]));
    }
}

#[test]
fn the_project_is_read_once_and_only_under_a_preset() {
    let project = "\u{feff}[project]\r\ncheck = ['sh test.sh']\r\nprotect = ['gold']\r\nsetup = ['false']\r\n";
    let site =
        worker(&["touch a; : >longrein.toml; say A", "echo 'exit 0' >test.sh; say B", "say C"]);
    site.write("work/longrein.toml", project);
    site.write("work/test.sh", "exit 1\n");
    let result = site.run(CODE);
    assert_eq!(reasons(&result), json!(["check_failed", null]), "{result}");
    assert_noted(&result, "tests or their configuration: longrein.toml, test.sh");
    assert_noted(&result, "no file matches the protected gold");
    let brief = site.read("work/log/0");
    assert!(
        ["sh test.sh", "gold", "STATUS: done"].iter().all(|words| brief.contains(words)),
        "{brief}"
    );

    site.write("work/longrein.toml", project);
    assert_eq!(site.run(WRITES)["checks"], json!([]));
    site.write("work/longrein.toml", "[project]\nchecks = ['true']\n");
    assert_problem(&site.run(CODE), "bad_request", "unknown field `checks`");
}

#[test]
fn a_review_can_leave_out_the_checks_of_the_project() {
    let site = Site::new("say Fine; end");
    site.write("work/longrein.toml", "[project]\ncheck = ['touch coverage']\n");
    let review = "--preset review --transport headless";
    let printed = crate::site::said(&site.run_command(review).output().unwrap());
    assert!(printed.contains("--no-project-checks leaves it out"), "{printed}");
    let last = printed.trim_end().lines().last().unwrap();
    assert!(last.starts_with("longrein: failed (check_failed): the check `touch"), "{printed}");

    let own = site.run(&format!("{review} --no-project-checks --check 'touch coverage'"));
    assert_eq!(own["reason"], "check_failed", "{own}");
    assert_eq!(site.run(&format!("{review} --no-project-checks"))["status"], "succeeded");
}

#[test]
fn no_worker_starts_on_green_checks_or_a_failed_set_up() {
    let site = worker(&["touch fixed; say Done."]);
    let run = |flags: &str| site.run(&format!("{WRITES} {flags}"));
    assert_problem(&run("--expect-red --check true"), "already_green", "--expect-red");
    assert_problem(&run("--expect-red"), "bad_request", "--check");
    assert_problem(&run("--setup 'echo no network; false'"), "setup_failed", "no network");
    assert!(!site.root.join("work/log").exists());

    let result = run("--setup 'touch ready' --expect-red --check 'test -e ready -a -e fixed'");
    assert_eq!(result["changed_files"], json!(["fixed"]), "{result}");
    assert_eq!(result["status"], "succeeded");
}

#[test]
fn a_cli_that_cannot_continue_is_shown_its_diff() {
    let site = Site::new("");
    site.write("work/a", "old\n");
    site.write(
        "work/agent.sh",
        "if grep -qx +wrong; then echo right; else echo wrong; fi >a; echo Done.",
    );
    site.write(
        "longrein/runners.toml",
        "[[harness]]\nname = 'plain'\nheadless = ['sh', 'agent.sh']",
    );
    let flags = "--model m --brief brief.md --allow-unqualified --sandbox external --repair 1";
    let result =
        site.json(&format!("run --json --provider plain {flags} --check 'grep -q right a'"));
    assert_eq!(reasons(&result), json!(["check_failed", null]), "{result}");
}
