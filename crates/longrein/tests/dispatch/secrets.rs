//! What a worker or a check says stays text, whole but for its secrets.

use std::process::Command;

use serde_json::Value;

use crate::site::{Site, result, said};

const KEY: &str = "xai-Zq81LmT0c4VbN7xW2pRk9HdY3sGf6JuE";

#[test]
fn masking_is_visible_and_changes_no_status() {
    let site = Site::new("say 'The total is 1234567, says Some Body.'; end");
    let mut command = site.run_command(
        "--json --sandbox external --already-isolated --env DB_PASS --env AUTH_TOKEN \
         --env GIT_AUTHOR_NAME",
    );
    command.envs([("DB_PASS", "123456"), ("AUTH_TOKEN", "succeeded")]);
    let verdict = result(command.env("GIT_AUTHOR_NAME", "Some Body"));
    assert_eq!(verdict["answer"], "The total is [masked]7, says Some Body.");
    assert!(verdict["notes"].to_string().contains("the answer held the value of a secret"));
    assert_eq!(result(&mut site.command("judge --json --run last")), verdict);
}

#[test]
fn a_cut_uncovers_no_part_of_a_key() {
    // Both cuts fall one character inside the key.
    let site = Site::new(r#"printf '%1164s%s\n' x "$XAI_API_KEY" >&2; exit 1"#);
    let failed = result(site.run_command("--json").env("XAI_API_KEY", KEY));
    site.fake("1.0.41", "say ok; end");
    let check = r#"--json --env API_KEY --check 'printf "%s%965s" $API_KEY x; exit 1'"#;
    let red = result(site.run_command(check).env("API_KEY", KEY));
    assert_eq!(
        (&failed["reason"], &red["reason"]),
        (&"nonzero_exit".into(), &"check_failed".into())
    );
    for verdict in [failed, red] {
        let text = verdict.to_string();
        assert!(text.contains("[masked]") && !text.contains(&KEY[12..24]), "{text}");
    }
}

#[test]
fn no_text_becomes_a_command_of_a_ci_runner() {
    const COMMANDS: &str =
        r"x\n::add-mask::a\n  ::stop-commands::b\nsee ##vso[task.complete] ##[error]c";
    let site = Site::new(&format!("printf '{COMMANDS}' >&2; say '{COMMANDS}'; end"));
    let check = format!(r#"--check 'printf "{COMMANDS}"; exit 1'"#);
    for mut command in [
        site.run_command(""),
        site.run_command("--events"),
        site.run_command(&check),
        site.command("runs show last"),
    ] {
        let log = said(&command.env("GITHUB_ACTIONS", "true").output().unwrap());
        assert!(log.contains("add-mask"), "{log}");
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::")), "{log}");
        assert!(!log.contains("##vso[") && !log.contains("##["), "{log}");
    }
    let whole = COMMANDS.replace(r"\n", "\n");
    assert_eq!(site.run("")["answer"], Value::from(whole.as_str()));
    assert_eq!(site.run_command("").output().unwrap().stdout, (whole + "\n").as_bytes());
}

#[test]
fn an_answer_that_has_nowhere_to_go_is_no_success() {
    let site = Site::new("say ok; end");
    let run = site.run_command("");
    let with = |redirection: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#""$0" "$@" {redirection}"#)]).arg(run.get_program());
        shell.args(run.get_args()).current_dir(site.root.join("work"));
        shell.env_clear().envs(site.env()).output().unwrap()
    };
    let closed = with(">&-");
    assert_eq!(closed.status.code(), Some(1));
    assert!(said(&closed).contains("standard output is closed"));
    assert!(with("1<>/dev/null").status.success());
}
