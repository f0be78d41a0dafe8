//! What a launch is to say to an agent.

use std::collections::BTreeMap;
use std::path::PathBuf;

use longrein_core::{HostFacts, LaunchPlan, McpServer, Request};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// One session with one prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Opening {
    /// The text of the prompt.
    pub prompt: String,
    /// The prompt's `_meta`.
    pub prompt_meta: Map<String, Value>,
    /// The session's `_meta`.
    pub session_meta: Map<String, Value>,
    /// The mode to switch to, if the session offers it.
    pub mode: Option<String>,
    /// The model to switch to, for an agent whose command line does not name it.
    pub model: Option<String>,
    pub(crate) cwd: PathBuf,
    pub(crate) mcp_servers: Vec<Value>,
    pub(crate) resume: Option<String>,
}

impl Opening {
    /// A session in the workspace, whose prompt is the brief.
    pub fn new(request: &Request, host: &HostFacts) -> Self {
        // An agent runs a leading `/command` itself and calls no model. Gemini takes `$` for one.
        let is_command = request.brief.as_str().trim_start().starts_with(['/', '$']);
        let heading = if is_command { "Brief:\n\n" } else { "" };
        Self {
            prompt: format!("{heading}{}", request.brief.as_str()),
            cwd: request.workspace.clone(),
            mcp_servers: host.mcp_servers.iter().map(server).collect(),
            resume: host.resume.clone(),
            ..Self::default()
        }
    }

    /// Makes `plan` a launch that says this.
    pub fn add_to(self, plan: &mut LaunchPlan) {
        plan.format = Some(crate::FORMAT.into());
        plan.messages = vec![json!(self).to_string()];
        let names = self.mcp_servers.iter().filter_map(|server| server["name"].as_str());
        plan.mcp_servers.extend(names.map(str::to_owned));
    }
}

fn server((name, server): (&String, &McpServer)) -> Value {
    let listed = |table: &BTreeMap<String, String>| -> Vec<Value> {
        table.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
    };
    match server {
        McpServer::Stdio { command, args, env } => {
            json!({ "name": name, "command": command, "args": args, "env": listed(env) })
        }
        McpServer::Http { url, headers, .. } => {
            json!({ "type": "http", "name": name, "url": url, "headers": listed(headers) })
        }
        _ => json!({ "name": name }),
    }
}
