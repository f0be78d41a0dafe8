//! Runs git outside every sandbox, on files that a worker may have written.
//!
//! Git takes programs to run from its configuration (filters, a file monitor, diff drivers, hooks),
//! and no switch turns them all off. So whatever reads or writes a worktree's files runs in a git
//! folder of our own, which shares only the objects. The real one is used for references alone.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// A named pipe in place of `.gitignore` would hold git for ever.
const PATIENCE: Duration = Duration::from_secs(900);
const MAX_ERROR_BYTES: u64 = 4 << 10;

pub(super) struct Git {
    command: Command,
    input: Vec<u8>,
    limit: u64,
}

impl Git {
    /// With the user's configuration: only for asking about a repository before workers run.
    pub(super) fn trusting(folder: &Path) -> io::Result<Self> {
        // A relative entry of PATH would let a worktree supply the program.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(std::env::split_paths(&path).filter(|at| at.is_absolute()));
        let program = which::which_in("git", path.ok(), "/")
            .map_err(|_| io::Error::other("`git` is not on PATH; install it"))?;
        let mut command = Command::new(program);
        let about_the_user = ["GIT_CONFIG", "GIT_AUTHOR_", "GIT_COMMITTER_", "HOME", "XDG_", "TZ"];
        let passed = std::env::vars_os().filter(|(name, _)| {
            about_the_user.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        });
        command.env_clear().envs(passed).current_dir(folder);
        // No transport, so that a partial clone's missing object starts no program either.
        command.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        // In a group of its own, Ctrl-C cannot cut a commit short.
        command.process_group(0).kill_on_drop(true).stdin(Stdio::null());
        Ok(Self { command, input: Vec::new(), limit: u64::MAX })
    }

    /// With no configuration but that of `git_folder`, and `settings` on top.
    pub(super) fn inside(git_folder: &Path, settings: &[String]) -> io::Result<Self> {
        let mut git = Self::trusting(git_folder)?.env("GIT_DIR", git_folder);
        git.command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        git.command.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
        git.command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        Ok(git)
    }

    pub(super) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(super) fn on_files(mut self, worktree: &Path) -> Self {
        self.command.current_dir(worktree);
        self.env("GIT_WORK_TREE", worktree)
    }

    pub(super) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(super) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        Self { input: input.into(), ..self }
    }

    /// Hands git a locked file as its idle input. If we are killed, the lock lasts as long as git.
    pub(super) fn holding(mut self, lock: File) -> Self {
        self.command.stdin(lock);
        self
    }

    /// Keeps only the start of the output.
    pub(super) fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// The output as text, without its last line ending.
    pub(super) async fn text(self, args: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args).await?).trim_end_matches('\n').to_owned())
    }

    pub(super) async fn bytes(mut self, args: &[&str]) -> io::Result<Vec<u8>> {
        self.command.args(args).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn()?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async {
            // A git that stops reading says why.
            let _ = stdin?.write_all(&self.input).await;
            Some(())
        };
        let all = async {
            tokio::join!(
                feed,
                start_of(stdout, self.limit),
                start_of(stderr, MAX_ERROR_BYTES),
                child.wait()
            )
        };
        let (_, output, said, status) = tokio::time::timeout(PATIENCE, all)
            .await
            .map_err(|_| io::Error::other("git did not finish in 15 minutes"))?;
        let status = status?;
        if status.success() {
            return output;
        }
        let said = String::from_utf8_lossy(&said?).split_whitespace().collect::<Vec<_>>().join(" ");
        Err(io::Error::other(format!(
            "git: {}",
            if said.is_empty() { status.to_string() } else { said }
        )))
    }
}

async fn start_of(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
    let mut kept = Vec::new();
    if let Some(mut pipe) = pipe {
        (&mut pipe).take(limit).read_to_end(&mut kept).await?;
        tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    }
    Ok(kept)
}

/// The entries of output that was asked for with `-z`.
pub(super) fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty())
}
