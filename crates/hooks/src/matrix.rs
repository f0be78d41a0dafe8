//! What is known of each CLI's hooks and how, drawn from the dialects' own data.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Dialect, EventKind, Scope};

/// How much of the guard a CLI can carry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Tier {
    /// A hook can stop a call or put it to a person.
    Full,
    /// A hook can only stop a call.
    DenyOnly,
    /// longrein has no hook dialect for the CLI.
    None,
}

/// How it is known that a deny stops a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Grade {
    /// From the vendor's documentation, or observation that no test repeats.
    Docs,
    /// A test shows it on the real binary, for at least one install method.
    Rehearsed,
}

/// What a test of one install method shows on the real binary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TestStatus {
    /// There is no such test.
    Untested,
    /// The hook fires and its deny holds.
    Holds,
    /// The hook is installed and does not fire.
    NeverFires,
}

/// One CLI in the matrix. Where there is no dialect, the fields about them are empty.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MatrixRow {
    /// The provider's id.
    pub provider: &'static str,
    /// How much of the guard it can carry.
    pub tier: Tier,
    /// How it is known that a deny holds.
    pub grade: Grade,
    /// What the CLI does with a call whose hook fails.
    pub fail_mode: Option<&'static str>,
    /// The events that are hooked.
    pub events: Vec<EventKind>,
    /// The events at which added context reaches the model.
    pub context: Vec<EventKind>,
    /// Whether an ask can reach a person.
    pub ask: bool,
    /// When it cannot.
    pub ask_note: Option<&'static str>,
    /// The installed timeout before a tool runs.
    pub timeout_seconds: Option<u64>,
    /// Where the facts come from.
    pub basis: &'static str,
    /// The day on which they were recorded.
    pub recorded: &'static str,
    /// The install methods.
    pub tests: BTreeMap<Scope, TestStatus>,
}

/// A row for every CLI that longrein knows.
pub fn matrix() -> Vec<MatrixRow> {
    let warp = MatrixRow {
        provider: "warp",
        tier: Tier::None,
        grade: Grade::Docs,
        fail_mode: None,
        events: Vec::new(),
        context: Vec::new(),
        ask: false,
        ask_note: None,
        timeout_seconds: None,
        basis: "longrein has no hook dialect for Warp",
        recorded: "2026-12-25",
        tests: BTreeMap::new(),
    };
    Dialect::ALL.iter().map(|&dialect| row(dialect)).chain([warp]).collect()
}

fn row(dialect: Dialect) -> MatrixRow {
    let spec = dialect.spec();
    let holds = spec.methods.iter().any(|method| method.tested == TestStatus::Holds);
    MatrixRow {
        provider: spec.id,
        tier: if spec.asks { Tier::Full } else { Tier::DenyOnly },
        grade: if holds { Grade::Rehearsed } else { Grade::Docs },
        fail_mode: Some(spec.fail_mode),
        events: spec.events.iter().map(|&(kind, _)| kind).collect(),
        context: spec.context.into(),
        ask: spec.asks,
        ask_note: Some(spec.ask_note),
        timeout_seconds: Some(dialect.timeout(EventKind::BeforeTool).as_secs()),
        basis: spec.basis,
        recorded: spec.recorded,
        tests: spec.methods.iter().map(|method| (method.scope, method.tested)).collect(),
    }
}

impl MatrixRow {
    /// Each field as a label and a short text, in the order in which they are shown.
    pub fn cells(&self) -> Vec<(&'static str, String)> {
        let events = |kinds: &[EventKind]| kinds.iter().map(word).collect::<Vec<_>>().join(", ");
        let tests = self.tests.iter().map(|(scope, test)| format!("{} {}", scope.id(), word(test)));
        vec![
            ("tier", word(&self.tier)),
            ("grade", word(&self.grade)),
            ("fail mode", self.fail_mode.unwrap_or_default().to_owned()),
            ("ask", self.ask_note.unwrap_or_default().to_owned()),
            ("timeout", self.timeout_seconds.map(|s| format!("{s} s")).unwrap_or_default()),
            ("events", events(&self.events)),
            ("context at", events(&self.context)),
            ("tests", tests.collect::<Vec<_>>().join(", ")),
            ("basis", self.basis.to_owned()),
            ("recorded", self.recorded.to_owned()),
        ]
    }
}

/// A value as JSON spells it, so that the page and `--json` cannot disagree.
fn word(value: &impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|v| v.as_str().map(str::to_owned)).unwrap_or_default()
}
