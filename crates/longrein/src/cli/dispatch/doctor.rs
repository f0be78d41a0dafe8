//! `longrein doctor`.

use std::process::ExitCode;

use longrein_dispatch::{Dispatcher, Finding, Health};
use serde_json::json;

use crate::console::{show, show_json, table};
use crate::providers::providers;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (dispatcher, here) = (Dispatcher::from_env()?, std::env::current_dir()?);
        let (providers, unread) = match providers() {
            Ok(all) => (all, None),
            Err(problem) => (longrein::providers(), Some(problem)),
        };
        let mut findings = block_on(dispatcher.examine(&providers, &here))?;
        findings.extend(unread.map(|problem| Finding::new(Health::Problem, "runners", problem)));
        findings.extend(hook_findings(&here)?);
        let healthy = findings.iter().all(|finding| finding.status != Health::Problem);
        if self.json {
            show_json(&json!({ "version": 1, "healthy": healthy, "findings": findings }))?;
        } else {
            let row = |at: Finding| [at.status.to_string(), at.subject, at.detail];
            show(table(&findings.into_iter().map(row).collect::<Vec<_>>()))?;
        }
        Ok(ExitCode::from(u8::from(!healthy)))
    }
}

#[cfg(feature = "guard")]
fn hook_findings(here: &std::path::Path) -> anyhow::Result<Vec<Finding>> {
    let found = longrein_guard::findings(&longrein_guard::Site::from_env(here)?);
    if found.is_empty() {
        let detail = "no fault in the hook files; `longrein hooks verify` proves that a hook fires";
        return Ok(vec![Finding::new(Health::Ok, "hooks", detail)]);
    }
    let health = |harmless| if harmless { Health::Notice } else { Health::Problem };
    Ok(found.iter().map(|it| Finding::new(health(it.is_harmless()), "hooks", it)).collect())
}

#[cfg(not(feature = "guard"))]
fn hook_findings(_: &std::path::Path) -> anyhow::Result<Vec<Finding>> {
    Ok(vec![Finding::new(Health::Absent, "hooks", "not checked: this build has no guard")])
}
