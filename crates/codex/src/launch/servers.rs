//! The MCP servers of `--mcp-config`. Codex takes them only on its command line, where no secret
//! may stand.

use longrein_core::{HostFacts, LaunchPlan, McpServer, Problem, Request, RuleTool, Staged};
use toml::Table;

use super::hooks::quote;
use super::set;
use crate::profile::PROFILE;

pub(super) fn start(
    request: &Request,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    let idle = request.allow.iter().find(|rule| rule.tool() == RuleTool::Mcp);
    if let Some(rule) = idle.filter(|_| host.mcp_servers.is_empty() && !request.as_installed()) {
        return Err(rule.refusal(PROFILE.id, "your own MCP servers do not load; pass --mcp-config"));
    }
    for (name, server) in &host.mcp_servers {
        let mut entry = entry(name, server, host, plan)?;
        // Nobody can be asked, and the gate has already decided each call.
        entry.extend(toml::toml! { default_tools_approval_mode = "approve" required = true });
        set(plan, &format!("mcp_servers.{name}"), entry);
        plan.mcp_servers.push(name.clone());
    }
    Ok(())
}

fn entry(
    name: &str,
    server: &McpServer,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<Table, Problem> {
    match server {
        McpServer::Stdio { command, args, env } => {
            let mut contents = String::new();
            for (variable, value) in env {
                contents += &format!("export {}\n", quote(format!("{variable}={value}").as_ref())?);
            }
            contents += "exec";
            for word in [command].into_iter().chain(args) {
                contents += &format!(" {}", quote(word.as_ref())?);
            }
            let path = host.scratch.join(format!("servers/{name}.sh"));
            let script = path.display().to_string();
            plan.files.push(Staged::File { path, contents });
            Ok(toml::toml! { command = "/bin/sh" args = [script] })
        }
        McpServer::Http { url, headers, token_variable }
            if !url.contains(['@', '?'])
                && headers.len() == usize::from(token_variable.is_some()) =>
        {
            let token = token_variable.iter().map(|variable| ("bearer_token_env_var", variable));
            Ok(token
                .chain([("url", url)])
                .map(|(key, value)| (key.into(), value.as_str().into()))
                .collect())
        }
        _ => Err(Problem::unsupported(format!(
            "the address or headers of the MCP server {name} may hold a secret, and would show on \
             Codex's command line; give it only the header `Authorization: Bearer ${{NAME}}`, and \
             pass --env NAME"
        ))),
    }
}
