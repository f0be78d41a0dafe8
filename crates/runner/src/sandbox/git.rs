//! Git inside the sandbox: a worker can commit, but cannot leave behind anything that the user's
//! next git command would run.

use std::fs;
use std::path::{Path, PathBuf};

use longrein_core::{Backend, Problem, git_config_values};
use longrein_settings::{GitFolders, follow_git_pointer};

use super::variable;
use super::view::{Layer, View};
use crate::Environment;

/// Git follows includes no deeper.
const INCLUDE_DEPTH: usize = 10;

/// Shows the user's own git configuration, but not the credentials that lie beside it.
pub(super) fn reveal_identity(view: &mut View, env: &Environment, home: &Path) {
    for config in user_configs(env, home) {
        let ignores = config.paths("core", "excludesfile", home, home);
        for path in ignores.chain([config.path.clone()]).filter(|path| path.is_file()) {
            view.reveal(&path);
        }
    }
    for name in ["ignore", "attributes"] {
        view.reveal(&user_folder(env, home).join(name));
    }
}

fn user_folder(env: &Environment, home: &Path) -> PathBuf {
    variable(env, "XDG_CONFIG_HOME").map_or(home.join(".config"), Path::to_owned).join("git")
}

fn user_configs(env: &Environment, home: &Path) -> Vec<Config> {
    let usual = [home.join(".gitconfig"), user_folder(env, home).join("config")];
    let files = usual.into_iter().chain(variable(env, "GIT_CONFIG_GLOBAL").map(Path::to_owned));
    files.flat_map(|file| with_includes(file, home)).collect()
}

/// What a commit in a workspace would meet in the user's and the repository's configuration.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GitHabits {
    /// A name and an address are set.
    pub has_identity: bool,
    /// Commits or tags may be signed.
    pub signs: bool,
}

impl GitHabits {
    /// Reads the files, and starts no git.
    pub fn of(workspace: &Path, env: &Environment, home: &Path) -> Self {
        let own = GitFolders::holding(workspace).map(|found| found.common.join("config"));
        let others = own.into_iter().chain(["/etc/gitconfig".into()]);
        let mut configs = user_configs(env, home);
        configs.extend(others.flat_map(|path| with_includes(path, home)));
        let sets = |section, key| configs.iter().any(|it| it.values(section, key).count() > 0);
        Self {
            has_identity: sets("user", "name") && sets("user", "email"),
            signs: sets("commit", "gpgsign") || sets("tag", "gpgsign"),
        }
    }
}

/// Shows the repository that the workspace belongs to. With `commits`, a workspace that is only a
/// folder of it can commit too.
pub(super) fn reveal_repository(view: &mut View, workspace: &Path, commits: bool) {
    let Some(repository) = GitFolders::holding(workspace) else { return };
    // A repository of the home folder holds what is meant to be hidden.
    if repository.top != workspace && view.holds_private(&repository.top) {
        return;
    }
    // Without the rest of the checkout, git would take its files for deleted.
    view.reveal(&repository.top);
    let is_plain = repository.common == repository.top.join(".git");
    if points_back(&repository) || (is_plain && repository.top != workspace) {
        view.reveal(&repository.common);
        if (commits || repository.top == workspace) && view.is_writable(workspace) {
            view.put(&repository.common, Layer::Writable);
        }
    }
}

/// The git folder that a commit in `workspace` writes to, if that lies outside it: a linked
/// worktree's or a submodule's. The `external` sandbox opens it along with the workspace.
pub fn outside_git_folder(workspace: &Path) -> Option<PathBuf> {
    let repository = GitFolders::holding(workspace).filter(|found| found.top == workspace)?;
    points_back(&repository).then_some(repository.common).filter(|at| !at.starts_with(workspace))
}

/// Whether a git folder elsewhere names this checkout as its own. A pointer alone proves nothing:
/// it came with the workspace, and could name any repository of the user's.
fn points_back(GitFolders { top, own, common }: &GitFolders) -> bool {
    if own == common {
        let config = Config::read(own.join("config"));
        let mut named = config.paths("core", "worktree", own, own);
        return named.any(|path| path.canonicalize().is_ok_and(|path| path == *top));
    }
    own.parent() == Some(&common.join("worktrees"))
        && follow_git_pointer(&own.join("gitdir"), "") == Some(top.join(".git"))
}

/// Makes read-only whatever tells git which code to run, or where to look for that.
pub(super) fn protect(
    view: &mut View,
    workspace: &Path,
    env: &Environment,
    home: &Path,
    backend: Backend,
) -> Result<(), Problem> {
    let repository = GitFolders::holding(workspace);
    let entry = workspace.join(".git");
    if repository.as_ref().is_none_or(|found| found.own != entry) {
        view.protect(&entry, None)?;
    }
    let Some(GitFolders { top, own, common }) = repository else { return Ok(()) };

    let own_writable = view.is_writable(&own);
    // These hold the config and hooks of other checkouts.
    for others in ["worktrees", "modules"].map(|name| common.join(name)) {
        if backend == Backend::Landlock {
            protect_each(view, &others, INCLUDE_DEPTH)?;
        } else if others.is_dir() {
            view.protect(&others, None)?;
        }
    }
    if own_writable && !view.is_writable(&own) {
        view.put(&own, Layer::Writable);
    }
    if own != common {
        view.protect(&own.join("gitdir"), Some(""))?;
    }

    let mut hooks = vec![common.join("hooks")];
    let mut configs = with_includes(common.join("config"), home);
    if configs.iter().any(|config| config.values("extensions", "worktreeconfig").count() > 0) {
        for folder in [&own, &common] {
            configs.extend(with_includes(folder.join("config.worktree"), home));
        }
    }
    for config in &configs {
        view.protect(&config.path, Some(""))?;
    }
    for config in configs.iter().chain(&user_configs(env, home)) {
        hooks.extend(config.paths("core", "hookspath", &top, home));
    }
    for folder in hooks.iter().filter(|folder| **folder != top) {
        view.protect(folder, None)?;
        // A hook is often a link to a script in the checkout.
        for hook in fs::read_dir(folder).into_iter().flatten().flatten() {
            if hook.file_type().is_ok_and(|kind| kind.is_symlink()) {
                view.protect(&hook.path(), Some(""))?;
            }
        }
    }
    // This file sends git to another folder for config and hooks. The placeholder names its own.
    for folder in [&own, &common] {
        view.protect(&folder.join("commondir"), Some("./\n"))?;
    }
    Ok(())
}

/// Protects only the config and hooks of the git folders below `folder`. What is protected is
/// compared afterwards, and the rest of those folders changes whenever the user works.
fn protect_each(view: &mut View, folder: &Path, depth: usize) -> Result<(), Problem> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let mut below = entry.path();
        if depth == 0 || !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            continue;
        }
        if below.join("HEAD").exists() {
            for name in ["config", "config.worktree", "commondir", "hooks"] {
                view.protect(&below.join(name), None)?;
            }
            below.push("modules");
        }
        protect_each(view, &below, depth - 1)?;
    }
    Ok(())
}

/// A config file and every file that it may include, whether those exist or not.
fn with_includes(path: PathBuf, home: &Path) -> Vec<Config> {
    let mut configs = vec![Config::read(path)];
    let mut done = 0;
    for _ in 0..INCLUDE_DEPTH {
        let mut included = Vec::new();
        for config in &configs[done..] {
            let folder = config.path.parent().unwrap_or(home);
            for section in ["include", "includeif"] {
                included.extend(config.paths(section, "path", folder, home));
            }
        }
        done = configs.len();
        for path in included {
            if configs.iter().all(|config| config.path != path) {
                configs.push(Config::read(path));
            }
        }
    }
    configs
}

/// A git config file, read far enough to find the paths in it.
struct Config {
    path: PathBuf,
    text: String,
}

impl Config {
    fn read(path: PathBuf) -> Self {
        let bytes = if path.is_file() { fs::read(&path).unwrap_or_default() } else { Vec::new() };
        Self { path, text: String::from_utf8_lossy(&bytes).into_owned() }
    }

    fn values(&self, section: &str, key: &str) -> impl Iterator<Item = String> {
        git_config_values(&self.text, section, key).into_iter()
    }

    /// The values as paths; relative ones start at `base`.
    fn paths(
        &self,
        section: &str,
        key: &str,
        base: &Path,
        home: &Path,
    ) -> impl Iterator<Item = PathBuf> {
        self.values(section, key).filter(|value| !value.is_empty()).map(|value| {
            value.strip_prefix("~/").map_or_else(|| base.join(&value), |rest| home.join(rest))
        })
    }
}
