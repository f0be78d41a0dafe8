//! `longrein check`.

use std::path::Path;
use std::process::ExitCode;

use longrein_guard::{Site, check_command, check_examples};
use longrein_policy::Action;
use serde_json::json;

use crate::console::{show, show_json};

#[derive(clap::Args)]
#[command(after_help = "Exits 0 for an allow, and 1 for an ask, a deny or an example that fails.")]
pub(crate) struct Check {
    /// The command, quoted as one argument, or `-` to read it from standard input. It is never run
    #[arg(required_unless_present = "examples")]
    command: Option<String>,
    #[arg(hide = true, trailing_var_arg = true)]
    unquoted: Vec<String>,
    /// Try the examples of the rules in longrein.toml instead
    #[arg(long, conflicts_with = "command")]
    examples: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Check {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        anyhow::ensure!(
            self.unquoted.is_empty(),
            "quote the command as one argument, as in `longrein check 'git push --force'`"
        );
        let site = Site::from_env(Path::new("."))?;
        let passed = match self.command.as_deref() {
            Some("-") => self.command(&site, &std::io::read_to_string(std::io::stdin())?)?,
            Some(command) => self.command(&site, command)?,
            None => self.examples(&site)?,
        };
        Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn command(&self, site: &Site, command: &str) -> anyhow::Result<bool> {
        let ruling = check_command(site, command);
        if self.json {
            show_json(&ruling)?;
        } else if let Some((rule, reason)) = ruling.rule.as_ref().zip(ruling.reason.as_ref()) {
            show(format_args!("{} ({rule}): {reason}", ruling.decision))?;
        } else if ruling.logged.is_empty() {
            show(ruling.decision)?;
        } else {
            show(format_args!("{} (logged by {})", ruling.decision, ruling.logged.join(", ")))?;
        }
        Ok(ruling.decision == Action::Allow)
    }

    fn examples(&self, site: &Site) -> anyhow::Result<bool> {
        let results = check_examples(site)?;
        let failed: Vec<_> = results.iter().filter(|result| !result.passed).collect();
        if self.json {
            let examples = results.iter().map(|it| {
                json!({"rule": it.rule, "command": it.command, "should_match": it.should_match, "passed": it.passed})
            });
            show_json(&json!({"version": 1, "examples": examples.collect::<Vec<_>>()}))?;
        } else if results.is_empty() {
            show("Nothing was checked: no rule in a longrein.toml has examples.")?;
        } else {
            for result in &failed {
                let expected =
                    if result.should_match { "should match" } else { "should not match" };
                show(format_args!("{} {expected}: {}", result.rule, result.command))?;
            }
            show(format_args!(
                "{} of {} examples hold.",
                results.len() - failed.len(),
                results.len()
            ))?;
        }
        Ok(failed.is_empty())
    }
}
