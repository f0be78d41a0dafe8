//! The user's repository, as it was before any worker ran.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use longrein_core::Problem;
use serde::{Deserialize, Serialize};

use crate::git::{Git, both, entries, on_path};

/// The start of the name of every job's branch.
pub const BRANCHES: &str = "longrein";

/// The settings that shape a checkout or a commit and name no program.
const HARMLESS: [&str; 12] = [
    "user.name",
    "user.email",
    "core.autocrlf",
    "core.eol",
    "core.excludesfile",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.sharedrepository",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "core.symlinks",
];

/// A job's branch that has been locked for longer was left so by a git that was killed.
const LONGEST_LOCK: Duration = Duration::from_secs(1);

/// The user's repository, read once for any number of jobs.
#[derive(Debug, Clone)]
pub struct Origin {
    pub(crate) source: Source,
    /// The git folder of this checkout alone.
    pub(crate) git_folder: PathBuf,
    /// Every setting that holds in the checkout, in git's order.
    pub(crate) config: Vec<(String, String)>,
    /// Branches, remote branches and tags, as `packed-refs` lists them.
    pub(crate) references: String,
    /// Symbolic references such as `origin/HEAD`, each with its target.
    pub(crate) aliases: Vec<(String, String)>,
    /// The tops of all its checkouts.
    pub(crate) checkouts: Vec<PathBuf>,
}

/// The part of an [`Origin`] that is stored with each job, and is enough to commit its work.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    /// The git folder that all checkouts share.
    pub(crate) common: PathBuf,
    /// The top of the checkout. Version 0.1.0 did not store it.
    #[serde(default)]
    pub(crate) top: PathBuf,
    /// The way from there to the workspace.
    pub(crate) prefix: String,
    /// The commit that jobs start from.
    pub(crate) base: String,
    /// Each as `key=value`.
    pub(crate) settings: Vec<String>,
    /// The names of the user's content filters, such as `lfs`.
    pub(crate) filters: Vec<String>,
}

impl Origin {
    /// Reads the repository that holds `workspace`. Jobs start from `base`, or else from `HEAD`.
    pub fn around(workspace: &Path, base: Option<&str>) -> Result<Self, Problem> {
        let refuse = |why: &dyn Display, fix: &str| {
            let folder = workspace.display();
            Problem::bad_request(format!("no worktree can be made for {folder} ({why}); {fix}"))
        };
        let mut origin = Self::read(workspace)
            .map_err(|cause| refuse(&cause, "point --cwd at a git checkout"))?;
        let (revision, prefix) = (base.unwrap_or("HEAD"), &origin.source.prefix);
        let questions = [
            format!("{revision}^{{commit}}"),
            format!("{revision}^{{commit}}:{prefix}"),
            format!("refs/heads/{BRANCHES}"),
        ];
        let answers = Git::trusting(workspace).and_then(|git| look_up(git, &questions));
        let [commit, folder, in_the_way] =
            answers.map_err(|cause| refuse(&cause, "check the repository with `git fsck`"))?;
        origin.source.base = commit.ok_or_else(|| match base {
            Some(base) => refuse(&format_args!("{base:?} names no commit"), "check --base"),
            None => refuse(&"the repository has no commit", "make one"),
        })?;
        if folder.is_none() {
            let commit = base.unwrap_or("the last commit");
            return Err(refuse(&format_args!("the folder is not in {commit}"), "commit it"));
        }
        if in_the_way.is_some() {
            let why = format!("git allows no branch {BRANCHES}/… beside the branch {BRANCHES}");
            return Err(refuse(&why, "rename that branch"));
        }
        Ok(origin)
    }

    /// All but the base.
    pub(crate) fn read(workspace: &Path) -> io::Result<Self> {
        let ask = |args: &[&str]| Git::trusting(workspace)?.text(args);
        let places = ["--git-common-dir", "--git-dir", "--show-toplevel"];
        let format = "--format=%(objectname) %(refname) %(symref)";
        let ((places, config), listed) = both(
            || {
                both(
                    || ask(&[&["rev-parse"], &places[..]].concat()),
                    || ask(&["config", "--list", "-z"]),
                )
            },
            || ask(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"]),
        );
        let (places, config, listed) = (places?, config?, listed?);
        let places = places.lines().map(|path| workspace.join(path).canonicalize());
        let Ok([common, git_folder, top]) =
            <[_; 3]>::try_from(places.collect::<io::Result<Vec<_>>>()?)
        else {
            return Err(io::Error::other("its path holds a line break"));
        };
        let real = workspace.canonicalize()?;
        let prefix = real.strip_prefix(&top).unwrap_or("".as_ref()).display().to_string();

        let mut config: Vec<_> = (config.split_terminator('\0'))
            .map(|entry| entry.split_once('\n').unwrap_or((entry, "true")))
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect();
        // The last is our own, which keeps this git from running hooks.
        if let Some(ours) = config.iter().rposition(|(key, _)| key == "core.hookspath") {
            config.remove(ours);
        }
        let mut settings =
            vec!["user.name=longrein".into(), "user.email=longrein@localhost".into()];
        let mut filters = Vec::new();
        for (key, value) in &config {
            if HARMLESS.contains(&key.as_str()) && !value.is_empty() {
                settings.push(format!("{key}={value}"));
            }
            let filter = key.strip_prefix("filter.").and_then(|rest| rest.rsplit_once('.'));
            filters.extend(filter.map(|(name, _)| name.to_owned()));
        }
        filters.dedup();

        let (mut references, mut aliases) = (String::new(), Vec::new());
        let other_jobs = format!("refs/heads/{BRANCHES}/");
        for line in listed.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [_, name, _] if name.starts_with(&other_jobs) => {}
                [object, name, ""] => references += &format!("{object} {name}\n"),
                [_, name, target] => aliases.push((name.to_owned(), target.to_owned())),
                _ => {}
            }
        }
        let mut checkouts = vec![top.clone()];
        if common.join("worktrees").exists() {
            checkouts.extend(worktree_fields(&common, "worktree ")?.into_iter().map(PathBuf::from));
        }
        let source = Source { common, top, prefix, base: String::new(), settings, filters };
        Ok(Self { source, git_folder, config, references, aliases, checkouts })
    }

    /// The commit that jobs start from.
    pub fn base(&self) -> &str {
        &self.source.base
    }

    /// The git folder, which tells one repository from another.
    pub fn git_folder(&self) -> &Path {
        &self.source.common
    }

    /// The top of the checkout.
    pub fn top(&self) -> &Path {
        &self.source.top
    }

    /// The commit that `revision` names now, if this repository has it.
    pub fn commit(&self, revision: &str) -> io::Result<Option<String>> {
        self.source.commit(revision)
    }

    /// The contents of a file that this repository has stored under the name `object`.
    pub fn blob(&self, object: &str) -> io::Result<Vec<u8>> {
        Git::inside(&self.source.common)?.bytes(&["cat-file", "blob", "--end-of-options", object])
    }

    /// The commit at the tip of a branch, if there is such a branch.
    pub fn tip(&self, branch: &str) -> io::Result<Option<String>> {
        self.source.tip(branch)
    }

    /// Whether some checkout of the user's is on this branch.
    pub fn is_checked_out(&self, branch: &str) -> io::Result<bool> {
        self.source.is_checked_out(branch)
    }

    /// Why git would not make a branch of this name, if it would not.
    pub fn obstacle_to(&self, branch: &str) -> io::Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let checked = Git::inside(&self.source.common)?.ending(&["check-ref-format", &name])?;
        if !checked.status.success() || branch.starts_with('-') || branch == "HEAD" {
            return Ok(Some("git takes no branch of that name".into()));
        }
        let listing = ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"];
        let existing = Git::inside(&self.source.common)?.text(&listing)?;
        let nested = |above: &str, below: &str| below.starts_with(&format!("{above}/"));
        let clash = existing.lines().find(|other| nested(other, branch) || nested(branch, other));
        let clash = clash.or((branch == BRANCHES).then_some("of any job"));
        Ok(clash.map(|other| format!("git allows none of that name beside the branch {other}")))
    }

    /// The value of a setting that has one.
    pub(crate) fn setting(&self, key: &str) -> Option<&str> {
        self.config.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// Whether the clone may lack objects that its commits name.
    pub(crate) fn is_partial(&self) -> bool {
        let promises = |key: &str| key.ends_with(".promisor") || key == "extensions.partialclone";
        self.config.iter().any(|(key, value)| promises(key) && value != "false")
    }
}

impl Source {
    pub(crate) fn commit(&self, revision: &str) -> io::Result<Option<String>> {
        let [found] = look_up(Git::inside(&self.common)?, &[format!("{revision}^{{commit}}")])?;
        Ok(found)
    }

    pub(crate) fn tip(&self, branch: &str) -> io::Result<Option<String>> {
        self.commit(&format!("refs/heads/{branch}"))
    }

    pub(crate) fn is_checked_out(&self, branch: &str) -> io::Result<bool> {
        Ok(worktree_fields(&self.common, "branch refs/heads/")?.iter().any(|name| name == branch))
    }

    pub(crate) fn is_sparse(&self) -> bool {
        let mut values =
            self.settings.iter().filter_map(|s| s.strip_prefix("core.sparsecheckout="));
        values.next_back() == Some("true")
    }

    /// Moves a branch from `old` to `new`. An empty `old` creates it, and no `new` deletes it.
    pub(crate) fn move_branch(&self, branch: &str, new: Option<&str>, old: &str) -> io::Result<()> {
        let name = format!("refs/heads/{branch}");
        let lock = self.common.join(format!("{name}.lock"));
        let age = lock.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
        if age > Some(LONGEST_LOCK) && branch.starts_with(&format!("{BRANCHES}/")) {
            std::fs::remove_file(lock)?;
        }
        let mut git = Git::inside(&self.common)?.env("LONGREIN_OFF", "false");
        git = git.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        // Newer versions of git also take hooks from the configuration.
        let keys = Git::inside(&self.common)?.text(&["config", "--list", "--name-only", "-z"])?;
        let hooks = keys.split('\0').filter(|key| key.starts_with("hook."));
        for hook in hooks.filter_map(|key| key.strip_suffix(".command")) {
            git = git.args([format!("--config-env={hook}.enabled=LONGREIN_OFF")]);
        }
        let patient = "core.filesRefLockTimeout=5000";
        git = git.args(["-c", patient, "-c", "core.logAllRefUpdates=false"]);
        match new {
            Some(new) => git.run(&["update-ref", "--no-deref", &name, new, old]),
            None => git.run(&["update-ref", "--no-deref", "-d", &name, old]),
        }
    }
}

/// The object that each revision names, if it names one.
pub(crate) fn look_up<const N: usize>(
    git: Git,
    revisions: &[String; N],
) -> io::Result<[Option<String>; N]> {
    let lines: String = revisions.iter().map(|name| name.replace('\n', " ") + "\n").collect();
    let found = git.input(lines).text(&["cat-file", "--batch-check=%(objectname)"])?;
    let mut found = found.lines();
    Ok([(); N].map(|()| found.next().filter(|line| !line.contains(' ')).map(str::to_owned)))
}

fn worktree_fields(common: &Path, field: &str) -> io::Result<Vec<String>> {
    let listing = Git::inside(common)?.bytes(&["worktree", "list", "--porcelain", "-z"])?;
    let values = entries(&listing).filter_map(|entry| entry.to_str()?.strip_prefix(field));
    Ok(values.map(str::to_owned).collect())
}

pub(crate) fn runs_lfs(source: &Source) -> bool {
    source.filters.iter().any(|filter| filter == "lfs") && on_path("git-lfs").is_some()
}

/// The user's filters that longrein does not run.
pub(crate) fn unrun_filters(source: &Source) -> Vec<&str> {
    let names = source.filters.iter().map(String::as_str);
    names.filter(|name| *name != "lfs" || !runs_lfs(source)).collect()
}
