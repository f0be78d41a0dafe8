//! longrein's rules as the list that `rules.awk` reads.
//!
//! Codex's own allow rules are of no use here: they take a command out of the sandbox, and a
//! command without one runs anyway.

use std::path::{Component, Path};

use longrein_core::{Problem, Request, Rule, RuleTool};

use crate::profile::PROFILE;

/// One line for each rule: its kind, a space and an extended regular expression.
pub(super) fn translate(request: &Request) -> Result<String, Problem> {
    let mut list = String::new();
    let refuse = |rule: &Rule, why| Err(rule.refusal(PROFILE.id, why));
    for rule in &request.allow {
        match (rule.tool(), rule.pattern()) {
            (RuleTool::Bash, None) => list += "all\n",
            (RuleTool::Bash, Some(pattern)) => {
                let kind = if pattern.contains('*') { "allow" } else { "exact" };
                list += &format!("{kind} ^{}$\n", command(pattern));
            }
            (RuleTool::Edit, Some(pattern)) if request.writes() && !is_open(request, pattern) => {
                return refuse(
                    rule,
                    "no rule lifts its sandbox; use --sandbox external --mount-rw",
                );
            }
            // The sandbox already allows all that these could.
            (RuleTool::Read | RuleTool::Edit, _) => {}
            (RuleTool::Mcp, pattern) if request.as_installed() => {
                list += &mcp("allow-tool", pattern)
            }
            _ => return refuse(rule, "no MCP server loads in a run; leave the rule out"),
        }
    }
    for rule in &request.deny {
        match (rule.tool(), rule.pattern()) {
            (RuleTool::Bash, pattern) => {
                list += &format!("deny ^{}$\n", command(pattern.unwrap_or("*")));
            }
            (RuleTool::Edit, pattern) => match path(&request.workspace, pattern.unwrap_or("/**")) {
                Some(paths) => list += &format!("protect ^{paths}(/.*)?$\n"),
                None => return refuse(rule, "write the path without `~`, `..`, `[]` or `{}`"),
            },
            (RuleTool::Mcp, pattern) => list += &mcp("deny-tool", pattern),
            _ => {
                return refuse(
                    rule,
                    "it reads through its shell; hide files with --sandbox external",
                );
            }
        }
    }
    Ok(list)
}

/// Codex spells a `-` in these names as `_`.
fn mcp(kind: &str, pattern: Option<&str>) -> String {
    let names = command(pattern.unwrap_or("*")).replace('-', "[-_]");
    format!("{kind} ^mcp__{names}(__.*)?$\n")
}

fn is_open(request: &Request, pattern: &str) -> bool {
    let path = request.workspace.join(pattern);
    let mut open = request.external.mount_rw.iter().chain([&request.workspace]);
    request.external.already_isolated
        || (!escapes(pattern) && open.any(|folder| path.starts_with(folder)))
}

fn escapes(pattern: &str) -> bool {
    pattern.starts_with('~') || Path::new(pattern).components().any(|at| at == Component::ParentDir)
}

fn command(pattern: &str) -> String {
    match pattern.strip_suffix(" *") {
        Some(start) => command(start) + "( .*)?",
        None => pattern.split('*').map(literal).collect::<Vec<_>>().join(".*"),
    }
}

/// A glob as an expression for absolute paths. One with no `/` matches at any depth.
fn path(workspace: &Path, glob: &str) -> Option<String> {
    if escapes(glob) || glob.contains(['[', '{']) {
        return None;
    }
    let mut paths = match glob.starts_with('/') {
        true => String::new(),
        false => literal(workspace.to_str()?.trim_end_matches('/')),
    };
    let any_depth = (!glob.trim_end_matches('/').contains('/')).then_some("**");
    for part in any_depth.into_iter().chain(glob.split('/')) {
        let name = |text: &str| text.split('?').map(literal).collect::<Vec<_>>().join("[^/]");
        match part {
            "" | "." => {}
            "**" => paths += "(/.*)?",
            _ => {
                paths +=
                    &format!("/{}", part.split('*').map(name).collect::<Vec<_>>().join("[^/]*"))
            }
        }
    }
    Some(paths)
}

/// Brackets are the one escape on which every awk agrees.
fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '^' | '\\' => format!("\\{c}"),
        '\n' => ".".into(),
        _ if ".$*+?()[{}|".contains(c) => format!("[{c}]"),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}
