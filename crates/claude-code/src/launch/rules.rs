//! longrein's rules in Claude Code's grammar.

use std::path::{Component, Path, PathBuf};

use longrein_core::{HostFacts, Problem, Request, Rule, RuleTool};
use serde::Serialize;

/// The `permissions` of a settings file.
#[derive(Default, Serialize)]
pub(super) struct Permissions {
    allow: Vec<String>,
    pub(super) deny: Vec<String>,
}

pub(super) fn translate(request: &Request, host: &HostFacts) -> Result<Permissions, Problem> {
    let mut permissions = Permissions::default();
    let external = &request.external;
    let below = |tool: &str, folder: &PathBuf| {
        ["", "/**"].map(|end| format!("{tool}(/{}{end})", literal(folder)))
    };
    let mounted = external.mount_ro.iter().chain(&external.mount_rw);
    permissions.allow.extend(mounted.flat_map(|folder| below("Read", folder)));
    if request.writes() {
        permissions.allow.push("Edit(./**)".into());
        permissions.allow.extend(external.mount_rw.iter().flat_map(|at| below("Edit", at)));
    }
    for rule in &request.allow {
        let spelt = spell(rule, request, host)?;
        if rule.tool() != RuleTool::Edit {
            permissions.allow.push(spelt);
        } else if request.writes()
            && let Some(path) = rule.pattern().and_then(|glob| outside(glob, request, host))
            && !external.mount_rw.iter().any(|folder| path.starts_with(folder))
        {
            if !external.already_isolated {
                return Err(Problem::unsupported(format!(
                    "{rule} reaches outside the workspace; open that path with --sandbox external \
                     --mount-rw PATH"
                )));
            }
            permissions.allow.push(spelt);
        }
    }
    for rule in &request.deny {
        permissions.deny.push(spell(rule, request, host)?);
    }
    Ok(permissions)
}

fn spell(rule: &Rule, request: &Request, host: &HostFacts) -> Result<String, Problem> {
    let refuse =
        |why: &str| Err(Problem::unsupported(format!("claude-code cannot keep {rule}: {why}")));
    Ok(match (rule.tool(), rule.pattern()) {
        (RuleTool::Bash | RuleTool::Read | RuleTool::Edit, None) => rule.to_string(),
        (RuleTool::Bash, Some(pattern)) if pattern.contains(":*") => {
            return refuse("it reads `:*` as any arguments; write ` *` or `*` in its place");
        }
        (RuleTool::Bash, Some(pattern)) => format!("Bash({})", escaped(pattern)),
        (RuleTool::Read | RuleTool::Edit, Some(glob)) if glob.contains('{') => {
            return refuse("it does not expand braces; give one rule for each choice");
        }
        (tool @ (RuleTool::Read | RuleTool::Edit), Some(glob)) => {
            // One leading slash would mean the folder of the settings file.
            let glob = match outside(glob, request, host) {
                Some(path) => format!("/{}", path.display()),
                None => {
                    let path = resolve(glob, request, host);
                    format!(
                        "./{}",
                        path.strip_prefix(&request.workspace).unwrap_or(&path).display()
                    )
                }
            };
            format!("{tool:?}({})", escaped(&glob))
        }
        (RuleTool::Mcp, pattern) => format!("mcp__{}", pattern.unwrap_or("*")),
        _ => return refuse("it has no such rule"),
    })
}

/// The absolute form of a glob, if it is not below the workspace.
fn outside(glob: &str, request: &Request, host: &HostFacts) -> Option<PathBuf> {
    let path = resolve(glob, request, host);
    (!path.starts_with(&request.workspace) || path == request.workspace).then_some(path)
}

fn resolve(glob: &str, request: &Request, host: &HostFacts) -> PathBuf {
    let path = match glob.strip_prefix("~/") {
        Some(rest) => host.home.join(rest),
        None => request.workspace.join(glob),
    };
    path.components().fold(PathBuf::new(), |mut resolved, part| {
        match part {
            Component::ParentDir => _ = resolved.pop(),
            part => resolved.push(part),
        }
        resolved
    })
}

/// A path as a pattern that matches nothing else.
pub(super) fn literal(path: &Path) -> String {
    let mut glob = String::new();
    for c in path.to_string_lossy().trim_end_matches('/').chars() {
        glob.extend("\\*?[]".contains(c).then_some('\\').into_iter().chain([c]));
    }
    escaped(&glob)
}

fn escaped(pattern: &str) -> String {
    pattern.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)")
}
