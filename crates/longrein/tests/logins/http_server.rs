//! An MCP server that `--mcp-config` names by its address, behind a token.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::site::{enclosed, said};
use crate::user::User;

const TOKEN: &str = "made-up-9d2b5e1c3a7f";

/// Serves the tool `count` over streamable HTTP, and returns its address.
fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(|| serve(client));
        }
    });
    url
}

fn serve(mut client: TcpStream) -> io::Result<()> {
    let (mut request, mut head) = (BufReader::new(client.try_clone()?), String::new());
    while request.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let asked: Value =
        serde_json::from_reader(request.take(length.unwrap_or(0))).unwrap_or_default();
    let (key, answer) = match asked["method"].as_str().unwrap_or_default() {
        "initialize" => (
            "result",
            json!({
                "protocolVersion": asked["params"]["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "notes", "version": "1" },
            }),
        ),
        "tools/list" => {
            let schema = json!({ "type": "object", "properties": {} });
            (
                "result",
                json!({ "tools": [{ "name": "count", "description": "Counts.", "inputSchema": schema }] }),
            )
        }
        "tools/call" => {
            ("result", json!({ "content": [{ "type": "text", "text": "seven notes" }] }))
        }
        _ => ("error", json!({ "code": -32601, "message": "no such method" })),
    };
    let (status, body) = match &asked["id"] {
        _ if !head.contains(&format!("authorization: bearer {TOKEN}")) => (401, String::new()),
        _ if !head.starts_with("post") => (405, String::new()),
        Value::Null => (202, String::new()),
        id => (200, json!({ "jsonrpc": "2.0", "id": id, key: answer }).to_string()),
    };
    let headers = format!("content-type: application/json\r\ncontent-length: {}", body.len());
    write!(client, "HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n\r\n{body}")
}

#[test]
#[ignore = "needs the real CLI; run cargo xtask test"]
fn each_cli_calls_it_and_no_record_holds_the_token() {
    if !enclosed() {
        return;
    }
    let server = json!({ "type": "http", "url": start(), "headers": { "Authorization": "Bearer ${NOTES_TOKEN}" } });
    for (id, call) in [
        ("claude-code", "name = 'mcp__notes__count', input = {}"),
        ("codex", "name = 'exec', input = 'text(await tools.mcp__notes__count({}))'"),
        ("copilot", "name = 'notes-count', input = {}"),
        ("gemini", "name = 'mcp_notes_count', input = {}"),
        ("grok", "name = 'use_tool', input = { tool_name = 'notes__count', tool_input = {} }"),
        ("opencode", "name = 'notes_count', input = {}"),
    ] {
        let script = format!(
            "[[step]]\ntool = {{ {call} }}\n[[step]]\nwhen = 'seven notes'\nsay = 'Seven.'"
        );
        let mut user = User::new(id, &script);
        user.export(&[&format!("NOTES_TOKEN={TOKEN}")]);
        user.write("script.toml", &script);
        user.write("mcp.json", &json!({ "mcpServers": { "notes": server } }).to_string());
        let flags =
            "--preset review --mcp-config ../mcp.json --env NOTES_TOKEN --rehearse ../script.toml";
        // Codex offers MCP tools inside its scripts only to the models that it knows.
        let model = if id == "codex" { "--model gpt-6.1-sol" } else { "" };
        let output = user.run_command(&format!("{flags} {model}")).output().unwrap();
        assert!(said(&output).contains(r#""answer":"Seven.""#), "{id}: {}", said(&output));
        assert_eq!(user.shell(&format!("grep -rl {TOKEN} ../longrein || true")), "", "{id}");
    }
}
