//! The rules that Claude Code needs besides the gate's answers.
//!
//! It gets no allow rule, so it denies whatever the gate does not approve. It does get the deny
//! rules on files: by those its search leaves files out, and its sandbox closes them to scripts.

use std::path::Path;

use longrein_core::{HostFacts, Problem, Request, Rule, RuleTool};
use serde::Serialize;

use crate::profile::PROFILE;

/// The `permissions` of a settings file.
#[derive(Default, Serialize)]
pub(super) struct Permissions {
    pub(super) deny: Vec<String>,
}

pub(super) fn translate(request: &Request, host: &HostFacts) -> Result<Permissions, Problem> {
    let mut permissions = Permissions::default();
    for rule in &request.deny {
        permissions.deny.extend(spell(rule, request, host)?);
    }
    Ok(permissions)
}

fn spell(rule: &Rule, request: &Request, host: &HostFacts) -> Result<Option<String>, Problem> {
    let (Some(glob), Some(path)) = (rule.pattern(), rule.path(&request.workspace, &host.home))
    else {
        return Ok(None);
    };
    if glob.contains('{') && rule.tool() == RuleTool::Read {
        let why = "its search does not expand braces; give one rule for each choice";
        return Err(rule.refusal(PROFILE.id, why));
    }
    let depth = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
    let glob = match path.strip_prefix(&request.workspace) {
        Ok(rest) if path != request.workspace => format!("./{depth}{}", rest.display()),
        // One leading slash would mean the folder of the settings file.
        _ => format!("/{}", path.display()),
    };
    Ok(Some(format!("{:?}({})", rule.tool(), escaped(&glob))))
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
