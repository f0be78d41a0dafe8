use longrein_gemini::Gemini;
use longrein_gemini::core::{Exit, Judge, Reason, Source, Terms};
use serde_json::json;

#[test]
fn a_rate_limit_says_when_it_resets() {
    for (message, code, wait) in [
        ("[API Error: Too much. Please retry in 23.4s.]", 173, 24),
        ("Your quota will reset after 1h2m3s.", 1, 3723),
    ] {
        let mut judge = Judge::new(&Gemini, &Terms::default()).unwrap();
        let end = json!({"type": "result", "status": "error", "error": {"message": message}});
        judge.feed(Source::Stdout, end.to_string().as_bytes(), &mut |_| {});
        let verdict = judge.finish(Exit::Code(code), &mut |_| {});
        let problem = verdict.result().unwrap_err();
        assert_eq!(
            (problem.reason, problem.retry_after_seconds),
            (Reason::RateLimited, Some(wait))
        );
    }
}
