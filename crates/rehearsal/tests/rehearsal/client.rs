//! A client that keeps what an HTTP library would hide: how a body ended.

use std::fs::File;

use longrein_core::{Action, Problem, Rehearsing, ToolUse, Wire};
use longrein_rehearsal::Model;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub(crate) const CHAT: &str = "/v1/chat/completions";

/// A CLI with no tool for an edit, whose errands mention a title.
pub(crate) fn try_start(wire: Wire, script: &str, log: Option<File>) -> Result<Model, Problem> {
    let mut rehearsing = Rehearsing::new(wire, "scripted", |action| match action {
        Action::Read { path } => Some(ToolUse::new("cat", json!({"path": path}))),
        Action::Write { path, content } => Some(ToolUse::new("put", json!([path, content]))),
        Action::Shell { command } => Some(ToolUse::new("sh", json!({"line": command}))),
        _ => None,
    });
    rehearsing.is_errand = |body| body.contains("a title");
    Model::start(script.parse()?, &rehearsing, "/repo".as_ref(), log)
}

pub(crate) fn start(wire: Wire, steps: &str) -> Model {
    try_start(wire, &format!("step = [{steps}]"), None).unwrap()
}

pub(crate) async fn connect(model: &Model) -> TcpStream {
    TcpStream::connect(model.url().trim_start_matches("http://")).await.unwrap()
}

pub(crate) fn request(path: &str, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "POST {path} HTTP/1.1\r\nContent-Length: {}\r\nx-key: hunter2\r\n\r\n{body}",
        body.len()
    )
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) head: String,
    pub(crate) body: String,
    pub(crate) complete: bool,
}

impl Answer {
    /// The JSON of each event, or of the whole body.
    pub(crate) fn values(&self) -> Vec<Value> {
        let lines = self.body.lines().map(|line| line.trim_start_matches("data: "));
        lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The strings at `pointer` in each value, joined.
    pub(crate) fn joined(&self, pointer: &str) -> String {
        self.values().iter().filter_map(|value| value.pointer(pointer)?.as_str()).collect()
    }
}

/// Sends bytes on one connection and reads every response to them.
pub(crate) async fn exchange(model: &Model, bytes: &str) -> Vec<Answer> {
    let mut stream = connect(model).await;
    stream.write_all(bytes.as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
    let mut text = String::new();
    stream.read_to_string(&mut text).await.unwrap();

    let mut answers = Vec::new();
    let mut rest = text.as_str();
    while let Some((head, tail)) = rest.split_once("\r\n\r\n") {
        let (mut body, mut complete) = (String::new(), false);
        rest = tail;
        while let Some((size, tail)) = rest.split_once("\r\n").filter(|_| !complete) {
            let Ok(size) = usize::from_str_radix(size, 16) else { break };
            body.push_str(&tail[..size]);
            (rest, complete) = (&tail[size + 2..], size == 0);
        }
        let status = head[9..12].parse().unwrap();
        answers.push(Answer { status, head: head.to_owned(), body, complete });
    }
    answers
}

pub(crate) async fn post(model: &Model, path: &str, body: Value) -> Answer {
    exchange(model, &request(path, &body)).await.remove(0)
}

/// What the model says to `prompt`, or its error.
pub(crate) async fn chat(model: &Model, prompt: &str) -> String {
    let answer = post(model, CHAT, json!({"messages": [{"content": prompt}]})).await;
    answer.joined("/choices/0/message/content") + &answer.joined("/error/message")
}
