//! `longrein init`.

use std::path::PathBuf;
use std::process::ExitCode;

use longrein_workspace::Proposal;
use serde_json::json;

use crate::console::{show, show_json, tell};

#[derive(clap::Args)]
pub(crate) struct Init {
    /// A folder of the project (default: the current one)
    #[arg(long, value_name = "DIR", default_value = ".", hide_default_value = true)]
    cwd: PathBuf,
    /// Add the table to longrein.toml at the top of the repository
    #[arg(long)]
    apply: bool,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

impl Init {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let proposal = Proposal::of(&self.cwd)?;
        let Proposal { file, setup, check, protect, notes, .. } = &proposal;
        if !self.json {
            show(proposal.table().trim_end())?;
            notes.iter().for_each(tell);
        }
        let written = self.apply && proposal.apply()?;
        let path = file.display();
        if self.json {
            show_json(&json!({
                "version": 1,
                "file": path.to_string(),
                "written": written,
                "project": { "setup": setup, "check": check, "protect": protect },
                "notes": notes,
            }))?;
        } else if written {
            tell(format_args!("added to {path}; runs with --preset read it"));
        } else if self.apply {
            tell(format_args!("{path} has this table already"));
        } else {
            tell(format_args!("nothing was written; --apply adds this to {path}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}
