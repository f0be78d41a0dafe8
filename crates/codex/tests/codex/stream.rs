use longrein_codex::Codex;
use longrein_codex::core::{Exit, Judge, Reason, Source, Terms};
use serde_json::json;

#[test]
fn a_rate_limit_says_when_it_resets() {
    let window = |used: f64, reset: u64| json!({"used_percent": used, "resets_at": reset});
    let limits = json!({"primary": window(100.0, 1900), "secondary": window(40.0, 9000)});
    let witness = [
        json!({"type": "event_msg", "payload": {"type": "token_count", "rate_limits": limits}}),
        json!({"type": "event_msg", "payload": {"type": "task_complete", "completed_at": 1000}}),
    ];
    for (message, wait) in [
        ("Rate limit reached. Please try again in 11.2s.", 12),
        ("You've hit your usage limit. Try again at 3:45 PM.", 900),
    ] {
        let mut judge = Judge::new(&Codex, &Terms::default()).unwrap();
        let end = json!({"type": "turn.failed", "error": {"message": message}});
        judge.feed(Source::Stdout, end.to_string().as_bytes(), &mut |_| {});
        for line in &witness {
            judge.feed(Source::Witness, format!("{line}\n").as_bytes(), &mut |_| {});
        }
        let verdict = judge.finish(Exit::Code(1), &mut |_| {});
        let problem = verdict.result().unwrap_err();
        assert_eq!(
            (problem.reason, problem.retry_after_seconds),
            (Reason::RateLimited, Some(wait))
        );
    }
}
