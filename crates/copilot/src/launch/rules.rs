//! longrein's rules as Copilot's tools and permissions.

use std::path::{Path, PathBuf};

use longrein_core::{HostFacts, LaunchPlan, Problem, Request, Rule, RuleTool};

use crate::profile::PROFILE;

/// Some models get `grep` under the name `rg`.
pub(crate) const READ_TOOLS: [&str; 4] = ["view", "glob", "grep", "rg"];
pub(crate) const EDIT_TOOLS: [&str; 3] = ["create", "edit", "apply_patch"];
pub(crate) const SHELL_TOOLS: [&str; 4] = ["bash", "read_bash", "stop_bash", "list_bash"];

/// Programs whose subcommands Copilot approves one by one.
const WITH_SUBCOMMANDS: [&str; 4] = ["git", "gh", "npm", "cargo"];

fn refuse<T>(rule: &Rule, why: &str) -> Result<T, Problem> {
    Err(rule.refusal(PROFILE.id, why))
}

/// Adds the flags, for the MCP servers that `plan` already names.
pub(super) fn translate(
    request: &Request,
    host: &HostFacts,
    plan: &mut LaunchPlan,
) -> Result<(), Problem> {
    // Copilot runs some commands unasked, so it gets no shell without a rule.
    let (external, shell) = (&request.external, request.runs_commands());
    let mut folders: Vec<_> = external.mount_ro.iter().chain(&external.mount_rw).cloned().collect();
    let (mut allow, mut deny) = (Vec::new(), Vec::new());
    for rule in &request.allow {
        let path = rule.path(&request.workspace, &host.home);
        let outside = path.filter(|path| !path.starts_with(&request.workspace));
        match (rule.tool(), outside) {
            (RuleTool::Read, None) => folders.extend(rule.pattern().is_none().then(|| "/".into())),
            (RuleTool::Read, Some(path)) => match path.parent().filter(|_| path.ends_with("**")) {
                Some(folder) if !folder.to_string_lossy().contains('*') => {
                    folders.push(folder.into());
                }
                _ => return refuse(rule, "it opens only whole folders; write Read(FOLDER/**)"),
            },
            (RuleTool::Edit, Some(path))
                if request.writes() && !external.mount_rw.iter().any(|at| path.starts_with(at)) =>
            {
                let why = "it is outside the workspace; use --sandbox external --mount-rw PATH";
                return refuse(rule, why);
            }
            (RuleTool::Edit, _) => {}
            (RuleTool::Bash, _) => allow.push(approved_command(rule)?),
            _ => allow.push(permission(rule, request, host)?),
        }
    }
    for rule in &request.deny {
        deny.push(permission(rule, request, host)?);
    }

    let mut tools = READ_TOOLS[..2].to_vec();
    match request.deny.iter().find(|rule| rule.tool() == RuleTool::Read) {
        Some(rule) if shell => {
            return refuse(rule, "with any Bash rule it runs `cat` unasked; leave out one of them");
        }
        // `grep` would show the lines of a denied file.
        Some(_) => {}
        None => tools.push("grep"),
    }
    if request.writes() {
        tools.extend(EDIT_TOOLS);
    }
    if shell {
        tools.extend(SHELL_TOOLS);
        // Copilot asks again for a command that redirects or names an address. The sandbox
        // decides what may be written, and a request says nothing about the network.
        allow.extend(["write", "url"].map(String::from));
    } else {
        plan.push(["--disallow-temp-dir"]);
        let writable = [&request.workspace].into_iter().filter(|_| request.writes());
        for folder in writable.chain(&external.mount_rw) {
            let opened = !folders.is_empty();
            allow.push(if opened {
                format!("write({}/**)", as_pattern(folder).display())
            } else {
                "write".into()
            });
        }
    }
    tools.extend(plan.mcp_servers.iter().map(String::as_str));
    plan.push([format!("--available-tools={}", tools.join(","))]);
    plan.push(folders.iter().map(|folder| format!("--add-dir={}", folder.display())));
    plan.push(allow.iter().map(|permission| format!("--allow-tool={permission}")));
    plan.push(deny.iter().map(|permission| format!("--deny-tool={permission}")));
    Ok(())
}

/// Copilot approves a command by its name, whatever the arguments.
fn approved_command(rule: &Rule) -> Result<String, Problem> {
    let Some(pattern) = rule.pattern() else { return Ok("shell".into()) };
    let name = pattern.strip_suffix(" *").filter(|name| !name.contains(['*', ',', '(']));
    let words: Vec<_> = pattern.split_whitespace().collect();
    match (name, words.as_slice()) {
        (Some(name), [_, _]) => Ok(format!("shell({name}:*)")),
        (Some(name), [program, command, _])
            if WITH_SUBCOMMANDS.contains(program) && !command.starts_with('-') =>
        {
            Ok(format!("shell({name}:*)"))
        }
        _ => refuse(
            rule,
            "it approves a program, or a subcommand of git, gh, npm or cargo, with any \
             arguments; write a rule like Bash(make *) or Bash(git commit *)",
        ),
    }
}

fn permission(rule: &Rule, request: &Request, host: &HostFacts) -> Result<String, Problem> {
    let kind = match rule.tool() {
        RuleTool::Bash => "shell",
        RuleTool::Read => "read",
        RuleTool::Edit => "write",
        RuleTool::Mcp => {
            return match mcp_names(rule)? {
                (server, "*") => Ok(server.into()),
                (server, tool) => Ok(format!("{server}({tool})")),
            };
        }
        _ => return refuse(rule, "it has no such rule"),
    };
    let argument = match rule.pattern() {
        None => return Ok(kind.into()),
        Some(pattern) if pattern.contains([',', '(']) => {
            return refuse(
                rule,
                "a comma or bracket would split it; give one rule for each choice",
            );
        }
        // A relative pattern would match in every folder.
        Some(_) if rule.tool() != RuleTool::Bash => {
            let path = rule.path(&as_pattern(&request.workspace), &as_pattern(&host.home));
            path.unwrap_or_default().display().to_string()
        }
        Some(pattern) if pattern.strip_suffix(" *").unwrap_or(pattern).contains('*') => {
            return refuse(rule, "its only wildcard is a last ` *`, as in Bash(git push *)");
        }
        Some(pattern) => pattern.replace(" *", ":*"),
    };
    Ok(format!("{kind}({argument})"))
}

/// The server and the tool of an `Mcp` rule.
pub(super) fn mcp_names(rule: &Rule) -> Result<(&str, &str), Problem> {
    let plain = |name: &str| !name.is_empty() && !name.contains(['*', ',', '(', ' ']);
    // A server of such a name would be read as a kind of permission.
    let kinds = ["shell", "read", "write", "url"];
    match rule.pattern().and_then(|pattern| pattern.split_once("__")) {
        Some((server, tool))
            if plain(server) && !kinds.contains(&server) && (tool == "*" || plain(tool)) =>
        {
            Ok((server, tool))
        }
        _ => refuse(rule, "write Mcp(SERVER__TOOL) or Mcp(SERVER__*)"),
    }
}

/// A folder as the start of a pattern. A character that Copilot would take for syntax, and then
/// match nothing or reject the rule, becomes `?`.
fn as_pattern(folder: &Path) -> PathBuf {
    folder.to_string_lossy().replace(['[', ']', '{', '}', '(', ')', ',', '*', '\\'], "?").into()
}
