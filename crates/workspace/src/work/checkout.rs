//! A job's files, seen through longrein's own git folder and index.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::disk::{is_direct, remove_tree, replace, start_of};
use crate::git::{Change, GITLINK, Git, entries, ignore_line};
use crate::hold::Hold;
use crate::ledger::Ledger;
use crate::origin::{Source, look_up, unrun_filters};

#[derive(Debug)]
pub(crate) struct Checkout {
    pub(crate) top: PathBuf,
    /// The folder that no worker can reach.
    pub(crate) side: PathBuf,
    pub(crate) index: PathBuf,
    /// An onlooker has none, and changes nothing that the holder reads.
    hold: Option<Arc<Hold>>,
}

impl Checkout {
    pub(crate) fn new(top: PathBuf, side: PathBuf, hold: Hold) -> Self {
        Self { top, index: side.join("git/index"), side, hold: Some(Arc::new(hold)) }
    }

    /// For an onlooker, with a copy of the index in `scratch`.
    pub(crate) fn watching(top: PathBuf, side: PathBuf, scratch: &Path) -> io::Result<Self> {
        let index = scratch.join("index");
        copy_index(&side.join("git/index"), &index)?;
        Ok(Self { top, side, index, hold: None })
    }

    pub(crate) fn is_onlooker(&self) -> bool {
        self.hold.is_none()
    }

    pub(crate) fn submodule(&self, name: &OsStr) -> Self {
        // Laid out as the files are, so that the way to a nested one is the same from anywhere.
        let mut side = self.side.clone();
        for part in Path::new(name) {
            side.extend([OsStr::new("modules"), part]);
        }
        let (top, index) = (self.top.join(name), side.join("git/index"));
        Self { top, side, index, hold: self.hold.clone() }
    }

    pub(crate) fn git_folder(&self) -> PathBuf {
        self.side.join("git")
    }

    pub(crate) fn git(&self) -> io::Result<Git> {
        let git = Git::inside(&self.git_folder())?.on_files(&self.top);
        let git = git.env("GIT_INDEX_FILE", &self.index);
        Ok(match &self.hold {
            Some(hold) => git.reading(hold.0.try_clone()?),
            None => git,
        })
    }

    /// The job's own git folder, if the worker has left a real one.
    pub(crate) fn theirs(&self) -> Option<PathBuf> {
        let folder = self.top.join(".git");
        (is_direct(&folder.join("HEAD")) && folder.is_dir()).then_some(folder)
    }

    /// The commit that the job has checked out. Reading references runs nothing of the worker's.
    pub(crate) fn head(&self) -> Option<String> {
        let git = Git::inside(&self.theirs()?).ok()?;
        let [head] = look_up(git, &["HEAD^{commit}".into()]).ok()?;
        head
    }

    /// Gives a git folder a copy of our index, so that `git status` there is right.
    pub(crate) fn share_index(&self, folder: &Path) -> io::Result<()> {
        copy_index(&self.index, &folder.join("index"))
    }

    /// The submodules in the index, each with its commit.
    pub(crate) fn gitlinks(&self) -> io::Result<Vec<(OsString, String)>> {
        let listed = self.git()?.bytes(&["ls-files", "-z", "--stage"])?;
        let read = |entry: &OsStr| {
            let rest = entry.as_bytes().strip_prefix(GITLINK.as_bytes())?;
            let name = rest.splitn(2, |&byte| byte == b'\t').nth(1)?;
            let commit = String::from_utf8_lossy(rest.split(|&byte| byte == b' ').next()?);
            Some((OsStr::from_bytes(name).to_owned(), commit.into_owned()))
        };
        Ok(entries(&listed).filter_map(read).collect())
    }

    /// From `commit` to our index.
    pub(crate) fn changes_from(&self, commit: &str) -> io::Result<Vec<Change>> {
        Ok(Change::all(&self.git()?.bytes(&["diff-index", "--cached", "--raw", "-z", commit])?))
    }

    /// The files that are neither in our index nor ignored.
    pub(crate) fn untracked(&self) -> io::Result<Vec<OsString>> {
        self.git()?.names(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// The ignored files, and the folders that hold no others.
    pub(crate) fn ignored(&self) -> io::Result<Vec<OsString>> {
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];
        self.git()?.args(listing).names(&["--directory"])
    }

    /// Those of `names` that need a filter which longrein does not run, each with that filter.
    pub(crate) fn needing_filters(
        &self,
        source: &Source,
        names: Vec<u8>,
    ) -> io::Result<Vec<(String, String)>> {
        let unrun = unrun_filters(source);
        if unrun.is_empty() {
            return Ok(Vec::new());
        }
        let found = self.git()?.input(names).text(&["check-attr", "-z", "--stdin", "filter"])?;
        let found: Vec<_> = found.split('\0').collect();
        let found = found.as_chunks().0.iter().filter(|[_, _, filter]| unrun.contains(filter));
        Ok(found.map(|[name, _, filter]| (name.to_string(), filter.to_string())).collect())
    }

    /// Has our git ignore what is not the worker's, on top of what the user's ignores.
    pub(crate) fn write_own_excludes(&self, common: &Path, ledger: &Ledger) -> io::Result<()> {
        let mut text = fs::read(common.join("info/exclude")).unwrap_or_default();
        text.push(b'\n');
        text.extend(ledger.left_out().flat_map(|name| ignore_line(name)));
        fs::write(self.git_folder().join("info/exclude"), text)
    }

    /// Also keeps what was provided out of the worker's own `git add -A`.
    pub(crate) fn write_excludes(&self, common: &Path, ledger: &Ledger) -> io::Result<()> {
        self.write_own_excludes(common, ledger)?;
        let Some(theirs) = self.theirs().filter(|_| !ledger.provided.is_empty()) else {
            return Ok(());
        };
        let file = theirs.join("info/exclude");
        let mut text = start_of(&file, u64::MAX);
        text.push(b'\n');
        text.extend(ledger.provided.iter().flat_map(|name| ignore_line(name)));
        replace(&file, text)
    }
}

fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    remove_tree(to)?;
    fs::copy(from, to)?;
    // Git tells by this time which files may have changed unseen.
    File::open(to)?.set_modified(from.metadata()?.modified()?)
}
