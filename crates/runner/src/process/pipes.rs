//! The caller's ends of a worker's standard streams and terminal. None of them ever blocks.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::pin::Pin;
use std::process::Stdio;
use std::task::{Context, Poll, ready};

use longrein_core::Source;
use rustix::fs::{Mode, OFlags};
use rustix::io::{ioctl_fionbio, ioctl_fionread};
use rustix::pty;
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::unix::pipe::{Receiver, Sender};

/// Standard output or standard error.
pub(super) struct Stream {
    pub(super) source: Source,
    pipe: Receiver,
    /// How much is left to read, once that is known.
    left: Option<usize>,
}

impl Stream {
    pub(super) fn open(source: Source) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        let pipe = Receiver::from_owned_fd_unchecked(reader.into())?;
        Ok((Self { source, pipe, left: None }, writer))
    }

    /// Ends the stream at what it holds now. Waiting for end-of-file instead would let a process
    /// outside the tree, which was handed the pipe, hold up the run.
    pub(super) fn seal(&mut self) {
        self.left.get_or_insert_with(|| {
            ioctl_fionread(&self.pipe).map_or(usize::MAX, |held| held as usize)
        });
    }

    /// Reads what has arrived; 0 means nothing, for now or for good.
    pub(super) fn read(&mut self, context: &mut Context, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match self.left {
            Some(0) => return Ok(0),
            // Tokio may not have heard yet that the pipe is readable.
            Some(_) => rustix::io::read(&self.pipe, buffer).map_err(io::Error::from),
            None => {
                let mut buffer = ReadBuf::new(buffer);
                match Pin::new(&mut self.pipe).poll_read(context, &mut buffer) {
                    Poll::Pending => return Ok(0),
                    Poll::Ready(read) => read.map(|()| buffer.filled().len()),
                }
            }
        };
        self.left = match length {
            Ok(0) | Err(_) => Some(0),
            Ok(length) => self.left.map(|left| left.saturating_sub(length)),
        };
        length
    }
}

/// Text on its way to standard input. Dropping it closes the pipe.
pub(super) struct Feed {
    pipe: Sender,
    text: Vec<u8>,
    sent: usize,
    /// More text may follow.
    open: bool,
    /// With a reader always there, a write cannot raise SIGPIPE in the caller.
    _reader: PipeReader,
}

impl Feed {
    pub(super) fn open(text: Option<&str>, open: bool) -> io::Result<(Option<Self>, Stdio)> {
        if text.is_none() && !open {
            return Ok((None, Stdio::null()));
        }
        let text = text.unwrap_or_default().into();
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&writer, true)?;
        let pipe = Sender::from_owned_fd_unchecked(writer.into())?;
        let feed = Self { pipe, text, sent: 0, open, _reader: reader.try_clone()? };
        Ok((Some(feed), reader.into()))
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.text.drain(..std::mem::take(&mut self.sent));
        self.text.extend_from_slice(bytes);
    }

    pub(super) fn close(&mut self) {
        self.open = false;
    }

    /// Ready when the whole text is in the pipe and no more can follow.
    pub(super) fn poll(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        while self.sent < self.text.len() {
            let rest = &self.text[self.sent..];
            self.sent += ready!(Pin::new(&mut self.pipe).poll_write(context, rest))?;
        }
        if self.open { Poll::Pending } else { Poll::Ready(Ok(())) }
    }
}

/// A pseudo-terminal that nobody watches.
pub(super) struct Terminal {
    ours: Receiver,
    /// Kept open, because a terminal that nobody holds hangs up.
    workers: OwnedFd,
}

impl Terminal {
    pub(super) fn open() -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let ours = rustix::fs::open(c"/dev/ptmx", flags, Mode::empty())?;
        pty::grantpt(&ours)?;
        pty::unlockpt(&ours)?;
        let workers = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
        tcsetwinsize(&workers, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 })?;
        ioctl_fionbio(&ours, true)?;
        Ok(Self { ours: Receiver::from_owned_fd_unchecked(ours)?, workers })
    }

    pub(super) fn worker_end(&self) -> RawFd {
        self.workers.as_raw_fd()
    }

    /// Throws away one read of what the worker drew, so that it never waits for a reader.
    pub(super) fn discard(&mut self, context: &mut Context, buffer: &mut [u8]) {
        let mut buffer = ReadBuf::new(buffer);
        let _ = Pin::new(&mut self.ours).poll_read(context, &mut buffer);
        if !buffer.filled().is_empty() {
            context.waker().wake_by_ref();
        }
    }
}
