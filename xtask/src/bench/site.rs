//! A benchmark's throwaway home and workspace, and the commands that run in them.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::measure::megabytes;
use crate::enclosure;

pub(super) struct Site {
    pub(super) longrein: PathBuf,
    path: OsString,
    /// On a real disk, since a run's record is part of its cost.
    folder: TempDir,
    /// Not under a temporary folder, where a read-only run would need bubblewrap.
    workspace: TempDir,
}

/// What GNU time saw of a command and its descendants.
pub(super) struct Usage {
    /// The peak resident set of the largest process.
    pub(super) megabytes: f64,
    pub(super) processor_ms: f64,
}

impl Site {
    pub(super) fn new(longrein: &Path, parent: &Path) -> Result<Self> {
        let private = enclosure::private_folder().map_or(parent.into(), PathBuf::from);
        // Only what the benchmarks start, without version managers' slow shims before it.
        let node = which::which("node").ok().and_then(|node| Some(node.parent()?.to_owned()));
        let site = Self {
            longrein: longrein.canonicalize().context("cannot find the program to measure")?,
            path: env::join_paths(node.into_iter().chain(["/usr/bin".into(), "/bin".into()]))?,
            folder: tempfile::tempdir_in(parent)?,
            workspace: tempfile::tempdir_in(private)?,
        };
        fs::create_dir(site.at("home"))?;
        Ok(site)
    }

    pub(super) fn at(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn workspace(&self) -> &Path {
        self.workspace.path()
    }

    pub(super) fn write(&self, name: &str, contents: &str) -> Result<PathBuf> {
        let path = self.at(name);
        fs::write(&path, contents)?;
        if contents.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
        Ok(path)
    }

    /// `program` with the words of `line`, in the workspace and a cleared environment.
    pub(super) fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(self.workspace());
        command.env_clear().env("HOME", self.at("home")).env("PATH", &self.path);
        command
    }

    pub(super) fn longrein(&self, line: &str) -> Command {
        self.command(&self.longrein, line)
    }

    /// `command` under GNU time, for [`usage`](Self::usage). Asking the kernel from here would
    /// count this process's memory too, since a child starts as a copy of it.
    pub(super) fn metered(&self, command: &Command) -> Result<Command> {
        let mut time = self.command(which::which("time")?, "--quiet --format %M,%U,%S --output");
        time.arg(self.at("usage")).arg(command.get_program()).args(command.get_args());
        Ok(time)
    }

    /// That of the last metered command.
    pub(super) fn usage(&self) -> Result<Usage> {
        let text = fs::read_to_string(self.at("usage"))?;
        let numbers = text.trim().split(',').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let [peak, user, system] = numbers[..].try_into()?;
        Ok(Usage { megabytes: megabytes(peak), processor_ms: (user + system) * 1e3 })
    }

    /// Makes the workspace a git repository of this many committed files, twenty to a folder.
    pub(super) fn make_repository(&self, files: usize) -> Result<()> {
        for number in 0..files {
            let folder = self.workspace().join(format!("part-{}", number / 20));
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(format!("{number}.txt")), "draft\n")?;
        }
        self.git("init --quiet")?;
        self.git("add --all")?;
        self.git("-c user.name=Bench -c user.email=bench@example.invalid commit -m start").map(drop)
    }

    pub(super) fn git(&self, line: &str) -> Result<String> {
        Ok(super::measure::time(&mut self.command("git", line))?.stdout)
    }
}
