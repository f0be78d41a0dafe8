//! `longrein hooks`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use longrein_guard::{InstallLock, Plan, Site};
use longrein_hooks::{Dialect, Scope, matrix};

use super::verify::Verify;
use crate::console::{show, show_json};
use crate::runtime::uninterrupted;

#[derive(clap::Subcommand)]
pub(crate) enum Hooks {
    /// Add the guard to a CLI's configuration
    Install(Target),
    /// Take the guard out again, leaving the files as they were
    Uninstall(Target),
    /// Prove on the real CLI, against a scripted model, that the hook fires and a deny holds
    Verify(Verify),
    /// Show what each CLI does with a hook, and how that is known
    Matrix {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    #[arg(help = format!("The CLI: {}", Dialect::listed(|_| true)))]
    #[arg(long, value_name = "ID", value_parser = dialect)]
    provider: Dialect,
    /// user (you, everywhere), repo (everyone in this repository) or plugin (Grok only)
    #[arg(long, default_value = "user")]
    scope: Scope,
    /// Make the change instead of only showing it
    #[arg(long)]
    apply: bool,
    /// The Grok binary, for plugin scope [default: grok on PATH]
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
}

pub(super) fn dialect(id: &str) -> anyhow::Result<Dialect> {
    anyhow::ensure!(id != "warp", "longrein has no hook dialect for Warp, so it cannot guard it");
    Ok(id.parse()?)
}

impl Hooks {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let site = || Site::from_env(Path::new("."));
        match self {
            Self::Install(to) => {
                let _turn = to.apply.then(InstallLock::take);
                let program = std::env::current_exe()?;
                to.carry_out(
                    Plan::install(&site()?, to.provider, to.scope, &program)?,
                    "installed",
                )?;
                to.provider.trust_step(to.scope).map(show).transpose()?;
                let (id, scope) = (to.provider.id(), to.scope.id());
                if to.apply && longrein::providers().get(id).is_ok() {
                    show(format_args!(
                        "To prove that it is live, run `longrein hooks verify --provider {id} --scope {scope}`."
                    ))?;
                }
            }
            Self::Uninstall(from) => {
                let _turn = from.apply.then(InstallLock::take);
                from.carry_out(
                    Plan::uninstall(&site()?, from.provider, from.scope)?,
                    "not installed",
                )?;
            }
            Self::Verify(verify) => return verify.run(&site()?),
            Self::Matrix { json: true } => {
                show_json(&serde_json::json!({"version": 1, "rows": matrix()}))?
            }
            Self::Matrix { json: false } => {
                for row in matrix() {
                    show(row.provider)?;
                    for (label, text) in row.cells().iter().filter(|(_, text)| !text.is_empty()) {
                        show(format_args!("  {label:11} {text}"))?;
                    }
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Target {
    fn carry_out(&self, mut plan: Plan, state: &str) -> anyhow::Result<()> {
        if let Some(bin) = &self.bin {
            plan = plan.with_grok(bin);
        }
        let (diff, steps) = (plan.diff(), plan.other_steps());
        let idle = diff.is_empty() && steps.is_none();
        if !diff.is_empty() {
            show(diff)?;
        }
        steps.map(show).transpose()?;
        let notes = if self.apply { uninterrupted(|| plan.apply())?? } else { Vec::new() };
        let state = format!("{state} for {} in {} scope.", self.provider, self.scope.id());
        show(match (idle, self.apply) {
            (true, _) => format!("Nothing to change: the guard is {state}"),
            (false, true) => format!("Done: the guard is {state}"),
            (false, false) => "Nothing was written. Pass --apply to make this change.".to_owned(),
        })?;
        Ok(notes.iter().try_for_each(|note| show(format_args!("Note: {note}")))?)
    }
}
