//! Readers for Grok's output formats. A stream of one format fails when read as another.

mod acp;
mod document;
mod ending;
mod history;
mod streaming;
mod tools;

pub(crate) use acp::Acp;
pub(crate) use document::Document;
pub(crate) use streaming::Streaming;
