//! Hands a merge that conflicts, or that is red, back to the worker of the job that broke it.

use std::sync::Arc;

use longrein_core::{Problem, Reason, one_line};
use longrein_dispatch::fresh_id;

use super::{Candidate, Integrator, Proofs, Stop, stopped};
use crate::worktree::{Worktree, tidy};

impl Integrator {
    /// The commit with the mended merge of `starts`, or why there is none.
    pub(super) async fn repair(
        &mut self,
        job: &Candidate,
        starts: Vec<String>,
        problem: &Problem,
        proofs: &Proofs,
        stop: &Stop,
    ) -> Result<String, String> {
        let unasked = |why: &dyn std::fmt::Display| format!("its worker cannot be asked: {why}");
        let dispatcher = &self.context.dispatcher;
        let record = dispatcher.latest_in_conversation(&job.run).map_err(|why| unasked(&why))?;
        let provider =
            self.context.providers.get(record.provider()).map_err(|why| unasked(&why))?;
        if !job.repository.is_from(&self.origin) {
            return Err(unasked(&"the job ran in another repository"));
        }
        if job.repository.exists() {
            let path = job.repository.path().display();
            return Err(unasked(&format_args!("its worktree is kept in {path}")));
        }

        let task = if problem.reason == Reason::Unmerged {
            "Edit those files so that both sides' changes work and no conflict marker is left. The \
             merge is concluded for you, so no git command is needed."
        } else {
            "Change the code so that the checks of all these jobs pass, and keep what the other \
             jobs did."
        };
        let brief = format!(
            "Mend the merge of {}\n\nYour work has been merged with that of other jobs, and this \
             repository now holds the result. But {}\n\n{task}",
            job.name, problem.detail
        );
        let mut request = record.follow_up(brief.try_into().map_err(|why| unasked(&why))?);
        let id = request.id.insert(fresh_id()).clone();
        request.repair = job.request.repair - 1;
        proofs.add_to(&mut request, job.repository.prefix());

        // The job's own branch stays free of the other jobs' work.
        let repository = job.repository.clone().for_run(&id, format!("{}+merged", job.branch));
        let repository = repository.starting_from(starts);
        let mut recipe = proofs.recipe();
        recipe.keep_conflicts = true;
        let worktree = Worktree::create(repository.clone(), Arc::clone(&self.origin), recipe).await;
        let worktree = worktree.map_err(|why| unasked(&why))?;
        let interrupt = stopped(stop.clone());
        let mut verdict = worktree.run(dispatcher, &**provider, &request, |_| {}, interrupt).await;
        let subject = format!("Merge \"{}\"", job.name);
        let work =
            worktree.settle(dispatcher, &**provider, &request, &mut verdict, &subject, false).await;
        // `runs prune --worktrees` removes one that stays.
        let _ = tidy(&repository, &work).await;
        self.outcome.usage += verdict.usage;
        match (verdict.result(), work.commit) {
            (Ok(_), Some(commit)) => Ok(commit),
            (Ok(_), None) => Err(format!("its repair, the run {id}, changed nothing")),
            (Err(cause), _) => Err(format!(
                "its repair, the run {id}, ended in {}: {}",
                cause.reason,
                one_line(&cause.detail, 300)
            )),
        }
    }
}
