//! Runs git with no hook, no file monitor and no transport.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// A named pipe in place of `.gitignore` would hold git for ever.
const PATIENCE: Duration = Duration::from_secs(900);
const MAX_ERROR_BYTES: u64 = 4 << 10;

pub(crate) struct Git {
    command: Command,
    input: Vec<u8>,
    limit: u64,
}

impl Git {
    /// With the user's configuration: only for asking about the user's own checkout.
    pub(crate) fn trusting(folder: &Path) -> io::Result<Self> {
        let program =
            on_path("git").ok_or_else(|| io::Error::other("`git` is not on PATH; install it"))?;
        let mut command = Command::new(program);
        let about_the_user = ["GIT_CONFIG", "GIT_AUTHOR_", "GIT_COMMITTER_", "HOME", "XDG_", "TZ"];
        let passed = std::env::vars_os().filter(|(name, _)| {
            about_the_user.iter().any(|start| name.as_bytes().starts_with(start.as_bytes()))
        });
        command.env_clear().envs(passed).env("PATH", search_path()).current_dir(folder);
        // No transport, so that a partial clone's missing object starts no program either.
        command.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        // In a group of its own, Ctrl-C cannot cut a commit short.
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped());
        Ok(Self { command, input: Vec::new(), limit: u64::MAX })
    }

    /// With no configuration but that of `git_folder`.
    pub(crate) fn inside(git_folder: &Path) -> io::Result<Self> {
        let mut git = Self::trusting(git_folder)?.env("GIT_DIR", git_folder);
        git.command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        git.command.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS");
        Ok(git)
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn on_files(mut self, top: &Path) -> Self {
        self.command.current_dir(top);
        self.env("GIT_WORK_TREE", top)
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        Self { input: input.into(), ..self }
    }

    /// Hands git a file as its input. If we are killed, a lock on it lasts as long as git.
    pub(crate) fn reading(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    pub(crate) fn writing(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Keeps only the start of the output.
    pub(crate) fn limit(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// The output as text, without its last line ending.
    pub(crate) fn text(self, args: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).trim_end_matches('\n').to_owned())
    }

    /// The paths in output that was asked for with `-z`.
    pub(crate) fn names(self, args: &[&str]) -> io::Result<Vec<OsString>> {
        Ok(entries(&self.bytes(args)?).map(OsStr::to_owned).collect())
    }

    pub(crate) fn run(self, args: &[&str]) -> io::Result<()> {
        self.bytes(args).map(drop)
    }

    pub(crate) fn bytes(self, args: &[&str]) -> io::Result<Vec<u8>> {
        self.ending(args)?.into_output()
    }

    pub(crate) fn ending(mut self, args: &[&str]) -> io::Result<Ending> {
        let mut child = self.command.args(args).stderr(Stdio::piped()).spawn()?;
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (input, limit) = (self.input, self.limit);
        thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // A git that stops reading says why.
                scope.spawn(move || stdin.write_all(&input));
            }
            let output = scope.spawn(move || start_of(stdout, limit));
            let (sender, said) = mpsc::channel();
            scope.spawn(move || sender.send(start_of(stderr, MAX_ERROR_BYTES)));
            let said = said.recv_timeout(PATIENCE);
            if matches!(said, Err(RecvTimeoutError::Timeout)) {
                child.kill()?;
            }
            let status = child.wait()?;
            let said = said.map_err(|_| io::Error::other("git did not finish in 15 minutes"))??;
            let output = output.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(Ending { status, output, said })
        })
    }
}

pub(crate) struct Ending {
    pub(crate) status: ExitStatus,
    pub(crate) output: Vec<u8>,
    said: Vec<u8>,
}

impl Ending {
    pub(crate) fn into_output(self) -> io::Result<Vec<u8>> {
        if self.status.success() {
            return Ok(self.output);
        }
        let said = String::from_utf8_lossy(&self.said);
        let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
        let said = if said.is_empty() { self.status.to_string() } else { said };
        Err(io::Error::other(format!("git: {said}")))
    }
}

/// Does two things at once. Most of a short git's time is its start, and a run waits for many.
pub(crate) fn both<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn start_of(pipe: Option<impl Read>, limit: u64) -> io::Result<Vec<u8>> {
    let mut kept = Vec::new();
    if let Some(mut pipe) = pipe {
        (&mut pipe).take(limit).read_to_end(&mut kept)?;
        io::copy(&mut pipe, &mut io::sink())?;
    }
    Ok(kept)
}

/// A relative entry of `PATH` would let a job's files supply the program.
fn search_path() -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let absolute = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    std::env::join_paths(absolute).unwrap_or_default()
}

pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    which::which_in(program, Some(search_path()), "/").ok()
}

/// The entries of output that was asked for with `-z`.
pub(crate) fn entries(output: &[u8]) -> impl Iterator<Item = &OsStr> {
    output.split(|&byte| byte == 0).filter(|entry| !entry.is_empty()).map(OsStr::from_bytes)
}

/// Input for a command that was given `-z`.
pub(crate) fn terminated(names: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<u8> {
    names.into_iter().flat_map(|name| [name.as_ref().as_bytes(), b"\0"].concat()).collect()
}

/// One line of `--raw -z` output.
pub(crate) struct Change {
    /// The mode and the object before, as `update-index --index-info` takes them.
    pub(crate) old: String,
    pub(crate) new: String,
    /// `A`, `D`, `M`, `T` or `U`.
    pub(crate) status: char,
    pub(crate) name: OsString,
}

impl Change {
    pub(crate) fn all(raw: &[u8]) -> Vec<Self> {
        let entries: Vec<_> = entries(raw).collect();
        let read = |[line, name]: &[&OsStr; 2]| {
            let words: Vec<_> = line.to_str()?.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, status] = words[..] else { return None };
            Some(Self {
                old: format!("{old_mode} {old}"),
                new: format!("{new_mode} {new}"),
                status: status.chars().next()?,
                name: (*name).to_owned(),
            })
        };
        entries.as_chunks().0.iter().filter_map(read).collect()
    }
}

/// The start of an entry that stands for a submodule.
pub(crate) const GITLINK: &str = "160000 ";

/// The text of a configuration file with these settings, each written `key=value`.
pub(crate) fn config_text(settings: &[String]) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    };
    let entry = |setting: &String| {
        let (key, value) = setting.split_once('=')?;
        let (section, name) = key.rsplit_once('.')?;
        let header = match section.split_once('.') {
            Some((section, part)) => format!("{section} {}", quoted(part)),
            None => section.to_owned(),
        };
        Some(format!("[{header}]\n\t{name} = {}\n", quoted(value)))
    };
    settings.iter().filter_map(entry).collect()
}

/// The line of an ignore file that matches exactly this path.
pub(crate) fn ignore_line(name: &OsStr) -> Vec<u8> {
    let mut line = vec![b'/'];
    for &byte in name.as_bytes() {
        match byte {
            b'\n' | b'\r' => line.push(b'?'),
            b'\\' | b'*' | b'?' | b'[' | b' ' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.push(b'\n');
    line
}
