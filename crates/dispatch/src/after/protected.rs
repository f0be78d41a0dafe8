//! Paths that must end as they began, judged from the disk alone.
//!
//! Running tests leaves files beside them. So what git ignored *at the start* and did not track is
//! exempt, unless a glob names it. A worker gains nothing by ignoring a file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use longrein_core::{Problem, Reason};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{is_cache, listed};
use crate::stored;

const FILE: &str = "protected.json";
/// A sparse file of any size costs a worker nothing.
const MAX_HASHED_BYTES: u64 = 1 << 30;

/// The digest of each file, by its path in the workspace.
type Digests = BTreeMap<String, String>;

pub(crate) struct Protected {
    workspace: PathBuf,
    /// longrein's own files.
    skipped: Vec<PathBuf>,
    globs: Gitignore,
    /// The globs that end in a name, not in `*` or `**`.
    naming: Gitignore,
    /// The folders with which the globs start.
    starts: Vec<PathBuf>,
    /// Each `.gitignore` as it was at the start, from the top down.
    ignores: Vec<Gitignore>,
    /// The repository's top and its index as it was at the start.
    index: Option<(PathBuf, Vec<u8>)>,
    began: Digests,
}

/// What a follow-up must know, so that it does not take a damaged file for the original.
#[derive(Serialize, Deserialize)]
struct Handover {
    version: u32,
    /// The run has not been judged, so these are all its files, and not just the changed ones.
    all: bool,
    globs: Vec<String>,
    /// `None` for a file that did not exist.
    files: BTreeMap<String, Option<String>>,
}

impl Protected {
    /// Notes the files that `globs` match. `earlier` is the record of a run that this continues.
    pub(crate) fn note(
        workspace: PathBuf,
        skipped: Vec<PathBuf>,
        globs: &[String],
        earlier: Option<&Path>,
    ) -> Result<Self, Problem> {
        let written: Vec<_> = globs.iter().map(|glob| anchored(glob, &workspace)).collect();
        let names = |glob: &&String| !matches!(glob.rsplit('/').next(), Some("*" | "**" | ""));
        let top = longrein_settings::repository_root(&workspace).map(Path::to_owned);
        let mut protected = Self {
            globs: matcher(&workspace, written.iter())?,
            naming: matcher(&workspace, written.iter().filter(names))?,
            starts: written.iter().map(|glob| start(glob, &workspace)).collect(),
            ignores: top.as_deref().map(|top| ignores_above(&workspace, top)).unwrap_or_default(),
            index: top.and_then(|top| Some((top.clone(), index_of(&top)?))),
            began: Digests::new(),
            workspace,
            skipped,
        };
        let mut found = Vec::new();
        protected.began = protected.survey(Some(&mut found));
        protected.ignores.append(&mut found);
        if let Some(record) = earlier {
            protected.inherit(record)?;
        }
        Ok(protected)
    }

    fn inherit(&mut self, record: &Path) -> Result<(), Problem> {
        let Some(Handover { all, globs, files, .. }) = stored::read(&record.join(FILE))? else {
            return Ok(());
        };
        if all {
            let written: Vec<_> =
                globs.iter().map(|glob| anchored(glob, &self.workspace)).collect();
            let globs = matcher(&self.workspace, written.iter())?;
            self.began
                .retain(|path, _| !globs.matched_path_or_any_parents(path, false).is_ignore());
        }
        for (path, digest) in files {
            match digest {
                Some(digest) => self.began.insert(path, digest),
                None => self.began.remove(&path),
            };
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.began.is_empty()
    }

    /// Stores every original, for a follow-up after a KILL.
    pub(crate) fn store(&self, globs: &[String], record: &Path) -> Result<(), Problem> {
        let files = self.began.iter().map(|(path, digest)| (path.clone(), Some(digest.clone())));
        let (version, globs, files) = (stored::VERSION, globs.to_vec(), files.collect());
        stored::write(&record.join(FILE), &Handover { version, all: true, globs, files })
    }

    /// Fails if a file differs from its start. Only such files stay in the `record`: between two
    /// runs the user may change the others.
    pub(crate) fn judge(&self, record: &Path) -> Result<(), Problem> {
        let now = self.survey(None);
        let paths: BTreeSet<_> = self.began.keys().chain(now.keys()).collect();
        let changed = paths.into_iter().filter(|path| self.began.get(*path) != now.get(*path));
        let files: BTreeMap<_, _> =
            changed.map(|path| (path.clone(), self.began.get(path).cloned())).collect();
        let told = files.iter().map(|(path, began)| match (began, now.get(path)) {
            (None, _) => format!("{path} (added)"),
            (_, None) => format!("{path} (deleted)"),
            _ => path.clone(),
        });
        let told: Vec<_> = told.collect();
        let originals = Handover { version: stored::VERSION, all: false, globs: Vec::new(), files };
        let written = stored::write(&record.join(FILE), &originals);
        if told.is_empty() {
            return written;
        }
        let detail = format!("protected paths did not end as they began: {}", listed(&told));
        Err(Problem::new(Reason::ProtectedChanged, detail))
    }

    /// The protected files now. At the start, `found` collects the `.gitignore` files on the way.
    fn survey(&self, mut found: Option<&mut Vec<Gitignore>>) -> Digests {
        let mut digests = Digests::new();
        // Each folder, whether it is ignored, and whether a glob reached into it all the same.
        let mut folders = vec![(self.workspace.clone(), false, false)];
        while let Some((folder, in_ignored, reached)) = folders.pop() {
            if let Some(found) = &mut found
                && folder.join(".gitignore").is_file()
            {
                found.push(Gitignore::new(folder.join(".gitignore")).0);
            }
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                let path = entry.path();
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let leads_to_a_start = self.starts.iter().any(|start| start.starts_with(&path));
                let is_chaff = entry.file_name() == ".git" || is_cache(entry.file_name().as_ref());
                if (is_chaff && !leads_to_a_start) || self.skipped.contains(&path) {
                    continue;
                }
                if !is_folder && !self.globs.matched_path_or_any_parents(&path, false).is_ignore() {
                    continue;
                }
                let ignores =
                    self.ignores.iter().chain(found.iter().flat_map(|found| found.iter()));
                let ignored = in_ignored || is_ignored(ignores, &path, is_folder);
                let reached = reached || (ignored && self.starts.contains(&path));
                let named = !is_folder && self.naming.matched(&path, false).is_ignore();
                let exempt = ignored && !reached && !leads_to_a_start && !named;
                if exempt && !self.is_tracked(&path, is_folder) {
                    continue;
                }
                if is_folder {
                    folders.push((path, ignored, reached));
                } else if let Ok(relative) = path.strip_prefix(&self.workspace) {
                    digests.insert(relative.display().to_string(), digest(&path));
                }
            }
        }
        digests
    }

    /// Looks for the path in the index's bytes, since git itself must not start outside a sandbox.
    fn is_tracked(&self, path: &Path, is_folder: bool) -> bool {
        let Some((top, index)) = &self.index else { return false };
        let Ok(relative) = path.strip_prefix(top) else { return false };
        let entry =
            [relative.as_os_str().as_bytes(), if is_folder { b"/" } else { b"\0" }].concat();
        // Before an entry's path stands its length, or two bytes of flags.
        let starts_an_entry = |at: usize| at >= 2 && (index[at - 2] < 0x10 || index[at - 1] == 0);
        memchr::memmem::find_iter(index, &entry).any(starts_an_entry)
    }
}

/// A glob as `.gitignore` would have it. People also write `./tests` and whole paths.
fn anchored(glob: &str, workspace: &Path) -> String {
    let own = format!("{}/", workspace.display());
    let rest = glob.strip_prefix("./").or_else(|| glob.strip_prefix(&own));
    rest.map_or(glob.to_owned(), |rest| format!("/{rest}"))
}

fn matcher<'a>(
    workspace: &Path,
    globs: impl Iterator<Item = &'a String>,
) -> Result<Gitignore, Problem> {
    let refuse = |why: String| Problem::bad_request(format!("{why}; check --protect"));
    let mut builder = GitignoreBuilder::new(workspace);
    for glob in globs {
        if glob.trim().is_empty() || glob.starts_with('#') || glob.split('/').any(|it| it == "..") {
            return Err(refuse(format!("the glob {glob:?} names nothing in the workspace")));
        }
        builder.add_line(None, glob).map_err(|cause| refuse(cause.to_string()))?;
    }
    builder.build().map_err(|cause| refuse(cause.to_string()))
}

/// The path that `glob` spells out before its first wildcard.
fn start(glob: &str, workspace: &Path) -> PathBuf {
    let parts = glob.split('/').filter(|part| !part.is_empty());
    let plain = parts.take_while(|part| !part.contains(['*', '?', '[', '{', '!']));
    workspace.join(plain.collect::<PathBuf>())
}

/// The repository's `info/exclude`, and each `.gitignore` above the workspace.
fn ignores_above(workspace: &Path, top: &Path) -> Vec<Gitignore> {
    let above = workspace.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    let mut files: Vec<_> = above.map(|folder| (folder, folder.join(".gitignore"))).collect();
    files.push((top, top.join(".git/info/exclude")));
    let read = |(folder, file): (&Path, PathBuf)| {
        let mut builder = GitignoreBuilder::new(folder);
        builder.add(file);
        builder.build().ok()
    };
    files.into_iter().rev().filter(|(_, file)| file.is_file()).filter_map(read).collect()
}

fn index_of(top: &Path) -> Option<Vec<u8>> {
    let index = longrein_settings::GitFolders::at(top).own.join("index");
    index.is_file().then(|| fs::read(index).ok())?
}

fn is_ignored<'a>(
    ignores: impl DoubleEndedIterator<Item = &'a Gitignore>,
    path: &Path,
    is_folder: bool,
) -> bool {
    let applying = ignores.rev().filter(|ignore| path.starts_with(ignore.path()));
    let mut verdicts = applying.map(|ignore| ignore.matched(path, is_folder));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}

/// Covers a link's target, whether the file can be run, and its contents.
fn digest(path: &Path) -> String {
    let mut hasher = Sha256::new();
    hasher.update(fs::read_link(path).unwrap_or_default().as_os_str().as_bytes());
    let mut contents = || {
        let found = path.metadata()?;
        if !found.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        hasher.update(format!("\0{} {}\0", found.len(), found.mode() & 0o100));
        let (mut file, mut buffer) = (File::open(path)?.take(MAX_HASHED_BYTES), vec![0; 1 << 16]);
        while let length @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..length]);
        }
        io::Result::Ok(())
    };
    if let Err(cause) = contents() {
        hasher.update(cause.kind().to_string());
    }
    hex::encode(hasher.finalize())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const SETUP: &str = "git init -q . && mkdir -p tests/unit tests/out src dist \
        && printf '*.log\\n.env\\ndist/\\nout/\\n' > .gitignore \
        && for f in tests/a.py tests/unit/b.py tests/kept.log tests/old.log tests/out/x src/a.py \
           .env dist/app.js; do echo 1 > $f; done && git add . && git add -f tests/kept.log";

    fn sh(folder: &Path, script: &str) {
        let status = Command::new("sh").args(["-c", script]).current_dir(folder).status();
        assert!(status.unwrap().success(), "{script}");
    }

    fn note(workspace: &Path, glob: &str, earlier: Option<&Path>) -> Protected {
        let workspace = workspace.canonicalize().unwrap();
        Protected::note(workspace, Vec::new(), &[glob.into()], earlier).unwrap()
    }

    #[test]
    fn a_change_is_found_and_what_tests_leave_behind_is_not() {
        for (glob, work, named) in [
            ("tests/**", "echo 2 > tests/unit/b.py", Some("tests/unit/b.py")),
            ("tests", "rm -r tests/unit", Some("tests/unit/b.py (deleted)")),
            ("./tests/", "chmod +x tests/a.py", Some("tests/a.py")),
            ("b.py", "ln -sf ../a.py tests/unit/b.py", Some("tests/unit/b.py")),
            ("tests/**", "echo c.py >> .gitignore; touch tests/c.py", Some("tests/c.py (added)")),
            ("tests/**", "echo 2 > tests/kept.log", Some("tests/kept.log")),
            (".env", "echo 2 > .env", Some(".env")),
            ("dist/**", "echo 2 > dist/app.js", Some("dist/app.js")),
            ("tests/**", "echo 2 > tests/a.py; echo 1 > tests/a.py; echo 2 > src/a.py", None),
            ("tests/**", "mkdir tests/__pycache__; touch tests/__pycache__/a.pyc", None),
            ("tests/**", "for f in old.log new.log out/x; do echo 2 > tests/$f; done", None),
            ("*.js", "echo 2 > dist/app.js", None),
        ] {
            let (workspace, record) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            sh(workspace.path(), SETUP);
            let protected = note(workspace.path(), glob, None);
            sh(workspace.path(), work);
            let detail = protected.judge(record.path()).err().map(|problem| problem.detail);
            let listed = detail.as_deref().map(|detail| detail.split_once(": ").unwrap().1);
            assert_eq!(listed, named, "{glob} after {work}");
        }
    }

    #[test]
    fn a_follow_up_does_not_take_a_damaged_file_for_the_original() {
        for killed in [false, true] {
            let (workspace, record) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            let (workspace, record) = (workspace.path(), record.path());
            sh(workspace, SETUP);
            let first = note(workspace, "tests/**", None);
            first.store(&["tests/**".into()], record).unwrap();
            sh(workspace, "echo 2 > tests/a.py; touch tests/c.py");
            assert!(killed || first.judge(record).is_err());

            let second = note(workspace, "tests/**", Some(record));
            let detail = second.judge(record).unwrap_err().detail;
            assert!(detail.ends_with("tests/a.py, tests/c.py (added)"), "{detail}");
            sh(workspace, "echo 1 > tests/a.py; rm tests/c.py");
            assert_eq!(second.judge(record), Ok(()));
        }
    }
}
