//! One process at a time works on a job's repository.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// The sole right to a job's repository. It is a lock on the ledger's folder, because runs lock
/// their workspace to stage files in it.
#[derive(Debug)]
pub(crate) struct Hold(pub(crate) File);

impl Hold {
    pub(crate) fn take(folder: &Path, patience: Duration) -> io::Result<Self> {
        DirBuilder::new().mode(0o700).recursive(true).create(folder)?;
        let (file, deadline) = (File::open(folder)?, Instant::now() + patience);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::Error(cause)) => return Err(cause),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                    return Err(io::Error::other("another run is using it; wait for that to end"));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Closing would not do: a fork that is about to start a worker holds a copy.
        let _ = self.0.unlock();
    }
}
