//! The process between the caller and the worker, which outlives both to clean up.
//!
//! It is a fork of the caller that never execs, so that a library needs no program of its own.
//! The caller may have threads, so everything here is async-signal-safe: no allocation, no lock,
//! no panic. A process id is only ever signalled while an unreaped child of the warden holds it,
//! so it cannot have passed to a stranger.

#![allow(unsafe_code, reason = "forking without exec has no safe interface")]

use std::io;
use std::mem::zeroed;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGKILL, SIGTERM, c_int, pid_t};

use super::platform;
use crate::sandbox::STATUS_DESCRIPTOR;

/// The report that takes the place of a wait status when some descendant would not die.
pub(super) const SURVIVORS: c_int = -1;
/// How long killed processes get to disappear.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// How often the children are listed again while some remain.
const ROUND: Duration = Duration::from_millis(20);
/// Where the warden keeps its end of the tether.
const TETHER: RawFd = 0;

/// Descriptors of the caller that stay open until the command has been spawned.
#[derive(Clone, Copy)]
pub(super) struct Descriptors {
    /// Orders arrive here, each a grace period in milliseconds, and the report leaves.
    pub(super) tether: RawFd,
    /// The worker's controlling terminal.
    pub(super) terminal: Option<RawFd>,
    /// Present when the command is bubblewrap, which reports here.
    pub(super) sandbox_status: Option<RawFd>,
    /// The Landlock rules that the worker takes on, and the warden does not.
    pub(super) ruleset: Option<RawFd>,
}

/// Makes the child of `command` a warden, and the program that warden's child.
pub(super) fn post(command: &mut Command, descriptors: Descriptors) {
    // A fork costs as much as the heap is large, and glibc keeps what reading a long plan has freed.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        static TRIMMED: std::sync::Once = std::sync::Once::new();
        // SAFETY: it gives back only memory that is free, under the allocator's own locks.
        TRIMMED.call_once(|| _ = unsafe { libc::malloc_trim(0) });
    }
    // SAFETY: `split` is async-signal-safe, and changes only the forked process.
    unsafe { command.pre_exec(move || split(descriptors)) };
}

/// Returns in the worker, which goes on to exec. Never returns in the warden, unless it fails.
fn split(descriptors: Descriptors) -> io::Result<()> {
    extern "C" fn interrupt_the_wait(_: c_int) {}

    // SAFETY: plain system calls on valid locals, in a process with one thread.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigfillset(&mut action.sa_mask);
        libc::sigprocmask(libc::SIG_SETMASK, &action.sa_mask, null_mut());
        action.sa_sigaction = interrupt_the_wait as *const () as usize;
        checked(libc::sigaction(SIGCHLD, &action, null_mut()))?;
        // Out of reach of whatever is sent to the caller's process group.
        let warden = checked(libc::setsid())?;
        platform::become_warden()?;
        let worker = checked(libc::fork())?;
        if worker == 0 {
            return become_worker(warden, descriptors);
        }
        libc::dup2(descriptors.tether, TETHER);
        platform::close_from(TETHER + 1);
        watch(worker);
        let report = kill_all(worker, warden).to_ne_bytes();
        libc::write(TETHER, report.as_ptr().cast(), report.len());
        libc::_exit(0)
    }
}

fn become_worker(warden: pid_t, descriptors: Descriptors) -> io::Result<()> {
    // SAFETY: plain system calls on valid locals, in a process with one thread.
    unsafe {
        // A process group cannot span sessions, so every group below holds only descendants.
        checked(libc::setsid())?;
        platform::die_with(warden)?;
        if let Some(terminal) = descriptors.terminal {
            checked(libc::ioctl(terminal, libc::TIOCSCTTY as _, 0))?;
        }
        if let Some(ruleset) = descriptors.ruleset {
            platform::restrict_self(ruleset)?;
        }
        // Not closed yet: one of them carries a failure of exec to the caller.
        platform::close_on_exec_from(3);
        if let Some(status) = descriptors.sandbox_status {
            checked(libc::dup2(status, STATUS_DESCRIPTOR))?;
            checked(libc::fcntl(STATUS_DESCRIPTOR, libc::F_SETFD, 0))?;
        }
        for signal in 1..=platform::LAST_SIGNAL {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = zeroed();
        libc::sigemptyset(&mut none);
        checked(libc::sigprocmask(libc::SIG_SETMASK, &none, null_mut())).map(drop)
    }
}

/// Returns, with `worker` unreaped, when it has exited, its grace is over or the tether closes.
fn watch(worker: pid_t) {
    let mut deadline: Option<Instant> = None;
    loop {
        let reaped_an_orphan = match children(None) {
            Children::Exited(child) if child == worker => return,
            Children::Exited(orphan) => reap(orphan) != SURVIVORS,
            _ => false,
        };
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return;
        }
        // More orphans may be waiting, but a stream of them must not drown out the orders.
        if !wait(true, if reaped_an_orphan { Some(Duration::ZERO) } else { left }) {
            continue;
        }
        let mut order = [0; 4];
        // SAFETY: the buffer is as long as stated.
        if unsafe { libc::read(TETHER, order.as_mut_ptr().cast(), order.len()) } != 4 {
            return;
        }
        // Bubblewrap forwards no signal: it would die of TERM and take the CLI with it.
        if deadline.is_none() && !platform::terminate_inside_sandbox(worker) {
            signal(-worker, SIGTERM);
        }
        let ordered = Instant::now() + Duration::from_millis(u32::from_ne_bytes(order).into());
        deadline = Some(deadline.map_or(ordered, |earlier| earlier.min(ordered)));
    }
}

/// Kills children until there are none; each death hands the warden the next generation.
/// Returns the worker's wait status, or [`SURVIVORS`].
fn kill_all(worker: pid_t, warden: pid_t) -> c_int {
    let deadline = Instant::now() + PATIENCE;
    let mut last_round = Instant::now();
    let mut status = None;
    signal(worker, SIGKILL);
    signal(-worker, SIGKILL);
    loop {
        match children(None) {
            Children::None => return status.unwrap_or(SURVIVORS),
            Children::Exited(child) => {
                // A signal to a group also reaches a child that is being forked, which catches
                // a process that keeps forking and exiting. The zombie holds the group's id.
                // SAFETY: takes no pointer.
                let group = unsafe { libc::getpgid(child) };
                if group > 1 && group != warden {
                    signal(-group, SIGKILL);
                }
                let reaped = reap(child);
                if child == worker {
                    status.get_or_insert(reaped);
                }
                // Zombies come first, but a process can make them as fast as they are reaped.
                if last_round.elapsed() > ROUND {
                    kill_children(platform::listed_children);
                    last_round = Instant::now();
                }
            }
            Children::Running => {
                if !kill_children(platform::listed_children) {
                    kill_children(platform::all_processes);
                }
                wait(false, Some(ROUND));
            }
        }
        if Instant::now() > deadline && children(None) != Children::None {
            return SURVIVORS;
        }
    }
}

/// Kills each candidate that the kernel confirms is a child. Returns whether there was one.
fn kill_children(candidates: fn(&mut dyn FnMut(pid_t))) -> bool {
    let mut found = false;
    candidates(&mut |candidate| {
        if candidate > 0 && children(Some(candidate)) != Children::None {
            signal(candidate, SIGKILL);
            found = true;
        }
    });
    found
}

#[derive(PartialEq)]
enum Children {
    None,
    Running,
    Exited(pid_t),
}

/// The state of all children, or of the `only` one. Reaps nothing.
fn children(only: Option<pid_t>) -> Children {
    let (kind, id) = only.map_or((libc::P_ALL, 0), |child| (libc::P_PID, child as libc::id_t));
    // SAFETY: `info` is valid, and all zeroes is how `waitid` says that nothing has exited.
    unsafe {
        let mut info: libc::siginfo_t = zeroed();
        if libc::waitid(kind, id, &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT) != 0 {
            return Children::None;
        }
        if info.si_pid() == 0 { Children::Running } else { Children::Exited(info.si_pid()) }
    }
}

fn reap(child: pid_t) -> c_int {
    let mut status = SURVIVORS;
    // SAFETY: `status` is valid.
    unsafe { libc::waitpid(child, &mut status, 0) };
    status
}

fn signal(target: pid_t, signal: c_int) {
    // SAFETY: takes no pointer.
    unsafe { libc::kill(target, signal) };
}

/// Sleeps until a child changes state, `limit` passes or, if `for_orders`, the tether can be
/// read. Returns whether it can. SIGCHLD is let in only here, so none is missed.
fn wait(for_orders: bool, limit: Option<Duration>) -> bool {
    let limit = limit.map(|limit| libc::timespec {
        tv_sec: limit.as_secs() as _,
        tv_nsec: limit.subsec_nanos() as _,
    });
    // SAFETY: every pointer is null or to a valid local, and `TETHER` fits an `fd_set`.
    unsafe {
        let mut blocked = zeroed();
        libc::sigfillset(&mut blocked);
        libc::sigdelset(&mut blocked, SIGCHLD);
        let mut readable = zeroed();
        if for_orders {
            libc::FD_SET(TETHER, &mut readable);
        }
        let limit = limit.as_ref().map_or(null(), |limit| limit);
        libc::pselect(TETHER + 1, &mut readable, null_mut(), null_mut(), limit, &blocked) > 0
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
