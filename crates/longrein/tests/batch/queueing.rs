use crate::site::{Site, WRITE, assert_holds, enclosed, statuses, text};

#[test]
fn no_more_run_at_once_than_the_limits_allow() {
    // Each job waits for a second one, so the batch also hangs if fewer run.
    let brief = "me=$(mktemp -p $HOME/on); [ $(count began) -ge 2 ] && touch $HOME/two; await two
                 sleep 0.1; n=$(ls $HOME/on | wc -l); rm $me; answer $n";
    for flags in ["--jobs 2", "--jobs 6 --limit grok=2"] {
        let site = Site::new(&["a", "b", "c", "d", "e", "f"].map(|name| (name, brief)));
        site.write("home/on/.keep", "");
        for job in site.batch(&format!("--timeout 60s {flags}")).as_object().unwrap().values() {
            assert!(["1", "2"].contains(&text(&job["result"]["answer"])), "{job}");
        }
    }
}

#[test]
fn only_what_a_retry_can_help_is_retried() {
    if !enclosed() {
        return;
    }
    let cases = [
        ("recovers", "[ $(count n) -ge 3 ] || fail overloaded", "succeeded", 3),
        ("limited", "[ $(count l) -ge 2 ] || fail 'rate limit'", "succeeded", 2),
        ("crashes", "kill -SEGV $$", "failed", 3),
        ("garbage", "echo garbage", "failed", 1),
    ];
    let jobs = Site::new(&cases.map(|(name, brief, ..)| (name, brief))).batch("");
    for (name, _, status, attempts) in cases {
        assert!(
            jobs[name]["status"] == status && jobs[name]["attempts"] == attempts,
            "{}",
            jobs[name]
        );
    }
}

#[test]
fn each_attempt_starts_clean_and_the_fallback_has_its_own_model() {
    let brief = "count tries >/dev/null; [ -z \"$(git status --porcelain --ignored)\" ] || fail dirty
                 touch $model.txt junk.log; echo more >>notes.txt; [ $model = spare ] || fail overloaded";
    let site = Site::new(&[("a", brief)]);
    let job = &site.batch(&format!("{WRITE} --retries 1 --fallback grok:spare"))["a"];
    assert_eq!(site.read("home/tries"), "m\nm\nspare\n");
    let changed = site.git(&format!("diff --name-only main {}", text(&job["worktree"]["branch"])));
    assert_eq!(changed, "notes.txt\nspare.txt");
    assert_eq!(site.git("branch").lines().count(), 2);
    assert!(site.entries("longrein/worktrees").is_empty());
}

#[test]
fn a_token_budget_stops_new_jobs_and_holds_across_a_resume() {
    let site = Site::new(&["a", "b", "c"].map(|name| (name, "count ran >/dev/null")));
    for flags in ["", "--resume"] {
        let jobs = site.batch(&format!("--jobs 1 --token-budget 150 {flags}"));
        assert_eq!(statuses(&jobs), "a=succeeded b=succeeded c=skipped");
        assert_holds(text(&jobs["c"]["detail"]), &["token budget of 150"]);
    }
    assert_eq!(site.batch("--resume --token-budget 300")["c"]["status"], "succeeded");
    assert_eq!(site.count("ran"), 3);
}

#[test]
fn the_limit_on_open_files_is_raised_or_named() {
    let names: Vec<_> = (0..20).map(|n| n.to_string()).collect();
    let brief = "[ $(count began) -ge 20 ] && touch $HOME/all; await all";
    let site = Site::new(&names.iter().map(|name| (name.as_str(), brief)).collect::<Vec<_>>());
    for (limit, code) in [("-n", 2), ("-Sn", 0)] {
        let mut shell = site.program("sh", "-c");
        shell.arg(format!("ulimit {limit} 40; exec \"$0\" batch ../briefs -j 20 --timeout 60s"));
        let output = shell.arg(env!("CARGO_BIN_EXE_longrein")).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
    }
}

#[test]
fn a_ceiling_ends_running_jobs_which_can_be_resumed() {
    let spend = r#"echo '{"type":"usage","usage":{"input_tokens":100}}'"#;
    let spender = format!("[ -e $HOME/raised ] || {{ {spend}; await never; }}");
    for (ceiling, named) in
        [("--token-ceiling 150", "token ceiling"), ("--cost-ceiling 1.5", "cost ceiling")]
    {
        let site = Site::new(&[("a", &spender), ("b", &spender), ("c", ":")]);
        let config =
            site.read("longrein/longrein.toml") + "[prices.m]\ninput = 10_000\noutput = 1\n";
        site.write("longrein/longrein.toml", &config);
        let jobs = site.batch(&format!("--jobs 2 --timeout 100s {ceiling}"));
        assert_eq!(statuses(&jobs), "a=failed b=failed c=skipped");
        assert_holds(text(&jobs["a"]["detail"]), &["budget_spent", named, "--resume"]);
        assert_eq!(jobs["b"]["usage"]["input_tokens"], 100);
        assert_holds(text(&jobs["c"]["detail"]), &[named]);

        site.write("home/raised", "");
        let jobs = site.batch(&format!("--resume {ceiling}"));
        assert_eq!(statuses(&jobs), "a=failed b=failed c=skipped");
        let jobs = site.batch("--resume --token-ceiling 9000");
        assert_eq!(statuses(&jobs), "a=succeeded b=succeeded c=succeeded");
    }
}

#[test]
fn an_account_that_cannot_work_stops_its_providers_queue() {
    for (error, reason) in [
        ("402 Payment Required: insufficient credits", "out_of_credit"),
        ("Not signed in", "signed_out"),
    ] {
        let brief = format!("count ran >/dev/null; [ -e $HOME/mended ] || fail '{error}'");
        let site = Site::new(&["a", "b", "c"].map(|name| (name, brief.as_str())));
        let jobs = site.batch("--jobs 1");
        assert_eq!(statuses(&jobs), "a=failed b=skipped c=skipped");
        assert_holds(text(&jobs["c"]["detail"]), &["grok was stopped", reason]);
        assert_eq!(site.count("ran"), 1);
        site.write("home/mended", "");
        assert_eq!(statuses(&site.batch("--resume")), "a=succeeded b=succeeded c=succeeded");
    }
}

#[test]
fn the_jobs_of_a_stopped_provider_fall_back() {
    let site = Site::new(&["a", "b", "c"].map(|name| (name, "fail 'Not signed in'")));
    let spare = "[[harness]]\nname = 'spare'\nheadless = ['sh', '-c', 'touch made; echo Spare.']";
    site.write("longrein/runners.toml", spare);
    let jobs = site.batch("--jobs 1 --sandbox external --fallback spare:m");
    for (name, attempts) in [("a", 2), ("b", 1), ("c", 1)] {
        let job = &jobs[name];
        assert!(job["result"]["provider"] == "spare" && job["attempts"] == attempts, "{job:#}");
        assert_eq!(site.changed(job), "made");
    }
}
