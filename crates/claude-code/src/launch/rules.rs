//! longrein's rules in Claude Code's grammar.

use std::path::{Path, PathBuf};

use longrein_core::{HostFacts, Problem, Request, Rule, RuleTool};
use serde::Serialize;

use crate::profile::PROFILE;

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
        // `./**` would follow the shell into a subfolder.
        permissions.allow.push(format!("Edit(/{}/**)", literal(&request.workspace)));
        permissions.allow.extend(external.mount_rw.iter().flat_map(|at| below("Edit", at)));
    }
    for rule in &request.allow {
        let spelt = spell(rule, request, host)?;
        if rule.tool() != RuleTool::Edit {
            permissions.allow.push(spelt);
        } else if request.writes()
            && let Some(path) = rule.path(&request.workspace, &host.home)
            && below_workspace(&path, request).is_none()
            && !external.mount_rw.iter().any(|folder| path.starts_with(folder))
        {
            if !external.already_isolated {
                let why = "it is outside the workspace; use --sandbox external --mount-rw PATH";
                return Err(rule.refusal(PROFILE.id, why));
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
    let refuse = |why| Err(rule.refusal(PROFILE.id, why));
    Ok(match (rule.tool(), rule.pattern()) {
        (RuleTool::Bash | RuleTool::Read | RuleTool::Edit, None) => rule.to_string(),
        (RuleTool::Bash, Some(pattern)) if pattern.contains(":*") => {
            return refuse("it reads `:*` as any arguments; write ` *` or `*` in its place");
        }
        (RuleTool::Bash, Some(pattern)) => format!("Bash({})", escaped(pattern)),
        (RuleTool::Read | RuleTool::Edit, Some(glob)) if glob.contains('{') => {
            return refuse("it does not expand braces; give one rule for each choice");
        }
        (tool @ (RuleTool::Read | RuleTool::Edit), Some(_)) => {
            let path = rule.path(&request.workspace, &host.home).unwrap_or_default();
            let glob = match below_workspace(&path, request) {
                Some(rest) => format!("./{}", rest.display()),
                // One leading slash would mean the folder of the settings file.
                None => format!("/{}", path.display()),
            };
            format!("{tool:?}({})", escaped(&glob))
        }
        (RuleTool::Mcp, pattern) => format!("mcp__{}", pattern.unwrap_or("*")),
        _ => return refuse("it has no such rule"),
    })
}

fn below_workspace<'a>(path: &'a Path, request: &Request) -> Option<&'a Path> {
    path.strip_prefix(&request.workspace).ok().filter(|_| path != request.workspace)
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
