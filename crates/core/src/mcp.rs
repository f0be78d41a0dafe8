//! An MCP server that a request brings along.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

/// How to reach one server. Any value may be a secret, so it belongs in a staged file.
///
/// It serialises as an entry of an `mcpServers` object.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum McpServer {
    /// The CLI starts `command` with `args`, and with `env` added to its environment.
    Stdio { command: String, args: Vec<String>, env: BTreeMap<String, String> },
    /// Streamable HTTP at `url`. If the `Authorization` of `headers` is a bearer token that one
    /// of the worker's variables holds, `token_variable` names it.
    Http {
        url: String,
        headers: BTreeMap<String, String>,
        #[serde(skip)]
        token_variable: Option<String>,
    },
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").finish_non_exhaustive()
    }
}
