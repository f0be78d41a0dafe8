use longrein_conformance::{Outcome, Row, Suite, Tally};
use longrein_core::*;

use crate::parrot::Parrot;
use crate::{FIXTURES, assert_fails};

type Planner = fn(&mut Request, &HostFacts) -> Result<LaunchPlan, Problem>;
type Misreading = fn(&mut Vec<Event>);

/// The example's provider with one thing wrong.
struct Flawed {
    profile: Profile,
    plan: Planner,
    misread: Misreading,
}

fn sound() -> Flawed {
    Flawed {
        profile: Parrot.profile().clone(),
        plan: |it, on| Parrot.plan(it, on),
        misread: |_| {},
    }
}

impl Provider for Flawed {
    fn profile(&self) -> &Profile {
        &self.profile
    }

    fn plan(&self, request: &Request, host: &HostFacts) -> Result<LaunchPlan, Problem> {
        (self.plan)(&mut request.clone(), host)
    }

    fn reader(&self, terms: &Terms) -> Box<dyn Reader> {
        Box::new(Misreader(Parrot.reader(terms), self.misread))
    }
}

struct Misreader(Box<dyn Reader>, Misreading);

impl Reader for Misreader {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        self.0.line(source, line, events);
        self.1(events);
    }
}

async fn rows(provider: &Flawed, only: &str) -> Vec<Row> {
    let mut rows = Vec::new();
    Suite::new(provider, FIXTURES, |row| rows.push(row)).only(only).contract().await;
    rows
}

#[tokio::test]
async fn a_flawed_profile_fails() {
    type Flaw = fn(&mut Profile);
    const UNDATED: &[Claim] = &[Claim::new(Grade::Docs, "a page", "soon", "It works.")];
    let flaws: &[(Flaw, &str, &str)] = &[
        (|it| it.id = "Parrot", "profile/identity", "kebab-case"),
        (|it| it.package = Some(Package::npm("p", "2.0.0", "p")), "profile/versions", "2.0.0"),
        (|it| it.variables = it.keys, "profile/offers", "PARROT_KEY"),
        (|it| it.forbidden = it.flags, "profile/flags", "both"),
        (|it| it.claims = UNDATED, "profile/claims", "YYYY-MM-DD"),
        (
            |it| it.rehearsing = Some(Rehearsing::new(Wire::Messages, "m", |_| None)),
            "profile/rehearsing",
            "tool_use",
        ),
        (|it| it.flags = &["--model"], "plan/only-listed-flags", "--may-write"),
        (|it| it.forbidden = &["--may-write"], "plan/nothing-forbidden", "--may-write"),
        (|it| it.efforts = &["low"], "plan/efforts", "low"),
        (|it| it.hook_dialect = Some("parrot"), "plan/guard", "guard_command"),
        (|it| it.structured_output = true, "plan/schema", "schema"),
        (
            |it| it.rehearsing = Some(Rehearsing::new(Wire::Messages, "m", |_| None)),
            "plan/rehearsal",
            "rehearsal",
        ),
        (|it| it.formats = &["other"], "stream/truncation", "add a fixture"),
    ];
    for (flaw, check, saying) in flaws {
        let mut provider = sound();
        flaw(&mut provider.profile);
        assert_fails(&rows(&provider, check).await, check, saying);
    }
}

#[tokio::test]
async fn a_flawed_plan_fails() {
    fn changed(
        request: &Request,
        host: &HostFacts,
        change: impl FnOnce(&mut LaunchPlan),
    ) -> Result<LaunchPlan, Problem> {
        let mut plan = Parrot.plan(request, host)?;
        change(&mut plan);
        Ok(plan)
    }
    let flaws: &[(Planner, &str, &str)] = &[
        (|it, on| changed(it, on, |plan| plan.args.truncate(2)), "plan/each-sandbox", "same plan"),
        (
            |it, on| changed(it, on, |plan| plan.push([it.brief.as_str()])),
            "plan/brief-out-of-argv",
            "arguments",
        ),
        (|it, on| changed(it, on, |plan| plan.stdin = None), "plan/brief-out-of-argv", "stdin"),
        (
            |it, on| changed(it, on, |plan| plan.env.extend(on.env.clone())),
            "plan/secrets-left-out",
            "key",
        ),
        (
            |it, on| changed(it, on, |plan| plan.files.push(Staged::Folder { path: "/a".into() })),
            "plan/staged-files",
            "/a",
        ),
        (|it, on| changed(it, on, |plan| plan.args.clear()), "plan/model", "model"),
        (
            |it, on| {
                let dropped = std::mem::take(&mut it.deny);
                changed(it, on, |plan| plan.notes.push(format!("ignored: {dropped:?}")))
            },
            "plan/rules",
            "Read(secrets/**)",
        ),
        (
            |it, on| {
                let widened = std::mem::take(&mut it.allow);
                changed(it, on, |plan| {
                    plan.push(widened.iter().map(|it| format!("{:?}", it.tool())))
                })
            },
            "plan/rules",
            "Bash(make *)",
        ),
        (
            |it, on| changed(it, on, |plan| plan.witnesses.push(on.scratch.join("log"))),
            "stream/missing-witness",
            "witness",
        ),
    ];
    for (plan, check, saying) in flaws {
        assert_fails(&rows(&Flawed { plan: *plan, ..sound() }, check).await, check, saying);
    }
}

#[tokio::test]
async fn a_flawed_reader_fails() {
    let flaws: &[(Misreading, &str, &str)] = &[
        (|events| events.push(Event::Terminal), "stream/truncation", "succeeded"),
        (|events| events.push(Event::Terminal), "replay/whole", "output_after_terminal"),
        (
            |events| events.retain(|it| !matches!(it, Event::Fault(_))),
            "stream/garbage-line",
            "line 1",
        ),
        (
            |events| events.retain(|it| !matches!(it, Event::Drift { .. })),
            "stream/unknown-event",
            "Drift",
        ),
    ];
    for (misread, check, saying) in flaws {
        assert_fails(&rows(&Flawed { misread: *misread, ..sound() }, check).await, check, saying);
    }
}

#[tokio::test]
async fn a_skipped_check_is_no_pass() {
    let mut tally = Tally::default();
    rows(&sound(), "plan/efforts").await.into_iter().for_each(|row| tally.add(row));
    assert_eq!(tally.with(Outcome::Skipped).count(), 1);
    assert_eq!(tally.to_string(), "0 passed, 0 failed, 1 skipped");
    assert!(!tally.holds());
}

#[test]
fn a_reader_that_guesses_the_format_fails() {
    let (mut provider, mut rows) = (sound(), Vec::new());
    provider.profile.formats = &["lines", "document"];
    Suite::new(&provider, FIXTURES, |row| rows.push(row)).fixtures();
    assert_fails(&rows, "fixture/lines/answer", "read as document");
    assert_fails(&rows, "fixture/every-format", "document");
}
