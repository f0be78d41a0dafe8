//! The async runtime and the signals that interrupt it, for the commands that start workers.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag::{register_conditional_default, register_usize};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::inherited;

/// Runs `work` to its end on this thread.
pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // Every thread's stack and arena make the fork of each warden slower.
    Ok(builder.enable_all().max_blocking_threads(8).build()?.block_on(work))
}

/// Does `work`, which is short and best not left half done, and only then obeys a signal.
#[cfg_attr(not(feature = "guard"), expect(dead_code, reason = "only installers need it"))]
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    let caught = Arc::new(AtomicUsize::new(0));
    let hangup = Some(SIGHUP).filter(|_| !inherited::ignores_hangup());
    for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
        register_usize(signal, Arc::clone(&caught), signal as usize)?;
    }
    let done = work();
    match caught.load(Ordering::SeqCst) {
        0 => Ok(done),
        signal => signal_hook::low_level::emulate_default_handler(signal as i32).map(|()| done),
    }
}

/// Ctrl-C, TERM and HUP. While this lives, they do not end the program by themselves.
pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
    /// Absent under `nohup`.
    hangup: Option<Signal>,
    dropped: Arc<AtomicBool>,
}

impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        let dropped = Arc::default();
        let listen = |kind: SignalKind| {
            // Tokio's handlers stay for good, so a program stuck on its output could not be ended.
            register_conditional_default(kind.as_raw_value(), Arc::clone(&dropped))?;
            signal(kind)
        };
        let interrupt = listen(SignalKind::interrupt())?;
        let terminate = listen(SignalKind::terminate())?;
        let hangup = (!inherited::ignores_hangup()).then(|| listen(SignalKind::hangup()));
        let hangup = hangup.transpose()?;
        Ok(Self { interrupt, terminate, hangup, dropped })
    }

    /// Waits for one, and returns the exit code that stands for it.
    pub(crate) async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.interrupt.recv() => 130,
            _ = self.terminate.recv() => 143,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => 129,
        }
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        self.dropped.store(true, Ordering::SeqCst);
    }
}
