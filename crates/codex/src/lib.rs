//! Codex as a longrein worker.
