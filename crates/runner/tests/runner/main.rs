//! The runner, tested with real processes, reads and writes.

mod bench;
mod streams;
