//! The builders, and the streams that the shared fixture suite cannot hold.

mod launch;
mod stream;
