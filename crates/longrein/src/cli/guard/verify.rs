//! `longrein hooks verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use longrein_guard::{Site, Verification};
use longrein_hooks::{Dialect, Scope};
use serde_json::json;

use crate::console::{show, show_json, table};
use crate::runtime::{Signals, block_on};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 if the guard is live, 1 if not, and 2 if the CLI cannot be tried.")]
pub(crate) struct Verify {
    #[arg(help = format!("The CLI: {}", Dialect::listed(|vendor| vendor.rehearsable)))]
    #[arg(long, value_name = "ID", value_parser = super::hooks::dialect)]
    provider: Dialect,
    /// The install to prove: user, repo or plugin [default: every one that is there]
    #[arg(long)]
    scope: Option<Scope>,
    /// The vendor's binary [default: found on PATH]
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub(super) fn run(self, site: &Site) -> anyhow::Result<ExitCode> {
        block_on(async {
            let mut signals = Signals::listen()?;
            tokio::select! {
                found = self.verify(site) => self.report(found),
                code = signals.next() => Ok(code.into()),
            }
        })?
    }

    async fn verify(&self, site: &Site) -> anyhow::Result<Verification> {
        let dialect = self.provider;
        ensure!(
            dialect.vendor().rehearsable,
            "{dialect} cannot be pointed at a scripted model, so its hook cannot be verified. Ask \
             its agent to run `printf %s:%s longrein-canary x`, which the guard must deny"
        );
        let providers = longrein::providers();
        let (provider, bin) = (providers.get(dialect.id())?.as_ref(), self.bin.as_deref());
        longrein::verify_hooks(provider, site, self.scope, bin)
            .await
            .context("nothing was verified")
    }

    fn report(&self, found: anyhow::Result<Verification>) -> anyhow::Result<ExitCode> {
        match &found {
            Ok(found) if self.json => show_json(found)?,
            Ok(found) => show(describe(found))?,
            Err(error) if self.json => show_json(&json!({
                "version": 1, "provider": self.provider, "verified": false, "error": crate::console::explained(error),
            }))?,
            Err(_) => {}
        }
        Ok(u8::from(!found?.verified).into())
    }
}

fn describe(found: &Verification) -> String {
    let row = |label: String, holds| [label, if holds { "yes" } else { "no" }.to_owned()];
    let scopes = found.scopes.iter();
    let mut rows: Vec<_> =
        scopes.map(|(scope, &fired)| row(format!("{} hook fired", scope.id()), fired)).collect();
    if rows.is_empty() {
        rows.push(row("hook fired".into(), found.fired));
    }
    rows.push(row("deny held".into(), found.held));
    let version = found.provider_version.as_deref().unwrap_or("of unknown version");
    let cli = format!("{} {version}", found.provider);
    let verdict = match (found.verified, found.held) {
        (true, _) => format!("Verified: the guard is live in {cli} in this folder."),
        (false, true) => format!("Not verified, although a guard stopped the canary in {cli}."),
        (false, false) => {
            format!("Not verified: do not count on the guard in {cli} in this folder.")
        }
    };
    let findings = found.findings.iter().map(ToString::to_string);
    [table(&rows)].into_iter().chain(findings).chain([verdict]).collect::<Vec<_>>().join("\n\n")
}
