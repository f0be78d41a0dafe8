//! Grok Build as a longrein worker.
