//! longrein's rules in Grok's grammar.

use longrein_core::{LaunchPlan, Problem, Request, Rule, RuleTool};

/// Commands that write and that Grok runs with no rule, each with the pattern that denies it.
/// The odd `?*` lets the reader tell these denials from the user's own.
pub(crate) const UNRULED_WRITES: [(&str, &str); 2] = [("touch", "touch ?*"), ("mkdir", "mkdir ?*")];

pub(super) fn translate(request: &Request, plan: &mut LaunchPlan) -> Result<(), Problem> {
    if request.writes() {
        plan.push(["--allow", "Edit(./**)"]);
    }
    for rule in &request.allow {
        let pattern = rule.pattern().map(|pattern| match rule.tool() {
            RuleTool::Bash => exact(pattern),
            _ => pattern.to_owned(),
        });
        plan.push(["--allow", &spell(rule, pattern.as_deref())?]);
    }
    for rule in &request.deny {
        plan.push(["--deny", &spell(rule, rule.pattern())?]);
    }
    for (program, pattern) in UNRULED_WRITES {
        let may_cover = |rule: &Rule| {
            let start = rule.pattern().and_then(|pattern| pattern.split(['*', ' ', ':']).next());
            rule.tool() == RuleTool::Bash && program.starts_with(start.unwrap_or_default())
        };
        if !request.allow.iter().any(may_cover) {
            plan.push(["--deny", &format!("Bash({pattern})")]);
        }
    }
    Ok(())
}

fn spell(rule: &Rule, pattern: Option<&str>) -> Result<String, Problem> {
    let tool = match rule.tool() {
        RuleTool::Bash => "Bash",
        RuleTool::Read => "Read",
        RuleTool::Edit => "Edit",
        RuleTool::Mcp => "MCPTool",
        _ => return Err(Problem::unsupported(format!("grok has no rule like {rule}"))),
    };
    if tool != "Bash" && pattern.is_some_and(|pattern| pattern.starts_with('~')) {
        return Err(Problem::unsupported(format!(
            "grok does not expand `~`, so {rule} would match nothing; write the absolute path"
        )));
    }
    Ok(pattern.map_or(tool.to_owned(), |pattern| format!("{tool}({pattern})")))
}

/// Grok also takes a pattern as a prefix, so that `git` would approve `gitleaks`. With one
/// character in a class, the pattern can only match as a glob, which is whole.
fn exact(pattern: &str) -> String {
    match pattern.rfind(|c: char| c.is_ascii_alphanumeric()) {
        Some(at) if !pattern.contains(['*', '?', '[']) => {
            format!("{}[{}]{}", &pattern[..at], &pattern[at..=at], &pattern[at + 1..])
        }
        _ => pattern.to_owned(),
    }
}
