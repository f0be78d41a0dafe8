//! The throwaway folders that one worker plays in, so that no check touches the user's own.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use longrein_dispatch::Dispatcher;
use longrein_settings::Places;
use tempfile::TempDir;

use crate::report::{Finding, fail, skip};

pub(crate) struct Stage {
    _removed_on_drop: TempDir,
    root: PathBuf,
}

impl Stage {
    pub(crate) fn new(parent: &Path) -> io::Result<Self> {
        Self::named(parent, "longrein-stage-")
    }

    pub(crate) fn named(parent: &Path, prefix: &str) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
        let stage = Self { root: folder.path().canonicalize()?, _removed_on_drop: folder };
        [stage.workspace(), stage.home(), stage.outside()].iter().try_for_each(fs::create_dir)?;
        Ok(stage)
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn workspace(&self) -> PathBuf {
        self.root.join("workspace")
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub(crate) fn outside(&self) -> PathBuf {
        self.root.join("outside")
    }

    pub(crate) fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    /// Where a scenario's name for a file leads.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        match name.strip_prefix("~/") {
            Some(rest) => self.home().join(rest),
            None => self.workspace().join(name),
        }
    }

    pub(crate) fn put(&self, name: &str, text: &str) -> io::Result<()> {
        let path = self.path(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, text)?;
        if text.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// A dispatcher for a user who has this stage's home, the caller's `PATH` and `more`.
    pub(crate) fn dispatcher(
        &self,
        state: &Path,
        more: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Dispatcher {
        let path = env::var_os("PATH").unwrap_or_default();
        let env = [("HOME".into(), self.home().into()), ("PATH".into(), path)];
        Dispatcher::new(Places::under(state), env.into_iter().chain(more))
    }

    /// Completes once `file` exists, and never for `None`.
    pub(crate) async fn appears(file: Option<PathBuf>) {
        let Some(file) = file else { return std::future::pending().await };
        while !file.exists() {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    }

    /// Skips a check whose whole point is survivors where they cannot be seen.
    pub(crate) fn require_process_list() -> Finding {
        match Path::new("/proc/self/cwd").exists() {
            true => Ok(()),
            false => skip("this system has no /proc to find survivors in"),
        }
    }

    /// Fails if a process still works in this stage. It is only reported, never signalled.
    pub(crate) fn require_no_survivor(&self) -> Finding {
        for process in fs::read_dir("/proc").into_iter().flatten().flatten().map(|at| at.path()) {
            if fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(&self.root)) {
                let command = fs::read_to_string(process.join("cmdline")).unwrap_or_default();
                return fail(format!("{} survived the run: {command}", process.display()));
            }
        }
        Ok(())
    }
}
