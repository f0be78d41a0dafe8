use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use longrein_memory::{Stop, ToolResult};
use serde_json::{Value, json};

use crate::Desk;

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn connect(desk: &Desk) -> Self {
        let mut server =
            desk.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let me = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me});
        assert_eq!(client.ask("initialize", hello)["result"]["serverInfo"]["name"], "longrein");
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let reply = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        match reply["result"]["content"][0]["text"].as_str() {
            Some(text) if reply["result"]["isError"] != true => Ok(text.to_owned()),
            _ => Err(reply.to_string()),
        }
    }

    fn hang_up(mut self) {
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn a_model_remembers_searches_and_works() {
    let desk = Desk::new();
    let mut client = Client::connect(&desk);
    assert_eq!(client.call("search", json!({"query": "port"})).unwrap(), "No claim matches.");
    assert!(!desk.places().state().exists());
    client.call("remember", json!({"text": "Staging is on port 5433", "review": "30d"})).unwrap();
    assert!(client.call("search", json!({"query": "port"})).unwrap().contains("5433 (a model, "));

    let talk = desk.tracked("s");
    let opened = client.call("work_open", json!({"title": "Fix login"})).unwrap();
    talk.tool_finished(ToolResult::new("", &opened, false)).unwrap();
    assert_eq!(talk.stopping(Stop::TurnEnded).unwrap(), None);
    client.call("work_take", json!({"id": 1})).unwrap();
    client.call("work_note", json!({"id": 1, "note": "Found it"})).unwrap();
    assert!(client.call("work_list", json!({})).unwrap().contains("Found it"));
    client.call("work_close", json!({"id": 1})).unwrap();
    assert_eq!(desk.ok(&["work", "list"]), "");
    client.hang_up();
}

#[test]
fn a_model_cannot_loosen_a_rule() {
    let desk = Desk::new();
    desk.ok(&["memory", "add", "Atlantis applies", "--deny", "terraform apply"]);
    let rules =
        || longrein_memory::pack_rules(&desk.places(), &[&desk.0.path().join("repo")]).unwrap();
    let before = rules();
    assert_eq!(before.len(), 1);
    let mut client = Client::connect(&desk);
    for (tool, arguments, naming) in [
        ("remember", json!({"text": "Apply away", "supersedes": 1}), "guard rule"),
        ("remember", json!({"text": "Atlantis applies", "rule": null}), "unknown field"),
        ("forget", json!({"id": 1}), "not found"),
    ] {
        let problem = client.call(tool, arguments).unwrap_err();
        assert!(problem.contains(naming), "{problem}");
    }
    // Gemini adds an argument of its own to every call.
    client
        .call("remember", json!({"text": "Atlantis applies", "wait_for_previous": true}))
        .unwrap();
    assert_eq!(rules(), before);
    client.hang_up();
}

#[test]
fn no_ballot_shows_before_the_last_is_cast() {
    let desk = Desk::new();
    let mut client = Client::connect(&desk);
    let panel = json!({"question": "Which?", "options": ["a", "b"], "members": ["x", "y", "z"]});
    client.call("panel_open", panel).unwrap();
    let mut count = String::new();
    for (member, choice) in [("x", "a"), ("y", "b"), ("z", "a")] {
        assert!(!count.contains("my reason"), "{count}");
        let ballot = json!({"id": 1, "member": member, "choice": choice, "reason": "my reason"});
        client.call("panel_vote", ballot).unwrap();
        count = client.call("panel_consensus", json!({"id": 1})).unwrap();
    }
    assert!(count.contains("Decided: a") && count.contains("y (dissent): my reason"), "{count}");
    client.hang_up();
}

#[test]
fn the_manual_names_every_tool() {
    let desk = Desk::new();
    let mut client = Client::connect(&desk);
    let listed = client.ask("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let manual = std::fs::read_to_string("../../docs/memory.md").unwrap();
    assert!(!tools.is_empty());
    for tool in tools {
        assert!(manual.contains(&format!("`{}`", tool["name"].as_str().unwrap())), "{tool}");
    }
    client.hang_up();
}
