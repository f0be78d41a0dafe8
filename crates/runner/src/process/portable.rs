//! The warden on macOS and other Unix systems. Untested, and weaker than on Linux: orphans go to
//! init, so only the worker's process group is killed and a child that left it survives.

#![allow(unsafe_code, reason = "descriptors are closed by number")]

use std::io;
use std::os::fd::RawFd;

use libc::{c_int, pid_t};

pub(super) const LAST_SIGNAL: c_int = 31;

pub(super) fn become_warden() -> io::Result<()> {
    Ok(())
}

pub(super) fn die_with(_warden: pid_t) -> io::Result<()> {
    Ok(())
}

/// Landlock is Linux's.
pub(super) fn restrict_self(_ruleset: RawFd) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn close_from(first: RawFd) {
    // SAFETY: the warden never returns to the code that owns these descriptors.
    unsafe { (first..libc::getdtablesize()).for_each(|descriptor| _ = libc::close(descriptor)) }
}

pub(super) fn close_on_exec_from(first: RawFd) {
    // SAFETY: sets a flag, and closes nothing.
    unsafe {
        for descriptor in first..libc::getdtablesize() {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}

/// The worker is the only child here, and the warden knows it.
pub(super) fn listed_children(_visit: &mut dyn FnMut(pid_t)) {}

pub(super) fn all_processes(_visit: &mut dyn FnMut(pid_t)) {}

/// Bubblewrap runs only on Linux.
pub(super) fn terminate_inside_sandbox(_worker: pid_t) -> bool {
    false
}
