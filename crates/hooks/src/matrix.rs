//! What is known of each CLI's hooks and how, drawn from the dialects' own data.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::{Dialect, EventKind, Root, Scope};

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

const INTRODUCTION: &str = "\
# Hook matrix

<!-- Generated from crates/hooks/src/dialects. Refresh: UPDATE_DOCS=1 cargo test -p longrein-hooks -->

What each CLI does with a hook, and how that is known. `longrein hooks matrix [--json]` prints the
same data, and [the guard's page](guard.md) explains installing.

- **Tier**: `full` can stop a call or put it to a person, `deny-only` can only stop it, `none` has no dialect in longrein.
- **Grade**: `rehearsed` when a test in this repository shows on the real binary that a deny holds, else `docs`.
- **Fail mode**: what the CLI itself does with a call whose hook crashes or times out; `open` runs it.
  longrein [closes those gaps itself](guard.md#failing-closed).
- **Test**: `holds`, `never-fires` or `untested`. A test of one install method says nothing about another.
  `cargo xtask qualify --only hooks/` repeats each on the real binary, with the trust steps, the fail mode and the events.
";

/// The matrix as a Markdown page.
pub fn matrix_page() -> String {
    let mut page = INTRODUCTION.to_owned();
    let mut table = |title: &str, labels: &[&str], rows: Vec<Vec<String>>| {
        let rule = "---|".repeat(labels.len() + 1);
        let _ = write!(page, "\n## {title}\n\n| CLI | {} |\n|{rule}\n", labels.join(" | "));
        rows.iter().for_each(|cells| _ = writeln!(page, "| {} |", cells.join(" | ")));
    };
    let sections: [(&str, &[&str]); 3] = [
        ("Before a tool runs", &["tier", "grade", "fail mode", "ask", "timeout"]),
        ("Events", &["events", "context at"]),
        ("Basis", &["basis", "recorded"]),
    ];
    for (title, labels) in sections {
        let line = |row: &MatrixRow| {
            let cells = row.cells().into_iter().filter(|(label, _)| labels.contains(label));
            [format!("`{}`", row.provider)].into_iter().chain(cells.map(|cell| cell.1)).collect()
        };
        table(title, labels, matrix().iter().map(line).collect());
    }
    let methods = Dialect::ALL.iter().flat_map(|dialect| {
        dialect.spec().methods.iter().map(|method| {
            let file = match method.file {
                (Root::Cli, path) => format!("`~/{}/{path}`", dialect.folder()),
                (Root::Plugin, path) => format!("`{path}` of the plugin"),
                (_, path) => format!("`{path}`"),
            };
            let trust = method.trust.unwrap_or("none").to_owned();
            vec![
                format!("`{}`", dialect.id()),
                word(&method.scope),
                file,
                word(&method.tested),
                trust,
            ]
        })
    });
    table("Install methods", &["scope", "file", "test", "trust step"], methods.collect());
    page
}
