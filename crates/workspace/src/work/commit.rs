//! Turns the work into a diff, and into a commit on a branch of the user's repository.

use std::io;
use std::path::Path;

use longrein_core::Problem;

use super::Workspace;
use super::message::Message;
use super::names::{Paths, is_a_tools, is_named_like_a_secret};
use crate::disk::{listed, replace};
use crate::git::{Git, both};
use crate::ledger::Snapshot;

const MAX_DIFF_BYTES: u64 = 256 << 10;

/// A patch.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Diff {
    /// Its whole lines.
    pub text: String,
    /// Whether they are only its start.
    pub truncated: bool,
}

/// What was brought back.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Committed {
    /// The branch and its tip, unless nothing changed.
    pub branch: Option<(String, String)>,
    /// The repository holds something of the worker's that the commit does not.
    pub holds_more: bool,
}

pub(crate) fn patch(git: Git, old: &str, new: &str, limit: u64) -> io::Result<Diff> {
    let git = git.args(["-c", "core.quotePath=false"]).limit(limit);
    let mut text =
        git.bytes(&["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", old, new])?;
    let truncated = text.len() as u64 >= limit;
    if truncated {
        // Half of a secret could not be masked.
        text.truncate(text.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
    }
    Ok(Diff { text: String::from_utf8_lossy(&text).into_owned(), truncated })
}

fn commit_tree(git: Git, tree: &str, parents: &[String], message: &Message) -> io::Result<String> {
    let git = git.input(message.text()).args(["commit-tree"]);
    git.args(parents.iter().flat_map(|parent| ["-p", parent])).text(&[tree])
}

impl Workspace {
    /// The first 256 KiB of the work, once the run has ended.
    pub fn diff(&mut self) -> io::Result<Diff> {
        self.put_back()?;
        self.save()?;
        let snapshot = self.ledger.snapshot.clone().map_or_else(|| self.take_snapshot(), Ok)?;
        if !snapshot.changed {
            return Ok(Diff::default());
        }
        patch(self.checkout.git()?, &self.ledger.start, &snapshot.tree, MAX_DIFF_BYTES)
    }

    /// Commits the work as the checks saw it, and gives the user's repository the branch. Doing
    /// it twice makes one commit. It removes nothing.
    pub fn commit(&mut self, message: &Message) -> Result<Committed, Problem> {
        self.put_back().map_err(|cause| self.lost(&cause))?;
        let snapshot = self.ledger.snapshot.clone().map_or_else(|| self.fix_work(), Ok)?;
        self.bring_back(&snapshot, message).map_err(|cause| self.lost(&cause))
    }

    /// Gives the user's repository the start itself as the branch, as for a merge that passed.
    pub fn publish_start(&mut self) -> io::Result<(String, String)> {
        let start = self.ledger.start.clone();
        self.send_objects(&start)?;
        Ok((self.publish(&start)?, start))
    }

    fn bring_back(&mut self, snapshot: &Snapshot, message: &Message) -> io::Result<Committed> {
        if self.ledger.commit.is_none() {
            self.ledger.commit = self.make_commit(snapshot, message)?;
            self.save()?;
        }
        let deliver = |commit: String| {
            self.send_objects(&commit)?;
            io::Result::Ok((self.publish(&commit)?, commit))
        };
        let (branch, left_behind) =
            both(|| self.ledger.commit.clone().map(deliver), || self.left_behind(snapshot));
        let mut committed = Committed { branch: branch.transpose()?, holds_more: false };
        for note in left_behind? {
            committed.holds_more = true;
            self.ledger.note(format!("{note}; see {}", self.checkout.top.display()));
        }
        Ok(committed)
    }

    /// The branch's new tip; `None` if nothing changed.
    fn make_commit(
        &mut self,
        snapshot: &Snapshot,
        message: &Message,
    ) -> io::Result<Option<String>> {
        let mut parents = self.ledger.sides.clone();
        if parents.is_empty() {
            let parent = self.parent(snapshot)?;
            if parent == self.ledger.start && !snapshot.changed {
                return Ok(None);
            }
            let tree = format!("{parent}^{{tree}}");
            if parent != self.ledger.start
                && self.checkout.git()?.text(&["rev-parse", &tree])? == snapshot.tree
            {
                return self.reworded(&parent, message).map(Some);
            }
            parents.push(parent);
        }
        commit_tree(self.checkout.git()?, &snapshot.tree, &parents, message).map(Some)
    }

    /// The worker's last commit, with the summary added. A commit of the user's stays as it is.
    fn reworded(&self, commit: &str, message: &Message) -> io::Result<String> {
        let format = "--format=%T%x00%P%x00%an%x00%ae%x00%aI%x00%B%x00%(trailers)";
        let log = ["log", "-1", format, commit, "--not", &self.ledger.start, "--all"];
        let fields = self.checkout.git()?.text(&log)?;
        let [tree, parents, name, address, date, text, trailers] =
            fields.split('\0').collect::<Vec<_>>()[..]
        else {
            return Ok(commit.to_owned());
        };
        let git = self.checkout.git()?.env("GIT_AUTHOR_NAME", name);
        let git = git.env("GIT_AUTHOR_EMAIL", address).env("GIT_AUTHOR_DATE", date);
        let parents: Vec<_> = parents.split_whitespace().map(str::to_owned).collect();
        commit_tree(git, tree, &parents, &message.after(text, trailers))
    }

    /// The worker's own last commit, if its history may be brought back, or else the start.
    fn parent(&mut self, snapshot: &Snapshot) -> io::Result<String> {
        let (head, start) = (&snapshot.head, self.ledger.start.clone());
        if *head == start {
            return Ok(start);
        }
        let shared = self.checkout.git()?.text(&["merge-base", head, &start]).unwrap_or_default();
        // The worker went back in the history. The branch must not lose what came since.
        if shared == *head || shared.is_empty() {
            return Ok(start);
        }
        let log =
            ["log", "-z", "-c", "--format=", "--name-only", "--no-renames", "--diff-filter=A"];
        let added = self.checkout.git()?.args(log).names(&[head, "--not", &start, "--all"])?;
        let barred: Paths = self.ledger.left_out().chain(&snapshot.secrets).collect();
        let is_gone = |name: &Path| self.checkout.top.join(name).symlink_metadata().is_err();
        let barred: Vec<_> = (added.iter().map(Path::new))
            .filter(|name| barred.cover(name) || (is_named_like_a_secret(name) && is_gone(name)))
            .collect();
        if !barred.is_empty() {
            let barred = listed(barred);
            self.ledger.note(format!("the worker's commits held {barred}, so they were made one"));
            return Ok(start);
        }
        if shared != start {
            self.ledger.note(format!("the worker rewrote the history: {start:.10} is not in it"));
        }
        Ok(head.clone())
    }

    /// Points the job's branch at `commit`, or the first free name after it, and returns the name.
    fn publish(&self, commit: &str) -> io::Result<String> {
        let (source, plain) = (&self.repository.source, &self.repository.branch);
        let mut branch = plain.clone();
        // The name is nearly always free, and git refuses if it is not.
        if self.ledger.previous.is_none() && source.move_branch(plain, Some(commit), "").is_ok() {
            return Ok(branch);
        }
        for number in 2.. {
            let old = match source.tip(&branch)? {
                Some(tip) if tip == commit => break,
                None => Some(String::new()),
                // Moving a branch under a checkout would look like edits there.
                Some(_) if self.repository.private && source.is_checked_out(&branch)? => None,
                tip => {
                    tip.filter(|tip| branch == *plain && Some(tip) == self.ledger.previous.as_ref())
                }
            };
            if let Some(old) = old {
                source.move_branch(&branch, Some(commit), &old)?;
                break;
            }
            branch = format!("{plain}+{number}");
        }
        Ok(branch)
    }

    /// What the worker made that would go with the repository.
    fn left_behind(&self, snapshot: &Snapshot) -> io::Result<Vec<String>> {
        let mut notes = Vec::new();
        if !snapshot.secrets.is_empty() {
            let secrets = listed(&snapshot.secrets);
            notes.push(format!("the commit leaves out what looks like a secret: {secrets}"));
        }
        if !snapshot.overwritten.is_empty() {
            notes.push(format!(
                "the commit leaves out the worker's changes to what was copied or set up: {}",
                listed(&snapshot.overwritten)
            ));
        }
        for name in &snapshot.foreign {
            notes.push(format!("the commit leaves out the submodule {}", name.display()));
        }
        let others = self.other_references(snapshot)?;
        if !others.is_empty() {
            notes.push(format!("the commit leaves out the worker's {}", others.join(", ")));
        }
        if self.ledger.commit.is_none() {
            let mut strays = self.stray_files()?;
            strays.retain(|name| !is_a_tools(&self.checkout.top, name.as_ref()));
            if !strays.is_empty() {
                notes.push(format!("git ignores all that the worker made: {}", listed(strays)));
            }
        }
        Ok(notes)
    }

    /// The worker's branches and stash, as far as they hold commits that the work does not.
    fn other_references(&self, snapshot: &Snapshot) -> io::Result<Vec<String>> {
        let Some(theirs) = self.checkout.theirs().filter(|_| self.repository.private) else {
            return Ok(Vec::new());
        };
        let listing =
            ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/stash"];
        let listed = Git::inside(&theirs)?.text(&listing).unwrap_or_default();
        let (known, mut others) = (self.known_commits(), Vec::new());
        for (commit, name) in listed.lines().filter_map(|line| line.split_once(' ')) {
            if [&snapshot.head, &self.ledger.start].into_iter().chain(&known).any(|c| c == commit) {
                continue;
            }
            let beyond = ["rev-list", "-1", commit, "--not", &snapshot.head, &self.ledger.start];
            if !self.checkout.git()?.args(beyond).text(&["--all"])?.is_empty() {
                others.push(match name.strip_prefix("refs/heads/") {
                    Some(branch) => format!("branch {branch}"),
                    None => "stash".into(),
                });
            }
        }
        Ok(others)
    }

    /// For a repository that stays: has its own git agree that the work is committed.
    pub fn show_as_committed(&self) -> io::Result<()> {
        let Some((folder, commit)) = self.their_folder().zip(self.ledger.commit.as_ref()) else {
            return Ok(());
        };
        if self.repository.private && self.checkout.head().as_ref() != Some(commit) {
            // Detached, because the way to a branch's file is the worker's and may be a link.
            replace(&folder.join("HEAD"), format!("{commit}\n"))?;
        }
        self.checkout.git()?.run(&["read-tree", "--reset", commit])?;
        self.checkout.share_index(&folder)
    }
}
