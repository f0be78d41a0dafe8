//! Readers of the small languages that a command can carry: git's arguments, patches, one-liners.

pub(crate) mod git;
pub(crate) mod inline;
pub(crate) mod patch;
