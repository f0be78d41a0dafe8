//! The lines that a preset adds to a brief.

use longrein_core::{Request, Rule};

use crate::secrets::Secrets;

const STATUS: &str = "End your last message with the line `STATUS: done` if all of the brief is \
                      done. If it is not, end with `STATUS: blocked` and why.";

/// The lines that follow the brief under a preset.
pub(super) fn ground_rules(request: &Request, secrets: &Secrets) -> String {
    if request.preset.is_none() {
        return String::new();
    }
    let mut rules = vec![
        "Nobody is watching, and nobody can answer a question or approve a plan: decide, and do \
         the work."
            .to_owned(),
        if request.writes() {
            "You may run commands and change files in the workspace.".into()
        } else {
            "You may run commands, but the workspace is read-only.".into()
        },
    ];
    let denied: Vec<_> = request.deny.iter().map(Rule::to_string).collect();
    for (what, entries) in [
        ("These calls are denied", &denied),
        ("These paths must end as they began, with no file added", &request.protect),
        ("After your turn these checks will run, and must pass", &request.checks),
    ] {
        if !entries.is_empty() {
            let listed: String = entries.iter().map(|entry| format!("\n    {entry}")).collect();
            rules.push(format!("{what}:{}", secrets.mask(&listed)));
        }
    }
    if request.asks_status() {
        rules.push(STATUS.into());
    }
    rules.iter().fold("\n\nHow this run works:\n".into(), |text, rule| text + "- " + rule + "\n")
}
