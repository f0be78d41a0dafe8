//! `longrein runs prune`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use longrein_dispatch::{Dispatcher, Retention};
use serde_json::json;

use crate::console::{show, show_json, tell};

const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(clap::Args)]
pub(super) struct Prune {
    /// Remove what ended longer ago than this (default, with no other limit: 30d)
    #[arg(long, value_name = "D", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Keep only this many of the newest
    #[arg(long, value_name = "N")]
    keep: Option<usize>,
    /// Keep only as many of the newest as fit in this size, as in 500M or 2G
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,
    /// Apply the limits to the results of batches too
    #[arg(long)]
    batches: bool,
    /// Apply the limits to kept worktrees too; their uncommitted work is lost
    #[arg(long)]
    worktrees: bool,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Prune {
    pub(super) fn run(&self, dispatcher: &Dispatcher, as_json: bool) -> anyhow::Result<ExitCode> {
        let mut limits = Retention::default();
        let unlimited = self.keep.is_none() && self.max_size.is_none();
        limits.age = self.older_than.or(unlimited.then_some(DEFAULT_AGE));
        (limits.count, limits.bytes, limits.dry_run) = (self.keep, self.max_size, self.dry_run);
        let places = dispatcher.places();
        let only_if = |asked| if asked { limits } else { Retention::default() };
        let kinds = [
            ("runs", true, dispatcher.prune(&limits)),
            ("batches", self.batches, longrein_batch::prune_states(places, &only_if(self.batches))),
            (
                "worktrees",
                self.worktrees,
                longrein_batch::prune_worktrees(places, &only_if(self.worktrees)),
            ),
        ];

        let mut line = json!({ "version": 1, "dry_run": self.dry_run });
        let did = if self.dry_run { "would remove" } else { "removed" };
        let mib = |bytes: u64| format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
        for (kind, asked, pruned) in &kinds {
            pruned.problems.iter().for_each(tell);
            line[kind] = json!(pruned);
            let kept = format!("kept {} ({})", pruned.kept, mib(pruned.kept_bytes));
            let removed = format!("{did} {} ({})", pruned.removed, mib(pruned.removed_bytes));
            match asked {
                _ if as_json => {}
                true => show(format_args!("{kind}: {removed}, {kept}"))?,
                false if pruned.kept > 0 => {
                    show(format_args!("{kind}: {kept}; --{kind} prunes them too"))?
                }
                false => {}
            }
        }
        as_json.then(|| show_json(&line)).transpose()?;
        Ok(ExitCode::from(u8::from(kinds.iter().any(|(.., pruned)| !pruned.problems.is_empty()))))
    }
}

fn size(text: &str) -> anyhow::Result<u64> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
    let power = ["", "K", "M", "G", "T"].into_iter().zip(0..).find(|(known, _)| *known == unit);
    let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
    let (number, (_, power)) = number.zip(power).context("write a size like 500M or 2G")?;
    Ok((number * 1024_f64.powi(power)) as u64)
}
