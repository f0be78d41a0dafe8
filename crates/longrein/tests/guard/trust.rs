//! Takes the trust step that a person would take after `hooks install`, by writing what each CLI
//! then stores. `cargo xtask qualify` includes this file too.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

/// Trusts `repo`, and for Codex every hook that is installed by now.
pub(crate) fn grant(provider: &str, cli: &Path, home: &Path, repo: &Path) -> io::Result<()> {
    let append = |file: &str, text: String| {
        let path = home.join(file);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::File::options().append(true).create(true).open(path)?.write_all(text.as_bytes())
    };
    // A JSON string is a TOML string too.
    let name = json!(repo);
    match provider {
        "grok" => append(
            ".grok/trusted_folders.toml",
            format!("[folders.{name}]\ntrusted = true\ndecided_at = 1\n"),
        ),
        "copilot" => append(".copilot/config.json", json!({"trustedFolders": [repo]}).to_string()),
        "gemini" => append(".gemini/trustedFolders.json", format!("{{{name}: \"TRUST_FOLDER\"}}")),
        "codex" => {
            let config = ".codex/config.toml";
            append(config, format!("[projects.{name}]\ntrust_level = \"trusted\"\n"))?;
            codex_hooks(cli, home, repo)?.iter().try_for_each(|hook| {
                let (key, hash) = (&hook["key"], &hook["currentHash"]);
                append(config, format!("[hooks.state.{key}]\ntrusted_hash = {hash}\n"))
            })
        }
        _ => Ok(()),
    }
}

/// The hooks as `/hooks` lists them.
fn codex_hooks(cli: &Path, home: &Path, repo: &Path) -> io::Result<Vec<Value>> {
    let mut server = longrein_testing::enclosure()
        .arg(cli)
        .arg("app-server")
        .env_clear()
        .env("HOME", home)
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .current_dir(repo)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let pipes = server.stdin.take().zip(server.stdout.take());
    let (mut input, output) = pipes.ok_or_else(|| io::Error::other("no pipes"))?;
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [repo]}}),
    ] {
        writeln!(input, "{message}")?;
    }
    let lines = BufReader::new(output).lines().map_while(Result::ok);
    let reply = lines.filter_map(|line| line.parse::<Value>().ok()).find(|it| it["id"] == 2);
    server.kill()?;
    server.wait()?;
    let hooks = reply.as_ref().and_then(|reply| reply["result"]["data"][0]["hooks"].as_array());
    hooks.cloned().ok_or_else(|| io::Error::other(format!("Codex listed no hooks: {reply:?}")))
}
