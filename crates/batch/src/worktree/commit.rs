//! Turns what a worker left in a worktree into a diff and a commit.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use super::Worktree;
use super::git::entries;

const MAX_DIFF_BYTES: usize = 256 << 10;

/// The files of a worktree, stored as a tree.
pub(super) struct Changes {
    /// The tip of the branch, which the worker may have moved with commits of its own.
    tip: String,
    tree: String,
    /// From the base to the tree.
    pub(super) diff: String,
    pub(super) diff_truncated: bool,
    /// Submodules that the worker checked out. What it did there is not in the tree.
    pub(super) submodules: Vec<String>,
}

impl Worktree {
    pub(super) async fn changes(&self) -> io::Result<Changes> {
        let base = &self.repository.base;
        let tip = self.repository.tip(&self.branch).await?;
        let tip = tip.ok_or_else(|| io::Error::other("the branch was deleted"))?;
        self.make_git_folder()?;
        self.git()?.bytes(&["read-tree", "--reset", &tip]).await?;

        // To see whether a submodule has changed, git would run in it, with its configuration.
        let (mut paths, mut submodules) = (vec![OsString::from(".")], Vec::new());
        let listed = self.git()?.bytes(&["ls-files", "-z", "--stage"]).await?;
        for link in entries(&listed).filter(|entry| entry.starts_with(b"160000 ")) {
            let name = link.splitn(2, |&byte| byte == b'\t').nth(1).unwrap_or_default();
            let folder = self.path.join(OsStr::from_bytes(name));
            if folder.read_dir().is_ok_and(|mut inside| inside.next().is_some()) {
                let shown = String::from_utf8_lossy(name).into_owned();
                if !folder.join(".git").exists() {
                    return Err(io::Error::other(format!("files are in the submodule {shown}")));
                }
                paths.push(OsString::from_vec([b":(exclude,literal)", name].concat()));
                submodules.push(shown);
            }
        }
        self.git()?.args(["add", "--all", "--"]).args(paths).bytes(&[]).await?;
        let tree = self.git()?.text(&["write-tree"]).await?;

        let patch = ["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", base, &tree];
        let git = self.git()?.args(["-c", "core.quotePath=false"]).limit(MAX_DIFF_BYTES as u64);
        let mut diff = git.bytes(&patch).await?;
        let diff_truncated = diff.len() >= MAX_DIFF_BYTES;
        if diff_truncated {
            // Half of a secret could not be masked.
            diff.truncate(diff.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
        }
        let diff = String::from_utf8_lossy(&diff).into_owned();
        Ok(Changes { tip, tree, diff, diff_truncated, submodules })
    }

    /// The branch's new tip; `None` if nothing changed. Doing it twice makes one commit.
    pub(super) async fn commit(
        &self,
        changes: &Changes,
        message: &str,
    ) -> io::Result<Option<String>> {
        let Changes { tip, tree, .. } = changes;
        let changed = self.git()?.bytes(&["diff-tree", "-r", "-z", tip, tree]).await?;
        if changed.is_empty() {
            return Ok(Some(tip.clone()).filter(|tip| *tip != self.repository.base));
        }
        let changed: Vec<_> = entries(&changed).collect();
        let mut written = Vec::new();
        for [modes, name] in changed.as_chunks().0 {
            match modes.get(8..14) {
                Some(b"160000") => {
                    let name = String::from_utf8_lossy(name);
                    let cause =
                        format!("{name} is a repository itself, so its files would be lost");
                    return Err(io::Error::other(cause));
                }
                Some(b"000000") => {}
                _ => written.extend([name, &b"\0"[..]].concat()),
            }
        }
        self.refuse_filtered(written).await?;
        let commit = self.git()?.input(message).text(&["commit-tree", "-p", tip, tree]).await?;
        self.update_branch(&self.repository.lock().await?, &[&commit, tip]).await?;
        Ok(Some(commit))
    }

    /// Stored without its filter, a large file would bloat the history and a secret one be readable.
    async fn refuse_filtered(&self, names: Vec<u8>) -> io::Result<()> {
        if self.repository.filters.is_empty() {
            return Ok(());
        }
        let found =
            self.git()?.input(names).text(&["check-attr", "-z", "--stdin", "filter"]).await?;
        let found: Vec<_> = found.split('\0').collect();
        let in_use = |filter: &str| self.repository.filters.iter().any(|known| known == filter);
        match found.as_chunks().0.iter().find(|[_, _, filter]| in_use(filter)) {
            Some([name, _, filter]) => Err(io::Error::other(format!(
                "{name} needs the git filter `{filter}`, and longrein runs none"
            ))),
            None => Ok(()),
        }
    }

    pub(super) async fn has_ignored_files(&self) -> io::Result<bool> {
        let others = ["ls-files", "--others", "--directory", "--no-empty-directory"];
        Ok(!self.git()?.limit(1).bytes(&others).await?.is_empty())
    }
}
