//! A provider for `parrot`, an imaginary CLI that reads a brief and prints JSON lines.

use longrein_core::{
    Claim, Event, Grade, HostFacts, LaunchPlan, Problem, Profile, Provider, Reader, Reason,
    Request, Sandbox, Source, Terms, read_json,
};
use serde::Deserialize;

static PROFILE: Profile = {
    let mut profile = Profile::new("parrot", "Parrot");
    profile.binaries = &["parrot"];
    profile.install = "it exists only in this example";
    profile.login = "set PARROT_KEY";
    profile.versions = &["1.0.0"];
    profile.flags = &["--model", "--may-write"];
    profile.forbidden = &["--anything-goes"];
    profile.sandboxes = &[Sandbox::ReadOnly, Sandbox::WorkspaceWrite];
    profile.formats = &["lines"];
    profile.keys = &["PARROT_KEY"];
    profile.claims = CLAIMS;
    profile
};

const CLAIMS: &[Claim] =
    &[Claim::new(Grade::Docs, "this example", "2026-12-25", "A good run ends with `done`.")];

pub(crate) struct Parrot;

impl Provider for Parrot {
    fn profile(&self) -> &Profile {
        &PROFILE
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        if let Some(rule) = request.allow.iter().chain(&request.deny).next() {
            return Err(Problem::unsupported(format!("parrot has no rules; leave out {rule}")));
        }
        let mut plan = LaunchPlan::new(&host.binary, &request.workspace);
        plan.push(["--model", request.model.as_str()]);
        plan.push(request.writes().then_some("--may-write"));
        plan.stdin = Some(request.brief.to_string());
        Ok(plan)
    }

    fn reader(&self, _: &Terms) -> Box<dyn Reader> {
        Box::new(Lines)
    }
}

struct Lines;

#[derive(Deserialize)]
struct Line {
    event: String,
    #[serde(default)]
    text: String,
}

impl Reader for Lines {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        if source != Source::Stdout {
            return;
        }
        let Some(Line { event, text }) = read_json(line, events) else { return };
        events.push(match event.as_str() {
            "say" => Event::Text { text },
            "oops" => Event::Fault(Problem::new(Reason::ProviderError, text)),
            "done" => Event::Terminal,
            _ => Event::Drift { kind: event },
        });
    }
}
