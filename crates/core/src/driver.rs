//! A reader that also speaks, for a CLI whose input stays open.
//!
//! What a driver says comes back to it as a line of the *transcript*: the worker's standard output
//! with longrein's own lines in their places, each after [`SENT`]. A record keeps the transcript,
//! so a replay reads exactly what the live run read, and needs no gate.

use crate::{Event, Exit, GateCall, GateDecision, Reader, Source};

/// Starts each line of a transcript that longrein sent.
pub const SENT: &str = "> ";

/// A pure state machine for both directions: lines go in, and events and moves come out.
///
/// It reads its own lines back as [`Source::Stdin`]. Whatever bears on the verdict must come from
/// those, because a replay asks for no moves. It is also given the lines after its
/// [`Terminal`](Event::Terminal), and must fault any that take the ending back.
pub trait Driver: Reader {
    /// What to do next, until there is nothing.
    fn next_move(&mut self) -> Option<Move> {
        None
    }

    /// Hears the answer to the last [`Move::Decide`]. No move is asked for in between.
    fn decided(&mut self, _decision: &GateDecision) {}

    /// Whether the transcript calls for [`Move::Dismiss`], so that TERM or KILL is a clean end.
    fn was_dismissed(&self) -> bool {
        false
    }
}

/// Something that a [`Driver`] needs done.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Move {
    /// Write a line to the worker's standard input.
    Send(Outgoing),
    /// Ask the run's gate.
    Decide(GateCall),
    /// Close the worker's standard input, once all that was sent is written.
    Close,
    /// End a worker that has finished, but would linger.
    Dismiss,
}

/// One line for the worker, with no line ending.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outgoing {
    line: String,
    redacted: Option<String>,
}

impl Outgoing {
    /// A line that the transcript keeps as it is.
    pub fn new(line: String) -> Self {
        Self { line, redacted: None }
    }

    /// A line that may hold a secret, and what the transcript keeps in its place.
    pub fn redacted(line: String, redacted: String) -> Self {
        Self { line, redacted: Some(redacted) }
    }

    /// The bytes for the worker.
    pub fn for_worker(&self) -> String {
        format!("{}\n", self.line)
    }

    /// The bytes for the transcript.
    pub fn for_transcript(&self) -> String {
        format!("{SENT}{}\n", self.redacted.as_ref().unwrap_or(&self.line))
    }
}

/// A reader, as the driver that sends nothing.
pub(crate) struct Mute(pub(crate) Box<dyn Reader>);

impl Reader for Mute {
    fn line(&mut self, source: Source, line: &str, events: &mut Vec<Event>) {
        self.0.line(source, line, events);
    }

    fn exit(&mut self, exit: Exit, events: &mut Vec<Event>) {
        self.0.exit(exit, events);
    }
}

impl Driver for Mute {}
