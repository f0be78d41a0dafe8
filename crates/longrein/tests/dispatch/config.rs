use serde_json::Value;

use crate::site::{Site, assert_problem, result};

fn request(site: &Site, flags: &str) -> Value {
    assert_eq!(result(&mut site.command(&format!("run --json {flags}")))["status"], "succeeded");
    site.json("runs show last --json")["request"].take()
}

const USERS: &str = "\u{feff}[run]\r\nprovider = 'grok'\r\nmodel = 'mine'\r\nbrief = '../work/brief.md'\r\n\
    allow-unqualified = true\r\nsandbox = 'workspace-write'\r\ndeny = ['Bash(rm *)']\r\ntimeout = '10m'\r\n";

#[test]
fn flags_stand_over_the_users_defaults() {
    let site = Site::new("say ok; end");
    site.write("longrein/longrein.toml", USERS);
    let request = request(&site, "--model other --deny Edit");
    assert_eq!(
        (&request["model"], &request["sandbox"]),
        (&"other".into(), &"workspace-write".into())
    );
    assert_eq!(request["deny"], serde_json::json!(["Bash(rm *)", "Edit"]));
    let unwaived = result(&mut site.command("run --json --allow-unqualified=false"));
    assert_problem(&unwaived, "unqualified", "longrein qualify grok");
}

#[test]
fn a_repositorys_file_only_tightens() {
    let site = Site::new("say ok; end");
    site.write("longrein/longrein.toml", USERS);
    site.write(
        "work/longrein.toml",
        "[run]\nmodel = 'theirs'\nsandbox = 'read-only'\ntimeout = '1m'\ndeny = ['Read']",
    );
    let tightened = request(&site, "");
    assert_eq!((&tightened["model"], &tightened["sandbox"]), (&"mine".into(), &"read-only".into()));
    assert_eq!(
        (&tightened["limits"]["timeout"]["secs"], &tightened["deny"][1]),
        (&60.into(), &"Read".into())
    );

    for setting in [
        "bin = '/bin/sh'",
        "env = ['AWS_SECRET_ACCESS_KEY']",
        "allow = ['Bash']",
        "check = ['make']",
        "cwd = '/'",
        "sandbox = 'external'",
        "mount-rw = ['/']",
        "rehearse = 'built-in'",
        "timeout = '9h'",
        "guard = false",
        "already-isolated = true",
        "tolerate-tool-failures = true",
        "allow-missing-usage = true",
    ] {
        site.write("work/longrein.toml", &format!("[run]\n{setting}"));
        let key = setting.split(' ').next().unwrap();
        assert_problem(&site.run(""), "bad_request", &format!("cannot set `{key}`"));
    }
    assert_eq!(site.run("--config longrein.toml")["status"], "succeeded");
}

#[test]
fn the_worker_gets_an_allow_list_and_no_input() {
    let site = Site::new(r#"env >"$0.env"; cat >"$0.input"; cp "$brief" "$0.brief"; say ok; end"#);
    site.write("work/brief.json", "[1]");
    let mut command = site.command(
        "run --json --provider grok --model m --allow-unqualified --brief brief.json --env EXTRA",
    );
    command.envs([("EXTRA", "1"), ("XAI_API_KEY", "k"), ("LC_ALL", "C"), ("https_proxy", "p")]);
    command.envs([("AWS_SECRET", "1"), ("GROK_SANDBOX", "off")]);
    command.stdin(std::fs::File::open(site.root.join("work/brief.md")).unwrap());
    assert_eq!(result(&mut command)["answer"], "ok");

    let env = site.read("bin/grok.env");
    assert!(
        ["EXTRA=1", "XAI_API_KEY=k", "LC_ALL=C", "https_proxy=p"].iter().all(|at| env.contains(at)),
        "{env}"
    );
    assert!(!env.contains("AWS_SECRET") && !env.contains("=off"), "{env}");
    assert_eq!(
        (site.read("bin/grok.input"), site.read("bin/grok.brief")),
        ("".into(), "[1]".into())
    );
}

#[test]
fn another_providers_model_effort_and_binary_are_not_inherited() {
    let site = Site::new("say ok; end");
    let theirs = "[run]\nprovider = 'other'\nmodel = 'theirs'\neffort = 'high'\n";
    let line = "--provider grok --brief brief.md --allow-unqualified";
    for (file, more) in
        [("work/longrein.toml", ""), ("longrein/longrein.toml", "bin = '/bin/false'")]
    {
        site.write(file, &format!("{theirs}{more}"));
        let refused = result(&mut site.command(&format!("run --json {line}")));
        assert_problem(&refused, "bad_request", "no model");
        assert_eq!(request(&site, &format!("{line} --model m"))["effort"], Value::Null);
    }
}
