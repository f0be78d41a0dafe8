//! The way from a CLI's hook to the gate in this process.
//!
//! The hook is `ask.sh`, so nothing need be installed. It talks through named pipes, which every
//! sandbox lets through where it allows a file: it leaves the payload in `PID.json`, announces
//! `PID` on the pipe `calls`, and reads one line from the pipe `PID`. Making that pipe takes a
//! process, so one stands ready under the number [`SPARE`].

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use longrein_core::{Access, Gate, HostFacts, LaunchPlan, Mount, Problem, Reason, Staged};
use longrein_hooks::{Dialect, Event, EventKind, Hints};
use longrein_runner::Staging;
use rustix::fs::{AtFlags, Mode, OFlags};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;

const SCRIPT: &str = "ask.sh";
const CALLS: &str = "calls";
const SPARE: u32 = 0;
const MAX_PAYLOAD_BYTES: u64 = 32 << 20;

pub(crate) struct Hook {
    command: String,
    folder: PathBuf,
    dialect: Option<Dialect>,
    /// The gate approves calls in the CLI's place, and its folder is in the run's scratch folder.
    /// Any other CLI may run its hooks in a sandbox of its own, which opens only `/tmp`.
    gated: bool,
}

/// Answers the hook until it is dropped.
pub(crate) struct Listener {
    task: JoinHandle<()>,
    _files: Option<Staging>,
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Hook {
    pub(super) fn plan(dialect: &str, gated: bool, host: &HostFacts) -> Result<Self, Problem> {
        let folder = if gated {
            host.scratch.join("gate")
        } else {
            let user = rustix::process::geteuid().as_raw();
            format!("/tmp/longrein-{user}/{}-{:08x}", host.id, fastrand::u32(..)).into()
        };
        let script = folder.join(SCRIPT).display().to_string();
        let script = shlex::try_quote(&script).map_err(|cause| {
            Problem::bad_request(format!("cannot quote the hook's command: {cause}"))
        })?;
        // Most CLIs run a call whose hook is killed.
        let command = format!("/bin/sh {script} || exit 2");
        Ok(Self { command, folder, dialect: dialect.parse().ok(), gated })
    }

    pub(crate) fn command(&self) -> &str {
        &self.command
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    fn script(&self) -> Staged {
        Staged::File { path: self.folder.join(SCRIPT), contents: include_str!("ask.sh").into() }
    }

    pub(super) fn add_to(&self, plan: &mut LaunchPlan) {
        if self.gated {
            plan.files.push(self.script());
        } else {
            plan.needs.push(Mount::new(&self.folder, Access::Writable));
        }
    }

    pub(super) fn listen(
        &self,
        gate: Arc<dyn Gate>,
        plan: &LaunchPlan,
    ) -> Result<Listener, Problem> {
        let files = (!self.gated).then(|| self.stage_under_tmp(&plan.cwd)).transpose()?;
        let (folder, calls) = self.open().map_err(|cause| {
            let detail = format!("cannot create a pipe in {}: {cause}", self.folder.display());
            Problem::new(Reason::StagingFailed, detail)
        })?;
        let mut hints = Hints::default();
        hints.dialect = self.dialect;
        hints.event = Some(EventKind::BeforeTool);
        let mcp_servers = plan.mcp_servers.clone();
        let server = Server { folder, gate, hints, mcp_servers, approves: self.gated };
        Ok(Listener { task: tokio::spawn(Arc::new(server).serve(calls)), _files: files })
    }

    fn stage_under_tmp(&self, workspace: &Path) -> Result<Staging, Problem> {
        let shared = self.folder.parent().unwrap_or(&self.folder);
        let _exists_or_is_checked_next = DirBuilder::new().mode(0o700).create(shared);
        let user = rustix::process::geteuid().as_raw();
        let is_private = |found: std::fs::Metadata| {
            found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0
        };
        if !shared.symlink_metadata().is_ok_and(is_private) {
            let detail =
                format!("{} is not a folder of this user's alone; remove it", shared.display());
            return Err(Problem::new(Reason::StagingFailed, detail));
        }
        Staging::create(&[self.script()], workspace, &self.folder)
    }

    fn open(&self) -> io::Result<(File, pipe::Receiver)> {
        let folder = File::open(&self.folder)?;
        make_pipe(&self.folder.join(CALLS))?;
        offer_spare(&folder);
        // Open for writing too, so that it does not end with each hook.
        let calls = open_in(&folder, CALLS, OFlags::RDWR)?;
        Ok((folder, pipe::Receiver::from_file(calls)?))
    }
}

#[cfg(not(target_vendor = "apple"))]
fn make_pipe(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mkfifoat(rustix::fs::CWD, path, Mode::RUSR | Mode::WUSR)?)
}

/// rustix has no call for this on macOS.
#[cfg(target_vendor = "apple")]
fn make_pipe(path: &Path) -> io::Result<()> {
    let made = std::process::Command::new("/usr/bin/mkfifo").arg(path).status()?;
    made.success().then_some(()).ok_or_else(|| io::Error::other("mkfifo failed"))
}

/// Always a new pipe, so that no hook can get the reply to one that was killed. Without it, hooks
/// make their own.
#[cfg(not(target_vendor = "apple"))]
fn offer_spare(folder: &File) {
    let _ = rustix::fs::mkfifoat(folder, SPARE.to_string(), Mode::RUSR | Mode::WUSR);
}

#[cfg(target_vendor = "apple")]
fn offer_spare(_: &File) {}

/// The worker can write to the folder, so no link is followed and nothing is waited for.
fn open_in(folder: &File, name: &str, access: OFlags) -> io::Result<File> {
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(folder, name, flags, Mode::empty())?.into())
}

struct Server {
    folder: File,
    gate: Arc<dyn Gate>,
    hints: Hints,
    mcp_servers: Vec<String>,
    approves: bool,
}

impl Server {
    async fn serve(self: Arc<Self>, calls: pipe::Receiver) {
        let mut calls = BufReader::new(calls);
        let mut line = Vec::new();
        while let Ok(1..) = (&mut calls).take(32).read_until(b'\n', &mut line).await {
            if let Ok(id) = String::from_utf8_lossy(&line).trim().parse::<u32>() {
                let server = Arc::clone(&self);
                // A hook that has gone needs no answer.
                tokio::task::spawn_blocking(move || drop(server.answer(id)));
            }
            line.clear();
        }
    }

    fn answer(&self, id: u32) -> io::Result<()> {
        let (pipe_name, payload_name) = (id.to_string(), format!("{id}.json"));
        let pipe = open_in(&self.folder, &pipe_name, OFlags::WRONLY);
        let payload = open_in(&self.folder, &payload_name, OFlags::RDONLY);
        let remove = |name| _ = rustix::fs::unlinkat(&self.folder, name, AtFlags::empty());
        remove(pipe_name);
        if id == SPARE {
            offer_spare(&self.folder);
        }
        // Last, since it frees the number for the next hook.
        remove(payload_name);
        let mut pipe = pipe?;
        if !pipe.metadata()?.file_type().is_fifo() {
            return Ok(());
        }
        let reply = payload.and_then(|file| self.reply(file));
        let reply =
            reply.unwrap_or_else(|cause| format!("longrein cannot read this call: {cause}"));
        // A caller's own gate may give a reason that is longer than the pipe holds.
        rustix::fs::fcntl_setfl(&pipe, OFlags::empty())?;
        pipe.write_all(format!("{reply}\n").as_bytes())
    }

    fn reply(&self, file: File) -> io::Result<String> {
        if file.metadata()?.len() > MAX_PAYLOAD_BYTES {
            return Err(io::Error::other("it is larger than the limit of 32 MiB"));
        }
        let mut payload = Vec::new();
        file.take(MAX_PAYLOAD_BYTES).read_to_end(&mut payload)?;
        let event = Event::read(&payload, self.hints).map_err(io::Error::other)?;
        let call = event
            .gate_call(&self.mcp_servers)
            .ok_or_else(|| io::Error::other("it names no tool"))?;
        Ok(event.render_decision(&self.gate.decide(&call), self.approves).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Output, Stdio};

    use longrein_core::{GateCall, GateDecision};
    use serde_json::json;

    use super::*;

    /// Denies each call with its own subject, so that a reply shows whose it is.
    struct Echo;

    impl Gate for Echo {
        fn decide(&self, call: &GateCall) -> GateDecision {
            match call.subject().as_str() {
                "ls" => GateDecision::allow(),
                subject => GateDecision::deny("echo", subject),
            }
        }
    }

    fn ask(command: &str, payload: String) -> JoinHandle<Output> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        tokio::task::spawn_blocking(move || {
            let mut hook = shell.spawn().unwrap();
            let _ = hook.stdin.take().unwrap().write_all(payload.as_bytes());
            hook.wait_with_output().unwrap()
        })
    }

    fn call(command: &str) -> String {
        let input = json!({"command": command});
        json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input})
            .to_string()
    }

    #[tokio::test]
    async fn each_hook_gets_its_own_answer_and_fails_closed() {
        let folder = tempfile::Builder::new().prefix("it's a $folder").tempdir().unwrap();
        let scratch = folder.path().join("scratch");
        let host =
            HostFacts::new("run".parse().unwrap(), "cli".into(), "/".into(), scratch.clone());
        let hook = Hook::plan("claude-code", true, &host).unwrap();
        let mut plan = LaunchPlan::new("cli", "/no-such-workspace");
        hook.add_to(&mut plan);
        let _files = Staging::create(&plan.files, &plan.cwd, &scratch).unwrap();
        let unheard = ask(hook.command(), call("ls")).await.unwrap();
        assert_eq!((unheard.status.code(), unheard.stderr.is_empty()), (Some(2), false));

        let _listener = hook.listen(Arc::new(Echo), &plan).unwrap();
        let commands: Vec<_> =
            (0..12).map(|n| format!("{n} \\n %s {}", "é".repeat(n * 5000))).collect();
        let asked: Vec<_> =
            commands.iter().map(|command| ask(hook.command(), call(command))).collect();
        for (command, answer) in commands.iter().zip(asked) {
            let reply: serde_json::Value =
                serde_json::from_slice(&answer.await.unwrap().stdout).unwrap();
            let reason = &reply["hookSpecificOutput"]["permissionDecisionReason"];
            assert_eq!(*reason, format!("longrein (echo): {command}"));
        }
        let allowed = ask(hook.command(), call("ls")).await.unwrap();
        assert!(String::from_utf8_lossy(&allowed.stdout).contains(r#""allow""#));
        assert_eq!(ask(hook.command(), "{".into()).await.unwrap().status.code(), Some(2));
        assert_eq!(std::fs::read_dir(hook.folder()).unwrap().count(), 3);

        // As a hook leaves it that is killed before it asks.
        std::fs::write(hook.folder().join("0.json"), call("ls")).unwrap();
        let later = ask(hook.command(), call("rm a")).await.unwrap();
        assert!(String::from_utf8_lossy(&later.stdout).contains("(echo): rm a"));
        assert!(later.stderr.is_empty());
    }
}
