use std::time::Duration;

use longrein_core::Wire::ChatCompletions;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::client::{CHAT, chat, connect, exchange, request, start};

#[tokio::test]
async fn one_connection_carries_requests_of_each_framing() {
    let model = start(ChatCompletions, "{ say = 'a', when = 'joined' }, { say = 'b' }");
    let chunked = format!(
        "POST {CHAT} HTTP/1.1\r\nTransfer-Encoding: Chunked\r\nExpect: 100-continue\r\n\r\n\
         8;note\r\n{{\"a\":\"jo\r\n6\r\nined\"}}\r\n0\r\nTrailer: x\r\n\r\n"
    );
    let bytes = format!("HEAD / HTTP/1.1\r\n\r\n{chunked}{}", request(CHAT, &json!({})));
    let answers = exchange(&model, &bytes).await;
    let statuses: Vec<_> = answers.iter().map(|answer| answer.status).collect();
    assert_eq!(statuses, [404, 100, 200, 200]);
    assert_eq!(answers[0].body, "");
    let said = |at: usize| answers[at].joined("/choices/0/message/content");
    assert_eq!([said(2), said(3)], ["a", "b"]);
}

#[tokio::test]
async fn a_bad_request_is_rejected_and_spends_no_step() {
    let model = start(ChatCompletions, "{ say = 'a' }");
    let post = |rest: &str| format!("POST {CHAT} HTTP/1.1\r\n{rest}");
    for (bytes, status) in [
        ("what is this\r\n\r\n".to_owned(), Some(400)),
        (post("content-length: many\r\n\r\n"), Some(400)),
        (post("content-length: 4\r\n\r\ngzip"), Some(400)),
        (post("transfer-encoding: chunked\r\n\r\nzz\r\n"), Some(400)),
        (post("content-length: 67108865\r\n\r\n"), Some(413)),
        (post("transfer-encoding: chunked\r\n\r\nffffffffffffffff\r\n"), Some(413)),
        (post(&format!("x: {}\r\n\r\n", "x".repeat(70_000))), Some(431)),
        (post("content-length: 9\r\n\r\n{}"), None),
    ] {
        assert_eq!(exchange(&model, &bytes).await.first().map(|answer| answer.status), status);
    }
    assert_eq!(chat(&model, "go").await, "a");
}

#[tokio::test]
async fn a_stall_blocks_nobody_else_and_ends_with_the_model() {
    let model = start(ChatCompletions, "{ say = 'part', fail = 'stall' }, { say = 'a' }");
    let mut stalled = connect(&model).await;
    stalled.write_all(request(CHAT, &json!({"stream": true})).as_bytes()).await.unwrap();
    let mut heard = Vec::new();
    while !String::from_utf8_lossy(&heard).contains("part") {
        assert_ne!(stalled.read_buf(&mut heard).await.unwrap(), 0);
    }
    assert_eq!(chat(&model, "go").await, "a");
    assert!(timeout(Duration::from_millis(50), stalled.read_to_end(&mut heard)).await.is_err());

    drop(model);
    stalled.read_to_end(&mut heard).await.unwrap();
    assert!(!String::from_utf8_lossy(&heard).contains("[DONE]"));
}
