use serde_json::json;

use crate::site::{Site, assert_problem, result};

/// Reports the artifact `$1` with the digest of `made` and a line feed.
const REPORT: &str = r#"report() {
  say '{\"version\":1,\"status\":\"success\",\"summary\":\"s\",\"claims\":[],\"checks\":[],\"limitations\":[],'
  say '\"artifacts\":[{\"path\":\"'$1'\",\"digest\":\"sha256:'$(echo made | sha256sum | cut -c-64)'\"}]}'; end
}
"#;

#[test]
fn artifacts_are_hashed_again() {
    for (behaviour, problem) in [
        ("echo made >a; report a", None),
        ("echo made >a; report $PWD/./a", None),
        ("report a", Some("No such file")),
        ("echo other >a; report a", Some("but the file is")),
        ("echo made >b; ln -s b a; report a", Some("symbolic link")),
        ("echo made >../a; ln -s .. up; report up/a", Some("symbolic link")),
        ("echo made >$HOME/a; report $HOME/a", Some("outside the workspace")),
        ("mkfifo a; report a", Some("regular file")),
        ("say Done.; end", Some("not a report")),
    ] {
        let result =
            Site::new(&format!("{REPORT}{behaviour}")).run("--claims --sandbox workspace-write");
        match problem {
            Some(words) => assert_problem(&result, "claims_invalid", words),
            None => assert_eq!(result["status"], "succeeded", "{result}"),
        }
    }
}

#[test]
fn the_clis_structured_output_is_validated_again() {
    let site = Site::new("");
    site.write("work/schema.json", r#"{"properties":{"legs":{"type":"integer"}}}"#);
    let run = |value: &str| {
        let end = format!(r#"{{"type":"end","stopReason":"end_turn","structuredOutput":{value}}}"#);
        site.fake("1.0.41", &format!("say prose; end | head -n 1; echo '{end}'"));
        site.run("--schema schema.json")
    };
    assert_eq!(run(r#"{"legs":8}"#)["answer"], r#"{"legs":8}"#);
    assert_problem(&run(r#"{"legs":"eight"}"#), "schema_mismatch", "#/legs");
    assert_problem(&run("null"), "schema_mismatch", "structured output");
}

#[test]
fn only_files_that_really_changed_are_listed() {
    let site = Site::new(
        "echo new >src/new; echo b >edited; cp same x; mv x same; rm gone; echo >out.log; say ok; end",
    );
    for name in ["edited", "same", "gone", "src/untouched"] {
        site.write(&format!("work/{name}"), "a\n");
    }
    site.write("work/.gitignore", "*.log\n");
    assert_eq!(
        site.run("--sandbox workspace-write")["changed_files"],
        json!(["edited", "gone", "src/new"])
    );
    site.fake("1.0.41", "say done; end");
    assert_eq!(site.run("--sandbox workspace-write")["changed_files"], json!([]));
}

#[test]
fn checks_decide_and_are_confined_like_the_worker() {
    let site = Site::new("say ok; end");
    let passed =
        site.run("--sandbox workspace-write --check 'echo a >made' --check 'cat made ~/.profile'");
    assert_eq!((&passed["answer"], &passed["checks"][1]["output"]), (&"ok".into(), &"a\n".into()));
    assert_problem(&site.run("--check 'echo red >&2; exit 3'"), "check_failed", "code 3\nred");
    assert_problem(
        &site.run("--check 'sleep 600' --check-timeout 200ms"),
        "check_failed",
        "--check-timeout",
    );
    assert_problem(&site.run("--check 'rm made'"), "check_failed", "Read-only");
    let mut with_key = site.run_command(r#"--json --check 'test -z "$XAI_API_KEY"'"#);
    assert_eq!(result(with_key.env("XAI_API_KEY", "xai-secret"))["status"], "succeeded");
}

#[test]
fn cargo_test_works_as_a_check_with_no_further_flags() {
    for sandbox in ["workspace-write", "external", "read-only"] {
        let site = Site::new("say ok; end");
        site.write("work/Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n[workspace]");
        site.write(
            "work/Cargo.lock",
            "version = 4\n\n[[package]]\nname = \"a\"\nversion = \"0.0.0\"\n",
        );
        // A compiler cache that is set up above the checkout has no place in a sandbox.
        site.write("work/.cargo/config.toml", "[build]\nrustc-wrapper = ''");
        let run = |sum: u8| {
            site.write(
                "work/src/lib.rs",
                &format!("#[test] fn adds() {{ assert_eq!(1 + 1, {sum}) }}"),
            );
            let bin = site.root.join("bin/grok");
            let mut command =
                site.run_command(&format!("--json --sandbox {sandbox} --check 'cargo test --lib'"));
            let users = ["PATH", "HOME", "RUSTUP_HOME", "CARGO_HOME"];
            command.envs(std::env::vars().filter(|(name, _)| users.contains(&name.as_str())));
            result(command.arg("--bin").arg(bin))
        };
        assert_eq!(run(2)["detail"], json!(null));
        assert_problem(&run(3), "check_failed", "1 failed");
    }
}
