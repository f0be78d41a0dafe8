//! The rules that remembered claims carry. They are checked last, so they can only tighten.

use std::path::{Path, PathBuf};

use longrein_hooks::Operation;
use longrein_memory::pack_rules;
use longrein_policy::{Action, Context};

use crate::rules::{self, BROKEN_RULES, Rules};
use crate::{Ruling, Site};

/// The ruling that the hook would give on a shell command at `site`, with a person present.
pub fn check_command(site: &Site, command: &str) -> Ruling {
    let call = Operation::Shell { command: command.to_owned(), cwd: None };
    tighten(rules::check_command(site, command), site, None, "", &[call])
}

/// `ruling`, or the stricter one that a claim calls for.
pub(crate) fn tighten(
    ruling: Ruling,
    site: &Site,
    user_file: Option<&Path>,
    tool: &str,
    operations: &[Operation],
) -> Ruling {
    if ruling.decision == Action::Deny {
        return ruling;
    }
    let claimed = rule_on(site, user_file, tool, operations).unwrap_or_else(|error| {
        let reason = format!("No call can be cleared until the claims' rules can be read: {error}");
        Ruling::ask(BROKEN_RULES, reason)
    });
    match claimed.decision > ruling.decision {
        true => Ruling { logged: ruling.logged, ..claimed },
        false => ruling,
    }
}

fn rule_on(
    site: &Site,
    user_file: Option<&Path>,
    tool: &str,
    operations: &[Operation],
) -> Result<Ruling, Box<dyn std::error::Error>> {
    // An agent that has gone into another repository is bound by that one's claims as well.
    let carried = pack_rules(&site.places, &[&site.workspace, &site.cwd])?;
    if carried.is_empty() {
        return Ok(Ruling::default());
    }
    let mut rules = Rules::load(site, user_file, &site.workspace);
    for rule in carried {
        rules.policy.add_rule(rule)?;
    }
    let mut at = Context::new(&site.home, &site.workspace);
    at.cwd.clone_from(&site.cwd);
    at.variables.clone_from(&site.variables);
    at.temp.extend(site.variable("TMPDIR").map(PathBuf::from).filter(|tmp| tmp.is_absolute()));
    Ok(rules.rule_on(tool, operations, &at))
}
