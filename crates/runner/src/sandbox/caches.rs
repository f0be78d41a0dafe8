//! Build caches that a run can write, and through which it cannot alter the user's own.
//!
//! Where the back end can, a run's changes lie over the user's cache, at the same path: it starts
//! warm, and what the user has built stays fresh. Otherwise a variable sends the tool to a folder
//! of the run's. No two runs share a folder, so neither can spoil the other's.

use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::variable;
use super::view::{Layer, View};
use crate::Environment;

/// What a folder is to its tool.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// Anything in it is fetched or built again when it is missing.
    Downloads,
    /// The tool fails without it, so with no overlay the user's own stays in use, read-only.
    Installs,
}
use Holds::{Downloads, Installs};

/// The variable that moves each cache, if it has one, and its place on Linux. `.cache` follows
/// `XDG_CACHE_HOME`.
const CACHES: &[(&str, &str, Holds)] = &[
    ("CARGO_HOME", ".cargo", Downloads),
    ("GOMODCACHE", "go/pkg/mod", Downloads),
    ("GOCACHE", ".cache/go-build", Downloads),
    ("PIP_CACHE_DIR", ".cache/pip", Downloads),
    ("UV_CACHE_DIR", ".cache/uv", Downloads),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", Installs),
    ("POETRY_CACHE_DIR", ".cache/pypoetry", Installs),
    ("PRE_COMMIT_HOME", ".cache/pre-commit", Downloads),
    ("npm_config_cache", ".npm", Downloads),
    ("YARN_CACHE_FOLDER", ".cache/yarn", Installs),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", Installs),
    ("COREPACK_HOME", ".cache/node/corepack", Downloads),
    ("BUN_INSTALL_CACHE_DIR", ".bun/install/cache", Downloads),
    ("DENO_DIR", ".cache/deno", Downloads),
    ("PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright", Installs),
    ("CCACHE_DIR", ".cache/ccache", Downloads),
    ("NUGET_PACKAGES", ".nuget/packages", Downloads),
    ("", ".local/share/pnpm/store", Installs),
    ("", ".m2/repository", Installs),
    ("", ".gradle/caches", Installs),
    ("", ".gradle/wrapper", Installs),
];

/// Yarn 2 takes this for the project's own cache, so it is never set.
const NEVER_SET: [&str; 2] = ["", "YARN_CACHE_FOLDER"];

/// The caches of one run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caches {
    /// Holds `own`, which commands can write, and `layers`, which they cannot reach.
    folder: PathBuf,
    /// Each of the user's folders that gets an overlay, with its number in `layers`.
    overlaid: Vec<(PathBuf, usize)>,
    readable: Vec<PathBuf>,
    users_cargo: PathBuf,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Caches {
    /// Plans caches in `folder`, which lies in the scratch folder, for the caller whose variables are `caller`. Creates nothing.
    pub fn new(caller: &Environment, home: &Path, folder: PathBuf, overlays: bool) -> Self {
        let users_cargo = users_folder(caller, home, "CARGO_HOME", ".cargo");
        let (overlaid, readable, variables) = Default::default();
        let mut caches = Self { folder, overlaid, readable, users_cargo, variables };
        for (number, &(name, usual, holds)) in CACHES.iter().enumerate() {
            let users = users_folder(caller, home, name, usual);
            let exists = users.is_dir();
            let place = if exists && overlays && caches.can_overlay(&users, home) {
                caches.overlaid.push((users.clone(), number));
                users
            } else {
                caches.readable.extend(exists.then(|| users.clone()));
                if exists && holds == Installs { users } else { caches.own(usual) }
            };
            if !NEVER_SET.contains(&name) {
                caches.variables.push((name, place));
            }
        }
        caches
    }

    /// Only an overlay on `users`, with its folders made by the caller.
    pub(crate) fn over(folder: &Path, users: PathBuf) -> Self {
        let (readable, users_cargo, variables) = Default::default();
        Self { folder: folder.into(), overlaid: vec![(users, 0)], readable, users_cargo, variables }
    }

    /// Only its owner's files can be changed through an overlay, which cannot hold its own changes.
    fn can_overlay(&self, users: &Path, home: &Path) -> bool {
        let user = rustix::process::getuid().as_raw();
        users.metadata().is_ok_and(|found| found.uid() == user)
            && ![home, &self.folder].iter().any(|inner| inner.starts_with(users))
    }

    /// A writable folder that lasts as long as the caches, such as for a build's output.
    pub fn own(&self, name: &str) -> PathBuf {
        let name = name.trim_start_matches(".cache/").trim_start_matches('.');
        self.folder.join("own").join(name.replace('/', "-"))
    }

    /// Sends each tool to its cache.
    pub fn set_variables(&self, caller: &Environment, env: &mut Environment) {
        env.extend(self.variables.iter().map(|(name, path)| (name.into(), path.into())));
        // Go reads a module cache as it does a proxy.
        let modules = self.readable.iter().map(|users| users.join("cache/download"));
        if let Some(modules) = modules.into_iter().find(|modules| modules.is_dir())
            && let Some(modules) = modules.to_str().filter(|path| !path.contains([',', '|', ' ']))
            && let Some(proxy) = go_proxy(caller)
        {
            env.insert("GOPROXY".into(), format!("file://{modules},{proxy}").into());
        }
    }

    /// Every folder that a tool may write its cache to.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.overlaid.iter().map(|(users, _)| users.clone()).chain([self.folder.join("own")])
    }

    /// Creates the folders that are missing. `workspace` says which of the user's crates are wanted.
    pub fn create(&self, workspace: &Path) -> io::Result<()> {
        // Only a new folder is filled: in an old one, a worker may have left links.
        if self.folder.symlink_metadata().is_err() {
            fs::create_dir_all(self.own(".cargo"))?;
            if self.readable.contains(&self.users_cargo) {
                lend_crates(&self.users_cargo, &self.own(".cargo"), workspace)?;
            }
        }
        for (_, number) in &self.overlaid {
            fs::create_dir_all(self.layer(*number).join("upper"))?;
            fs::create_dir_all(self.layer(*number).join("work"))?;
        }
        Ok(())
    }

    fn layer(&self, number: usize) -> PathBuf {
        self.folder.join("layers").join(number.to_string())
    }

    pub(super) fn show(&self, view: &mut View) {
        for users in &self.readable {
            view.reveal(users);
        }
        for (users, number) in &self.overlaid {
            view.put(users, Layer::Overlay(self.layer(*number)));
        }
        // The checks must run the user's own cargo, with the user's own settings.
        if self.users_cargo.is_absolute() {
            for name in ["bin", "config", "config.toml"] {
                view.put(&self.users_cargo.join(name), Layer::ReadOnly);
            }
            for name in ["credentials", "credentials.toml"] {
                view.hide(&self.users_cargo.join(name));
            }
        }
    }

    /// Keeps a worker from putting a link where the next process gets a mount.
    pub(super) fn seal(&self, view: &mut View) {
        if let Ok(layers) = self.folder.join("layers").canonicalize() {
            view.freeze(&layers);
        }
    }
}

fn users_folder(caller: &Environment, home: &Path, name: &str, usual: &str) -> PathBuf {
    let named = variable(caller, name).or_else(|| variable(caller, &name.to_uppercase()));
    if let Some(named) = named {
        return named.to_owned();
    }
    if let Some(name) = usual.strip_prefix(".cache/") {
        let apple = Some(home.join("Library/Caches")).filter(|all| all.join(name).is_dir());
        let all = variable(caller, "XDG_CACHE_HOME").map(Path::to_owned).or(apple);
        return all.unwrap_or_else(|| home.join(".cache")).join(name);
    }
    match (usual.strip_prefix("go/"), variable(caller, "GOPATH")) {
        (Some(rest), Some(paths)) => {
            std::env::split_paths(paths).next().unwrap_or_default().join(rest)
        }
        _ => home.join(usual),
    }
}

/// The caller's proxy, which a variable of ours would otherwise take the place of.
fn go_proxy(caller: &Environment) -> Option<String> {
    if let Some(named) = caller.get(std::ffi::OsStr::new("GOPROXY")) {
        return Some(named.to_str()?.to_owned()).filter(|proxy| !proxy.contains('@'));
    }
    let saved = fs::read_to_string(variable(caller, "HOME")?.join(".config/go/env"));
    let saved = saved.unwrap_or_default();
    let proxy = saved.lines().find_map(|line| line.strip_prefix("GOPROXY="));
    Some(proxy.unwrap_or("https://proxy.golang.org,direct").to_owned())
        .filter(|proxy| !proxy.contains('@'))
}

/// Gives a new Cargo home the user's settings, and the downloads that the lock file names.
fn lend_crates(users: &Path, own: &Path, workspace: &Path) -> io::Result<()> {
    for name in ["config", "config.toml"].into_iter().filter(|name| users.join(name).exists()) {
        symlink(users.join(name), own.join(name))?;
    }
    let lock = workspace.ancestors().map(|at| at.join("Cargo.lock")).find(|lock| lock.is_file());
    let lock = lock.and_then(|lock| fs::read_to_string(lock).ok()).unwrap_or_default();
    let is_plain = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
    let values = |key| {
        let quoted = lock.lines().filter_map(move |line| line.strip_prefix(key));
        quoted.map(|value| value.trim().trim_matches('"'))
    };
    let mut wanted = vec![("index", "config.json".to_owned())];
    let packages = lock.split("[[package]]").skip(1).count();
    // The file's own version comes first.
    let versions: Vec<_> = values("version = ").collect();
    let versions = versions.iter().skip(versions.len().saturating_sub(packages));
    for (name, version) in values("name = ").zip(versions) {
        if name.is_ascii() && !name.contains('.') && is_plain(&name) && is_plain(version) {
            wanted.push(("cache", format!("{name}-{version}.crate")));
            wanted.push(("index", format!(".cache/{}", index_path(&name.to_lowercase()))));
        }
    }
    for registry in users.join("registry/index").read_dir().into_iter().flatten().flatten() {
        for (part, file) in &wanted {
            let relative = Path::new("registry").join(part).join(registry.file_name()).join(file);
            let (from, to) = (users.join(&relative), own.join(&relative));
            if from.is_file() {
                fs::create_dir_all(to.parent().unwrap_or(own))?;
                fs::copy(from, to)?;
            }
        }
    }
    Ok(())
}

/// Where a registry's index keeps the crate `name`.
fn index_path(name: &str) -> String {
    match name.len() {
        length @ 0..=2 => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}
