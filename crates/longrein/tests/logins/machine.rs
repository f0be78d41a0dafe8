//! Under a preset a CLI signs in with the stored login, and its commands get at no setting.

use std::fs;

use crate::site::{enclosed, result};
use crate::user::User;

const KEY: &str = "made-up-7f3a9c1e5b2d";

/// `folder` is the CLI's, under the home folder, with `settings` in it.
fn check(id: &str, folder: &str, settings: (&str, &str), login: (&str, &str), variables: &[&str]) {
    let script = format!(
        "[[step]]\nshell = 'env > env.txt'\n[[step]]\nshell = 'echo changed >> ~/{folder}/{}; true'\n\
         [[step]]\nsay = 'Tried.'",
        settings.0
    );
    let mut user = User::new(id, &script);
    user.export(variables);
    for (name, contents) in [settings, login] {
        user.write(&format!("home/{folder}/{name}"), contents);
    }
    // Asking a CLI for its version makes it create folders of its own there.
    let state = format!("cat ~/{folder}/{}; ls -p ~/{folder} | grep -v -e lock -e /", settings.0);
    let before = user.shell(&state);

    let result = user.run("--preset code --guard=false --tolerate denials");
    assert_eq!(result["answer"], "Tried.", "{result}");
    assert!(user.service.heads().concat().contains(KEY), "the stored login was not used");
    assert_eq!(user.shell(&state), before);
    let inherited = fs::read_to_string(user.site.root.join("work/env.txt")).unwrap();
    assert!(inherited.contains("PATH=") && !inherited.contains("made-up"), "{inherited}");
    assert!(result["open_risks"].to_string().contains("login-readable"), "{result}");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn claude_code_keeps_its_login_and_its_settings() {
    if enclosed() {
        let login = format!(
            r#"{{"claudeAiOauth":{{"accessToken":"{KEY}","expiresAt":99999999999999,"scopes":["user:inference"]}}}}"#
        );
        let settings = r#"{"env":{"ANTHROPIC_CUSTOM_HEADERS":"X-Team: made-up-header"}}"#;
        let (settings, login) = (("settings.json", settings), (".credentials.json", &*login));
        check("claude-code", ".claude", settings, login, &["ANTHROPIC_BASE_URL={url}"]);
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn codex_keeps_its_login_and_its_settings() {
    if enclosed() {
        let settings = "model_provider = 'ours'\nanalytics.enabled = false\n[model_providers.ours]\n\
                        name = 'ours'\nbase_url = '{url}/v1'\nrequires_openai_auth = true\n";
        let login = format!(r#"{{"auth_mode":"apikey","OPENAI_API_KEY":"{KEY}"}}"#);
        let variables = ["OPENAI_API_KEY=made-up-other-key"];
        check("codex", ".codex", ("config.toml", settings), ("auth.json", &login), &variables);
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn codex_starts_on_a_copy_of_databases_that_no_run_has_used() {
    if !enclosed() {
        return;
    }
    let user = User::new("codex", "[[step]]\nsay = 'Not rehearsed.'");
    let codex = user.site.root.join("bin/codex").canonicalize().unwrap();
    // `starts` counts the first starts, and notes whether a key reached one.
    let wrapper = format!(
        "#!/bin/sh\n[ \"$1\" = app-server ] && echo \"start$CODEX_API_KEY\" >>\"$HOME/starts\" &&\n\
         [ -e \"$HOME/broken\" ] && echo half >\"$CODEX_SQLITE_HOME/state_5.sqlite\" && exit 1\n\
         exec {codex:?} \"$@\"\n"
    );
    user.site.write("bin/wrapper", &wrapper);
    let look = "own=../longrein/scratch/$LONGREIN_RUN_ID/databases; ls $own >>seen.txt 2>&1; mkdir $own/used";
    user.write("work/s.toml", &format!("[[step]]\nshell = \"{look}\"\n[[step]]\nsay = 'Seen.'"));
    user.write("work/brief.md", "Heron");
    let run = || {
        let vendor = std::env::var("LONGREIN_VENDOR_DIR").unwrap();
        let mut run = user.run_command("--preset code --rehearse s.toml --bin ../bin/wrapper");
        let result = result(run.args(["--mount-ro", &vendor]).env("CODEX_API_KEY", KEY));
        assert_eq!(result["answer"], "Seen.", "{result}");
        user.shell("cat ~/starts")
    };
    assert_eq!(run(), "start\n");
    let in_the_cache = "cd ../longrein/cache/first-starts/*/CODEX_SQLITE_HOME";
    user.shell(&format!("{in_the_cache} && test -s state_*.sqlite && touch marker"));
    assert_eq!(run(), "start\n");
    let seen = user.shell("cat seen.txt");
    assert!(seen.contains("marker") && !seen.contains("used"), "{seen}");
    user.shell(&format!("{in_the_cache} && ! grep -r Heron ."));

    // Another binary has a first start of its own, and a run does without one that fails.
    user.write("home/broken", "");
    user.site.write("bin/wrapper", &format!("{wrapper}# upgraded"));
    assert_eq!([run(), run()], ["start\nstart\n", "start\nstart\n"]);
    assert_eq!(user.shell("grep -rlx half ..; true"), "");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn grok_keeps_its_key_and_its_settings() {
    if enclosed() {
        let settings = "features = { telemetry = false, remote_fetch = false }\n[model.scripted]\n\
                        model = 'scripted'\nbase_url = '{url}/v1'\nenv_key = 'OUR_KEY'\n";
        let key = format!("OUR_KEY={KEY}");
        check("grok", ".grok", ("config.toml", settings), ("auth.json", "{}"), &[&key]);
    }
}
