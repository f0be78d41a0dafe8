//! Reads the file that `--mcp-config` names.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use longrein_core::{McpServer, Problem};
use serde::Deserialize;

use crate::environment::Environment;

const MAX_BYTES: u64 = 1 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    mcp_servers: BTreeMap<String, Entry>,
}

/// The keys that all CLIs share. Others, such as a timeout, are one CLI's own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    #[serde(alias = "httpUrl")]
    url: Option<String>,
    headers: BTreeMap<String, String>,
    disabled: bool,
}

/// The file's servers, with each `${NAME}` filled in from the worker's variables.
pub(super) fn read(path: &Path, env: &Environment) -> Result<BTreeMap<String, McpServer>, Problem> {
    let refuse =
        |why: String| Problem::bad_request(format!("--mcp-config {}: {why}", path.display()));
    let text =
        longrein_settings::read_text(path, MAX_BYTES).map_err(|cause| refuse(cause.to_string()))?;
    let text = text.ok_or_else(|| refuse("no such file".into()))?;
    parse(&text, env).map_err(refuse)
}

fn parse(text: &str, env: &Environment) -> Result<BTreeMap<String, McpServer>, String> {
    // The message leaves out the text itself, which may hold a key.
    let file: File = jsonc_parser::parse_to_serde_value(
        text.trim_start_matches('\u{feff}'),
        &Default::default(),
    )
    .map_err(|cause| {
        let example = r#"{"mcpServers": {"NAME": {"command": "PROGRAM", "args": ["WORD"]}}}"#;
        format!("line {} is not as expected; write JSON like {example}", cause.line_display())
    })?;
    let entries = file.mcp_servers.into_iter().filter(|(_, entry)| !entry.disabled);
    let server = |(name, entry): (String, Entry)| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(is_plain)
            || name.contains("__")
        {
            return Err(format!(
                "rename the server {name:?} with letters, digits, `-` and single `_`"
            ));
        }
        let server = entry.server(env).map_err(|why| format!("the server {name} {why}"))?;
        Ok((name, server))
    };
    entries.map(server).collect()
}

impl Entry {
    fn server(self, env: &Environment) -> Result<McpServer, String> {
        let fill = |text: &String| fill_in(text, env);
        let fill_values = |table: &BTreeMap<String, String>| {
            table
                .iter()
                .map(|(key, value)| Ok((key.clone(), fill(value)?)))
                .collect::<Result<_, String>>()
        };
        match (&self.command, &self.url) {
            _ if self.kind.as_deref() == Some("sse") => {
                Err("uses `sse`, which not every CLI speaks; give its streamable HTTP address"
                    .into())
            }
            (Some(command), None) => Ok(McpServer::Stdio {
                command: fill(command)?,
                args: self.args.iter().map(fill).collect::<Result<_, _>>()?,
                env: fill_values(&self.env)?,
            }),
            (None, Some(url)) => {
                let mut headers = self.headers.iter();
                let login = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
                let token =
                    login.and_then(|(_, value)| value.strip_prefix("Bearer ${")?.strip_suffix('}'));
                let token_variable =
                    token.filter(|name| env.contains_key(OsStr::new(name))).map(Into::into);
                Ok(McpServer::Http {
                    url: fill(url)?,
                    headers: fill_values(&self.headers)?,
                    token_variable,
                })
            }
            _ => Err("needs either a `command` or a `url`".into()),
        }
    }
}

/// Replaces each `${NAME}` and `${NAME:-DEFAULT}`.
fn fill_in(mut text: &str, env: &Environment) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("${")
        && let Some((inside, after)) = rest.split_once('}')
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |(name, rest)| (name, Some(rest)));
        let value = env.get(OsStr::new(name)).and_then(|value| value.to_str()).or(default);
        let value = value
            .ok_or_else(|| format!("needs the variable {name}; set it and pass --env {name}"))?;
        filled.extend([before, value]);
        text = after;
    }
    Ok(filled + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn servers(entries: &str) -> Result<String, String> {
        let env = [("TOKEN".into(), "heron".into())].into_iter().collect();
        let text = format!("\u{feff}// Ours.\r\n{{\"mcpServers\": {{{entries}}},}}\r\n");
        parse(&text, &env).map(|servers| serde_json::to_string(&servers).unwrap())
    }

    #[test]
    fn a_file_is_read_as_users_write_it() {
        let read = servers(
            r#""a": {"command": "sh", "args": ["${TOKEN}/${DIR:-x}"], "timeout": 5}, "b": {"disabled": true}"#,
        );
        assert_eq!(
            read.unwrap(),
            r#"{"a":{"type":"stdio","command":"sh","args":["heron/x"],"env":{}}}"#
        );
    }

    #[test]
    fn a_mistake_is_named_and_no_value_is_shown() {
        for (entries, saying) in [
            (r#""a": {"command": "sh", "env": {"KEY": "${OTHER}"}}"#, "--env OTHER"),
            (r#""a": {}"#, "`command` or a `url`"),
            (r#""a b": {"command": "sh"}"#, "rename"),
            (r#""a": {"type": "sse", "url": "http://localhost"}"#, "sse"),
            (r#""a": {"command": "sh", "args": "heron"}"#, "line 2"),
        ] {
            let message = servers(entries).unwrap_err();
            assert!(message.contains(saying) && !message.contains("heron"), "{message}");
        }
    }
}
