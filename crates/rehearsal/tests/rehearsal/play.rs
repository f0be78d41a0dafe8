use std::fs::{self, File};
use std::time::{Duration, Instant};

use longrein_core::Reason;
use longrein_core::Wire::{ChatCompletions, GenerateContent, Messages};
use serde_json::{Value, json};

use crate::client::{CHAT, chat, exchange, post, start, try_start};

#[tokio::test]
async fn steps_play_in_order_and_then_run_out() {
    let model = start(ChatCompletions, "{ say = 'a', times = 2 }, { say = 'b' }");
    for (expected, left) in [("a", 2), ("a", 1), ("b", 0)] {
        assert_eq!((chat(&model, "go").await.as_str(), model.steps_left()), (expected, left));
    }
    let answer = post(&model, CHAT, json!({})).await;
    assert_eq!(answer.status, 400);
    assert!(answer.body.contains("the script has run out"));
}

#[tokio::test]
async fn when_picks_the_step_for_each_worker() {
    let steps =
        "{ when = \"\\\"x\\\"\\ny\", say = 'a' },\n{ when = 'z', say = 'b', times = 'always' }";
    let model = start(ChatCompletions, steps);
    assert!(chat(&model, "other").await.contains("`when` of the step at line 1"));
    assert_eq!(model.steps_left(), 2);
    for (prompt, expected) in [("z", "b"), ("\"x\"\ny z", "a"), ("\"x\"\ny z", "b")] {
        assert_eq!(chat(&model, prompt).await, expected);
    }
    assert_eq!(model.steps_left(), 0);
}

#[tokio::test]
async fn errands_spend_no_step_and_the_log_holds_no_key() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let script = "step = [{ say = 'a' }]";
    let model = try_start(ChatCompletions, script, Some(log.reopen().unwrap())).unwrap();
    assert_eq!(exchange(&model, "GET /?key=hunter2 HTTP/1.1\r\n\r\n").await[0].status, 404);
    assert_eq!(post(&model, CHAT, json!({"ask": "a title"})).await.status, 200);
    assert_eq!(model.steps_left(), 1);
    post(&model, CHAT, json!({"ask": "work"})).await;

    let text = fs::read_to_string(log).unwrap();
    let lines: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
    let expected = [
        json!({"path": "/", "errand": true, "body": null}),
        json!({"path": CHAT, "errand": true, "body": {"ask": "a title"}}),
        json!({"path": CHAT, "errand": false, "body": {"ask": "work"}}),
    ];
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn a_log_that_cannot_be_written_fails_the_request() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let read_only = File::open(&log).ok();
    let model = try_start(ChatCompletions, "step = [{ say = 'a' }]", read_only).unwrap();
    assert!(chat(&model, "go").await.contains("log cannot be written"));
}

#[tokio::test]
async fn calls_are_translated_in_order_with_fresh_ids() {
    let calls =
        "{ read = 'a' }, { write = { path = '/b', content = 'c' } }, { tool = { name = 't' } }";
    let model = start(ChatCompletions, &format!("{{ calls = [{calls}], times = 2 }}"));
    let mut ids = std::collections::BTreeSet::new();
    for _ in 0..2 {
        let body = post(&model, CHAT, json!({})).await.values().remove(0);
        let calls = body["choices"][0]["message"]["tool_calls"].as_array().unwrap();
        ids.extend(calls.iter().map(|call| call["id"].to_string()));
        let functions: Vec<_> = calls.iter().map(|call| call["function"].clone()).collect();
        let expected = [
            json!({"name": "cat", "arguments": r#"{"path":"/repo/a"}"#}),
            json!({"name": "put", "arguments": r#"["/b","c"]"#}),
            json!({"name": "t", "arguments": "{}"}),
        ];
        assert_eq!(functions, expected);
    }
    assert_eq!(ids.len(), 6);
}

#[tokio::test]
async fn what_a_cli_cannot_play_is_refused_at_the_start() {
    for (wire, step, words) in [
        (Messages, "edit = { path = 'f', old = 'a', new = 'b' }", "no tool"),
        (GenerateContent, "tool = { name = 't', input = 'text' }", "free-text"),
        (ChatCompletions, "fail = 'pause'", "cannot pause"),
    ] {
        let problem = try_start(wire, &format!("\n[[step]]\n{step}"), None).unwrap_err();
        assert_eq!(problem.reason, Reason::Unsupported);
        assert!(problem.detail.starts_with("line 2 ") && problem.detail.contains(words));
    }
}

#[tokio::test]
async fn wait_holds_the_answer_back() {
    let model = start(ChatCompletions, "{ say = 'a', wait = '50ms' }");
    let asked = Instant::now();
    assert_eq!(chat(&model, "go").await, "a");
    assert!(asked.elapsed() >= Duration::from_millis(50));
}
