//! What the caller left this process with, where Rust's runtime or Tokio would hide it.
#![allow(unsafe_code, reason = "the standard library can answer neither question")]

use std::io;
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static STDOUT_WAS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Runs before `main`, by which time a closed descriptor has become `/dev/null`.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn look() {
        STDOUT_WAS_CLOSED.store(io::stdout().as_fd().try_clone_to_owned().is_err(), Relaxed);
    }
    look
};

/// An error if the program was started with its standard output closed.
pub(crate) fn require_stdout() -> io::Result<()> {
    if STDOUT_WAS_CLOSED.load(Relaxed) {
        return Err(io::Error::other("standard output is closed"));
    }
    Ok(())
}

/// Whether HUP is ignored, as under `nohup`.
pub(crate) fn ignores_hangup() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
