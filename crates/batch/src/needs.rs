//! What a job gets from the jobs that it needs: a turn, their work and their answers.

use longrein_core::{Brief, Problem};
use longrein_workspace::Origin;

use crate::plan::Graph;
use crate::queue::Ticket;
use crate::state::State;

/// For all answers together, which leaves room for the brief in every provider's limit.
const MAX_ANSWER_BYTES: usize = 96 << 10;
/// What each answer gets at least, however many there are.
const LEAST_ANSWER_BYTES: usize = 200;

/// The jobs that wait for others.
pub(crate) struct Waiting {
    /// For each such job, its first attempt and how many of its needs have yet to succeed.
    jobs: Vec<Option<(Ticket, usize)>>,
}

impl Waiting {
    pub(crate) fn new(jobs: usize) -> Self {
        Self { jobs: vec![None; jobs] }
    }

    pub(crate) fn add(&mut self, ticket: Ticket, unmet: usize) {
        self.jobs[ticket.job] = Some((ticket, unmet));
    }

    /// The jobs that can start now that `job` has succeeded.
    pub(crate) fn release(&mut self, job: usize, graph: &Graph) -> Vec<Ticket> {
        let mut ready = Vec::new();
        for &next in graph.needed_by(job) {
            let met = self.jobs[next].take_if(|(_, unmet)| {
                *unmet -= 1;
                *unmet == 0
            });
            ready.extend(met.map(|(ticket, _)| ticket));
        }
        ready
    }

    /// The jobs that will never start now that `job` has failed.
    pub(crate) fn abandon(&mut self, job: usize, graph: &Graph) -> Vec<usize> {
        let (mut skipped, mut pending) = (Vec::new(), vec![job]);
        while let Some(job) = pending.pop() {
            for &next in graph.needed_by(job) {
                if self.jobs[next].take().is_some() {
                    skipped.push(next);
                    pending.push(next);
                }
            }
        }
        skipped
    }
}

/// What the jobs before one have left for it.
#[derive(Default)]
pub(crate) struct Inheritance {
    /// The commits that hold their work.
    pub(crate) starts: Vec<String>,
    /// The commit that the first of those began at.
    base: Option<String>,
    answers: String,
}

impl Inheritance {
    /// Only work in `origin` can be started from. Of any other there is still the answer.
    pub(crate) fn gather(
        state: &State,
        needs: &[String],
        origin: Option<&Origin>,
    ) -> Result<Self, Problem> {
        let mut inheritance = Self::default();
        let room = (MAX_ANSWER_BYTES / needs.len().max(1)).max(LEAST_ANSWER_BYTES);
        for name in needs {
            let record =
                state.job(name).map_err(|error| Problem::bad_request(error.to_string()))?;
            let last = record.attempts.last();
            let Some((last, answer)) = last.and_then(|last| Some((last, last.result.answer()?)))
            else {
                return Err(Problem::bad_request(format!("the result of the job {name} is gone")));
            };
            let (start, rest) = answer.split_at(answer.floor_char_boundary(room));
            let cut = if rest.is_empty() { "" } else { "\n(The rest is left out.)" };
            inheritance.answers += &format!("\n## The answer of the job {name}\n\n{start}{cut}\n");

            let repository = last.launch.worktree.as_ref();
            let repository = repository.filter(|own| origin.is_some_and(|ours| own.is_from(ours)));
            let Some((repository, work)) = repository.zip(last.work.as_ref()) else { continue };
            let commits = work.commit.as_ref().map_or(repository.starts(), std::slice::from_ref);
            inheritance.starts.extend_from_slice(commits);
            if !commits.is_empty() {
                inheritance.base.get_or_insert_with(|| repository.base().to_owned());
            }
        }
        let mut seen = std::collections::HashSet::new();
        inheritance.starts.retain(|commit| seen.insert(commit.clone()));
        Ok(inheritance)
    }

    /// The job's own brief, and then what it needs to know of the others.
    pub(crate) fn brief(&self, own: &Brief) -> Result<Brief, Problem> {
        if self.answers.is_empty() {
            return Ok(own.clone());
        }
        let work = self.base.as_ref().map(|base| {
            format!(" Their work is in this repository: `git diff {base:.12} HEAD` shows it.")
        });
        format!(
            "{}\n\n# The jobs before this one\n\nOther workers wrote these answers.{}\n{}",
            own.as_str().trim_end(),
            work.unwrap_or_default(),
            self.answers.replace('\0', "")
        )
        .try_into()
    }
}
