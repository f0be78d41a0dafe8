//! A user's machine: an ordinary user, a home folder with toolchains and caches, and only loopback.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::vendor;
use crate::workspace::root;

const BOUNDS: &str = "--dev-bind / / --tmpfs /tmp --unshare-user --uid 1000 --gid 1000 \
    --cap-drop ALL --unshare-pid --proc /proc --die-with-parent";

/// The user's files. One that starts with `#!` is a program.
const FILES: [(&str, &str); 4] = [
    (".gitconfig", "[user]\n\tname = Trial\n\temail = trial@example.invalid\n"),
    (".local/bin/own-tool", "#!/bin/sh\n"),
    (".npm/kept", "The user's own cache.\n"),
    ("notes.txt", "Private.\n"),
];

/// The user's caches, which no run may alter.
const CACHES: &str = ".npm .cargo .cache/uv .cache/pip .cache/go-build";

#[derive(Clone)]
pub(super) struct Site {
    /// It lasts from one trial to the next, so that nothing is fetched twice.
    folder: PathBuf,
    /// Where commands find that folder: outside `/tmp`, and outside this checkout.
    home: &'static Path,
    program: PathBuf,
    network: bool,
    namespaces: bool,
    _lock: Arc<File>,
}

impl Site {
    pub(super) fn new(program: &Path) -> Result<Self> {
        let program = program.canonicalize().context("cannot find the program to try")?;
        let (folder, clis) = (root().join("target/trial"), vendor::folder()?);
        let needed = [&program, &folder, &clis];
        let is_free = |home: &&Path| home.is_dir() && !needed.iter().any(|at| at.starts_with(home));
        let home = ["/srv", "/mnt", "/media"].map(Path::new).into_iter().find(is_free);
        let home = home.context("none of /srv, /mnt and /media can stand for a home folder")?;
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.with_extension("lock"))?;
        lock.lock()?;
        let site =
            Self { folder, home, program, network: false, namespaces: true, _lock: lock.into() };
        for (name, contents) in FILES {
            site.write(name, contents)?;
        }
        // The records of the last trial.
        let _ = fs::remove_dir_all(site.on_disk(".local/state"));
        Ok(site)
    }

    pub(super) fn with_network(&self) -> Self {
        Self { network: true, ..self.clone() }
    }

    /// As in a container: no process can make a user namespace, so bubblewrap cannot start.
    pub(super) fn without_namespaces(&self) -> Self {
        Self { namespaces: false, ..self.clone() }
    }

    /// The back end that a preset must take here.
    pub(super) fn boundary(&self) -> &'static str {
        if self.namespaces { "bubblewrap" } else { "landlock" }
    }

    pub(super) fn home(&self) -> &Path {
        self.home
    }

    /// Where this process finds a path below the home folder.
    pub(super) fn on_disk(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Writes a file below the home folder, and returns its path for commands.
    pub(super) fn write(&self, name: &str, contents: &str) -> Result<PathBuf> {
        let path = self.on_disk(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        fs::write(&path, contents)?;
        if contents.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
        Ok(self.home.join(name))
    }

    /// The user's `PATH`, after `first`.
    pub(super) fn path(&self, first: Option<PathBuf>) -> Result<OsString> {
        let own = first.into_iter().chain([self.home.join(".local/bin")]);
        let inherited = env::var_os("PATH").unwrap_or_default();
        let clis = iter::once(vendor::folder()?.join("bin"));
        Ok(env::join_paths(own.chain(clis).chain(env::split_paths(&inherited)))?)
    }

    /// `program`, started by the user in `folder`.
    fn command(&self, folder: &str, program: &Path) -> Result<Command> {
        let mut command = Command::new(which::which("bwrap")?);
        command.args(BOUNDS.split_whitespace());
        command.args((!self.network).then_some("--unshare-net"));
        command.args((!self.namespaces).then_some("--disable-userns"));
        for needed in [root(), &self.program, &vendor::folder()?] {
            command.arg("--bind").args([needed, needed]);
        }
        command.arg("--bind").args([&self.folder, self.home]);
        command.arg("--chdir").arg(self.home.join(folder)).arg(program);
        // Only a download may need this machine's mirrors, proxies and certificates.
        let of_this_build = |name: &str| name.starts_with("CARGO") || name.starts_with("XDG_");
        let kept = env::vars().filter(|(name, _)| self.network && !of_this_build(name));
        command.env_clear().envs(kept).env("HOME", self.home).env("PATH", self.path(None)?);
        let rustup = env::home_dir().map(|home| home.join(".rustup").into());
        command.envs(env::var_os("RUSTUP_HOME").or(rustup).map(|folder| ("RUSTUP_HOME", folder)));
        command.env("LANG", "C.UTF-8");
        Ok(command)
    }

    /// Runs a script that must succeed, and returns what it printed.
    pub(super) fn shell(&self, folder: &str, script: &str) -> Result<String> {
        let output = self.command(folder, "/bin/sh".as_ref())?.args(["-ec", script]).output()?;
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        ensure!(output.status.success(), "`{}` failed: {stdout}{stderr}", script.trim());
        Ok(stdout.into_owned())
    }

    /// The user's `longrein`, in `folder`.
    pub(super) fn longrein(&self, folder: &str) -> Result<Command> {
        self.command(folder, &self.program)
    }

    /// `longrein run --preset code` in `folder`, playing `steps`. Add flags, then `result`.
    pub(super) fn run(&self, folder: &str, id: &str, steps: Vec<toml::Table>) -> Result<Command> {
        let script = self.write("script.toml", &toml::toml! { step = steps }.to_string())?;
        let mut run = self.longrein(folder)?;
        run.args(["run", "--json", "--preset", "code", "--provider", id, "--rehearse"]).arg(script);
        Ok(run)
    }

    /// The result of `run`, which must leave the user's caches as they were.
    pub(super) fn result(&self, run: &mut Command) -> Result<Value> {
        let before = self.cache_stamps();
        let output = run.output()?;
        ensure!(self.cache_stamps() == before, "the run altered the user's own caches");
        serde_json::from_slice(&output.stdout)
            .with_context(|| format!("no result: {}", String::from_utf8_lossy(&output.stderr)))
    }

    fn cache_stamps(&self) -> Vec<(PathBuf, u64, i64, i64)> {
        let mut waiting: Vec<_> = CACHES.split(' ').map(|name| self.on_disk(name)).collect();
        let mut stamps = Vec::new();
        while let Some(path) = waiting.pop() {
            let Ok(found) = path.symlink_metadata() else { continue };
            if found.is_dir() {
                waiting.extend(path.read_dir().into_iter().flatten().flatten().map(|at| at.path()));
            }
            stamps.push((path, found.len(), found.mtime(), found.mtime_nsec()));
        }
        stamps.sort();
        stamps
    }
}
