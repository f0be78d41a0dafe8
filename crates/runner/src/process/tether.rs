//! The caller's side of the socket to the warden. The kernel closes it when the caller dies,
//! however it dies, and the warden takes that as the order to kill.

use std::io::{self, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::pin::Pin;
use std::process::{Child, Command, ExitStatus};
use std::task::{Context, Poll};
use std::thread;
use std::time::Duration;

use longrein_core::{Exit, Problem, Reason};
use tokio::io::Interest;
use tokio::time::{Instant, Sleep, sleep_until};

use super::warden::{self, Descriptors, PATIENCE, SURVIVORS};
use crate::sandbox::Walls;

/// How long a warden that was told to kill may stay silent.
const SILENCE: Duration = PATIENCE.saturating_add(Duration::from_secs(5));

pub(super) struct Tether {
    /// They must outlive the tree.
    pub(super) walls: Walls,
    socket: UnixStream,
    /// The same socket as tokio sees it. `abandon` must work with no runtime.
    readiness: tokio::net::UnixStream,
    /// Gone once it is reaped.
    warden: Option<Child>,
    /// Bounds the wait for a warden that something has stopped.
    overdue: Option<Pin<Box<Sleep>>>,
}

impl Tether {
    /// Starts `command` under a warden.
    pub(super) fn spawn(
        mut command: Command,
        terminal: Option<RawFd>,
        walls: Walls,
    ) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let readiness = tokio::net::UnixStream::from_std(ours.try_clone()?)?;
        let tether = theirs.as_raw_fd();
        let (sandbox_status, ruleset) = (walls.status_end(), walls.ruleset());
        warden::post(&mut command, Descriptors { tether, terminal, sandbox_status, ruleset });
        let mut tries = 0;
        let warden = loop {
            match command.spawn() {
                // Another thread's fork briefly holds a program that was just written.
                Err(error) if error.kind() == ErrorKind::ExecutableFileBusy && tries < 50 => {
                    tries += 1;
                    thread::sleep(Duration::from_millis(10));
                }
                spawned => break spawned?,
            }
        };
        Ok(Self { walls, socket: ours, readiness, warden: Some(warden), overdue: None })
    }

    pub(super) fn terminate(&mut self, grace: Duration) {
        let millis = u32::try_from(grace.as_millis()).unwrap_or(u32::MAX);
        // This fails only when the warden is gone, which `poll` reports.
        let _ = self.socket.write(&millis.to_ne_bytes());
        let deadline = Instant::now() + Duration::from_millis(millis.into()) + SILENCE;
        if self.overdue.as_ref().is_none_or(|overdue| deadline < overdue.deadline()) {
            self.overdue = Some(Box::pin(sleep_until(deadline)));
        }
    }

    /// The worker's exit, once no descendant is alive.
    pub(super) fn poll(&mut self, context: &mut Context) -> Poll<Result<Exit, Problem>> {
        let overdue = self.overdue.as_mut().is_some_and(|at| at.as_mut().poll(context).is_ready());
        while self.readiness.poll_read_ready(context).is_ready() {
            match self.readiness.try_io(Interest::READABLE, || receive(&self.socket)) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                report => return Poll::Ready(self.conclude(report)),
            }
        }
        if overdue {
            let report = receive(&self.socket);
            return Poll::Ready(self.conclude(report));
        }
        Poll::Pending
    }

    /// Has the tree killed. One that takes more than a moment to die is awaited by another thread.
    pub(super) fn abandon(&mut self) {
        if self.warden.is_none() {
            return;
        }
        // Closing would not do: another thread's fork may hold a copy of the descriptor.
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.socket.set_nonblocking(false);
        let _ = self.socket.set_read_timeout(Some(crate::MOMENT));
        let report = receive(&self.socket);
        let _ = self.conclude(report);
    }

    fn conclude(&mut self, report: io::Result<i32>) -> Result<Exit, Problem> {
        let silent = report.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        if let Some(mut warden) = self.warden.take() {
            if silent {
                let walls = std::mem::replace(&mut self.walls, Walls::None);
                let _ = thread::Builder::new().spawn(move || (warden.wait(), drop(walls)));
            } else {
                // It is exiting. The wait fails if the caller ignores SIGCHLD, at no loss.
                let _ = warden.wait();
            }
        }
        let detail = match report {
            Ok(SURVIVORS) => {
                "a process of the worker could not be killed: it belongs to another user, or is \
                 stuck in the kernel"
            }
            Ok(status) => {
                let status = ExitStatus::from_raw(status);
                return Ok(status
                    .signal()
                    .map_or_else(|| Exit::Code(status.code().unwrap_or(-1)), Exit::Signal));
            }
            Err(_) if silent => {
                "the process that watches the worker (lr-warden) does not answer, so the worker \
                 may still be running"
            }
            Err(_) => {
                "the process that watches the worker (lr-warden) was killed, so the worker's exit \
                 is unknown and its children may still be running"
            }
        };
        Err(Problem::new(Reason::CleanupFailed, detail))
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        self.abandon();
    }
}

/// The warden writes its report in one piece, so it arrives whole or not at all.
fn receive(mut socket: &UnixStream) -> io::Result<i32> {
    let mut report = [0; 4];
    io::Read::read_exact(&mut socket, &mut report)?;
    Ok(i32::from_ne_bytes(report))
}
