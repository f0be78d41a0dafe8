//! A provider made from a `[[harness]]` table that has `acp`. Nothing is known of the agent but
//! the protocol, whose `end_turn` proves nothing, so a run needs other evidence.

use longrein_acp::{Agent, Conventions, Opening, Turn};
use longrein_core::{
    Capability, Driver, Event, HostFacts, LaunchPlan, Problem, Profile, Provider, Reader, Reason,
    Request, Risk, Terms,
};
use serde_json::value::RawValue;

use crate::harness;
use crate::table::{Harness, MODEL};

const RISKS: &[Risk] = &[
    Risk::new(
        "end-turn-unproven",
        "An agent can say `end_turn` after a cut stream, a token limit or an error. The run rests \
         on its checks, claims or schema alone.",
    ),
    Risk::new(
        "calls-unasked",
        "The agent chooses which calls to ask about. One that it runs unasked is judged \
         afterwards: if a rule denies it, the run fails, but only the sandbox has bounded it.",
    ),
    Risk::new("key-visible", "The agent's commands may inherit its key."),
];

pub(crate) struct Worker {
    profile: Profile,
    harness: Harness,
}

impl Worker {
    pub(crate) fn new(harness: Harness) -> Self {
        let mut profile = harness::profile(&harness, &harness.acp);
        profile.install = "see `acp` in runners.toml";
        profile.formats = &[longrein_acp::FORMAT];
        profile.needs_proof = true;
        profile.enables = &[Capability::Web];
        profile.takes_mcp_config = true;
        profile.risks = RISKS;
        Self { profile, harness }
    }
}

impl Provider for Worker {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        let command = &self.harness.acp;
        let mut plan = harness::start(&self.harness, command, request, host);
        let mut opening = Opening::new(request, host);
        // Some agents start in a mode in which they ask about nothing.
        opening.mode = Some("default".into());
        if !command.iter().any(|word| word == MODEL) {
            opening.model = Some(request.model.to_string());
        }
        opening.add_to(&mut plan);
        Ok(plan)
    }

    fn reader(&self, terms: &Terms) -> Box<dyn Reader> {
        longrein_acp::driver(Unknown::new(terms), &[])
    }

    fn driver(&self, terms: &Terms, messages: &[String]) -> Option<Box<dyn Driver>> {
        Some(longrein_acp::driver(Unknown::new(terms), messages))
    }
}

const CONVENTIONS: Conventions = {
    let mut conventions = Conventions::PLAIN;
    conventions.lingers = true;
    conventions
};

struct Unknown {
    /// A launch is refused without evidence. A stream from elsewhere has only its claims.
    has_evidence: bool,
}

impl Unknown {
    fn new(terms: &Terms) -> Self {
        Self { has_evidence: terms.launched || terms.claims }
    }
}

impl Agent for Unknown {
    fn conventions(&self) -> &Conventions {
        &CONVENTIONS
    }

    fn ended(&mut self, _: &RawValue, turn: &mut Turn) {
        if !self.has_evidence {
            let detail = "this agent's `end_turn` proves nothing; pass --claims";
            return turn.fail(Reason::MissingEvidence, detail);
        }
        let detail = "this agent's `end_turn` proves nothing, so the verdict rests on the run's \
                      checks, claims or schema";
        turn.emit(Event::Notice { detail: detail.into() });
    }
}
