use crate::site::{Site, assert_problem, result, said};

#[test]
fn bad_input_names_the_cause_and_starts_nothing() {
    let site = Site::new("say ok; end");
    site.write("work/empty.md", " \n");
    site.write("work/huge.md", &"x".repeat(5 << 20));
    std::fs::write(site.root.join("work/latin1.md"), b"caf\xe9").unwrap();
    site.write("work/bad.json", r#"{"type": 7}"#);
    site.write("work/bad.toml", "[[step]]\nsya = 'x'");
    site.write("bin/old", "#!/bin/sh\necho 'grok 0.9 --prompt-file -m'");
    let good = "--provider grok --model m --brief brief.md";
    for (flags, reason, words) in [
        ("--model m --brief brief.md", "bad_request", "--provider ID"),
        ("--provider grok --brief brief.md", "bad_request", "--model MODEL"),
        ("--provider grok --model m", "bad_request", "--brief FILE"),
        ("--provider gork --model m --brief brief.md", "bad_request", "grok"),
        ("--provider grok --model auto --brief brief.md", "bad_request", "name one"),
        ("--provider grok --model m --brief gone.md", "bad_request", "gone.md"),
        ("--provider grok --model m --brief empty.md", "bad_request", "empty"),
        ("--provider grok --model m --brief huge.md", "bad_request", "4 MiB"),
        ("--provider grok --model m --brief /dev/zero", "bad_request", "4 MiB"),
        ("--provider grok --model m --brief latin1.md", "bad_request", "UTF-8"),
        ("GOOD --allow '*'", "bad_request", "every tool"),
        ("GOOD --allow --yolo", "bad_request", "flag"),
        ("GOOD --deny 'Read(~/.ssh/**)'", "unsupported", "absolute path"),
        ("GOOD --effort hihg", "bad_request", "xhigh"),
        ("GOOD --sandbox off", "bad_request", "workspace-write"),
        ("GOOD --timeout 90", "bad_request", "90s"),
        ("GOOD --timeout 0s", "bad_request", "zero"),
        ("GOOD --max-tool-calls many", "bad_request", "many"),
        ("GOOD --no-such-flag", "bad_request", "--no-such-flag"),
        ("GOOD --env KEY=value", "bad_request", "--env KEY"),
        ("GOOD --cwd gone", "bad_request", "--cwd"),
        ("GOOD --cwd brief.md", "bad_request", "no folder"),
        ("GOOD --config gone.toml", "bad_request", "gone.toml"),
        ("GOOD --check ' '", "bad_request", "empty"),
        ("GOOD --schema bad.json", "bad_request", "JSON Schema"),
        ("GOOD --schema bad.json --claims", "bad_request", "one form"),
        ("GOOD --rehearse bad.toml", "bad_request", "sya"),
        ("GOOD --already-isolated", "bad_request", "--sandbox external"),
        ("GOOD --sandbox external --mount-ro gone", "bad_request", "gone"),
        ("GOOD --bin gone", "binary_missing", "--bin"),
        ("GOOD --bin old", "binary_unusable", "--sandbox"),
    ] {
        let line = format!("run --json --allow-unqualified {}", flags.replace("GOOD", good));
        let result = result(&mut site.command(&line));
        assert_eq!(result["status"], "refused", "{flags}");
        assert_problem(&result, reason, words);
    }
    assert!(!site.read("bin/grok.calls").contains("--prompt-file"));
    assert_eq!(site.json("runs --json"), serde_json::json!([]));
}

#[test]
fn a_missing_or_forbidden_bubblewrap_gets_its_remedy() {
    let site = Site::new("say ok; end");
    let mut without = site.run_command("--json --sandbox external");
    assert_problem(
        &result(without.env("PATH", site.root.join("bin"))),
        "sandbox_unavailable",
        "apt-get",
    );

    site.write(
        "bin/bwrap",
        "#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2; exit 1",
    );
    site.fake("1.0.41", "bwrap");
    for flags in ["--sandbox external", "--sandbox workspace-write"] {
        let result = site.run(flags);
        assert_problem(&result, "sandbox_unavailable", "Docker");
        assert_problem(&result, "sandbox_unavailable", "Ubuntu");
    }
    assert!(said(&site.command("doctor").output().unwrap()).contains("checks use landlock"));
}

#[test]
fn a_boundary_is_tried_again_once_it_has_changed_or_failed() {
    let site = Site::new("say ok; end");
    // It counts the trials, and fails for a reason that longrein cannot see beforehand.
    let wrapper = r#"#!/bin/sh
[ -e "$0.broken" ] && echo 'bwrap: No permissions' >&2 && exit 1
case "$*" in *home/secret*) echo trial >>"$0.calls" 2>/dev/null ;; esac
exec /usr/bin/bwrap "$@"
"#;
    site.write("bin/bwrap", wrapper);
    let run = || site.run("--sandbox external --boundary bubblewrap")["status"].clone();
    let trials = || site.read("bin/bwrap.calls").lines().count();
    assert_eq!(run(), "succeeded");
    let one_proof = trials();
    assert!(one_proof > 0);
    assert_eq!((run(), trials()), ("succeeded".into(), one_proof));

    site.write("bin/bwrap", &format!("{wrapper}# upgraded"));
    assert_eq!((run(), trials()), ("succeeded".into(), 2 * one_proof));
    site.command("doctor").output().unwrap();
    assert_eq!(trials(), 3 * one_proof);

    site.write("bin/bwrap.broken", "");
    assert_eq!(run(), "refused");
    std::fs::remove_file(site.root.join("bin/bwrap.broken")).unwrap();
    assert_eq!((run(), trials()), ("succeeded".into(), 4 * one_proof));
}

#[test]
fn a_dry_run_prints_the_plan_and_the_binary_is_probed_until_it_changes() {
    let site = Site::new("say ok; end");
    let plan = said(&site.run_command("--dry-run --allow 'Bash(git *)'").output().unwrap());
    assert!(
        plan.contains("--permission-mode dontAsk") && plan.contains("--allow 'Bash(git *)'"),
        "{plan}"
    );
    assert!(!plan.contains("Do the job") && !site.read("bin/grok.calls").contains("--prompt-file"));

    let probes = || site.read("bin/grok.calls").matches("--help").count();
    assert_eq!((&site.run("")["provider_version"], probes()), (&"1.0.41".into(), 1));
    site.fake("1.0.420", "say ok; end");
    assert_eq!((&site.run("")["provider_version"], probes()), (&"1.0.420".into(), 2));
}

#[test]
fn a_script_has_its_own_limit() {
    let site = Site::new("say ok; end");
    site.write("work/long.toml", &format!("#{}\n[[step]]\nsay = 'ok'", "-".repeat(5 << 20)));
    assert_eq!(site.run("--rehearse long.toml")["answer"], "ok");
    assert_problem(&site.run("--rehearse /dev/zero"), "bad_request", "16 MiB");
}
