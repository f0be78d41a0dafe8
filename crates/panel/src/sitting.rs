//! Whether a decision's members are at work: a lock that ends with the process that runs them.
//!
//! A hook takes the lock and hands it to the background run as its standard input, with the prompt
//! inside. So there is no moment at which a started panel looks dead, and no prompt in a command line.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use longrein_settings::Places;

use crate::error::{Error, Result};

/// The sole right to run the members of one decision.
#[derive(Debug)]
pub struct Sitting {
    lock: File,
}

impl Sitting {
    /// Takes the right; `None` if another process has it.
    pub fn begin(places: &Places, decision: i64) -> Result<Option<Self>> {
        let path = path(places, decision, "lock");
        let lock = create(&path).map_err(Error::at(&path))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(cause)) => return Err(Error::file(&path, cause)),
        }
        // An earlier run's failures are no longer news.
        let _ = fs::remove_file(path.with_extension("log"));
        Ok(Some(Self { lock }))
    }

    /// Takes over from the hook that started this process, and returns the prompt.
    pub fn inherit() -> io::Result<(Self, String)> {
        let mut lock = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let mut prompt = String::new();
        lock.read_to_string(&mut prompt)?;
        lock.set_len(0)?;
        Ok((Self { lock }, prompt))
    }

    /// Whether some process is running the members.
    pub(crate) fn is_under_way(places: &Places, decision: i64) -> bool {
        let lock = File::open(path(places, decision, "lock"));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Returns once no process is running the members.
    pub fn wait(places: &Places, decision: i64) -> Result<()> {
        let path = path(places, decision, "lock");
        match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            opened => opened.and_then(|lock| lock.lock_shared()).map_err(Error::at(&path)),
        }
    }

    /// What the last background run said of its members; empty if there was none.
    pub fn report(places: &Places, decision: i64) -> String {
        let log = fs::read(path(places, decision, "log")).unwrap_or_default();
        String::from_utf8_lossy(&log).trim().to_owned()
    }

    /// Starts `run`, which outlives this process and holds none of its pipes.
    pub(crate) fn hand_over(
        mut self,
        mut run: Command,
        (places, decision): (&Places, i64),
        prompt: &str,
    ) -> io::Result<()> {
        self.lock.set_len(0)?;
        self.lock.write_all(prompt.as_bytes())?;
        self.lock.rewind()?;
        let log = create(&path(places, decision, "log"))?;
        // A CLI may end a hook's whole process group.
        run.stdin(self.lock).stdout(Stdio::null()).stderr(log).process_group(0).spawn().map(drop)
    }
}

fn path(places: &Places, decision: i64, extension: &str) -> PathBuf {
    places.state().join("panels").join(format!("{decision}.{extension}"))
}

fn create(path: &Path) -> io::Result<File> {
    fs::create_dir_all(path.with_file_name(""))?;
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}
