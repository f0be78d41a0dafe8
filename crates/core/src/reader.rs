//! From one CLI's lines to events.

use crate::{Event, Exit};

/// Where a line came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// Standard output.
    Stdout,
    /// Standard error. Its order against standard output means nothing.
    Stderr,
    /// A witness file, read after both streams have ended.
    Witness,
    /// What a [`Driver`](crate::Driver) sent. It reaches a judge as part of the standard output: see
    /// [`SENT`](crate::SENT).
    Stdin,
}

/// A small state machine that turns one CLI's output into events.
///
/// Its memory must not grow with the stream.
pub trait Reader: Send {
    /// Reads one line, which is not blank and has no line ending.
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>);

    /// Hears how the worker ended, after the last line of every source.
    fn exit(&mut self, _exit: Exit, _events: &mut Vec<Event>) {}
}
