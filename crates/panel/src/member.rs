//! One headless member: its request, and the marks that tell its own hooks what it is.

use std::sync::Arc;

use longrein_core::{
    Claims, Driver, HostFacts, LaunchPlan, Probe, Problem, Profile, Provider, Reader, Registry,
    Request, Sandbox, Terms,
};
use longrein_dispatch::Options;
use longrein_memory::Decision;

use crate::brief::{Ballot, headless_brief};
use crate::error::{Result, invalid};
use crate::{PanelConfig, Persona};

const MEMBER_VARIABLE: &str = "LONGREIN_PANEL_MEMBER";
const DEFAULT_TOOL_CALLS: u64 = 8;

/// The risk of a CLI whose tool calls cannot be counted. Only the panel's timeout bounds it.
const TOOLS_UNSEEN: &str = "tools-unseen";

/// An error if this process runs inside a headless member, which never opens a panel.
pub fn refuse_members() -> Result<()> {
    match std::env::var_os(MEMBER_VARIABLE).is_some_and(|name| !name.is_empty()) {
        true => invalid("a member of a panel cannot open or run one; answer with your ballot"),
        false => Ok(()),
    }
}

pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) request: Request,
    cli: Arc<dyn Provider>,
}

impl Member {
    /// `run` holds the defaults of an ordinary run. Nothing that they grant reaches a member.
    pub(crate) fn new(
        persona: &Persona,
        (decision, context): (&Decision, &str),
        config: &PanelConfig,
        run: &Options,
        providers: &Registry,
    ) -> Result<Self> {
        let seat = config.seat(&persona.name)?;
        let cli = Arc::clone(providers.get(seat.provider.as_deref().unwrap_or_default())?);
        let profile = cli.profile();
        let cap = config.max_tool_calls.unwrap_or(DEFAULT_TOOL_CALLS);

        let mut options = Options::default();
        (options.model, options.bin) = (seat.model, seat.bin);
        // The model that `auto` comes to may take no effort.
        let is_auto =
            options.model.as_deref().is_some_and(|name| name.eq_ignore_ascii_case("auto"));
        let low = profile.efforts.contains(&"low") && !is_auto;
        options.effort = seat.effort.or(low.then(|| "low".into()));
        options.max_tool_calls =
            profile.risks.iter().all(|risk| risk.id != TOOLS_UNSEEN).then_some(cap);
        if !profile.sandboxes.contains(&Sandbox::ReadOnly) {
            options.sandbox = Some(Sandbox::External.name().into());
            options.read_only_workspace = Some(true);
        }
        options.cwd = run.cwd.clone();
        options.deny = run.deny.clone();
        options.env = run.env.clone();
        options.guard = run.guard;
        options.tolerate.clone_from(&run.tolerate);
        options.tolerate_tool_failures = run.tolerate_tool_failures;
        options.allow_missing_usage = run.allow_missing_usage;
        options.allow_unqualified = config.allow_unqualified.or(run.allow_unqualified);
        options.rehearse = config.rehearse.clone();

        let brief = headless_brief(persona, decision, context, cap).try_into()?;
        let request = options.request_with(&*cli, Some(brief))?;
        Ok(Self { name: persona.name.clone(), request, cli })
    }

    pub(crate) fn ballot(&self, answer: &str) -> Option<Ballot> {
        match self.profile().needs_claims {
            true => Ballot::in_answer(&Claims::parse(answer).ok()?.summary),
            false => Ballot::in_answer(answer),
        }
    }
}

impl Provider for Member {
    fn profile(&self) -> &Profile {
        self.cli.profile()
    }

    fn probes(&self, request: &Request, host: &HostFacts) -> Vec<Probe> {
        self.cli.probes(request, host)
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        let mut plan = self.cli.plan(request, host)?;
        plan.set(MEMBER_VARIABLE, &self.name);
        plan.set("LONGREIN_NAME", &self.name);
        // A member can record no work, so a blocked stop would only replace its ballot.
        plan.set("LONGREIN_TRACK_WORK", "off");
        Ok(plan)
    }

    fn driver(&self, terms: &Terms, messages: &[String]) -> Option<Box<dyn Driver>> {
        self.cli.driver(terms, messages)
    }

    fn reader(&self, terms: &Terms) -> Box<dyn Reader> {
        self.cli.reader(terms)
    }
}
