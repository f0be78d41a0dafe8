//! `longrein runs follow`, `cancel` and `diff`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use longrein_batch::{diff_of, work_of};
use longrein_core::Event;
use longrein_dispatch::{Dispatcher, Record};

use super::progress::describe;
use super::result::{Format, ending};
use super::runs::entry;
use crate::ci_log;
use crate::console::{show, show_json, tell};
use crate::providers::providers;
use crate::runtime::block_on;

/// Well past the time between TERM and KILL, and what is kept of the work after it.
const CANCEL_WAIT: Duration = Duration::from_secs(60);

/// Shows the run as `run` does, and exits as that does.
pub(super) fn follow(dispatcher: &Dispatcher, id: &str, json: bool) -> anyhow::Result<ExitCode> {
    let record = dispatcher.find_record(id)?;
    let mut observe = |event: &Event| {
        if let Some(line) = describe(event).filter(|_| !json) {
            tell(line);
        }
    };
    record.follow(&**providers()?.get(record.provider())?, &mut observe)?;
    let record = dispatcher.record(record.id())?;
    let format = Format { json, events: false };
    Ok(match record.verdict() {
        Some(verdict) => format.deliver_with(verdict, work_of(&record).as_ref()),
        None => format
            .deliver(&record.judge_again(&**providers()?.get(record.provider())?, &mut |_| {})?),
    })
}

pub(super) fn cancel(dispatcher: &Dispatcher, id: &str, json: bool) -> anyhow::Result<ExitCode> {
    let record = dispatcher.find_record(id)?;
    record.cancel()?;
    let is_over = record.wait(CANCEL_WAIT);
    let record = dispatcher.record(record.id())?;
    if json {
        show_json(&entry(&record))?;
    } else if let Some(verdict) = record.verdict() {
        show(ending(verdict).join("\n"))?;
    }
    if !is_over {
        tell("the run has not answered; an older longrein takes only Ctrl-C or TERM");
    }
    Ok(ExitCode::from(u8::from(!is_over)))
}

pub(super) fn diff(dispatcher: &Dispatcher, id: &str, json: bool) -> anyhow::Result<ExitCode> {
    let record = dispatcher.find_record(id)?;
    let Some(diff) = block_on(diff_of(&record))?? else { bail!(without_diff(&record)) };
    let diff = dispatcher.mask(&**providers()?.get(record.provider())?, record.request(), &diff);
    if json {
        show_json(&serde_json::json!({ "version": 1, "run_id": record.id(), "diff": diff }))?;
    } else if diff.is_empty() {
        tell("the run changed nothing");
    } else if io::stdout().is_terminal() || ci_log::is_read() {
        show(diff.trim_end())?;
    } else {
        // Whole, for `git apply`.
        io::stdout().write_all(diff.as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn without_diff(record: &Record) -> String {
    let why = match record.verdict() {
        None => "works in place, and such a run has a diff only once it has ended",
        Some(_) => "kept no diff, as it worked outside a repository or an older longrein made it",
    };
    let (id, workspace) = (record.id(), record.request().workspace.display());
    format!("run {id} {why}; look at the files in {workspace}")
}
