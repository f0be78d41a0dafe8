//! Generates `docs/hook-matrix.md`.

use std::fmt::Write;

use longrein_hooks::{Dialect, MatrixRow, Root, matrix};
use serde_json::json;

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

fn page() -> String {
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
    let methods = Dialect::ALL.iter().zip(matrix()).flat_map(|(dialect, row)| {
        row.tests.into_iter().map(move |(scope, tested)| {
            let file = match dialect.hook_file(scope).unwrap() {
                (Root::Cli, path) => format!("`~/{}/{path}`", dialect.folder()),
                (Root::Plugin, path) => format!("`{path}` of the plugin"),
                (_, path) => format!("`{path}`"),
            };
            let (cli, tested) = (format!("`{}`", dialect.id()), json!(tested));
            let trust = dialect.trust_step(scope).unwrap_or("none");
            [&cli, scope.id(), &file, tested.as_str().unwrap(), trust].map(String::from).into()
        })
    });
    table("Install methods", &["scope", "file", "test", "trust step"], methods.collect());
    page
}

#[test]
fn the_matrix_page_is_fresh() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/hook-matrix.md");
    let page = page();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "stale: run again with UPDATE_DOCS=1");
}
