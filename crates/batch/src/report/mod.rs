//! The results of a batch, merged from its shards. Each job is read from disk when it is needed.

mod cause;
mod html;
mod job;
mod junit;
mod markdown;
mod single;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use longrein_core::{Usage, printable};
use longrein_dispatch::Places;
use serde::Serialize;

pub use cause::telling_line;
pub use job::{JobReport, JobState, JobStatus};

use crate::state::{Listed, MANIFEST, Manifest, State, default_states};
use crate::{Error, Plan, Shard};

/// How far below a given folder states are looked for, as in `artifacts/shard-1/state`.
const SEARCH_DEPTH: usize = 3;

/// The results of a batch.
#[derive(Debug)]
pub struct Report {
    name: String,
    jobs: Vec<String>,
    /// For a job that `needs` connects to others, the one whose name picks its shard.
    leaders: HashMap<String, String>,
    sources: Vec<Source>,
    /// The only job of a report on one run.
    run: Option<JobReport>,
}

/// One shard's state.
#[derive(Debug)]
struct Source {
    state: State,
    shard: Shard,
    stopped: Option<String>,
    is_live: bool,
    /// The fingerprint of each of its own jobs.
    jobs: HashMap<String, String>,
}

impl Report {
    fn empty() -> Self {
        Self {
            name: String::new(),
            jobs: Vec::new(),
            leaders: HashMap::new(),
            sources: Vec::new(),
            run: None,
        }
    }

    fn title(&self) -> String {
        format!("{} {}", if self.run.is_some() { "Run" } else { "Batch" }, self.name)
    }

    /// Merges the states in or below `folders`. It covers the whole plan, so the jobs of a shard
    /// that is not among them are missing.
    pub fn read(folders: &[PathBuf]) -> Result<Self, Error> {
        let mut report = Self::empty();
        let mut first: Option<HashMap<String, String>> = None;
        for folder in folders {
            let mut found = Vec::new();
            find_states(folder, SEARCH_DEPTH, &mut found)
                .map_err(|cause| Error::caused(folder, cause))?;
            if found.is_empty() {
                return Err(Error::file(
                    folder,
                    "no batch has its state here; name a --state folder",
                ));
            }
            for state in found.into_iter().map(|folder| State { folder }) {
                let Some(Manifest { name, shard, stopped, jobs, .. }) = state.manifest()? else {
                    continue;
                };
                let plan = jobs.iter().map(|job| (job.name.clone(), job.digest.clone())).collect();
                match &first {
                    None => {
                        report.name = name;
                        report.jobs = jobs.iter().map(|job| job.name.clone()).collect();
                        let led =
                            jobs.iter().filter_map(|job| Some((&job.name, job.leader.as_ref()?)));
                        report.leaders = led.map(|(job, by)| (job.clone(), by.clone())).collect();
                        first = Some(plan);
                    }
                    Some(first) => same_plan(first, &plan, &report.sources[0].state.folder)
                        .map_err(|problem| Error::file(&state.folder, problem))?,
                }
                let own = jobs.into_iter().filter(|job| job.is_in(shard));
                let jobs =
                    own.map(|Listed { name, fingerprint, .. }| (name, fingerprint)).collect();
                let is_live = state.is_claimed();
                report.sources.push(Source { state, shard, stopped, is_live, jobs });
            }
        }
        Ok(report)
    }

    /// Like [`read`](Self::read), but a path may also be a plan that ran with its default state.
    /// The jobs that such a plan has gained since are missing.
    pub fn find(places: &Places, paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut folders, mut plans) = (Vec::new(), Vec::new());
        for path in paths {
            match default_states(places, path) {
                none if none.is_empty() && path.is_file() => {
                    let problem = "no results of this plan; name its --state folder";
                    return Err(Error::file(path, problem));
                }
                none if none.is_empty() => folders.push(path.clone()),
                states => {
                    folders.extend(states);
                    plans.push(Plan::read(path)?);
                }
            }
        }
        let mut report = Self::read(&folders)?;
        let mut known: HashSet<_> = report.jobs.iter().cloned().collect();
        let planned = plans.iter().flat_map(Plan::names).map(str::to_owned);
        report.jobs.extend(planned.filter(|name| known.insert(name.clone())));
        Ok(report)
    }

    /// The jobs of one state's own shard, and no others.
    pub fn of_shard(state: &Path) -> Result<Self, Error> {
        let mut report = Self::read(&[state.to_owned()])?;
        report.jobs.retain(|job| report.sources.iter().any(|source| source.jobs.contains_key(job)));
        Ok(report)
    }

    /// The jobs' names, in the plan's order.
    pub fn names(&self) -> &[String] {
        &self.jobs
    }

    /// Every job, in the plan's order.
    pub fn jobs(&self) -> impl Iterator<Item = JobReport> {
        self.jobs.iter().map(|name| self.job(name))
    }

    /// One job as it stands on disk now. Of a shard that ran twice, the later result counts.
    pub fn job(&self, name: &str) -> JobReport {
        if let Some(run) = &self.run {
            return run.clone();
        }
        let found = self.sources.iter().filter_map(|source| {
            let fingerprint = source.jobs.get(name)?;
            Some(match source.state.job(name) {
                Ok(record) => JobReport::of(
                    name,
                    record,
                    fingerprint,
                    source.stopped.as_deref(),
                    source.is_live,
                ),
                Err(error) => JobReport::missing(name, error.to_string()),
            })
        });
        let started =
            |job: &JobReport| job.attempts.last().map(|last| last.started_at().to_owned());
        found.max_by_key(started).unwrap_or_else(|| {
            let leader = self.leaders.get(name).map_or(name, String::as_str);
            let shard =
                self.sources.first().map_or(Shard::WHOLE, |any| any.shard.sibling_with(leader));
            let why = match self.sources.iter().any(|source| source.shard == shard) {
                true => "not in the plan when the batch ran; --resume runs it".to_owned(),
                false => format!("the state of shard {shard} was not found"),
            };
            JobReport::missing(name, why)
        })
    }

    /// The totals.
    pub fn summary(&self) -> Summary {
        self.jobs().fold(Summary::default(), |mut summary, job| {
            summary.add(&job);
            summary
        })
    }
}

/// The totals of a batch.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "one count for each `JobStatus`")]
pub struct Summary {
    pub jobs: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub refused: usize,
    pub skipped: usize,
    pub unfinished: usize,
    pub missing: usize,
    /// The jobs that a live batch has yet to start, or to try again.
    pub queued: usize,
    /// How many of those count as failed, and as refused. The others count as skipped.
    #[serde(skip)]
    due_again: (usize, usize),
    /// The unfinished jobs that a live batch is running. The others were killed.
    pub running: usize,
    /// The successes whose model was a script.
    pub rehearsed: usize,
    /// The successes that were judged by exit code only.
    pub exit_code_only: usize,
    /// Over all attempts.
    pub usage: Usage,
    /// The jobs whose cost `usage` lacks, in whole or in part.
    pub without_cost: usize,
}

impl Summary {
    /// Counts one more job.
    pub fn add(&mut self, job: &JobReport) {
        self.jobs += 1;
        self.usage += job.usage();
        if job.state == Some(JobState::Queued) {
            self.queued += 1;
            self.due_again.0 += usize::from(job.status == JobStatus::Failed);
            self.due_again.1 += usize::from(job.status == JobStatus::Refused);
        }
        self.running += usize::from(job.state == Some(JobState::Running));
        self.without_cost += usize::from(job.lacks_cost());
        if let Some(success) = job.result().filter(|verdict| verdict.answer().is_some()) {
            self.rehearsed += usize::from(success.rehearsed);
            self.exit_code_only += usize::from(job::exit_code_only(success));
        }
        *match job.status {
            JobStatus::Succeeded => &mut self.succeeded,
            JobStatus::Failed => &mut self.failed,
            JobStatus::Refused => &mut self.refused,
            JobStatus::Skipped => &mut self.skipped,
            JobStatus::Unfinished => &mut self.unfinished,
            JobStatus::Missing => &mut self.missing,
        } += 1;
    }

    /// Whether the batch is a success.
    pub fn all_succeeded(&self) -> bool {
        self.succeeded == self.jobs
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} jobs succeeded", self.succeeded, self.jobs)?;
        for (count, how) in
            [(self.rehearsed, "rehearsed"), (self.exit_code_only, "judged by exit code only")]
        {
            if count > 0 {
                write!(f, " ({count} {how})")?;
            }
        }
        let (failed, refused) = self.due_again;
        let others = [
            (self.failed - failed, "failed"),
            (self.refused - refused, "refused"),
            (self.running, "running"),
            (self.queued, "queued"),
            (self.skipped + failed + refused - self.queued, "skipped"),
            (self.unfinished - self.running, "killed"),
            (self.missing, "missing"),
        ];
        for (count, status) in others.into_iter().filter(|(count, _)| *count > 0) {
            write!(f, ", {count} {status}")?;
        }
        write!(f, "; {}", spending(&self.usage))?;
        if self.usage.cost_usd.is_some() && self.without_cost > 0 {
            write!(f, " (without the cost of {} of the jobs)", self.without_cost)?;
        }
        Ok(())
    }
}

fn spending(usage: &Usage) -> String {
    let cost = usage.cost_usd.map(|cost| format!(", ${cost:.4}")).unwrap_or_default();
    format!("{} tokens{cost}", usage.tokens())
}

fn seconds(milliseconds: u64) -> f64 {
    milliseconds as f64 / 1000.0
}

/// Text for HTML or XML, in an element or in a quoted attribute.
fn markup(text: &str) -> String {
    as_entities(text, "")
}

fn as_entities(text: &str, also: &str) -> String {
    printable(text).chars().fold(String::with_capacity(text.len()), |mut out, c| {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&quot;"),
            // XML allows these in no spelling.
            '\u{fffe}' | '\u{ffff}' => out.extend(c.escape_default()),
            c if also.contains(c) => out.push_str(&format!("&#{};", u32::from(c))),
            c => out.push(c),
        }
        out
    })
}

fn find_states(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> io::Result<()> {
    if folder.join(MANIFEST).is_file() {
        found.push(folder.to_owned());
    } else if depth > 0 {
        let mut inside: Vec<_> =
            fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
        inside.sort();
        for path in inside.iter().filter(|path| path.is_dir()) {
            // The jobs of a state that cannot be reached are reported as missing.
            let _ = find_states(path, depth - 1, found);
        }
    }
    Ok(())
}

fn same_plan(
    first: &HashMap<String, String>,
    other: &HashMap<String, String>,
    first_folder: &Path,
) -> Result<(), String> {
    let differing =
        first.keys().chain(other.keys()).filter(|job| first.get(*job) != other.get(*job));
    differing.min().map_or(Ok(()), |job| {
        Err(format!(
            "this ran another plan than {} did (job {job} differs); \
             resume each shard with the same plan, or report on them apart",
            first_folder.display()
        ))
    })
}
