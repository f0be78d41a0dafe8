//! The guard within a supervised run, where nobody can be asked.

use std::path::PathBuf;
use std::time::SystemTime;

use longrein_core::{Gate, GateCall, GateDecision, InvocationId};
use longrein_hooks::Operation;
use longrein_policy::Action;

use crate::audit::{self, Record, clip, conceal};
use crate::{Ruling, Site, rules};

/// The guard's rules as a run's [`Gate`]. An ask is a denial, and goes to the audit log.
#[derive(Debug, Clone)]
pub struct Guard {
    site: Site,
    provider: &'static str,
    run_id: InvocationId,
    config: Option<PathBuf>,
    own_files: Vec<PathBuf>,
}

impl Guard {
    /// Guards the run `run_id` of this provider, whose workspace is the folder of `site`.
    pub fn new(site: Site, provider: &'static str, run_id: InvocationId) -> Self {
        Self { site, provider, run_id, config: None, own_files: Vec::new() }
    }

    /// Takes the user's rules from this file, in place of their `longrein.toml`.
    #[must_use]
    pub fn with_config(mut self, path: PathBuf) -> Self {
        self.own_files.push(path.clone());
        Self { config: Some(path), ..self }
    }

    /// Protects this path as the guard's own.
    #[must_use]
    pub fn protecting(mut self, path: PathBuf) -> Self {
        self.own_files.push(path);
        self
    }

    fn audit(&self, call: &GateCall, ruling: &Ruling, site: &Site) {
        let record = Record {
            version: audit::VERSION,
            time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            decision: if ruling.decision == Action::Allow { "allow" } else { "deny" }.into(),
            rule: ruling.rule.clone(),
            reason: ruling.reason.as_deref().map(conceal),
            logged: ruling.logged.clone(),
            provider: Some(self.provider.into()),
            tool: clip(&call.tool).into(),
            subject: conceal(&call.subject()),
            cwd: Some(clip(&site.cwd.to_string_lossy()).into()),
            conversation: call.conversation.as_deref().map(|id| clip(id).into()),
            run_id: Some(self.run_id.to_string()),
        };
        // The run's own result lists the decision too.
        let _ = audit::append(&site.places, &record);
    }
}

impl Gate for Guard {
    fn decide(&self, call: &GateCall) -> GateDecision {
        let mut site = self.site.clone();
        site.cwd.extend(&call.cwd);
        let operations: Vec<_> = call.operations.iter().filter_map(guarded).collect();
        let own_files = self.own_files.iter().cloned();
        let ruling =
            rules::rule_at(&site, self.config.as_deref(), own_files, &call.tool, &operations);
        if ruling.decision != Action::Allow || !ruling.logged.is_empty() {
            self.audit(call, &ruling, &site);
        }
        let (rule, reason) = (ruling.rule.unwrap_or_default(), ruling.reason.unwrap_or_default());
        match ruling.decision {
            Action::Allow => GateDecision::allow(),
            Action::Deny => GateDecision::deny(rule, clip(&reason)),
            Action::Ask => {
                let unasked = "This needs a person's approval, and none can be asked here.";
                GateDecision::deny(rule, format!("{} {unasked}", clip(&reason)))
            }
        }
    }
}

/// The operation, if any of the guard's rules could be about it.
fn guarded(operation: &longrein_core::Operation) -> Option<Operation> {
    use longrein_core::Operation as Gated;
    Some(match operation.clone() {
        Gated::Shell { command, cwd } => Operation::Shell { command, cwd },
        Gated::Argv { argv, cwd } => Operation::Argv { argv, cwd },
        Gated::Read { path } => Operation::Read { path },
        Gated::Write { path, content } => Operation::Write { path, content },
        Gated::Edit { path, old, new } => Operation::Edit { path, old, new },
        Gated::Patch { text } => Operation::Patch { text },
        Gated::Delete { path } => Operation::Delete { path },
        Gated::Unknown { paths } => Operation::Unknown { paths },
        Gated::List { .. }
        | Gated::Mcp { .. }
        | Gated::Skill
        | Gated::Subagent
        | Gated::Web { .. } => {
            return None;
        }
        _ => Operation::Unreadable("its arguments are cut short, or not as expected"),
    })
}
