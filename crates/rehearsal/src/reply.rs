//! One model response in no API's words: what a step says and a wire spells out.

use longrein_core::ToolUse;

/// `Call` is a script's call until the script meets a CLI, and that CLI's own from then on.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Reply<Call = ToolUse> {
    pub(crate) think: String,
    pub(crate) say: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) fault: Option<Fault>,
    pub(crate) retry_after_seconds: Option<u64>,
}

impl<Call> Reply<Call> {
    pub(crate) fn saying(text: impl Into<String>) -> Self {
        let (think, calls) = (String::new(), Vec::new());
        Self { think, say: text.into(), calls, fault: None, retry_after_seconds: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Cut,
    CutAfterBlock,
    Drop,
    Stall,
    TokenLimit,
    ContextFull,
    Refusal,
    RefusalText,
    Pause,
    Empty,
    NoUsage,
    Status(u16),
}

impl Fault {
    /// The faults that a script names by a word.
    pub(crate) const NAMED: &[(&str, Self)] = &[
        ("cut", Self::Cut),
        ("cut-after-block", Self::CutAfterBlock),
        ("drop", Self::Drop),
        ("stall", Self::Stall),
        ("token-limit", Self::TokenLimit),
        ("context-full", Self::ContextFull),
        ("refusal", Self::Refusal),
        ("refusal-text", Self::RefusalText),
        ("pause", Self::Pause),
        ("empty", Self::Empty),
        ("no-usage", Self::NoUsage),
    ];
}
