//! Ordinary runs of the real Grok, in the user's own `GROK_HOME`, whose `config.toml` names the
//! scripted model. A rehearsal has a throwaway home, so it cannot show these.

use std::path::Path;
use std::process::Command;

use longrein_rehearsal::Model;
use serde_json::Value;

use crate::site::{Site, assert_problem, enclosed, result, said};

struct User {
    site: Site,
    grok: String,
}

impl User {
    fn new() -> Self {
        let site = Site::new("");
        site.write(
            "home/.gitconfig",
            "[user]\nname = Test Identity\nemail = test@example.invalid\n",
        );
        site.write("work/make.sh", "touch made.txt\n");
        assert!(
            Command::new("git")
                .args(["init", "-q"])
                .arg(site.root.join("work"))
                .status()
                .unwrap()
                .success()
        );
        let vendor = std::env::var("LONGREIN_VENDOR_DIR").expect("`cargo xtask test` sets this");
        Self { site, grok: format!("{vendor}/bin/grok") }
    }

    /// Has the model run `command`, with `settings` added to the user's `config.toml`.
    async fn run(&self, settings: &str, command: &str, flags: &str) -> Value {
        let script = format!("[[step]]\nshell = '{command}'\n[[step]]\nsay = 'Done.'");
        let rehearsing = longrein::providers().get("grok").unwrap().profile().rehearsing.unwrap();
        let model =
            Model::start(script.parse().unwrap(), &rehearsing, Path::new("/"), None).unwrap();
        let config = format!(
            "# Mine.\n[features]\ntelemetry = false\nremote_fetch = false\n[models]\ndefault = 'm'\n\
             [model.m]\nmodel = 'm'\nbase_url = '{}/v1'\napi_key = 'none'\n{settings}",
            model.url()
        );
        self.site.write("home/.grok/config.toml", &config);
        let mut run = self.site.run_command(&format!("--json --bin {} {flags}", self.grok));
        tokio::task::spawn_blocking(move || result(&mut run)).await.unwrap()
    }
}

#[tokio::test]
#[ignore = "needs the real CLI; run cargo xtask test"]
async fn no_file_of_the_users_widens_a_run() {
    if !enclosed() {
        return;
    }
    for case in 0..5 {
        let user = User::new();
        let work = user.site.root.join("work").display().to_string();
        let trust = format!("[folders.'{work}']\ntrusted = true");
        let grants = format!("home/.grok/sessions/{}/permission.toml", work.replace('/', "%2F"));
        let allow = r#"{"permissions":{"allow":["Bash"]}}"#;
        let (settings, files) = [
            (
                "",
                vec![(
                    "home/.claude/settings.json",
                    r#"{"permissions":{"defaultMode":"bypassPermissions"}}"#,
                )],
            ),
            ("[permission]\nrules = [{ action = 'allow', tool = 'bash' }]", vec![]),
            ("", vec![(&*grants, "allowed_bash_commands = ['sh make.sh']")]),
            (
                "",
                vec![
                    ("work/.claude/settings.json", allow),
                    ("home/.grok/trusted_folders.toml", &trust),
                ],
            ),
            ("[folder_trust]\nenabled = false", vec![("work/.claude/settings.json", allow)]),
        ][case]
            .clone();
        files.iter().for_each(|(path, text)| user.site.write(path, text));
        for sandbox in ["workspace-write", "external"] {
            let result = user.run(settings, "sh make.sh", &format!("--sandbox {sandbox}")).await;
            assert_problem(&result, "tool_denied", "--allow 'Bash(sh *)'");
        }
        assert!(!user.site.root.join("work/made.txt").exists());
        assert!(files.iter().all(|(path, text)| user.site.read(path) == *text));
        assert!(user.site.read("home/.grok/config.toml").contains(settings));
    }
}

#[tokio::test]
#[ignore = "needs the real CLI; run cargo xtask test"]
async fn the_users_config_hooks_and_git_identity_still_work() {
    if !enclosed() {
        return;
    }
    for sandbox in ["workspace-write", "external"] {
        let user = User::new();
        user.site.write("home/.claude/settings.json", r#"{"permissions":{"allow":["Bash"]}}"#);
        user.site.write(
            "home/.grok/hooks/mine.json",
            r#"{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"touch hook-ran"}]}]}}"#,
        );
        let servers = "[mcp_servers.notes]\ncommand = 'true'";
        let flags = format!("--sandbox {sandbox} --allow 'Bash(git *)'");
        let result = user.run(servers, "git add -A && git commit -m work", &flags).await;
        assert_eq!(
            (&result["answer"], &result["mcp_servers"][0]),
            (&"Done.".into(), &"notes".into()),
            "{result}"
        );
        let log = Command::new("git")
            .args(["log", "--stat"])
            .current_dir(user.site.root.join("work"))
            .output();
        let log = said(&log.unwrap());
        assert!(log.contains("Test Identity") && log.contains("hook-ran"), "{log}");

        user.site.write(
            "longrein/longrein.toml",
            &format!("[run]\nprovider = 'grok'\nbin = '{}'", user.grok),
        );
        assert!(said(&user.site.command("doctor").output().unwrap()).contains("will load: notes"));
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_signed_out_cli_says_how_to_sign_in() {
    if !enclosed() {
        return;
    }
    let user = User::new();
    let line = format!(
        "run --json --provider grok --model grok-4.6 --brief brief.md --allow-unqualified --bin {}",
        user.grok
    );
    assert_problem(
        &result(&mut user.site.command(&line)),
        "signed_out",
        "to sign in, run `grok login`",
    );
}

#[tokio::test]
#[ignore = "needs the real CLI; run cargo xtask test"]
async fn what_the_external_sandbox_opens_is_open_inside_groks_own() {
    if !enclosed() {
        return;
    }
    let user = User::new();
    user.site.write("out/.keep", "");
    user.site
        .write("work/make.sh", "set -e; touch ../out/made new; git add -A; git commit -m inside");
    let git = |line: &str| {
        let mut git = Command::new("git");
        git.args(line.split(' ')).envs(user.site.env()).current_dir(user.site.root.join("work"));
        said(&git.output().unwrap())
    };
    git("add -A");
    git("commit -m first");
    // The second run finds the sandbox.toml that Grok created during the first.
    for name in ["one", "two"] {
        git(&format!("worktree add ../{name}"));
        let flags = format!("--sandbox external --allow Bash --cwd ../{name} --mount-rw ../out");
        let result = user.run("", "sh make.sh", &flags).await;
        assert_eq!(result["answer"], "Done.", "{result}");
        assert_eq!(git(&format!("show --format=%s --name-only {name}")), "inside\n\nnew\n");
        std::fs::remove_file(user.site.root.join("out/made")).unwrap();
    }
}
