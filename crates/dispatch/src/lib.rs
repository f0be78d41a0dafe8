//! Runs a coding-agent CLI as a worker and returns a verdict.
