//! The report of one run, outside any batch.

use std::time::SystemTime;

use longrein_core::{Registry, Verdict};
use longrein_dispatch::{Dispatcher, fresh_id};

use super::{JobReport, Report};
use crate::record::{JobRecord, Launch, Timeline};
use crate::{Attempt, Work};

impl Report {
    /// The report of the run that had this verdict. Its brief and tool calls come from its record.
    pub fn of_run(
        dispatcher: &Dispatcher,
        providers: &Registry,
        verdict: &Verdict,
        work: Option<Work>,
    ) -> Self {
        let record = verdict.run_id.as_ref().and_then(|id| dispatcher.record(id).ok());
        let mut timeline = Timeline::default();
        let mut result = verdict.clone();
        if let Some(record) = &record {
            let replayed = providers.get(record.provider()).and_then(|provider| {
                record.judge_again(&**provider, &mut |event| timeline.observe(event))
            });
            result.notes.extend(
                replayed.err().map(|problem| format!("no tool calls are shown: {problem}")),
            );
        }
        let now = || humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let started_at = record.as_ref().map_or_else(now, |record| record.started_at().to_owned());
        let run_id = verdict.run_id.clone().unwrap_or_else(fresh_id);
        let launch = Launch {
            run_id,
            started_at,
            fingerprint: String::new(),
            worktree: None,
            needs: Vec::new(),
            terms: None,
        };
        let mut attempt = Attempt::new(launch, result, timeline);
        attempt.work = work;
        attempt.recall(dispatcher);

        let name = verdict.run_id.as_ref().map_or("refused".into(), ToString::to_string);
        let stored = JobRecord { attempts: vec![attempt], ..JobRecord::default() };
        let run = JobReport::of(&name, stored, "", None, false);
        Self { jobs: vec![name.clone()], name, run: Some(run), ..Self::empty() }
    }
}
