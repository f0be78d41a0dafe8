//! `longrein audit`.

use std::io::{Write, stderr};
use std::process::ExitCode;

use longrein_core::one_line;
use longrein_guard::audit;
use longrein_settings::Places;

use crate::console::{show, show_json};

#[derive(clap::Args)]
pub(crate) struct Audit {
    /// How many of the latest records to show
    #[arg(long, value_name = "N", default_value_t = 50)]
    last: usize,
    /// Show only this rule's records
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Print each whole record as a line of JSON
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let places = Places::from_env()?;
        let mut log = audit::read(&places)?;
        if let Some(rule) = &self.rule {
            log.records.retain(|it| it.rule.iter().chain(&it.logged).any(|id| id == rule));
        }
        for record in &log.records[log.records.len().saturating_sub(self.last)..] {
            if self.json {
                show_json(record)?;
                continue;
            }
            let audit::Record { time, decision, tool, subject, .. } = record;
            let rule = record.rule.clone().unwrap_or_else(|| record.logged.join(","));
            let provider = record.provider.as_deref().unwrap_or("-");
            let what = match (subject.is_empty(), &record.reason) {
                (true, Some(reason)) if tool.is_empty() => reason,
                (true, _) => tool,
                (false, _) => subject,
            };
            let [rule, what] = [&rule, what].map(|text| one_line(text, usize::MAX));
            show(format_args!("{time}  {decision:5}  {rule:18}  {provider:11}  {what}"))?;
        }
        if log.damaged > 0 {
            let _ = writeln!(stderr(), "Skipped {} damaged line(s).", log.damaged);
        } else if log.records.is_empty() {
            let _ =
                writeln!(stderr(), "No records to show from {}.", audit::path(&places).display());
        }
        Ok(ExitCode::SUCCESS)
    }
}
