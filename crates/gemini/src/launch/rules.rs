//! longrein's rules as an admin policy, the one tier that the user's settings cannot outrank.
//!
//! It denies every tool and then allows a few. That also keeps plan mode from the model, which
//! could otherwise approve its own plan and run anything.

use std::path::{Component, Path};

use longrein_core::{HostFacts, Probe, Problem, Request, Rule, RuleTool};
use toml::{Table, toml};

use crate::profile::PROFILE;

pub(crate) const SHELL: &str = "run_shell_command";
pub(crate) const READING: [&str; 4] = ["read_file", "list_directory", "glob", "grep_search"];
pub(crate) const EDITING: [&str; 2] = ["write_file", "replace"];

/// Lets the reader tell a missing rule from a denial.
pub(crate) const UNAPPROVED: &str = "No rule of this run approves it.";

const SYSTEM_POLICIES: [&str; 2] =
    ["/etc/gemini-cli/policies", "/Library/Application Support/GeminiCli/policies"];

/// Any text within one argument. Gemini matches the arguments as JSON with a NUL around each, and
/// skips a rule in which a group has a quantifier, so an optional part is written `(?:part|)`.
const ANY: &str = r"[^\x00]*";

/// Gemini skips a rule whose expression compiles to more than 2,000 instructions.
const MAX_EXPRESSION_BYTES: usize = 1500;

pub(super) fn probes() -> impl Iterator<Item = Probe> {
    SYSTEM_POLICIES.into_iter().map(|folder| Probe::File(folder.into()))
}

/// The text of the policy.
pub(super) fn translate(request: &Request) -> Result<String, Problem> {
    let mut rules =
        vec![toml! { toolName = "*" decision = "deny" priority = 900 denyMessage = UNAPPROVED }];
    let mut allow = |mut rule: Table| {
        rule.extend(toml! { decision = "allow" priority = 950 });
        rules.push(rule);
    };
    let offered = READING.iter().chain(EDITING.iter().filter(|_| request.writes()));
    let offered: Vec<_> = offered.copied().collect();
    allow(toml! { toolName = offered });
    for rule in &request.allow {
        match (rule.tool(), rule.pattern()) {
            (RuleTool::Bash, _) => approvals(rule)?.into_iter().for_each(&mut allow),
            (RuleTool::Edit, _) if !request.writes() => {}
            (RuleTool::Read | RuleTool::Edit, Some(pattern)) if !is_open(request, pattern) => {
                let why =
                    "its file tools stay in the workspace; use --sandbox external and a mount";
                return Err(refusal(rule, why));
            }
            (RuleTool::Read | RuleTool::Edit, _) => {}
            (RuleTool::Mcp, _) if request.as_installed() => allow(mcp(rule)?),
            _ => return Err(refusal(rule, "no MCP server loads in a run; leave the rule out")),
        }
    }
    for rule in &request.deny {
        // With a pattern the tool stays on offer, so that a call is reported as denied.
        let every_use = |tools: &[&str]| toml! { toolName = (tools.to_vec()) argsPattern = "." };
        let mut denial = match (rule.tool(), rule.pattern()) {
            (RuleTool::Bash, _) => command(rule, "")?,
            (RuleTool::Read, None) => every_use(&READING),
            (RuleTool::Edit, None) => every_use(&EDITING),
            // The sandbox keeps this one: a policy sees a path only as the model spelt it.
            (RuleTool::Edit, Some(_)) => continue,
            (RuleTool::Mcp, _) => mcp(rule)?,
            _ => {
                return Err(refusal(
                    rule,
                    "a search would still read the files; use --sandbox external",
                ));
            }
        };
        let message = format!("The rule {rule} denies it.");
        denial.extend(toml! { decision = "deny" priority = 990 denyMessage = message });
        rules.push(denial);
    }
    Ok(toml! { rule = rules }.to_string())
}

/// Refuses a launch in which Gemini would pass over the policy.
pub(super) fn require_effect(host: &HostFacts, path: &Path) -> Result<(), Problem> {
    let holds_policy = |folder: &&str| {
        host.file(folder.as_ref())
            .is_some_and(|names| names.lines().any(|it| it.ends_with(".toml")))
    };
    if let Some(folder) = SYSTEM_POLICIES.into_iter().find(holds_policy) {
        return Err(Problem::unsupported(format!(
            "{folder} holds a policy, so Gemini would ignore the run's own; use another machine \
             or provider"
        )));
    }
    if path.to_string_lossy().contains(',') {
        let detail =
            "Gemini splits its policy's path at commas; set LONGREIN_HOME to a folder without";
        return Err(Problem::unsupported(detail));
    }
    Ok(())
}

pub(super) fn refusal(rule: &Rule, why: &str) -> Problem {
    rule.refusal(PROFILE.id, why)
}

fn is_open(request: &Request, pattern: &str) -> bool {
    let path = request.workspace.join(pattern);
    !pattern.starts_with('~')
        && path.components().all(|part| part != Component::ParentDir)
        && super::sandbox::mounts(request)
            .chain([&request.workspace])
            .any(|folder| path.starts_with(folder))
}

fn approvals(rule: &Rule) -> Result<Vec<Table>, Problem> {
    let pattern = rule.pattern().unwrap_or("*");
    if pattern.contains([';', '&', '|']) && !pattern.contains(['\'', '"']) {
        return Err(refusal(rule, "it judges each command of a list alone; give a rule for each"));
    }
    let is_exact = !pattern.contains('*');
    let approval = |rest: &str, redirects: bool| {
        let mut approval = command(rule, rest)?;
        approval.insert("allowRedirection".into(), redirects.into());
        approval.insert("allowCommandSubstitution".into(), rule.pattern().is_none().into());
        Ok(approval)
    };
    let alone = approval("", !is_exact || pattern.contains(['<', '>']));
    // Gemini matches a whole list first and then each of its commands, so an exact rule must
    // also match a list that it starts.
    let leading = is_exact.then(|| approval(&format!(r" *(?:[;|]|&[& ]|\\n){ANY}"), true));
    [alone].into_iter().chain(leading).collect()
}

fn command(rule: &Rule, rest: &str) -> Result<Table, Problem> {
    let pattern = rule.pattern().unwrap_or("*");
    let (start, arguments) = match pattern.strip_suffix(" *") {
        Some(start) => (start, format!(r"(?:(?:[ ;&|]|\\[nt]){ANY}|)")),
        None => (pattern, String::new()),
    };
    let start = start.split('*').map(literal).collect::<Vec<_>>().join(ANY);
    let expression = format!(r#"{start}{arguments}{rest}"\x00"#);
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(refusal(rule, "the pattern is too long for its policy; shorten it"));
    }
    Ok(toml! { toolName = SHELL commandRegex = expression })
}

fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        ' ' => " +".into(),
        '"' => r#"\\""#.into(),
        '\\' => r"\\\\".into(),
        _ if ".^$+?()[]{}|".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn mcp(rule: &Rule) -> Result<Table, Problem> {
    let pattern = rule.pattern().unwrap_or("*");
    let (server, tool) = pattern.split_once("__").unwrap_or((pattern, "*"));
    if [server, tool].iter().any(|name| *name != "*" && name.contains('*')) {
        return Err(refusal(rule, "`*` can only stand for a whole server or tool"));
    }
    Ok(toml! { mcpName = server toolName = tool })
}
