//! Tells a failure of bubblewrap from a failure of the worker: both exit with 1.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsRawFd, RawFd};

use longrein_core::{Exit, Problem, Reason};

use super::placeholder::{Placeholder, Reservation};

/// Where bubblewrap writes its status. It gives an exit code there only if the program started.
pub(crate) const STATUS_DESCRIPTOR: RawFd = 3;
const KEPT_BYTES: usize = 2000;
/// Bubblewrap's words for a path that it cannot mount, which no permission would mend.
const PATH_COMPLAINTS: [&str; 3] = ["Can't mkdir", "Can't create file", "Can't find source"];

/// One start of bubblewrap.
pub(crate) struct Setup {
    status: PipeReader,
    status_end: PipeWriter,
    /// The start of standard error, which is bubblewrap's own if the program never ran.
    complaint: Vec<u8>,
    _placeholders: Vec<Placeholder>,
}

impl Setup {
    pub(super) fn new(reservations: &[Reservation]) -> Result<Self, Problem> {
        let _placeholders = reservations.iter().map(Reservation::hold).collect::<Result<_, _>>()?;
        let open = || {
            let (status, status_end) = io::pipe()?;
            rustix::io::ioctl_fionbio(&status, true)?;
            io::Result::Ok(Self { status, status_end, complaint: Vec::new(), _placeholders })
        };
        open().map_err(|error| unavailable(format!("cannot open a pipe to bubblewrap: {error}")))
    }

    pub(crate) fn status_end(&self) -> RawFd {
        self.status_end.as_raw_fd()
    }

    /// Takes note of bytes from standard error.
    pub(crate) fn hear(&mut self, bytes: &[u8]) {
        self.complaint.extend(bytes.iter().take(KEPT_BYTES - self.complaint.len()));
    }

    /// The worker's exit, given bubblewrap's.
    pub(crate) fn interpret(self, exit: Exit) -> Result<Exit, Problem> {
        let Exit::Code(code) = exit else { return Ok(exit) };
        let mut status = Vec::new();
        // Ends with "would block" once it has everything.
        let _ = (&self.status).read_to_end(&mut status);
        if String::from_utf8_lossy(&status).contains("\"exit-code\"") {
            // Bubblewrap turns signal N into 128 + N. Only the signals that commonly end a process
            // are turned back, because CLIs use the higher codes for HTTP errors.
            return Ok(if (129..=143).contains(&code) { Exit::Signal(code - 128) } else { exit });
        }
        let complaint = String::from_utf8_lossy(&self.complaint);
        Err(match complaint.trim().strip_prefix("bwrap: execvp ") {
            Some(cause) => Problem::new(
                Reason::BinaryUnusable,
                format!(
                    "cannot start {cause} (inside the sandbox); if it needs a path that the \
                     sandbox hides, add that with --mount-ro"
                ),
            ),
            None => refused(complaint.trim()),
        })
    }
}

pub(super) fn missing() -> Problem {
    unavailable(
        "this run needs bubblewrap (Linux only), and `bwrap` is not on PATH. Install it \
         (`apt-get install bubblewrap`), use a --preset or --sandbox external --boundary \
         landlock, which need none, or, if this machine is itself the boundary, use --sandbox \
         external --already-isolated",
    )
}

pub(crate) fn refused(cause: &str) -> Problem {
    let remedy = if PATH_COMPLAINTS.iter().any(|sign| cause.contains(sign)) {
        "If that path went away just now, as a socket does, run again"
    } else {
        "In Docker, start the container with `--security-opt seccomp=unconfined --security-opt \
         apparmor=unconfined --security-opt systempaths=unconfined`. On Ubuntu 24.04 and its CI \
         runners, run `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. A \
         --preset and --sandbox external --boundary landlock need no bubblewrap. If this \
         machine is itself the boundary, use --sandbox external --already-isolated"
    };
    unavailable(format!("bubblewrap cannot set up the sandbox: {cause}. {remedy}"))
}

pub(crate) fn unavailable(detail: impl Into<String>) -> Problem {
    Problem::new(Reason::SandboxUnavailable, detail)
}
