//! `longrein profiles`.

use std::process::ExitCode;

use longrein_core::{Profile, Provider, Version};
use longrein_dispatch::Dispatcher;
use serde::Serialize;

use crate::console::{show, show_json, table};
use crate::providers::providers;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub(crate) struct Profiles {
    /// Show this provider's claims and open risks
    id: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Standing<'a> {
    #[serde(flatten)]
    profile: &'a Profile,
    /// Whether the installed version is approved.
    qualified: bool,
    approved_versions: Vec<Version>,
}

impl Profiles {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let (dispatcher, providers) = (Dispatcher::from_env()?, providers()?);
        if let Some(id) = &self.id {
            let standing = block_on(standing(&dispatcher, providers.get(id)?.as_ref()))?;
            if self.json {
                show_json(&standing)?
            } else {
                show(describe(&standing))?
            }
            return Ok(ExitCode::SUCCESS);
        }
        let all =
            providers.iter().map(|provider| block_on(standing(&dispatcher, provider.as_ref())));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        if self.json {
            show_json(&all)?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut rows = vec![
            ["ID", "CLI", "EVIDENCE FROM", "BEST GRADE", "OPEN RISKS", "STATUS"].map(String::from),
        ];
        rows.extend(all.iter().map(|standing| {
            let profile = standing.profile;
            let best = profile.claims.iter().map(|claim| claim.grade).max();
            [
                profile.id.into(),
                profile.name.into(),
                profile.versions.join(", "),
                best.map_or("none".into(), |grade| grade.to_string()),
                profile.risks.len().to_string(),
                standing.status(),
            ]
        }));
        show(table(&rows))?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn standing<'a>(dispatcher: &Dispatcher, provider: &'a dyn Provider) -> Standing<'a> {
    let profile = provider.profile();
    let approvals = dispatcher.approvals(profile.id).into_iter();
    let approved_versions: Vec<_> = approvals.map(|approval| approval.provider_version).collect();
    let qualified = !approved_versions.is_empty()
        && (dispatcher.installation(provider, None).await.ok().and_then(|cli| cli.version))
            .is_some_and(|version| approved_versions.contains(&version));
    Standing { profile, qualified, approved_versions }
}

impl Standing<'_> {
    fn status(&self) -> String {
        let approved: Vec<_> = self.approved_versions.iter().map(Version::as_str).collect();
        match (self.qualified, approved.join(", ")) {
            (true, _) => "qualified".into(),
            (false, approved) if approved.is_empty() => "unqualified".into(),
            (false, approved) => format!("unqualified (approved, but not on PATH: {approved})"),
        }
    }
}

fn describe(standing: &Standing) -> String {
    let profile = standing.profile;
    let sandboxes: Vec<_> = profile.sandboxes.iter().map(|mode| mode.name()).collect();
    let facts = [
        ("provider", format!("{} ({})", profile.id, profile.name)),
        ("status", standing.status()),
        ("evidence from", profile.versions.join(", ")),
        ("binary", profile.binaries.join(", ")),
        ("install", profile.install.into()),
        ("sign in", profile.login.into()),
        ("sandboxes", sandboxes.join(", ")),
        ("efforts", profile.efforts.join(", ")),
        ("formats", profile.formats.join(", ")),
        ("variables", [profile.variables, profile.keys].concat().join(", ")),
        ("may pass", profile.flags.join(" ")),
        ("never passes", profile.forbidden.join(" ")),
    ];
    let facts = facts
        .map(|(label, text)| [label.into(), if text.is_empty() { "none".into() } else { text }]);
    let claims = profile.claims.iter().map(|claim| {
        [format!("  {}", claim.grade), format!("{} ({}, {})", claim.text, claim.source, claim.date)]
    });
    let risks = profile.risks.iter().map(|risk| [format!("  {}", risk.id), risk.text.into()]);
    let (claims, risks) = (table(&claims.collect::<Vec<_>>()), table(&risks.collect::<Vec<_>>()));
    format!("{}\n\nClaims\n{claims}\n\nOpen risks\n{risks}", table(&facts))
}
