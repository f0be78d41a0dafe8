//! Stores the job's files as a tree that holds the work and nothing else.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::names::{Paths, looks_like_a_secret};
use super::{Checkout, Workspace};
use crate::disk::{is_direct, listed, start_of};
use crate::git::{Change, GITLINK, Git, both, terminated};
use crate::ledger::{Snapshot, Submodule};
use crate::origin::look_up;

/// What git leaves in its folder until an operation is concluded, and the operation's name.
const UNDER_WAY: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// Where the worker has left its own git.
pub(super) struct TheirGit {
    head: String,
    /// From `head` to its index.
    staged: Vec<Change>,
}

impl Workspace {
    /// The git folder that the worker used.
    pub(super) fn their_folder(&self) -> Option<PathBuf> {
        if self.repository.private { self.checkout.theirs() } else { Some(self.repository.entry()) }
    }

    /// A worker that has wrecked its git folder has still left its files.
    pub(super) fn head(&self) -> io::Result<String> {
        let head = if self.repository.private {
            self.checkout.head()
        } else {
            self.repository.source.tip(&self.repository.branch)?
        };
        Ok(head.unwrap_or_else(|| self.ledger.start.clone()))
    }

    /// Reads the worker's git, and starts our index from its `HEAD`.
    pub(super) fn follow_their_git(&self) -> io::Result<TheirGit> {
        let head = self.head()?;
        let reset = || self.checkout.git()?.run(&["read-tree", "--reset", &head]);
        let (reset, staged) = both(reset, || self.their_changes(&head));
        reset.map(|()| TheirGit { head, staged })
    }

    /// From `head` to the worker's own index. Comparing two lists runs nothing of the worker's.
    fn their_changes(&self, head: &str) -> Vec<Change> {
        let folder = self.their_folder().filter(|folder| folder.join("index").is_file());
        let compare = ["diff-index", "--cached", "--raw", "-z", "--ignore-submodules", head];
        let raw = folder.and_then(|folder| Git::inside(&folder).ok()?.bytes(&compare).ok());
        Change::all(&raw.unwrap_or_default())
    }

    /// What the worker began and left with conflicts, if anything.
    pub(super) fn unmerged(&self, theirs: &TheirGit) -> Option<String> {
        let folder = self.their_folder();
        let begun = |mark: &str| folder.as_ref().is_some_and(|folder| folder.join(mark).exists());
        let unresolved = theirs.staged.iter().filter(|change| change.status == 'U');
        let unresolved = unresolved.map(|change| &change.name);
        let mut marked: Vec<_> = unresolved.chain(&self.ledger.conflicts).collect();
        marked.retain(|name| has_markers(&self.checkout.top.join(name)));
        let markers = format!("conflict markers are left in {}", listed(&marked));
        match UNDER_WAY.iter().find(|(mark, _)| begun(mark)) {
            Some((_, what)) if marked.is_empty() => Some(format!("a {what} was not concluded")),
            Some((_, what)) => Some(format!("a {what} was not concluded, and {markers}")),
            None => (!marked.is_empty()).then_some(markers),
        }
    }

    pub(crate) fn take_snapshot(&self) -> io::Result<Snapshot> {
        self.snapshot_after(self.follow_their_git()?)
    }

    pub(super) fn snapshot_after(&self, theirs: TheirGit) -> io::Result<Snapshot> {
        let (checkout, TheirGit { head, staged }) = (&self.checkout, theirs);
        let mut snapshot = Snapshot { head, ..Snapshot::default() };
        // `git rm --cached` and `git add -f` say what no ignore file does.
        let names = |status| staged.iter().filter(move |c| c.status == status).map(|c| &c.name);
        self.update_index("--force-remove", names('D'))?;
        let is_file = |name: &&OsString| {
            let path = checkout.top.join(name);
            is_direct(&path) && path.symlink_metadata().is_ok_and(|found| !found.is_dir())
        };
        self.update_index("--replace", names('A').filter(is_file))?;

        let paths = self.settle_submodules(&mut snapshot)?;
        let added = if self.repository.source.is_sparse() {
            // Outside the sparse paths a missing file is no deletion, but a new one is work.
            checkout.git()?.args(["add", "--update", "--"]).args(&paths).run(&[])?;
            checkout.git()?.args(["add", "--sparse", "--no-all", "--"]).args(&paths).run(&[])
        } else {
            checkout.git()?.args(["add", "--all", "--"]).args(&paths).run(&[])
        };
        added?;
        self.finish_tree(&mut snapshot)?;
        Ok(snapshot)
    }

    /// Takes up what has happened to the files that are in our index, and to no others.
    pub(super) fn add_tracked(&self) -> io::Result<()> {
        let paths = self.checkout.gitlinks()?.into_iter().map(|(name, _)| excluding(&name));
        self.checkout.git()?.args(["add", "--update", "--", "."]).args(paths).run(&[])
    }

    fn update_index<'a>(
        &self,
        how: &str,
        names: impl Iterator<Item = &'a OsString>,
    ) -> io::Result<()> {
        let names = terminated(names);
        if names.is_empty() {
            return Ok(());
        }
        self.checkout.git()?.input(names).run(&["update-index", "--add", how, "-z", "--stdin"])
    }

    /// Puts entries into our index, each a mode and an object. A mode of zero removes one.
    fn set_entries<'a>(
        &self,
        entries: impl Iterator<Item = (&'a str, &'a OsStr)>,
    ) -> io::Result<()> {
        let line = |(entry, name): (&str, &OsStr)| {
            OsString::from_vec([entry.as_bytes(), b"\t", name.as_bytes()].concat())
        };
        let lines = terminated(entries.map(line));
        if lines.is_empty() {
            return Ok(());
        }
        self.checkout.git()?.input(lines).run(&["update-index", "-z", "--index-info"])
    }

    /// Takes out of our index what is not work, and stores the rest.
    pub(super) fn finish_tree(&self, snapshot: &mut Snapshot) -> io::Result<()> {
        let (checkout, ledger) = (&self.checkout, &self.ledger);
        let write_tree = || checkout.git()?.text(&["write-tree", "--missing-ok"]);
        let (changes, whole) = both(|| checkout.changes_from(&ledger.start), write_tree);
        let changes = changes?;
        let left_out: Paths = ledger.left_out().collect();
        let deleted = changes.iter().filter(|change| change.status == 'D');
        let deleted: HashSet<_> = deleted.map(|change| &change.old).collect();
        let (mut undone, mut work) = (Vec::new(), Vec::new());
        for change in &changes {
            let is_new = change.status == 'A';
            let by_set_up =
                |(name, new): &(OsString, String)| (name, new) == (&change.name, &change.new);
            if (is_new && left_out.cover(&change.name)) || ledger.set_up_edits.iter().any(by_set_up)
            {
                undone.push(change);
            } else if is_new
                && !deleted.contains(&change.new)
                && looks_like_a_secret(&checkout.top, change.name.as_ref())
            {
                snapshot.secrets.push(change.name.clone());
                undone.push(change);
            } else {
                work.push(change);
            }
        }
        self.set_entries(undone.iter().map(|change| (&*change.old, &*change.name)))?;
        snapshot.changed = !work.is_empty();
        snapshot.tree = if undone.is_empty() { whole? } else { write_tree()? };
        if snapshot.obstacle.is_none() {
            snapshot.obstacle = self.obstacle(&work)?;
        }
        Ok(())
    }

    fn obstacle(&self, work: &[&Change]) -> io::Result<Option<String>> {
        let modules = start_of(&self.checkout.top.join(".gitmodules"), 1 << 20);
        let modules = String::from_utf8_lossy(&modules);
        for change in work {
            let name = change.name.display();
            let is_new = change.new.starts_with(GITLINK) && !change.old.starts_with(GITLINK);
            if is_new && !modules.lines().any(|line| line.trim() == format!("path = {name}")) {
                return Ok(Some(format!(
                    "{name} is a repository itself, so its files would be lost"
                )));
            }
        }
        // Stored without its filter, a large file bloats the history and a secret one is readable.
        let written = work.iter().filter(|change| change.status != 'D').map(|change| &change.name);
        let filtered =
            self.checkout.needing_filters(&self.repository.source, terminated(written))?;
        Ok(filtered.first().map(|(name, filter)| {
            format!("{name} needs the git filter `{filter}`, which longrein does not run")
        }))
    }

    /// Records where each submodule stands, and returns the paths that `git add` may look at: to
    /// see whether a submodule has changed, it would run in it, with its configuration.
    fn settle_submodules(&self, snapshot: &mut Snapshot) -> io::Result<Vec<OsString>> {
        let (mut paths, mut moved) = (vec![OsString::from(".")], Vec::new());
        for (name, pinned) in self.checkout.gitlinks()? {
            let folder = self.checkout.top.join(&name);
            if !folder.read_dir().is_ok_and(|mut inside| inside.next().is_some()) {
                continue;
            }
            paths.push(excluding(&name));
            if self.ledger.submodules.iter().any(|module| module.name == name) {
                let head = self.checkout.submodule(&name).head().filter(|head| *head != pinned);
                moved.extend(head.map(|head| (format!("{GITLINK}{head}"), name)));
            } else if folder.join(".git").exists() {
                snapshot.foreign.push(name);
            } else {
                snapshot.obstacle = Some(format!("files are in the submodule {}", name.display()));
            }
        }
        self.set_entries(moved.iter().map(|(entry, name)| (&**entry, &**name)))?;
        for module in self.ledger.submodules.iter().filter(|_| !self.checkout.is_onlooker()) {
            if self.holds_own_work(module)? {
                snapshot.obstacle = Some(format!(
                    "the worker changed the submodule {}, which is another repository; give that \
                     one a job of its own",
                    module.name.display()
                ));
            }
        }
        Ok(paths)
    }

    /// Whether a submodule holds what the user's copy does not: edits, or new commits.
    fn holds_own_work(&self, module: &Submodule) -> io::Result<bool> {
        let checkout = self.checkout.submodule(&module.name);
        let Some(head) = checkout.head() else { return Ok(false) };
        if look_up(Git::inside(&module.common)?, std::array::from_ref(&head))? == [None] {
            return Ok(true);
        }
        checkout.git()?.run(&["read-tree", "--reset", &head])?;
        let before: Paths = module.dirty.iter().collect();
        let is_new = |name: &OsString| {
            !before.cover(name) && !super::names::is_a_tools(&checkout.top, name.as_ref())
        };
        Ok(dirty_files(&checkout)?.iter().any(is_new))
    }
}

pub(super) fn dirty_files(checkout: &Checkout) -> io::Result<Vec<OsString>> {
    checkout.git()?.names(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"])
}

fn excluding(name: &OsStr) -> OsString {
    OsString::from_vec([b":(exclude,literal)", name.as_bytes()].concat())
}

fn has_markers(path: &Path) -> bool {
    let text = start_of(path, 64 << 20);
    let has = |mark: &[u8]| text.split(|&byte| byte == b'\n').any(|line| line.starts_with(mark));
    has(b"<<<<<<< ") && has(b">>>>>>> ")
}
