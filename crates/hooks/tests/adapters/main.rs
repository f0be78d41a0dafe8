//! The dialects through their public interface.

mod config;
mod page;
mod payloads;
mod replies;
