use std::path::Path;

use serde_json::Value;

use crate::site::{Site, assert_problem, result, said};

#[test]
fn standard_output_is_the_answer_or_the_events_and_nothing_else() {
    let site = Site::new("echo noise >&2; say 'Two '; say words; end");
    assert_eq!(site.run_command("").output().unwrap().stdout, b"Two words\n");
    let lines = site.run_command("--events").output().unwrap().stdout;
    let lines: Vec<Value> =
        serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect();
    assert_eq!(
        (&lines[1]["text"], &lines.last().unwrap()["answer"]),
        (&"Two ".into(), &"Two words".into())
    );

    site.fake("1.0.41", r"say 'Half \u001b[2J'");
    assert_eq!(site.run_command("").output().unwrap().stdout, b"");
    let shown = said(&site.command("runs show last").output().unwrap());
    assert!(shown.contains(r"> Half \u{1b}[2J") && shown.contains("missing_terminal"), "{shown}");
}

#[test]
fn a_record_is_judged_again_to_the_same_result() {
    let site = Site::new("say ok; end");
    for flags in ["", "--check false", "--claims"] {
        let first = site.run(flags);
        let line = format!("judge --json --run {}", first["run_id"].as_str().unwrap());
        assert_eq!(result(&mut site.command(&line)), first);
    }
    assert_problem(
        &result(&mut site.command("judge --json --run gone")),
        "bad_request",
        "longrein runs",
    );
}

#[test]
fn captured_output_is_judged_by_its_exit_code_and_format() {
    let site = Site::new("say ok; end");
    site.run("");
    site.write("work/out", &said(&site.command("runs show last --raw").output().unwrap()));
    let judge =
        |flags: &str| result(&mut site.command(&format!("judge --json --provider grok {flags}")));
    assert_eq!(judge("--exit-code 0 out")["answer"], "ok");
    assert_problem(&judge("--exit-code 1 out"), "nonzero_exit", "1");
    assert_problem(&judge("--exit-code 0 --format json out"), "malformed_output", "");
    assert_problem(&judge("--exit-code 0 --format yaml out"), "bad_request", "streaming-json");
    assert_problem(&judge("--exit-code 0 gone"), "bad_request", "gone");
    assert_problem(&judge("--exit-code 0 /dev/zero"), "output_too_large", "64 MiB");
    assert_problem(&judge("out"), "bad_request", "--exit-code");
}

fn all_text(folder: &Path) -> String {
    let read = |path: &Path| match path.is_dir() {
        true => all_text(path),
        false => std::fs::read_to_string(path).unwrap(),
    };
    folder.read_dir().unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn no_secret_reaches_the_record_or_the_output() {
    let site = Site::new(
        r#"echo "$XAI_API_KEY $DB_PASSWORD $https_proxy" >&2
        printf '{"type":"thought","data":"xai-first'; sleep 0.1; printf 'half-secondhalf"}\n'
        echo "{\"type\":\"plan\",\"bytes\":[$(printf %s "$XAI_API_KEY" | od -An -v -tu1 | xargs | tr ' ' ,)]}"
        say 'It is xai-'; say firsthalf; say '-secondhalf.'; say " In $STAGE."; end"#,
    );
    site.write("work/brief.md", "The key is xai-firsthalf-secondhalf.");
    let mut command =
        site.run_command("--events --env DB_PASSWORD --env STAGE --check 'echo $DB_PASSWORD'");
    command.envs([("XAI_API_KEY", "xai-firsthalf-secondhalf"), ("DB_PASSWORD", "tr\"icky-word")]);
    command.envs([("https_proxy", "http://me:proxyword@127.0.0.1:1"), ("STAGE", "production")]);
    let printed = said(&command.output().unwrap());
    assert!(printed.contains(r#""answer":"It is [masked]. In production.""#), "{printed}");

    let everything = printed + &all_text(&site.root.join("longrein"));
    for secret in ["firsthalf", "secondhalf", "icky-word", "proxyword", "120,97,105,45"] {
        assert!(!everything.contains(secret), "{secret} in {everything}");
    }
    assert_eq!(result(&mut site.command("judge --json --run last"))["status"], "succeeded");
}

/// These files were written by the first release, and are never rewritten.
#[test]
fn what_version_1_stored_still_opens() {
    let site = Site::new("say ok; end");
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/dispatch/stored-v1");
    let copied = std::process::Command::new("cp")
        .arg("-r")
        .arg(stored)
        .arg(site.root.join("longrein"))
        .status();
    assert!(copied.unwrap().success());

    let runs = site.json("runs --json");
    let reasons: Vec<_> =
        runs.as_array().unwrap().iter().map(|run| run["result"]["reason"].as_str()).collect();
    assert_eq!(reasons, [None, Some("stall_timeout"), Some("check_failed")]);
    for run in runs.as_array().unwrap() {
        let again = result(&mut site.command(&format!("judge --json --run {}", run["run_id"])));
        assert_eq!(again["reason"], run["result"]["reason"]);
    }
    assert_eq!(site.run("")["qualified"], true);
    assert!(
        site.command("approve grok --reviewer 'automated test'").output().unwrap().status.success()
    );

    let path = "longrein/approvals/grok-1.0.41.json";
    site.write(path, &site.read(path).replace("\"version\": 1", "\"version\": 2"));
    let line = "run --json --provider grok --model m --brief brief.md";
    assert_problem(&result(&mut site.command(line)), "unqualified", "upgrade longrein");
}
