//! The jobs of a batch, from a TOML file or from a folder of briefs.

mod check;
mod file;
mod graph;
mod resolve;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use longrein_core::Project;
use longrein_dispatch::Options;
use longrein_settings::version_advice;
use serde::Deserialize;
use serde_json::Value;
use toml::de::{DeTable, DeValue, ValueDeserializer};

pub(crate) use check::{Checked, Origins};
pub use file::{Job, PlanFile, Settings};
pub(crate) use graph::Graph;
pub use resolve::Context;
pub(crate) use resolve::{Resolved, Route};

use crate::names::stem;
use crate::{Error, Mistakes, Shard};

const VERSION: u32 = 1;
const MAX_PLAN_BYTES: u64 = 16 << 20;
const MAX_NAME_BYTES: usize = 200;

/// The jobs of a batch. Its mistakes are told when the batch is opened, all together.
#[derive(Debug)]
pub struct Plan {
    /// How the queue runs.
    pub settings: Settings,
    path: PathBuf,
    defaults: Job,
    entries: Vec<Entry>,
    pub(crate) graph: Graph,
    /// The `[project]` of each workspace and preset, as it was before any job ran.
    projects: Mutex<HashMap<(PathBuf, &'static str), Project>>,
    mistakes: Mistakes,
}

#[derive(Debug)]
struct Entry {
    name: Box<str>,
    /// The job's own keys as JSON, a tenth of the size of a [`Job`].
    keys: Box<str>,
    needs: Box<[String]>,
    /// A job that it needs, directly or not, has a worktree. Known once the plan is checked.
    inherits_work: bool,
}

impl Plan {
    /// Reads a TOML plan, or makes a job of each Markdown file in a folder.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse =
            |cause| Error::file(path, format!("{cause}; name a plan or a folder of briefs"));
        let found = path.metadata().map_err(|cause| refuse(cause.to_string()))?;
        let mut plan = Self {
            settings: Settings::default(),
            path: std::path::absolute(path).map_err(|cause| refuse(cause.to_string()))?,
            defaults: Job::default(),
            entries: Vec::new(),
            graph: Graph::default(),
            projects: Mutex::default(),
            mistakes: Mistakes::default(),
        };
        if found.is_dir() {
            plan.read_folder().map_err(|cause| refuse(cause.to_string()))?;
        } else if !found.is_file() || found.len() > MAX_PLAN_BYTES {
            return Err(refuse("not a regular file of at most 16 MiB".into()));
        } else if is_markdown(path) {
            return Err(refuse("this is one brief, for `longrein run`".into()));
        } else {
            plan.read_toml(&fs::read_to_string(path).map_err(|cause| Error::caused(path, cause))?)?;
        }
        if plan.entries.is_empty() {
            let fix = if found.is_dir() { "put briefs named *.md in it" } else { "add a [[job]]" };
            plan.mistakes.add(&path.display().to_string(), format!("there is no job; {fix}"));
        }
        let mut seen = HashSet::new();
        for Entry { name, .. } in &plan.entries {
            let place = format!("job {name}");
            if !seen.insert(name) {
                plan.mistakes.add(&place, "two jobs have this name; give each its own `name`");
            }
            if name.trim().is_empty()
                || name.len() > MAX_NAME_BYTES
                || name.contains(char::is_control)
            {
                plan.mistakes.add(&place, "a name is one line of 1 to 200 bytes");
            }
        }
        let jobs: Vec<_> = plan.entries.iter().map(|job| (&*job.name, &*job.needs)).collect();
        plan.graph = Graph::new(&jobs, &mut plan.mistakes);
        Ok(plan)
    }

    /// The names of the jobs in one shard, in the plan's order.
    pub fn names_in(&self, shard: Shard) -> Vec<String> {
        let jobs = 0..self.entries.len();
        let ours = jobs.filter(|job| shard.holds(self.name_of(self.graph.leader(*job))));
        ours.map(|job| self.name_of(job).to_owned()).collect()
    }

    /// Puts `flags` on top of the plan's defaults. A job's own keys still outrank them.
    pub fn set_defaults(&mut self, flags: Job) {
        self.defaults = flags.over(std::mem::take(&mut self.defaults));
    }

    /// The options that every job starts from, with the batch's `notify`.
    pub fn defaults(&self) -> Options {
        let mut options = self.defaults.run.clone();
        options.notify = options.notify.or_else(|| self.settings.notify.clone());
        options
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.name)
    }

    pub(crate) fn name_of(&self, job: usize) -> &str {
        &self.entries[job].name
    }

    pub(crate) fn needs_of(&self, job: usize) -> Vec<String> {
        self.graph.needs(job).iter().map(|need| self.name_of(*need).to_owned()).collect()
    }

    fn job(&self, job: usize) -> Job {
        let own: Job = serde_json::from_str(&self.entries[job].keys).expect("written by `add`");
        own.relative_to(&self.folder()).over(self.defaults.clone())
    }

    fn folder(&self) -> PathBuf {
        self.path.with_file_name("")
    }

    fn add(&mut self, name: &str, job: &Job) {
        if job.run.notify.is_some() {
            self.mistakes
                .add(&format!("job {name}"), "`notify` is for the whole batch; move it to [batch]");
        }
        match serde_json::to_value(job) {
            Ok(Value::Object(mut keys)) => {
                keys.retain(|key, value| key != "name" && key != "needs" && !value.is_null());
                let keys = Value::Object(keys).to_string().as_str().into();
                let needs = job.needs.clone().unwrap_or_default().into();
                self.entries.push(Entry { name: name.into(), keys, needs, inherits_work: false });
            }
            _ => {
                self.mistakes.add(&format!("job {name}"), "the path is not UTF-8; rename the file")
            }
        }
    }

    fn read_folder(&mut self) -> std::io::Result<()> {
        let entries = fs::read_dir(&self.path)?.map(|entry| Ok(entry?.path()));
        let mut briefs = entries.collect::<std::io::Result<Vec<_>>>()?;
        briefs.retain(|path| is_markdown(path) && !stem(path).starts_with('.') && !path.is_dir());
        briefs.sort();
        for brief in briefs {
            let (name, mut job) = (stem(&brief), Job::default());
            job.run.brief = Some(brief);
            self.add(&name, &job);
        }
        Ok(())
    }

    fn read_toml(&mut self, text: &str) -> Result<(), Error> {
        // The parser would keep a carriage return in a brief or a check that spans lines.
        let text = text.replace("\r\n", "\n");
        let document = DeTable::parse(&text).map_err(|cause| Error::caused(&self.path, cause))?;
        for (key, value) in document.into_inner() {
            match key.get_ref().as_ref() {
                "version" => {
                    if u32::deserialize(ValueDeserializer::from(value)) != Ok(VERSION) {
                        return Err(Error::file(&self.path, version_advice(VERSION)));
                    }
                }
                "batch" => {
                    let table = file::table(value, "[batch]", &mut self.mistakes);
                    self.settings = file::settings(table, &mut self.mistakes);
                }
                "defaults" => {
                    let table = file::table(value, "[defaults]", &mut self.mistakes);
                    let defaults = file::job(table, "[defaults]", &mut self.mistakes);
                    if defaults.name.is_some() {
                        self.mistakes.add("[defaults]", "`name` belongs to one [[job]]");
                    }
                    if defaults.needs.is_some() {
                        self.mistakes.add("[defaults]", "`needs` belongs to one [[job]]");
                    }
                    self.defaults = defaults.relative_to(&self.folder());
                }
                "job" => match value.into_inner() {
                    DeValue::Array(jobs) => jobs.into_iter().for_each(|job| self.read_job(job)),
                    _ => self.mistakes.add("[job]", "write [[job]], with two pairs of brackets"),
                },
                other => self.mistakes.add(
                    &format!("`{other}`"),
                    "unknown key; a plan has [batch], [defaults] and [[job]] tables",
                ),
            }
        }
        Ok(())
    }

    fn read_job(&mut self, value: toml::Spanned<DeValue>) {
        let position = format!("#{}", self.entries.len() + 1);
        let table = file::table(value, &format!("job {position}"), &mut self.mistakes);
        let text = |key: &str| table.get(key).and_then(Value::as_str);
        let name = text("name").map(str::to_owned).or(text("brief").map(|at| stem(at.as_ref())));
        // A position would not do as a name: it changes when a job is added.
        let name = name.unwrap_or_else(|| {
            self.mistakes.add(&format!("job {position}"), "give it a `name` or a `brief`");
            position
        });
        let job = file::job(table, &format!("job {name}"), &mut self.mistakes);
        self.add(&name, &job);
    }
}

fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["md", "markdown"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}
