//! A job's repository while it is in use: who made which file, and what the checks may see.

mod checkout;
mod commit;
mod installed;
mod message;
mod names;
mod snapshot;
mod transfer;

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use longrein_core::{OwnRepository, Problem, Reason};

pub(crate) use self::checkout::Checkout;
pub(crate) use self::commit::patch;
pub use self::commit::{Committed, Diff};
pub use self::message::Message;
pub(crate) use self::names::collapsed;
use self::names::{Paths, is_a_tools};
use crate::JobRepository;
use crate::disk::{is_direct, listed, make_room, remove_tree};
use crate::ledger::{Ledger, Snapshot};

/// A job's repository, and the sole right to use it. While it lives, pruning keeps away.
#[derive(Debug)]
pub struct Workspace {
    pub(crate) repository: JobRepository,
    pub(crate) checkout: Checkout,
    pub(crate) ledger: Ledger,
}

impl Workspace {
    /// Its name.
    pub fn repository(&self) -> &JobRepository {
        &self.repository
    }

    /// The folder in which the worker starts.
    pub fn folder(&self) -> PathBuf {
        self.checkout.top.join(self.repository.prefix()).components().collect()
    }

    /// What the boundary must hide and show.
    pub fn boundary(&self) -> &OwnRepository {
        &self.ledger.boundary
    }

    /// The commit whose files the worker is given.
    pub fn start(&self) -> &str {
        &self.ledger.start
    }

    /// The files in which the start has conflict markers.
    pub fn conflicts(&self) -> &[OsString] {
        &self.ledger.conflicts
    }

    /// Whether a worker has been here, so that the set-up has run.
    pub fn is_set_up(&self) -> bool {
        self.ledger.is_set_up
    }

    /// The remarks since the last call.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.ledger.notes)
    }

    /// Call before each turn of the worker. `commands_ran` says that a set-up or checks came
    /// before the first, and `staged` are the files that longrein has put here for the CLI.
    pub fn before_turn(&mut self, commands_ran: bool, staged: &[PathBuf]) -> io::Result<()> {
        self.put_back()?;
        // The worker is free to make a file of the same name, and that one is work.
        for name in std::mem::take(&mut self.ledger.made_by_checks) {
            let path = self.checkout.top.join(name);
            if is_direct(&path) {
                remove_tree(&path)?;
            }
        }
        self.note_staged(staged)?;
        if !self.ledger.is_set_up && commands_ran {
            self.note_set_up()?;
        }
        if !self.ledger.is_set_up {
            self.ledger.provided_by = self.provided_files().map(|(_, written)| written).max();
        }
        self.ledger.is_set_up = true;
        self.ledger.snapshot = None;
        self.save()
    }

    /// The provided files that a person might edit, each with the time of its last change.
    fn provided_files(&self) -> impl Iterator<Item = (&OsString, SystemTime)> {
        self.ledger.provided.iter().filter_map(|name| {
            let file = self.checkout.top.join(name).symlink_metadata().ok()?;
            let is_plain = file.is_file() && !is_a_tools(&self.checkout.top, name.as_ref());
            Some((name, file.modified().ok().filter(|_| is_plain)?))
        })
    }

    fn note_staged(&mut self, staged: &[PathBuf]) -> io::Result<()> {
        let names = staged.iter().filter_map(|path| path.strip_prefix(&self.checkout.top).ok());
        self.ledger.staged = names.map(Into::into).collect();
        self.checkout.write_own_excludes(&self.repository.source.common, &self.ledger)
    }

    fn note_set_up(&mut self) -> io::Result<()> {
        let made = collapsed(self.checkout.untracked()?, &self.checkout)?;
        if !made.is_empty() {
            let made = listed(&made);
            self.ledger.note(format!("the commit leaves out what the set-up made: {made}"));
        }
        self.note_installed(&[made.clone(), self.checkout.ignored()?].concat())?;
        self.ledger.provided.extend(made);
        self.checkout.write_excludes(&self.repository.source.common, &self.ledger)?;
        self.ledger.ignored = self.checkout.ignored()?;

        self.add_tracked()?;
        let edits = self.checkout.changes_from(&self.ledger.start)?;
        if !edits.is_empty() {
            self.ledger.note(format!(
                "the set-up changed tracked files, which are committed only if the worker changes \
                 them too: {}",
                listed(edits.iter().map(|edit| &edit.name))
            ));
        }
        self.ledger.set_up_edits = edits.into_iter().map(|edit| (edit.name, edit.new)).collect();
        for module in &mut self.ledger.submodules {
            module.dirty = snapshot::dirty_files(&self.checkout.submodule(&module.name))?;
        }
        Ok(())
    }

    /// Call after a turn that went well. It fixes what the work is, and if `checked`, it takes the
    /// worker's files that will not be committed out of the checks' sight.
    ///
    /// It returns whether there is anything to commit.
    pub fn before_checks(&mut self, checked: bool, staged: &[PathBuf]) -> Result<bool, Problem> {
        self.ledger.finished = true;
        self.note_staged(staged).and_then(|()| self.save()).map_err(|cause| self.lost(&cause))?;
        let snapshot = self.fix_work()?;
        if checked {
            self.set_aside(&snapshot).map_err(|cause| self.lost(&cause))?;
        }
        Ok(snapshot.changed)
    }

    fn fix_work(&mut self) -> Result<Snapshot, Problem> {
        let theirs = self.follow_their_git().map_err(|cause| self.lost(&cause))?;
        if let Some(what) = self.unmerged(&theirs) {
            let detail = format!("{what}; the work is in {}", self.checkout.top.display());
            return Err(Problem::new(Reason::Unmerged, detail));
        }
        let mut snapshot = self.snapshot_after(theirs).map_err(|cause| self.lost(&cause))?;
        let newer = self.provided_files().filter(|(_, time)| Some(*time) > self.ledger.provided_by);
        snapshot.overwritten = newer.map(|(name, _)| name.clone()).collect();
        if let Some(obstacle) = &snapshot.obstacle {
            return Err(self.lost(obstacle));
        }
        self.ledger.snapshot = Some(snapshot.clone());
        self.save().map_err(|cause| self.lost(&cause))?;
        Ok(snapshot)
    }

    fn set_aside(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        let mut names = snapshot.secrets.clone();
        // With nothing to commit, the ignored files are the work, and the repository is kept.
        if snapshot.changed {
            names.extend(self.stray_files()?);
        }
        self.ledger.aside = names;
        self.save()?;
        for name in &self.ledger.aside {
            let to = self.aside_folder().join(name);
            make_room(&to)?;
            fs::rename(self.checkout.top.join(name), to)?;
        }
        Ok(())
    }

    /// The ignored files and folders that the worker made, less the tools' own.
    fn stray_files(&self) -> io::Result<Vec<OsString>> {
        let known: Paths = self.ledger.left_out().chain(&self.ledger.ignored).collect();
        let staged: Paths = self.ledger.staged.iter().collect();
        let ignored = self.checkout.ignored()?;
        let tools = |name: &&OsString| is_a_tools(&self.checkout.top, name.as_ref());
        let tools: Paths = ignored.iter().filter(tools).collect();
        let mut strays: Vec<OsString> = Vec::new();
        for name in ignored.iter().map(Path::new) {
            // Staging hides a file from git with an ignore file beside it.
            let is_ours = name.ends_with(".gitignore") && staged.lie_in(name.with_file_name(""));
            let holds_more = strays.last().is_some_and(|folder| name.starts_with(folder));
            let spared = |paths: &Paths| paths.cover(name) || paths.lie_in(name);
            if !(is_ours || holds_more || spared(&known) || spared(&tools)) {
                strays.push(name.components().collect::<PathBuf>().into());
            }
        }
        Ok(strays)
    }

    /// How what the checks see differs from what the worker left, in sentences.
    pub fn hidden_from_checks(&self) -> Vec<String> {
        let mut differences = Vec::new();
        if !self.ledger.aside.is_empty() {
            differences.push(format!(
                "The checks ran without these files, which git ignores or which look like \
                 secrets, so that they would not be committed: {}",
                listed(&self.ledger.aside)
            ));
        }
        differences.extend(
            self.ledger.reinstalled.then(|| format!("Note that {}.", self.why_installed_anew())),
        );
        differences
    }

    /// Call after the checks. `true` means that they passed but changed the work, and must run
    /// again, so that they have passed on what is committed.
    pub fn after_checks(&mut self, passed: bool) -> io::Result<bool> {
        if passed && self.take_up_edits()? {
            return Ok(true);
        }
        self.ledger.made_by_checks = collapsed(self.checkout.untracked()?, &self.checkout)?;
        let secrets = self.ledger.snapshot.iter().flat_map(|work| &work.secrets).count();
        if let Some(ignored @ [_, ..]) = self.ledger.aside.get(secrets..).filter(|_| passed) {
            self.ledger
                .note(format!("the commit leaves out what git ignores: {}", listed(ignored)));
        }
        self.put_back()?;
        self.checkout.write_own_excludes(&self.repository.source.common, &self.ledger)?;
        self.save().map(|()| false)
    }

    /// Once only: a check that writes on every run would never come to rest.
    fn take_up_edits(&mut self) -> io::Result<bool> {
        let Some(before) = self.ledger.snapshot.clone().filter(|work| !work.amended) else {
            return Ok(false);
        };
        self.add_tracked()?;
        let mut after = Snapshot { amended: true, ..before.clone() };
        self.finish_tree(&mut after)?;
        if after.tree == before.tree {
            return Ok(false);
        }
        let compare = ["diff-tree", "-r", "-z", "--name-only", &before.tree, &after.tree];
        let edited = listed(self.checkout.git()?.names(&compare)?);
        self.ledger.note(format!("the commit holds what the checks changed in {edited}"));
        self.ledger.snapshot = Some(after);
        self.save().map(|()| true)
    }

    fn aside_folder(&self) -> PathBuf {
        self.checkout.side.join("aside")
    }

    fn put_back(&mut self) -> io::Result<()> {
        for name in &self.ledger.aside {
            let (from, to) = (self.aside_folder().join(name), self.checkout.top.join(name));
            if from.symlink_metadata().is_ok() {
                make_room(&to)?;
                remove_tree(&to)?;
                fs::rename(from, to)?;
            }
        }
        let back = std::mem::take(&mut self.ledger.aside);
        let back: Paths = back.iter().collect();
        self.ledger.made_by_checks.retain(|name| !back.cover(name));
        Ok(())
    }

    /// Makes what was committed the start of the next run.
    pub(crate) fn begin_again(&mut self) -> io::Result<()> {
        if let Some(commit) = self.ledger.commit.take() {
            self.ledger.previous = Some(commit.clone());
            self.ledger.start = commit;
            self.ledger.sides.clear();
            self.ledger.conflicts.clear();
        }
        self.ledger.owner.clone_from(&self.repository.run);
        self.ledger.notes.clear();
        self.save()
    }

    /// Whether a worker came to the end of a turn here, or made commits, and left changes.
    pub fn is_finished(&self) -> io::Result<bool> {
        if self.head()? != self.ledger.start {
            return Ok(true);
        }
        Ok(self.ledger.finished && {
            let snapshot = self.take_snapshot()?;
            snapshot.changed || !snapshot.secrets.is_empty() || !self.ledger.aside.is_empty()
        })
    }

    fn save(&self) -> io::Result<()> {
        self.ledger.save(&self.checkout.side)
    }

    /// The problem of work that cannot be brought back.
    pub fn lost(&self, cause: &dyn std::fmt::Display) -> Problem {
        let path = self.checkout.top.display();
        let detail = format!("the work cannot be committed: {cause}; it is in {path}");
        Problem::new(Reason::RecordFailed, detail)
    }
}
