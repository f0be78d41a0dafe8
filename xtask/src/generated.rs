//! Keeps the tables in `docs/` equal to the data that they come from. `UPDATE_DOCS=1 cargo test
//! -p xtask` rewrites them.

use std::fs;

use longrein_core::{Profile, Reason, Risk};

use crate::workspace::root;

const MARK: &str = "<!-- Generated from here on. Refresh: UPDATE_DOCS=1 cargo test -p xtask -->\n";

/// Checks what follows the mark on `page`.
fn check(page: &str, generated: &str) {
    let path = root().join("docs").join(page);
    let text = fs::read_to_string(&path).unwrap_or_else(|cause| panic!("docs/{page}: {cause}"));
    let written = text.split(MARK).next().unwrap_or_default().trim_end();
    let fresh = format!("{written}\n\n{MARK}\n{generated}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(path, fresh).unwrap();
    }
    assert!(text == fresh, "docs/{page} is stale; run `UPDATE_DOCS=1 cargo test -p xtask`");
}

fn table<const N: usize>(title: &str, head: [&str; N], rows: Vec<[String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|at| at.replace('|', r"\|")).join(" | "))
    };
    let body: String = rows.into_iter().map(line).collect();
    format!("## {title}\n\n{}|{}\n{body}", line(head.map(Into::into)), "---|".repeat(N))
}

fn evidence(profile: &Profile) -> String {
    let risks = profile.risks.iter().map(|risk| [format!("`{}`", risk.id), risk.text.into()]);
    let claims = profile.claims.iter().map(|claim| {
        [claim.text.into(), format!("`{}`", claim.grade), claim.source.into(), claim.date.into()]
    });
    let risks = table("Open risks", ["risk", "meaning"], risks.collect());
    risks + "\n" + &table("Claims", ["claim", "grade", "source", "date"], claims.collect())
}

#[test]
fn each_provider_has_a_page_with_its_risks_and_claims() {
    for provider in longrein::providers().iter() {
        let profile = provider.profile();
        check(&format!("providers/{}.md", profile.id), &evidence(profile));
    }
}

#[test]
fn every_risk_of_a_boundary_is_listed() {
    let risks = Risk::OF_BOUNDARIES.iter().map(|risk| [format!("`{}`", risk.id), risk.text.into()]);
    check("sandbox.md", &table("Open risks", ["risk", "meaning"], risks.collect()));
}

#[test]
fn every_reason_is_listed() {
    let rows = Reason::ALL.iter().map(|reason| {
        let retryable = if reason.retryable() { "yes" } else { "no" };
        [format!("`{reason}`"), retryable.into(), reason.meaning().into()]
    });
    check("results.md", &table("Reasons", ["reason", "retryable", "meaning"], rows.collect()));
}
