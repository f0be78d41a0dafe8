//! Readers for Grok's two output formats. A stream of one format fails when read as the other.

mod document;
mod ending;
mod streaming;
mod tools;

pub(crate) use document::Document;
pub(crate) use streaming::Streaming;
