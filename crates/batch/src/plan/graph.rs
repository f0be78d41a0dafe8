//! Which jobs need which. Jobs are counted in the plan's order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::Mistakes;

/// How many jobs of a cycle its message names.
const NAMED: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Graph {
    needs: Vec<Vec<usize>>,
    needed_by: Vec<Vec<usize>>,
    /// For each job, the one whose name picks the shard of all that are connected to it.
    leaders: Vec<usize>,
}

impl Graph {
    /// Takes each job's name and the names that it needs.
    pub(crate) fn new(jobs: &[(&str, &[String])], mistakes: &mut Mistakes) -> Self {
        let positions: HashMap<_, _> = jobs.iter().map(|(name, _)| *name).zip(0..).collect();
        let none = vec![Vec::new(); jobs.len()];
        let mut graph =
            Self { needs: none.clone(), needed_by: none, leaders: (0..jobs.len()).collect() };
        for (job, (name, needs)) in jobs.iter().enumerate() {
            for need in *needs {
                match positions.get(need.as_str()) {
                    Some(&other) if graph.needed_by[other].last() == Some(&job) => {}
                    Some(&other) => {
                        graph.needs[job].push(other);
                        graph.needed_by[other].push(job);
                    }
                    None => mistakes.add(
                        &format!("job {name}"),
                        format!("`needs` names the unknown job `{need}`"),
                    ),
                }
            }
        }
        let names: Vec<_> = jobs.iter().map(|(name, _)| *name).collect();
        graph.name_cycles(&names, mistakes);
        graph.choose_leaders(&names);
        graph
    }

    pub(crate) fn needs(&self, job: usize) -> &[usize] {
        &self.needs[job]
    }

    pub(crate) fn needed_by(&self, job: usize) -> &[usize] {
        &self.needed_by[job]
    }

    pub(crate) fn leader(&self, job: usize) -> usize {
        self.leaders[job]
    }

    /// The plan's order, but with each job after those that it needs. A cycle is left out.
    pub(crate) fn order(&self) -> Vec<usize> {
        let mut unmet: Vec<_> = self.needs.iter().map(Vec::len).collect();
        let mut ready: BinaryHeap<_> =
            (0..unmet.len()).filter(|job| unmet[*job] == 0).map(Reverse).collect();
        let mut order = Vec::with_capacity(unmet.len());
        while let Some(Reverse(job)) = ready.pop() {
            order.push(job);
            for &next in &self.needed_by[job] {
                unmet[next] -= 1;
                ready.extend((unmet[next] == 0).then_some(Reverse(next)));
            }
        }
        order
    }

    fn name_cycles(&self, names: &[&str], mistakes: &mut Mistakes) {
        let mut stuck = vec![true; names.len()];
        for job in self.order() {
            stuck[job] = false;
        }
        let mut seen = vec![false; names.len()];
        for first in (0..names.len()).filter(|job| stuck[*job]) {
            // Every stuck job needs another, so the way leads to a job that was seen before.
            let (mut way, mut job) = (Vec::new(), first);
            while !std::mem::replace(&mut seen[job], true) {
                way.push(job);
                job = self.needs[job].iter().copied().find(|need| stuck[*need]).unwrap_or(job);
            }
            let Some(start) = way.iter().position(|earlier| *earlier == job) else { continue };
            let mut cycle: Vec<_> =
                way[start..].iter().take(NAMED).map(|job| names[*job]).collect();
            cycle.extend((way.len() - start > NAMED).then_some("…"));
            let (name, cycle) = (names[job], cycle.join(" → "));
            mistakes
                .add(&format!("job {name}"), format!("`needs` makes a cycle: {cycle} → {name}"));
        }
    }

    /// The least name leads, so that the order of the jobs moves none of them.
    fn choose_leaders(&mut self, names: &[&str]) {
        let mut seen = vec![false; names.len()];
        for first in 0..names.len() {
            let (mut group, mut pending) = (Vec::new(), vec![first]);
            while let Some(job) = pending.pop() {
                if !std::mem::replace(&mut seen[job], true) {
                    group.push(job);
                    pending.extend(self.needs[job].iter().chain(&self.needed_by[job]));
                }
            }
            let leader = group.iter().copied().min_by_key(|job| names[*job]).unwrap_or(first);
            for job in group {
                self.leaders[job] = leader;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From jobs written `name:need,need`.
    fn graph(jobs: &str) -> (Graph, String) {
        let jobs = jobs.split(' ').map(|job| job.split_once(':').unwrap_or((job, "")));
        let jobs: Vec<(_, Vec<_>)> = jobs
            .map(|(name, needs)| (name, needs.split_terminator(',').map(String::from).collect()))
            .collect();
        let jobs: Vec<_> = jobs.iter().map(|(name, needs)| (*name, &needs[..])).collect();
        let mut mistakes = Mistakes::default();
        (Graph::new(&jobs, &mut mistakes), mistakes.to_string())
    }

    #[test]
    fn a_job_follows_its_needs_and_shares_their_shard() {
        let (graph, _) = graph("z:y,y other y b:y");
        assert_eq!(graph.order(), [1, 2, 0, 3]);
        assert_eq!(graph.leaders, [3, 1, 3, 3]);
    }

    #[test]
    fn each_cycle_is_named_once_and_without_its_followers() {
        let (_, said) = graph("after:a a:b b:a me:me lost:nobody");
        let lines: Vec<_> = said.lines().skip(1).map(str::trim).collect();
        assert_eq!(
            lines,
            [
                "job lost: `needs` names the unknown job `nobody`",
                "job a: `needs` makes a cycle: a → b → a",
                "job me: `needs` makes a cycle: me → me",
            ]
        );
    }
}
