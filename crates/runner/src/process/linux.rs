//! What the warden needs from Linux. Async-signal-safe, like the warden itself.

#![allow(unsafe_code, reason = "descriptors are closed by number")]

use std::ffi::CStr;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, RawFd};

use libc::{c_int, c_uint, pid_t};
use rustix::fs::{Mode, OFlags, RawDir, open};
use rustix::process::{self, Pid, PidfdFlags, Signal};

pub(super) const LAST_SIGNAL: c_int = 64;

/// Makes every orphan below this process its child.
pub(super) fn become_warden() -> io::Result<()> {
    // Under the caller's name, `killall -9 CALLER` would hit the one process that can clean up.
    // SAFETY: the name is a C string that fits the kernel's 16 bytes.
    unsafe { libc::prctl(libc::PR_SET_NAME, c"lr-warden".as_ptr()) };
    Ok(process::set_child_subreaper(Some(Pid::INIT))?)
}

/// The last resort, should the warden be killed.
pub(super) fn die_with(warden: pid_t) -> io::Result<()> {
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    let orphaned = Pid::as_raw(process::getppid()) != warden;
    if orphaned { Err(io::Error::from_raw_os_error(libc::ESRCH)) } else { Ok(()) }
}

/// Puts this process and all that it starts under a Landlock ruleset, for good.
pub(super) fn restrict_self(ruleset: RawFd) -> io::Result<()> {
    let (on, unused): (libc::c_ulong, libc::c_ulong) = (1, 0);
    // SAFETY: neither call takes a pointer.
    let failed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) != 0
            || libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub(super) fn close_from(first: RawFd) {
    // SAFETY: the warden never returns to the code that owns these descriptors.
    each_descriptor(first, 0, |descriptor| unsafe { libc::close(descriptor) });
}

pub(super) fn close_on_exec_from(first: RawFd) {
    // SAFETY: sets a flag, and closes nothing.
    each_descriptor(first, libc::CLOSE_RANGE_CLOEXEC, |descriptor| unsafe {
        libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC)
    });
}

/// One `close_range`, or `one_by_one` on kernels before 5.11.
fn each_descriptor(first: RawFd, flags: c_uint, one_by_one: impl Fn(RawFd) -> c_int) {
    // SAFETY: takes no pointer, and the callers give up these descriptors.
    if unsafe { libc::syscall(libc::SYS_close_range, first, c_uint::MAX, flags) } != 0 {
        numbered_entries(c"/proc/self/fd", &mut |descriptor, listing| {
            if descriptor >= first && descriptor != listing {
                one_by_one(descriptor);
            }
        });
    }
}

/// This process's children, on kernels that list them. The list can miss some.
pub(super) fn listed_children(visit: &mut dyn FnMut(pid_t)) {
    let Ok(list) = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty()) else {
        return;
    };
    let mut buffer = [0; 4096];
    let mut child: pid_t = 0;
    while let Ok(length @ 1..) = rustix::io::read(&list, &mut buffer) {
        for byte in buffer.iter().take(length) {
            match byte {
                b'0'..=b'9' => child = child.wrapping_mul(10).wrapping_add((byte - b'0').into()),
                _ => visit(std::mem::take(&mut child)),
            }
        }
    }
}

pub(super) fn all_processes(visit: &mut dyn FnMut(pid_t)) {
    numbered_entries(c"/proc", &mut |process, _| visit(process));
}

/// If `worker`, an unreaped child, is bubblewrap (ours, or one that the CLI turned itself into),
/// sends TERM to the other members of its process group. Returns whether that reached any.
pub(super) fn terminate_inside_sandbox(worker: pid_t) -> bool {
    if !is_bubblewrap(worker) {
        return false;
    }
    let mut reached = false;
    all_processes(&mut |id| {
        // SAFETY: takes no pointer.
        let is_member = || unsafe { libc::getpgid(id) } == worker;
        // Asked again with the handle open, so that the handle is known to be a member's.
        if is_member()
            && !is_bubblewrap(id)
            && let Some(process) = Pid::from_raw(id)
            && let Ok(handle) = process::pidfd_open(process, PidfdFlags::empty())
            && is_member()
        {
            reached |= process::pidfd_send_signal(&handle, Signal::TERM).is_ok();
        }
    });
    reached
}

fn is_bubblewrap(process: pid_t) -> bool {
    let (mut path, mut name) = ([0; 32], [0; 16]);
    let _ = write!(&mut path[..], "/proc/{process}/comm");
    CStr::from_bytes_until_nul(&path)
        .ok()
        .and_then(|path| open(path, OFlags::RDONLY, Mode::empty()).ok())
        .is_some_and(|file| rustix::io::read(file, &mut name).is_ok())
        && name.starts_with(b"bwrap\n")
}

/// Visits each number that names an entry of `folder`, with the descriptor of the listing.
fn numbered_entries(folder: &CStr, visit: &mut dyn FnMut(c_int, RawFd)) {
    let Ok(listing) = open(folder, OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty()) else {
        return;
    };
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut entries = RawDir::new(&listing, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        if let Some(number) = entry.file_name().to_str().ok().and_then(|name| name.parse().ok()) {
            visit(number, listing.as_raw_fd());
        }
    }
}
