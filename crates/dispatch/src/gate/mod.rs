//! A run's gate: who decides its tool calls, how the CLI asks, and whether it always did.

mod hook;
mod ledger;

use std::sync::Arc;

use longrein_core::{
    Event, Gate, GuardDecision, HostFacts, LaunchPlan, Problem, Profile, Reason, Request,
};
use longrein_guard::{Guard, Site};
use longrein_policy::RequestRules;

pub(crate) use self::hook::{Hook, Listener};
use self::ledger::Ledger;
use crate::Dispatcher;

pub(crate) struct RunGate {
    ledger: Arc<Ledger>,
    /// `None` where a driver asks, or nothing does.
    hook: Option<Hook>,
    /// Why the run fails if a call ran that the hook never asked about.
    bypass: Option<Reason>,
    /// The verdict lists the decisions.
    listed: bool,
}

impl Dispatcher {
    /// The hook that a plan is to give the CLI, if the run needs one.
    pub(crate) fn hook(
        &self,
        profile: &Profile,
        request: &Request,
        host: &HostFacts,
    ) -> Result<Option<Hook>, Problem> {
        let denies =
            self.is_guarded(request) || !request.deny.is_empty() || !request.protect.is_empty();
        let dialect = profile.hook_dialect.filter(|_| profile.gated || denies);
        dialect.map(|dialect| Hook::plan(dialect, profile.gated, host)).transpose()
    }

    fn is_guarded(&self, request: &Request) -> bool {
        request.is_guarded() || self.gate.is_some()
    }

    /// The gate of a run that starts as `plan`, to which it adds what the hook needs.
    pub(crate) fn run_gate(
        &self,
        profile: &Profile,
        request: &Request,
        host: &HostFacts,
        hook: Option<Hook>,
        plan: &mut LaunchPlan,
    ) -> Result<RunGate, Problem> {
        let is_driven = !plan.messages.is_empty();
        let hook = hook.filter(|_| !is_driven);
        let is_asked = is_driven || hook.is_some();
        if !is_asked && self.gate.is_some() {
            let detail =
                format!("{} asks no gate about its tool calls; use another provider", profile.id);
            return Err(Problem::unsupported(detail));
        }
        if !is_asked && request.is_guarded() {
            plan.notes
                .push(format!("{} runs no hooks, so the guard's rules do not apply", profile.id));
        }
        if let Some(hook) = &hook {
            hook.add_to(plan);
        }

        // The guard comes first, so that no denial suggests a rule which the guard would overrule.
        let mut gates: Vec<Arc<dyn Gate>> = Vec::new();
        if request.is_guarded() {
            gates.push(Arc::new(self.guard(profile, request, host, hook.as_ref())));
        }
        let mut rules = RequestRules::new(request, &host.home)
            .with_servers(host.mcp_servers.keys())
            .with_paths(&plan.tool_paths);
        if let Some(tool) = profile.filtered_search {
            rules = rules.with_filtered_search(tool);
        }
        let approves = profile.gated || is_driven;
        gates.push(Arc::new(if approves { rules } else { rules.only_denying() }));
        gates.extend(self.gate.clone());

        let bypass = match &hook {
            Some(_) if self.is_guarded(request) => Some(Reason::GuardBypassed),
            // What is protected is judged from the disk anyway.
            Some(_) if profile.gated || !request.deny.is_empty() => {
                Some(Reason::PermissionsWidened)
            }
            _ => None,
        };
        let listed = is_asked && self.is_guarded(request);
        Ok(RunGate { ledger: Arc::new(Ledger::new(gates)), hook, bypass, listed })
    }

    fn guard(
        &self,
        profile: &Profile,
        request: &Request,
        host: &HostFacts,
        hook: Option<&Hook>,
    ) -> Guard {
        let mut site = Site::new(&host.home, &request.workspace, self.places.clone());
        site.variables =
            host.env.clone().into_iter().filter(|(_, value)| !value.is_empty()).collect();
        site.own_repository = request.own_repository.is_some();
        let mut guard = Guard::new(site, profile.id, host.id.clone());
        if let Some(path) = &self.guard_config {
            guard = guard.with_config(std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        }
        match hook {
            Some(hook) => guard.protecting(hook.folder().into()),
            None => guard,
        }
    }
}

impl RunGate {
    /// What a driver asks.
    pub(crate) fn decider(&self) -> Arc<dyn Gate> {
        self.ledger.clone()
    }

    /// Answers the CLI's hook until the result is dropped. The plan's files must be in place.
    pub(crate) fn listen(&self, plan: &LaunchPlan) -> Result<Option<Listener>, Problem> {
        self.hook.as_ref().map(|hook| hook.listen(self.decider(), plan)).transpose()
    }

    /// The problem, if `event` ends a call that ran without the gate's consent.
    pub(crate) fn watch(&self, event: &Event) -> Option<Problem> {
        let reason = self.bypass?;
        let call = self.ledger.unapproved(event)?;
        let detail = format!(
            "{} `{}` ran without the gate's consent: the CLI did not run longrein's hook, or \
             ignored it; check that no settings turn its hooks off",
            call.name, call.subject
        );
        Some(Problem::new(reason, detail))
    }

    /// For the verdict of a guarded run.
    pub(crate) fn decisions(&self) -> Option<Vec<GuardDecision>> {
        self.listed.then(|| self.ledger.decisions())
    }
}
