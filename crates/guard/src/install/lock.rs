//! Installers take turns, or two that read a file at once would each write it without the other's
//! part.

use std::cell::Cell;
use std::fs::{File, TryLockError};
use std::marker::PhantomData;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(10);

thread_local! {
    static HELD: Cell<bool> = const { Cell::new(false) };
}

/// This user's turn to change the CLIs' files. Applying edits takes it. Take it before planning
/// them too, and another installer cannot make the plan stale.
#[derive(Debug)]
pub struct InstallLock {
    /// Absent if this thread had the turn already.
    home: Option<File>,
    of_this_thread: PhantomData<*const ()>,
}

impl InstallLock {
    /// Waits for the turn. The lock is on the home folder, so it leaves no file. Where that cannot
    /// be locked, edits still refuse a file that has changed since they were planned.
    pub fn take() -> Self {
        let home =
            std::env::home_dir().filter(|_| !HELD.get()).and_then(|home| File::open(home).ok());
        if let Some(home) = &home {
            for _ in 0..PATIENCE.as_millis() / PAUSE.as_millis() {
                if !matches!(home.try_lock(), Err(TryLockError::WouldBlock)) {
                    break;
                }
                std::thread::sleep(PAUSE);
            }
            HELD.set(true);
        }
        Self { home, of_this_thread: PhantomData }
    }
}

impl Drop for InstallLock {
    fn drop(&mut self) {
        if let Some(home) = &self.home {
            let _ = home.unlock();
            HELD.set(false);
        }
    }
}
