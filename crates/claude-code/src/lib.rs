//! Claude Code as a longrein worker.
