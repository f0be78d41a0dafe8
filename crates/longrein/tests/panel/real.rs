//! The real CLIs, with no network and against a scripted model.

use longrein::Provider;
use longrein_rehearsal::Model;

use super::decisions::course;
use super::*;

const BALLOTS: &str = r#"
[[step]]
when = "the member `skeptic`"
wait = "3s"
say = '{"choice": "fail", "reason": "a retry hides the bug"}'

[[step]]
say = '{"choice": "retry", "reason": "the call is idempotent"}'
"#;

fn vendor(name: &str) -> PathBuf {
    let folder = env::var_os("LONGREIN_VENDOR_DIR").expect("run `cargo xtask test`");
    Path::new(&folder).join("bin").join(name)
}

/// The logged requests, without the CLI's own errands.
fn turns(log: &str) -> Vec<&str> {
    log.lines().filter(|line| line.contains(r#""errand":false"#)).collect()
}

/// Has members start the real Grok, each after the shell commands in `first`.
fn seat_grok(home: &Home, first: &str, settings: &str) {
    let grok = vendor("grok");
    let wrapper = format!("case \"$*\" in *--prompt-file*) {first};; esac\nexec {grok:?} \"$@\"");
    home.script("member", &wrapper);
    home.write("ballots.toml", BALLOTS);
    let seat = "provider = 'grok'\nbin = '~/member'\nrehearse = '~/ballots.toml'";
    home.write(CONFIG, format!("[panel]\n{seat}\n{settings}"));
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn three_members_reach_consensus_while_one_crashes_once() {
    let home = Home { enclosed: true, ..Home::new() };
    let (root, runs) = (home.root.display(), home.root.join(".local/state/longrein/runs"));
    // The skeptic's first Grok is killed while it waits for the model's answer.
    let crash = format!(
        "if [ $LONGREIN_PANEL_MEMBER = skeptic ] && mkdir '{root}/once' 2>/dev/null; then\n\
         (until grep -qs '\"errand\":false' {runs:?}/$LONGREIN_RUN_ID/model-requests.jsonl\n\
         do sleep 0.05; done; kill -9 $$) >/dev/null 2>&1 & fi"
    );
    seat_grok(&home, &crash, "");
    home.run(OPEN);
    let result = home.run("panel run 1 --json").check(0, "is restarted after").json();
    assert_eq!(course(&result, "skeptic"), "restart voted");
    assert_eq!((&result["choice"], &result["votes"]), (&"retry".into(), &vec![2, 1].into()));
    assert_eq!(result["dissent"][0]["member"], "skeptic");
    assert_eq!(result["dissent"][0]["reason"], "(rehearsed) a retry hides the bug");

    let attempts = result["attempts"].as_array().unwrap();
    assert_eq!(attempts.len(), 4);
    for attempt in attempts {
        let log = runs.join(attempt["run_id"].as_str().unwrap()).join("model-requests.jsonl");
        let sent = turns(&fs::read_to_string(log).unwrap()).concat();
        let own = format!("You are the {}", attempt["member"].as_str().unwrap());
        assert!(sent.contains(&own) && sent.contains("Retry or fail?"));
        assert!(!sent.contains("is idempotent") && !sent.contains(r#""name":"spawn_subagent""#));
    }
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn a_question_to_grok_is_answered_by_a_panel() {
    // The scripted model must share Grok's network, so the whole test goes into the enclosure.
    if env::var_os("LONGREIN_TEST_ENCLOSED").is_none() {
        let mut again = Command::from_std(enclosed(&env::current_exe().unwrap()));
        again.args(["--ignored", "--exact", "real::a_question_to_grok_is_answered_by_a_panel"]);
        finish(again.env("LONGREIN_TEST_ENCLOSED", "1")).check(0, "1 passed");
        return;
    }
    let home = Home::new();
    let log = home.root.join("requests");
    // The members are held until the model has heard that its stop was blocked.
    let held = format!("until grep -q 'No ballot backs' {log:?}; do sleep 0.1; done");
    seat_grok(&home, &held, "automatic = true");
    let script = "[[step]]\nshell = 'true'\n[[step]]\nsay = 'Fail.'\n\
                  [[step]]\nshell = 'longrein panel consensus 1 --wait'\n\
                  [[step]]\nwhen = 'Decided: retry'\nsay = 'The panel chose retry.'";
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let answer = runtime.block_on(async {
        let how = longrein_grok_acp::Grok.profile().rehearsing.unwrap();
        let log = fs::File::create(&log).ok();
        let model = Model::start(script.parse().unwrap(), &how, &home.root, log).unwrap();
        let served = format!("model = 's'\nbase_url = '{}/v1'\napi_key = 'none'", model.url());
        home.write(".grok/config.toml", format!("[models]\ndefault = 's'\n[model.s]\n{served}"));
        home.run("onboard --provider grok --apply").check(0, "Done");
        let ask = "-p 'Which is right: retry or fail?' -m s --permission-mode dontAsk \
                   --allow 'Bash(true)' --allow 'Bash(longrein panel *)'";
        let mut grok = home.command(vendor("grok"), ask);
        let folder = Path::new(PROGRAM).parent().unwrap().display();
        grok.env("PATH", format!("{folder}:{}", env::var("PATH").unwrap()));
        tokio::task::spawn_blocking(move || finish(&mut grok)).await.unwrap()
    });
    answer.check(0, "The panel chose retry.");
    let requests = home.read("requests");
    let turns = turns(&requests);
    let times = |text| turns.iter().map(|turn| turn.matches(text).count()).collect::<Vec<_>>();
    assert_eq!(times("Do not pick an answer yourself")[..2], [0, 1]);
    assert_eq!(times("No ballot backs your answer"), [0, 0, 1, 1]);
    home.run("panel consensus 2").check(2, "no decision 2");
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn grok_lists_what_onboarding_adds() {
    let home = Home { enclosed: true, ..Home::new() };
    home.write(".config/longrein/personas/odd.md", "a: \"b\" --- #c");
    let inspect = || finish(&mut home.command(vendor("grok"), "inspect --json")).json();
    let ours = |found: &Value, list: &str| {
        found[list]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it.to_string().contains("longrein"))
            .count()
    };
    home.run("onboard --provider grok --apply").check(0, "Done");
    let found = inspect();
    assert_eq!(["agents", "skills", "mcpServers"].map(|list| ours(&found, list)), [4, 1, 1]);
    assert!(ours(&found, "hooks") > 0 && found["agents"].to_string().contains("--- #c"));
    home.run("onboard --provider grok --apply --remove").check(0, "Done");
    let found = inspect();
    assert_eq!(["agents", "skills", "mcpServers", "hooks"].map(|list| ours(&found, list)), [0; 4]);
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn the_other_clis_list_what_onboarding_adds() {
    // Asked for an agent that they lack, Claude Code and Copilot name those that they have.
    const NO_AGENT: &str = "-p hello --agent absent";
    let agents = (NO_AGENT, "longrein-skeptic");
    for (id, binary, listings) in [
        ("claude-code", "claude", &[("mcp list", PROGRAM), agents][..]),
        ("codex", "codex", &[("mcp list", PROGRAM), ("debug prompt-input", "longrein/SKILL.md")]),
        (
            "copilot",
            "copilot",
            &[("mcp list", "longrein"), ("skill list", "remembered facts"), agents],
        ),
        ("gemini", "gemini", &[("mcp list", PROGRAM), ("skills list", "longrein/SKILL.md")]),
    ] {
        let home = Home { enclosed: true, ..Home::new() };
        home.run(&format!("onboard --provider {id} --apply")).check(0, "Done");
        for (arguments, listed) in listings {
            let code = i32::from(*arguments == NO_AGENT);
            let mut cli = home.command(vendor(binary), arguments);
            cli.env("COPILOT_OFFLINE", "true").env("COPILOT_MODEL", "none");
            finish(cli.env("COPILOT_PROVIDER_BASE_URL", "http://127.0.0.1:9")).check(code, listed);
        }
    }
}
