//! What no scenario can reach: the plan of a live run, refusals, and rate limits.

mod launch;
mod stream;
