//! `longrein onboard` and `longrein agents`.

use anyhow::Context;
use longrein_guard::{InstallLock, Site};
use longrein_onboard::{Agent, Onboarding, Runners};
use longrein_panel::Personas;

use crate::console::show;
use crate::runtime::uninterrupted;

fn provider_help() -> String {
    let known = longrein_hooks::Dialect::listed(|vendor| vendor.extensions.is_some());
    format!("The CLI: {known}, or one in runners.toml")
}

#[derive(clap::Args)]
pub(crate) struct Onboard {
    #[arg(long, value_name = "ID", help = provider_help())]
    provider: String,
    /// Make the change instead of only showing it
    #[arg(long)]
    apply: bool,
    /// Take it all out again, leaving the files as they were
    #[arg(long)]
    remove: bool,
}

#[derive(clap::Args)]
pub(crate) struct Agents {
    #[arg(long, value_name = "ID", help = provider_help())]
    provider: String,
    /// Show the change and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Remove the agents that longrein wrote
    #[arg(long)]
    remove: bool,
}

impl Onboard {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let site = Site::from_env(".".as_ref())?;
        let _turn = self.apply.then(InstallLock::take);
        let (runners, id) = (Runners::load(&site.places)?, &self.provider);
        let plan = match self.remove {
            true => Onboarding::remove(&site, &runners, id)?,
            false => {
                Onboarding::add(&site, &runners, id, &std::env::current_exe()?, &agents(&site)?)?
            }
        };
        carry_out(plan, self.apply, "Pass --apply")
    }
}

impl Agents {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let site = Site::from_env(".".as_ref())?;
        let _turn = (!self.dry_run).then(InstallLock::take);
        let agents = if self.remove { Vec::new() } else { agents(&site)? };
        let plan =
            Onboarding::agents(&site, &Runners::load(&site.places)?, &self.provider, &agents)?;
        carry_out(plan, !self.dry_run, "Leave out --dry-run")
    }
}

fn agents(site: &Site) -> anyhow::Result<Vec<Agent>> {
    let personas = Personas::load(&site.places)?;
    let agents = personas.iter().map(|it| Agent::new(&it.name, &it.description, &it.text));
    agents.collect::<Option<_>>().context("a persona's name cannot name an agent")
}

fn carry_out(plan: Onboarding, apply: bool, how: &str) -> anyhow::Result<()> {
    let diff = plan.diff();
    if !diff.is_empty() {
        show(&diff)?;
    }
    let notes = if apply { uninterrupted(|| plan.apply())?? } else { plan.notes().to_vec() };
    show(match (diff.is_empty(), apply) {
        (true, _) => "Nothing to change.".to_owned(),
        (false, true) => "Done.".to_owned(),
        (false, false) => format!("Nothing was written. {how} to make this change."),
    })?;
    Ok(notes.iter().try_for_each(show)?)
}
